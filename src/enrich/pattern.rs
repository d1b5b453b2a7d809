//! Triple patterns without variable names, and a table of things filed under them.

use hashbrown::HashMap;

use crate::model::{Selector, Term};
pub use crate::plan::Pattern;

pub(super) fn selector(pattern: &Pattern) -> Selector<'_> {
    pattern.each_ref().map(Option::as_ref)
}

/// The three ways in which a triple can have a term.
pub(super) fn mentioning(term: &Term) -> impl Iterator<Item = Selector<'_>> {
    (0..3).map(move |position| std::array::from_fn(|at| (at == position).then_some(term)))
}

/// Whether some triple fits both patterns.
pub fn overlap(a: &Pattern, b: &Pattern) -> bool {
    meet(selector(a), selector(b))
}

#[inline]
pub(super) fn meet(a: Selector<'_>, b: Selector<'_>) -> bool {
    a.into_iter().zip(b).all(|(a, b)| a.zip(b).is_none_or(|(a, b)| a == b))
}

/// Values filed under patterns, and found by predicate and object in an order that never varies.
#[derive(Clone)]
pub(super) struct Index<T> {
    entries: Vec<(Pattern, T)>,
    by_predicate: HashMap<Term, Shelf>,
    any_predicate: Vec<u32>,
}

#[derive(Clone, Default)]
struct Shelf {
    any_object: Vec<u32>,
    some_object: Vec<u32>,
    by_object: HashMap<Term, Vec<u32>>,
}

impl<T> Default for Index<T> {
    fn default() -> Self {
        Self { entries: Vec::new(), by_predicate: HashMap::new(), any_predicate: Vec::new() }
    }
}

impl<T> Index<T> {
    pub(super) fn insert(&mut self, pattern: Pattern, value: T) {
        let id = self.entries.len() as u32;
        match &pattern {
            [_, None, _] => self.any_predicate.push(id),
            [_, Some(predicate), object] => {
                let shelf = self.by_predicate.entry(predicate.clone()).or_default();
                match object {
                    None => shelf.any_object.push(id),
                    Some(object) => {
                        shelf.some_object.push(id);
                        shelf.by_object.entry(object.clone()).or_default().push(id);
                    }
                }
            }
        }
        self.entries.push((pattern, value));
    }

    pub(super) fn entries(&self) -> &[(Pattern, T)] {
        &self.entries
    }

    /// The entries whose patterns share a triple with the selector.
    #[inline]
    pub(super) fn overlapping(&self, wanted: Selector<'_>) -> impl Iterator<Item = &(Pattern, T)> {
        let shelf = wanted[1].and_then(|predicate| self.by_predicate.get(predicate));
        let specific = shelf.and_then(|shelf| match wanted[2] {
            Some(object) => shelf.by_object.get(object),
            None => Some(&shelf.some_object),
        });
        let lists =
            [wanted[1].and(Some(&self.any_predicate)), shelf.map(|s| &s.any_object), specific];
        let everything = if wanted[1].is_none() { &self.entries[..] } else { &[] };
        (lists.into_iter().flatten().flatten())
            .map(|&id| &self.entries[id as usize])
            .chain(everything)
            .filter(move |(pattern, _)| meet(selector(pattern), wanted))
    }

    pub(super) fn has(&self, wanted: Selector<'_>) -> bool {
        self.overlapping(wanted).next().is_some()
    }
}
