//! Which statements of the default graph belong together.

use hashbrown::HashMap;

use crate::model::{Term, Triple};
use crate::read::limits::EVENT_TRIPLES;
use crate::read::piece::Note;
use crate::read::resources::ldes;
use crate::read::{Document, Format};

/// Whether what is said about a note's object is part of what is said about its subject.
pub(crate) fn leads_on(document: &Document, note: &Triple) -> bool {
    note.object.as_blank().is_some()
        || note.object.is_resource() && document.dating.is_about_time(note)
}

/// Keeps the notes about `name` and those that they lead on to, and returns the others.
pub(crate) fn claim(document: &Document, notes: &mut Vec<Note>, name: &Term) -> Vec<Note> {
    let is_own = |note: &Note| note.triple.subject == *name;
    if !notes.iter().any(|note| is_own(note) && leads_on(document, &note.triple)) {
        return notes.extract_if(.., |note| !is_own(note)).collect();
    }
    let mut unreached: HashMap<Term, Vec<Term>> = HashMap::new();
    for Note { triple, .. } in notes.iter() {
        let next = leads_on(document, triple).then(|| triple.object.clone());
        unreached.entry(triple.subject.clone()).or_default().extend(next);
    }
    let mut frontier = vec![name.clone()];
    while let Some(subject) = frontier.pop() {
        frontier.extend(unreached.remove(&subject).unwrap_or_default());
    }
    notes.extract_if(.., |note| unreached.contains_key(&note.triple.subject)).collect()
}

/// Whether the description of a resource seems to end between the `notes` and the `next` one.
pub(super) fn may_cut(notes: &[Note], next: &Note) -> bool {
    let (Some(first), Some(last)) = (notes.first(), notes.last()) else { return false };
    let (start, one, other) = (&first.triple, &last.triple, &next.triple);
    let are_linked = one.object == other.subject || other.object == one.subject;
    let starts_again = start.subject == other.subject && start.predicate == other.predicate;
    notes.len() >= EVENT_TRIPLES
        || last.line != next.line && !are_linked && (one.subject != other.subject || starts_again)
}

/// Where the last resource with a time starts, if there is an earlier one.
pub(super) fn start_of_last_resource(document: &Document, notes: &[Note]) -> Option<usize> {
    let last = notes.iter().rfind(|note| document.dating.is_about_time(&note.triple))?;
    let is_earlier =
        |note: &Note| note.triple.predicate == last.triple.predicate && note.line < last.line;
    (notes.iter().rposition(is_earlier)? + 1..notes.len())
        .find(|&at| may_cut(&notes[..at], &notes[at]))
}

/// The name of the event that the `notes` of a message make, unless they are more than one event.
pub(super) fn topic_of_message<'a>(document: &Document, notes: &'a [Note]) -> Option<&'a Term> {
    let mut triples = notes.iter().map(|note| &note.triple);
    let mut times = triples.clone().filter(|triple| document.dating.is_about_time(triple));
    let first = times.next().or(triples.clone().next())?;
    // A line of JSON-LD may as well be a whole document.
    let is_document = document.format == Format::JsonLd
        && times.any(|other| other.predicate == first.predicate && other.object != first.object);
    (!is_document && !triples.any(ldes::is_control)).then_some(&first.subject)
}
