//! Joins that are kept up to date a triple at a time.
//!
//! A solution holds until the first of its triples leaves, so it is collected once, into that
//! triple's pane, and nothing need be joined when a pane expires. A triple that a later event says
//! again stays booked to its old pane. When that expires, it enters again like a new triple, which
//! finds the solutions that still hold.

use std::collections::VecDeque;

use super::Values;
use super::setting::Setting;
use crate::model::{Graph, Triple};
use crate::plan::{MORE, Row, Source};
use crate::rewrite::{Delta, Reading};

#[derive(Default)]
pub(super) struct Joins {
    graph: Graph,
    /// By a triple's id.
    panes: Vec<Panes>,
    /// The ids of the triples that are booked to each pane, the oldest first.
    bookings: VecDeque<(i64, Vec<usize>)>,
    row: Values,
}

#[derive(Clone, Copy, Default)]
struct Panes {
    booked: i64,
    /// The last that has the triple.
    last: i64,
}

impl Joins {
    /// Removes the triples that are booked to expired panes, and gives back those that later panes have.
    pub fn expire(&mut self, first_pane: i64) -> Vec<(Triple, i64)> {
        let mut repeated = Vec::new();
        while let Some((_, ids)) = self.bookings.pop_front_if(|(pane, _)| *pane < first_pane) {
            let removed =
                ids.into_iter().map(|id| (self.graph.remove_by_id(id), self.panes[id].last));
            repeated.extend(removed.filter(|&(_, last)| last >= first_pane));
        }
        repeated
    }

    /// Calls `each` with every solution that a triple completes, and the last pane in which it holds.
    pub fn enter(
        &mut self,
        setting: &Setting<'_>,
        deltas: &[Delta],
        (triple, pane): (Triple, i64),
        mut each: impl FnMut(&Reading, &Row, i64),
    ) {
        let Some(id) = self.book(triple, pane) else { return };
        let (graph, triple, row) = (&self.graph, self.graph.get(id), &mut self.row);
        for (index, Delta { pattern, seeds, rest }) in deltas.iter().enumerate() {
            if !triple.fits(pattern.each_ref().map(Option::as_ref)) {
                continue;
            }
            let mut seeds =
                seeds.iter().zip(triple.terms()).filter_map(|(slot, term)| Some(((*slot)?, term)));
            setting.prepare(&rest.plan, row);
            // A variable that stands twice in the pattern must get the same term twice.
            if !seeds.all(|(slot, term)| row[slot].get_or_insert_with(|| term.clone()) == term) {
                continue;
            }
            let found = |row: &Row| {
                let mut expiry = pane;
                let support = rest.support.fill(row, &[]).enumerate();
                for (place, supporting) in support.filter(|&(place, _)| place != index) {
                    match graph.id(&supporting) {
                        // The new triple matches an earlier pattern too, which has counted this solution.
                        Some(other) if other == id && place < index => return MORE,
                        Some(other) => expiry = expiry.min(self.panes[other].booked),
                        None => {}
                    }
                }
                each(rest, row, expiry);
                MORE
            };
            _ = setting.with_dataset(&[Source::Graph(graph)], &[], |dataset| {
                rest.plan.run(dataset, row, found)
            });
        }
    }

    /// Gives the triple's id if it is new.
    fn book(&mut self, triple: Triple, pane: i64) -> Option<usize> {
        let (id, is_new) = self.graph.intern(triple);
        if !is_new {
            self.panes[id].last = pane;
            return None;
        }
        self.panes.resize(self.panes.len().max(id + 1), Panes::default());
        self.panes[id] = Panes { booked: pane, last: pane };
        match self.bookings.back_mut() {
            Some((last, ids)) if *last == pane => ids.push(id),
            _ => match self.bookings.binary_search_by_key(&pane, |&(booked, _)| booked) {
                Ok(place) => self.bookings[place].1.push(id),
                Err(place) => self.bookings.insert(place, (pane, vec![id])),
            },
        }
        Some(id)
    }
}
