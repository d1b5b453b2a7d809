//! A column of terms, as indexes into the distinct ones.

use std::borrow::Cow;
use std::hash::BuildHasher;
use std::ops::Range;

use hashbrown::{DefaultHashBuilder, HashTable};

use crate::archive::text;
use crate::model::Term;

#[derive(Default)]
pub(super) struct Terms {
    pub indexes: Vec<u32>,
    /// Each with its digest.
    distinct: Vec<(u64, Kept)>,
    /// Finds a term's index by its digest.
    table: HashTable<u32>,
    hasher: DefaultHashBuilder,
    texts: String,
}

enum Kept {
    /// Where in `texts` an IRI or a blank node is that has come once. Most never come again, so they
    /// are copied while they are in the cache, and go with their record.
    Text(Range<usize>),
    Term(Term),
}

impl Terms {
    /// With room for so many distinct terms.
    pub fn with_capacity(count: usize) -> Self {
        let (distinct, table) = (Vec::with_capacity(count), HashTable::with_capacity(count));
        Self { distinct, table, ..Self::default() }
    }

    /// Adds a term so many times.
    #[inline]
    pub fn add(&mut self, term: &Term, times: usize) {
        let (digest, hasher) = (term.digest(), &self.hasher);
        let is_same = |&index: &u32| match &self.distinct[index as usize] {
            (_, Kept::Term(known)) => known == term,
            (known, Kept::Text(range)) => {
                *known == digest && text::is_resource(&self.texts[range.clone()], term)
            }
        };
        let index = match self.table.find(hasher.hash_one(digest), is_same) {
            Some(&index) => {
                if let (_, kept @ Kept::Text(_)) = &mut self.distinct[index as usize] {
                    *kept = Kept::Term(term.clone());
                }
                index
            }
            None => self.enter(term),
        };
        self.indexes.extend(std::iter::repeat_n(index, times));
    }

    /// Adds a term that has not come before, and will not again.
    pub fn add_new(&mut self, term: &Term) {
        let index = self.keep(term);
        self.indexes.push(index);
    }

    /// The digest of each distinct term.
    pub fn digests(&self) -> impl Iterator<Item = u64> {
        self.distinct.iter().map(|(digest, _)| *digest)
    }

    /// The text and the type of each distinct term.
    pub fn spellings(&self) -> impl Iterator<Item = (Cow<'_, str>, Cow<'_, str>)> {
        self.distinct.iter().map(|(_, kept)| match kept {
            Kept::Text(range) => text::split_resource(&self.texts[range.clone()]),
            Kept::Term(term) => text::split(term),
        })
    }

    /// The distinct terms that are literals.
    pub fn literals(&self) -> impl Iterator<Item = &Term> {
        self.distinct.iter().filter_map(|(_, kept)| match kept {
            Kept::Term(term) if term.is_literal() => Some(term),
            _ => None,
        })
    }

    fn enter(&mut self, term: &Term) -> u32 {
        let index = self.keep(term);
        let hash = |&index: &u32| self.hasher.hash_one(self.distinct[index as usize].0);
        self.table.insert_unique(hash(&index), index, hash);
        index
    }

    fn keep(&mut self, term: &Term) -> u32 {
        let start = self.texts.len();
        let kept = match text::append_resource(term, &mut self.texts) {
            true => Kept::Text(start..self.texts.len()),
            false => Kept::Term(term.clone()),
        };
        self.distinct.push((term.digest(), kept));
        (self.distinct.len() - 1) as u32
    }
}
