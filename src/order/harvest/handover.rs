//! Mends the seams between the stripes of different processes, with no word between them.
//!
//! The head of a chunk belongs to the process that read the last change of graph name before it.
//! So each passes over the head of its own stripe, and reads on into the next one until the name
//! changes there.

use std::iter;
use std::sync::Arc;

use super::{Harvest, Parsed, Policy, Seams};
use crate::order::{FeedError, ahead};
use crate::read::ReadError;
use crate::read::source::{Deal, Ending, Ranges, Source, Stripe};

/// A harvest of this process, and where it stood.
pub(in crate::order) struct Reaped<T> {
    pub harvest: Harvest<T>,
    /// Orders its events among those of the same time that other processes read.
    pub rank: u64,
    /// Set if the lines of its stamps must go through [`Ranges::line`].
    pub ranges: Option<Arc<Ranges>>,
}

/// The harvests of this process's share of a source.
pub(in crate::order) fn shared<T: Send + 'static>(
    source: &Source,
    deal: Deal,
    policy: Policy<T>,
) -> impl Iterator<Item = Result<Reaped<T>, FeedError>> + Send + use<T> {
    let policy = Arc::new(policy);
    let (mut seams, mut rank) = (Seams::new(Arc::clone(&policy)), 0);
    let parse = move |stripe: Result<Stripe, ReadError>| {
        let mut stripe = stripe?;
        let own = stripe.chunks.by_ref().take(if stripe.is_own { usize::MAX } else { 0 });
        let parsed = own.map(|chunk| Ok(Parsed::new(&chunk?, &policy)));
        Ok((parsed.collect::<Result<Vec<_>, ReadError>>()?, stripe))
    };
    let mut stripes = ahead::map(source.stripes(deal), source.peers, parse);
    let (mut current, mut ready) = (None::<Stripe>, Vec::new().into_iter());
    let mut next = move || -> Result<Option<Reaped<T>>, FeedError> {
        loop {
            let ranges = current.as_ref().and_then(|stripe| stripe.ranges.clone());
            if let Some(mut harvest) = ready.next() {
                renumber(&mut harvest, ranges.as_deref())?;
                return Ok(Some(Reaped { harvest, rank, ranges }));
            }
            let foreign = current.as_mut().filter(|_| seams.open.is_some());
            let joined = match foreign.and_then(|stripe| stripe.chunks.next()) {
                Some(chunk) => seams.read_on(Parsed::new(&chunk?, &seams.policy)),
                None => {
                    let Some(next): Option<Result<_, ReadError>> = stripes.next() else {
                        return Ok(None);
                    };
                    let (parsed, stripe) = next?;
                    rank = if stripe.is_own { stripe.rank } else { rank };
                    seams.take_over(parsed, current.insert(stripe).starts_document)
                }
            };
            let ranges = current.as_ref().and_then(|stripe| stripe.ranges.as_deref());
            ready = joined.map_err(|error| renumbered(error, ranges))?.into_iter();
        }
    };
    iter::from_fn(move || next().transpose())
}

impl<T> Seams<T> {
    /// Takes the chunks of this process's stripe.
    fn take_over(
        &mut self,
        chunks: Vec<Parsed<T>>,
        starts_document: bool,
    ) -> Result<Vec<Harvest<T>>, FeedError> {
        let mut harvests = Vec::new();
        for mut parsed in chunks {
            if self.open.is_none() && !starts_document {
                if parsed.tail.is_none() {
                    continue;
                }
                parsed.head.clear();
            }
            harvests.extend(self.join(parsed)?);
        }
        Ok(harvests)
    }

    /// Takes the head of another process's chunk.
    fn read_on(&mut self, mut parsed: Parsed<T>) -> Result<Vec<Harvest<T>>, FeedError> {
        if parsed.tail.take().is_some() {
            parsed.body = Harvest::new(parsed.body.document, &self.policy);
            parsed.ending = Ending::End;
        }
        self.join(parsed)
    }
}

fn renumber<T>(harvest: &mut Harvest<T>, ranges: Option<&Ranges>) -> Result<(), ReadError> {
    let (Some(ranges), set_aside) = (ranges, &mut harvest.batch.set_aside) else { return Ok(()) };
    let rejects = set_aside.rejects.iter_mut().map(|reject| &mut reject.line);
    for line in rejects.chain(set_aside.unused.iter_mut().map(|unused| &mut unused.line)) {
        *line = ranges.line(*line)?;
    }
    Ok(())
}

/// The error with its true line.
pub(in crate::order) fn renumbered(mut error: FeedError, ranges: Option<&Ranges>) -> FeedError {
    if let FeedError::Disorder { line, .. } | FeedError::Read(ReadError::Limit { line, .. }) =
        &mut error
        && let Some(ranges) = ranges
    {
        match ranges.line(*line) {
            Ok(counted) => *line = counted,
            Err(unreadable) => return unreadable.into(),
        }
    }
    error
}
