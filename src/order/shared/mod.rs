//! A feed of one process's share of the inputs.
//!
//! Each share comes in stream order, and each event with a rank that breaks ties as one process
//! would. Merging the shares by time and rank gives the whole stream, even if a file is in order
//! only within each share.

mod lanes;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Feed, FeedError, Sources, Timed, live, merge, sorted};
use crate::model::{Event, Term, Time, mix};
use crate::read::source::{Deal, Seat, Source, rank};

/// How the processes of a cluster treat regular files. Each way is tried if the one before fails.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum SharedPass {
    /// Each expects its stripes to be in order.
    #[default]
    Hopeful,
    /// Each sorts its stripes.
    Sorting,
    /// Each input is sorted whole by one process, because the statements of its events lie apart.
    Gathering,
}

/// What was made of an event, with what it takes to merge it with other processes' events.
pub(crate) struct Placed<T> {
    /// Orders the events of one time. Those that share a rank come from one process, in order.
    pub rank: u64,
    /// Unless it is 0, any other event with this value and time is a part of this one, and
    /// [`SharedPass::Gathering`] is needed.
    pub open_name: u64,
    pub item: T,
}

impl<T: Timed> Timed for Placed<T> {
    #[inline]
    fn end(&self) -> Time {
        self.item.end()
    }
}

impl Sources {
    /// Whether some input can be read only once.
    pub(crate) fn has_pipe(&self) -> bool {
        self.inputs.iter().any(|input| input.is_pipe())
    }

    /// Differs, as a rule, between hosts that do not have the same inputs.
    pub(crate) fn digest(&self, default_stream: &Term) -> Result<u64, FeedError> {
        let (all, _) = self.open(default_stream, self.chunk_bytes())?;
        all.iter().try_fold(0, |digest, source| Ok(mix(digest, source.digest()?)))
    }
}

impl<T: Timed + Send + 'static> Feed<Placed<T>> {
    /// Starts to read the share of the process at `seat`, which includes all of its own pipes.
    pub(crate) fn share(
        sources: &Sources,
        default_stream: &Term,
        pass: SharedPass,
        seat: Seat,
        prepare: impl Fn(Event) -> T + Clone + Send + Sync + 'static,
    ) -> Result<Self, FeedError> {
        let (all, progress) = sources.open(default_stream, sources.chunk_bytes())?;
        let bytes = |source: &Source| source.origins.iter().filter_map(|it| it.size).sum::<u64>();
        let fair_share = all.iter().map(bytes).sum::<u64>() / seat.of as u64;
        // A pipe cannot be read again, so next to one, files go the way that never fails.
        let is_provisional =
            pass != SharedPass::Gathering && !sources.sorted && !sources.has_pipe();
        let (mut lanes, mut documents_before) = (Vec::new(), 0);
        for source in all {
            let is_heavy = bytes(&source) > fair_share + fair_share / 2;
            let deal = Deal { seat, documents_before, is_heavy };
            let ranked = |stripe| {
                let (rank, prepare) = (rank(deal.documents_before, stripe), prepare.clone());
                move |event| Placed { rank, open_name: 0, item: prepare(event) }
            };
            documents_before += source.origins.len() as u64;
            let delay = (!sources.sorted).then_some(sources.max_delay);
            if source.is_topic() {
                let is_own = seat.gets(deal.documents_before);
                lanes.extend(is_own.then(|| live::lane(&source, delay, Arc::new(ranked(0)))));
            } else if source.is_pipe() {
                // Each process has a pipe of its own, and two that begin alike share no blank node.
                let position = source.position + seat.index * source.peers;
                let source = Source { position, ..source };
                lanes.push(live::lane(&source, delay, Arc::new(ranked(seat.index as u64))));
            } else if is_provisional && pass == SharedPass::Sorting {
                lanes.push(lanes::sorted(&source, deal, Arc::new(prepare.clone())));
            } else if is_provisional || sources.sorted && !source.has_plain_triples() {
                lanes.push(lanes::checked(&source, deal, is_provisional, ranked(0)));
            } else if seat.gets(source.position as u64) {
                lanes.push(sorted::lane(source, Arc::new(ranked(0))));
            } else {
                progress.add(bytes(&source));
            }
        }
        let batches = Some(merge::lane(lanes));
        Ok(Self { batches, is_provisional, strict: sources.strict, progress })
    }
}
