//! Records taken apart into the columns of a row group.

use super::terms::Terms;
use crate::archive::record::Record;
use crate::model::Interval;

#[derive(Default)]
pub(super) struct Columns {
    pub rows: Vec<Row>,
    pub names: Terms,
    pub given_names: Terms,
    pub streams: Terms,
    pub subjects: Terms,
    pub predicates: Terms,
    pub objects: Terms,
    pub inferred: Vec<bool>,
    pub steps: Terms,
    pub taken: Terms,
}

/// A record's numbers, and how much it has in the columns that are not one for each record.
pub(super) struct Row {
    pub sequence: u64,
    pub interval: Interval,
    pub digest: u32,
    pub is_renamed: bool,
    pub triples: usize,
    pub links: usize,
}

impl Columns {
    /// With room for a new name, subject and object in each of so many records.
    pub fn for_records(count: usize) -> Self {
        let [names, subjects, objects] = [count; 3].map(Terms::with_capacity);
        Self { rows: Vec::with_capacity(count), names, subjects, objects, ..Self::default() }
    }

    pub fn add(&mut self, record: &Record) {
        let Record { sequence, name, event, took, digest, .. } = record;
        self.rows.push(Row {
            sequence: *sequence,
            interval: event.interval,
            digest: *digest,
            is_renamed: record.given_name().is_some(),
            triples: event.triples().len(),
            links: took.len(),
        });
        self.names.add_new(name);
        if let Some(name) = record.given_name() {
            self.given_names.add(name, 1);
        }
        self.streams.add(&event.stream, 1);
        for triples in event.triples().chunk_by(|a, b| a.subject == b.subject) {
            self.subjects.add(&triples[0].subject, triples.len());
            for triple in triples {
                self.predicates.add(&triple.predicate, 1);
                self.objects.add(&triple.object, 1);
            }
        }
        self.inferred.extend((0..event.triples().len()).map(|at| at >= event.asserted().len()));
        for link in took {
            self.steps.add(&link.step, 1);
            self.taken.add(&link.event, 1);
        }
    }
}
