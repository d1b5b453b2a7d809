//! Finishes the events that cross from one chunk into the next.

use std::mem;
use std::sync::Arc;

use super::{Harvest, Parsed, Policy};
use crate::order::{FeedError, ahead};
use crate::read::ReadError;
use crate::read::assemble::Assembler;
use crate::read::piece::Piece;
use crate::read::source::{Chunk, Ending, Source};

/// Joins the chunks of one input.
pub(in crate::order) struct Seams<T> {
    pub(super) policy: Arc<Policy<T>>,
    /// The assembler of the last chunk's tail, and the harvest that its events will join.
    pub(super) open: Option<(Assembler, Harvest<T>)>,
    is_mid_record: bool,
}

impl<T> Seams<T> {
    pub fn new(policy: Arc<Policy<T>>) -> Self {
        Self { policy, open: None, is_mid_record: false }
    }

    /// Takes the next chunk, and gives the harvests that are complete with it.
    pub fn join(&mut self, parsed: Parsed<T>) -> Result<Vec<Harvest<T>>, FeedError> {
        let Parsed { head, body, tail, ending } = parsed;
        let (mut assembler, mut harvest) = self.open.take().unwrap_or_else(|| {
            (
                Assembler::new(body.document.clone()),
                Harvest::new(body.document.clone(), &self.policy),
            )
        });
        harvest.has_graphs |= head.iter().any(|piece| matches!(piece, Piece::Block(_)));
        head.into_iter().for_each(|piece| assembler.push(piece, &mut harvest));
        let mut complete = Vec::new();
        let next = match tail {
            Some(tail) => {
                mem::replace(&mut assembler, tail).finish(&mut harvest);
                body.checked()?
            }
            None => Harvest { has_graphs: harvest.has_graphs, ..body },
        };
        complete.push(mem::replace(&mut harvest, next).checked()?);
        self.is_mid_record = ending == Ending::MidRecord;
        if ending == Ending::End {
            assembler.finish(&mut harvest);
            complete.push(harvest.checked()?);
        } else {
            self.open = Some((assembler, harvest));
        }
        Ok(complete)
    }

    /// Gives the events so far. If the writer `has_paused`, that may be taken to end the last one.
    pub fn flush(&mut self, has_paused: bool) -> Result<Option<Harvest<T>>, FeedError> {
        let Some((assembler, harvest)) = &mut self.open else { return Ok(None) };
        if has_paused && !self.is_mid_record && assembler.is_at_rest() {
            assembler.finish(harvest);
        } else if !harvest.has_graphs {
            assembler.release_resources(harvest);
        }
        let next = Harvest {
            has_graphs: harvest.has_graphs,
            ..Harvest::new(harvest.document.clone(), &self.policy)
        };
        mem::replace(harvest, next).checked().map(Some)
    }
}

/// The harvests of a source, read as fast as they are taken.
pub(in crate::order) fn all<T: Send + 'static>(
    source: &Source,
    policy: Policy<T>,
) -> impl Iterator<Item = Result<Harvest<T>, FeedError>> + Send + use<T> {
    let policy = Arc::new(policy);
    let mut seams = Seams::new(policy.clone());
    let parse =
        move |chunk: Result<Chunk, ReadError>| chunk.map(|chunk| Parsed::new(&chunk, &policy));
    ahead::map(source.chunks(), source.peers, parse).flat_map(move |parsed| {
        match parsed.map_err(FeedError::from).and_then(|parsed| seams.join(parsed)) {
            Ok(harvests) => harvests.into_iter().map(Ok).collect(),
            Err(error) => vec![Err(error)],
        }
    })
}
