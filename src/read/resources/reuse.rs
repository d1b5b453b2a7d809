//! Tells apart the descriptions of a subject that is used again for each reading.

use super::ldes;
use crate::read::Document;
use crate::read::piece::Note;

/// Where each new description starts among the `notes` about one subject, which are in the
/// document's order. A description states its time once.
pub(super) fn starts(document: &Document, notes: &[Note]) -> Vec<usize> {
    let is_repeated = |note: &Note| {
        notes
            .iter()
            .filter(|other| other.triple.predicate == note.triple.predicate)
            .nth(1)
            .is_some()
    };
    let tells_time = |note: &&Note| {
        !note.triple.object.is_resource() && document.dating.is_about_time(&note.triple)
            || document.dating.surely_tells_time(&note.triple)
    };
    let Some(first) = notes.iter().find(tells_time).filter(|first| {
        is_repeated(first) && !notes.iter().any(|note| ldes::is_control(&note.triple))
    }) else {
        return Vec::new();
    };
    let times: Vec<_> = (0..notes.len())
        .filter(|&at| notes[at].triple.predicate == first.triple.predicate)
        .collect();
    let start = |pair: &[usize]| {
        let (earlier, later) = (pair[0], pair[1]);
        let mut between = earlier + 1..=later;
        let shares_line =
            |at: usize| notes.get(at).is_some_and(|note| note.line == notes[later].line);
        if !shares_line(earlier) && (shares_line(later - 1) || shares_line(later + 1)) {
            // The triples of one Turtle statement have its line.
            return between.find(|&at| shares_line(at));
        }
        // Two times in a row contradict each other; the same time twice says nothing new.
        if later == earlier + 1
            && (shares_line(earlier) || notes[earlier].triple == notes[later].triple)
        {
            return None;
        }
        between
            .find(|&at| notes[at].triple.predicate == notes[0].triple.predicate)
            .or(Some(earlier + 1))
    };
    times.windows(2).filter_map(start).collect()
}
