//! Records taken apart into the columns of a row group.

use std::hash::{BuildHasher, Hash};

use hashbrown::{DefaultHashBuilder, HashTable};

use crate::archive::record::Record;
use crate::model::Term;

#[derive(Default)]
pub(super) struct Columns {
    pub sequences: Vec<i64>,
    pub names: Numbered<Term>,
    pub given_names: Numbered<Term>,
    pub renamed: Levels,
    pub streams: Numbered<Term>,
    pub starts: Vec<i64>,
    pub ends: Vec<i64>,
    pub digests: Vec<i32>,
    pub triples: Levels,
    pub subjects: Numbered<Term>,
    pub predicates: Numbered<Term>,
    pub objects: Numbered<Term>,
    pub inferred: Vec<bool>,
    pub links: Levels,
    pub steps: Numbered<Term>,
    pub taken: Numbered<Term>,
}

impl Columns {
    /// With room for a new subject and a new object in each of so many records.
    pub(super) fn for_records(count: usize) -> Self {
        let mut columns = Self::default();
        columns.subjects.numbers = HashTable::with_capacity(count);
        columns.objects.numbers = HashTable::with_capacity(count);
        columns
    }

    pub(super) fn add(&mut self, record: &Record) {
        let Record { sequence, name, event, took, digest, .. } = record;
        self.sequences.push(*sequence as i64);
        self.names.add_new(name);
        self.renamed.definition.push(record.given_name().is_some().into());
        record.given_name().into_iter().for_each(|name| self.given_names.add(name));
        self.streams.add(&event.stream);
        self.starts.push(event.interval.start.0);
        self.ends.push(event.interval.end.0);
        self.digests.push(*digest as i32);

        self.triples.add_list(event.triples().len());
        for (index, triple) in event.triples().iter().enumerate() {
            self.subjects.add(&triple.subject);
            self.predicates.add(&triple.predicate);
            self.objects.add(&triple.object);
            self.inferred.push(index >= event.asserted().len());
        }
        self.links.add_list(took.len());
        for link in took {
            self.steps.add(&link.step);
            self.taken.add(&link.event);
        }
    }
}

/// Parquet's way to say which rows the values of a column belong to. A column with one value a row
/// needs neither list.
#[derive(Default)]
pub(super) struct Levels {
    pub definition: Vec<i16>,
    pub repetition: Vec<i16>,
}

impl Levels {
    fn add_list(&mut self, length: usize) {
        self.definition.resize(self.definition.len() + length.max(1), (length > 0).into());
        self.repetition.push(0);
        self.repetition.resize(self.definition.len(), 1);
    }
}

/// A sequence of values, as indexes into the distinct ones.
pub(super) struct Numbered<T> {
    pub distinct: Vec<T>,
    pub indexes: Vec<i32>,
    numbers: HashTable<i32>,
    hasher: DefaultHashBuilder,
}

impl<T> Default for Numbered<T> {
    fn default() -> Self {
        Self {
            distinct: Vec::new(),
            indexes: Vec::new(),
            numbers: HashTable::new(),
            hasher: Default::default(),
        }
    }
}

impl<T: Clone + Eq + Hash> Numbered<T> {
    #[inline]
    pub(super) fn add(&mut self, value: &T) {
        // The table is larger than the cache, and the triples of one subject stand together.
        if let Some(&last) = self.indexes.last()
            && self.distinct[last as usize] == *value
        {
            return self.indexes.push(last);
        }
        let (hash, next) = (self.hasher.hash_one(value), self.distinct.len() as i32);
        let known = |&number: &i32| &self.distinct[number as usize];
        let entry =
            self.numbers.entry(hash, |n| known(n) == value, |n| self.hasher.hash_one(known(n)));
        match *entry.or_insert(next).get() {
            number if number == next => self.add_new(value),
            number => self.indexes.push(number),
        }
    }

    /// Adds a value that has not come before.
    fn add_new(&mut self, value: &T) {
        self.indexes.push(self.distinct.len() as i32);
        self.distinct.push(value.clone());
    }
}
