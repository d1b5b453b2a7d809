//! Validates IRIs, and shares those that the thread has seen lately.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::model::blocks::strip;
use crate::model::reading::Hashed;
use crate::model::{Term, is_iri};
use crate::read::limits::TERM_BYTES;

const SLOTS: usize = 1 << 13;
/// Longer IRIs are not kept, which bounds the memory of the caches.
pub(super) const LONGEST_KEPT: usize = 256;
/// An IRI that is used so often is a class, a sensor or the like, and worth pinning.
const USES_TO_PIN: u8 = 32;
/// The process pins no more IRIs than this for their use alone.
const MOST_PINNED: usize = 1 << 14;

/// IRIs by hash. One is kept when it comes a second time, so that the names that only one event
/// uses are freed with it and push nothing out.
pub(super) struct Recent {
    /// Apart from the terms, so that looking for a new IRI touches little memory.
    marks: Box<[Marks; SLOTS]>,
    kept: Vec<(Option<Term>, u8)>,
}

/// Parts of the hashes of the IRI in a slot, and of the last one that missed it.
#[derive(Clone, Copy, Default)]
struct Marks {
    kept: u16,
    missed: u16,
}

impl Recent {
    pub(super) fn new() -> Self {
        Self { marks: Box::new([Marks::default(); SLOTS]), kept: vec![(None, 0); SLOTS] }
    }

    /// The term of `iri`, if that is valid.
    #[inline(always)]
    pub(super) fn get(&mut self, iri: &str) -> Option<Term> {
        let hashed = Hashed::new(iri);
        let (slot, mark) = (hashed.hash as usize % SLOTS, (hashed.hash >> 16) as u16);
        let marks = &mut self.marks[slot];
        if marks.kept == mark
            && let (Some(term), uses) = &mut self.kept[slot]
            && term.as_iri().is_some_and(|kept| strip(iri.as_bytes(), kept.as_bytes()) == Some(&[]))
        {
            if *uses < USES_TO_PIN {
                count_use(term, uses);
            }
            return Some(term.clone());
        }
        if !is_valid(iri) {
            return None;
        }
        if marks.missed == mark && iri.len() <= LONGEST_KEPT {
            *marks = Marks { kept: mark, missed: 0 };
            self.kept[slot] = (Some(hashed.iri()), 0);
            return self.kept[slot].0.clone();
        }
        marks.missed = mark;
        Some(hashed.iri())
    }
}

fn count_use(term: &mut Term, uses: &mut u8) {
    static PINNED: AtomicUsize = AtomicUsize::new(0);
    *uses += 1;
    if *uses == USES_TO_PIN && PINNED.fetch_add(1, Relaxed) < MOST_PINNED {
        *term = term.pin();
    }
}

#[inline]
pub(super) fn is_valid(iri: &str) -> bool {
    iri.len() <= TERM_BYTES && is_iri(iri)
}
