//! The lane of files whose events may be in any order.

use std::iter;

use super::pile::{Encoded, Pile};
use super::sorter::Sorter;
use super::{FeedError, Lane, Prepare, gather, harvest};
use crate::read::source::Source;

/// Sorts when the first batch is asked for.
pub(super) fn lane<T: Send + 'static>(source: Source, prepare: Prepare<T>) -> Lane<T> {
    Box::new(
        iter::once_with(move || sort(&source).and_then(|pile| pile.lane(&source, prepare)))
            .flat_map(|lane| lane.unwrap_or_else(|error| Box::new(iter::once(Err(error))))),
    )
}

fn sort(source: &Source) -> Result<Pile, FeedError> {
    match sort_whole_events(source) {
        Err(FeedError::Restart) => gather::gather(source),
        outcome => outcome,
    }
}

/// The quick way, which fails with [`FeedError::Restart`] unless each event is in one place.
fn sort_whole_events(source: &Source) -> Result<Pile, FeedError> {
    let mut pile = Pile::new(source);
    // Open events are seen apart, so only once they are sorted can two of them prove to be one.
    let mut open_names = Sorter::new(4 * source.peers);
    for harvest in harvest::all(source, Encoded::policy()) {
        let harvest = harvest?;
        for (Encoded(end, _), stamp) in harvest.batch.events.iter().zip(&harvest.stamps) {
            if stamp.open_name != 0 {
                open_names.push((end.0, stamp.open_name, harvest.document.ordinal), |_| {})?;
            }
        }
        pile.harvest(harvest)?;
    }
    let (mut open_names, mut previous) = (open_names.finish()?, None);
    while let Some(key) = open_names.next(|key, _| key)? {
        if previous.replace(key) == Some(key) {
            return Err(FeedError::Restart);
        }
    }
    Ok(pile)
}
