//! An aggregation that is kept up to date as a window slides.
//!
//! A solution holds until the first of its triples leaves, so it is aggregated once, into that
//! triple's pane, and nothing need be joined when a pane expires. A triple that a later event says
//! again stays booked to its old pane. When that expires, it enters again like a new triple, which
//! finds the solutions that still hold.

use std::collections::VecDeque;

use super::buffer::Closed;
use super::content::{Content, relevant};
use super::evaluate::Setting;
use super::groups::{FOREVER, Groups, Table};
use crate::model::{Graph, Triple};
use crate::plan::{MORE, Source};
use crate::rewrite::{Delta, Grouping, Method};

pub(super) struct Sliding {
    /// The state of the knowledge that the solutions were found under.
    epoch: u64,
    /// The number of the next event to enter.
    entered: u64,
    groups: Groups,
    graph: Graph,
    /// By a triple's id: the pane that it is booked to, and the last pane that has it.
    panes: Vec<(i64, i64)>,
    /// The ids of the triples that are booked to each pane, the oldest first.
    bookings: VecDeque<(i64, Vec<usize>)>,
}

impl Sliding {
    /// Starts with the solutions that the knowledge gives alone, as it can in C-SPARQL.
    pub fn new(setting: &Setting<'_>, grouping: &Grouping) -> Self {
        let mut groups = Groups::default();
        setting.solve(&grouping.whole.plan, &[Source::Slice(&[])], None, &mut Vec::new(), |row| {
            groups.add(grouping, &grouping.whole, row, FOREVER, |_| true)
        });
        Self {
            epoch: setting.context.epoch,
            entered: 0,
            groups,
            graph: Graph::default(),
            panes: Vec::new(),
            bookings: VecDeque::new(),
        }
    }

    pub fn is_current(&self, epoch: u64) -> bool {
        self.epoch == epoch
    }

    /// Moves to the window's latest content, and gives the groups.
    pub fn slide(
        &mut self,
        setting: &Setting<'_>,
        grouping: &Grouping,
        content: Closed<'_>,
    ) -> Table {
        let (spec, numbers) = (&setting.context.program.windows[0], content.numbers());
        let first_pane = content.events().next().map_or(FOREVER, |first| first.pane);
        let entering = content.events().skip(self.entered.saturating_sub(numbers.start) as usize);
        self.entered = numbers.end;
        let mut row = Vec::new();
        if let Method::ByTriple(deltas) = &grouping.method {
            let is_known =
                |triple: &Triple| !spec.is_named && setting.context.knowledge.contains(triple);
            let new = entering.flat_map(|held| {
                relevant(spec, &held.event)
                    .filter(|triple| !is_known(triple))
                    .map(|triple| (triple, held.pane))
            });
            for (triple, pane) in self.expire(first_pane).into_iter().chain(new) {
                self.enter(setting, grouping, deltas, triple, pane, &mut row);
            }
        } else {
            for held in entering {
                let alone = Content::new(std::iter::once((spec, &*held.event)));
                setting.solve(
                    &grouping.whole.plan,
                    &[Source::Other(&alone)],
                    None,
                    &mut row,
                    |row| self.groups.add(grouping, &grouping.whole, row, held.pane, |_| true),
                );
            }
        }
        self.groups.table(grouping, first_pane)
    }

    /// Removes the triples that are booked to expired panes, and gives back those that later panes have.
    fn expire(&mut self, first_pane: i64) -> Vec<(Triple, i64)> {
        let mut repeated = Vec::new();
        while let Some((_, ids)) = self.bookings.pop_front_if(|(pane, _)| *pane < first_pane) {
            let removed = ids.into_iter().map(|id| (self.graph.remove_by_id(id), self.panes[id].1));
            repeated.extend(removed.filter(|&(_, last)| last >= first_pane));
        }
        repeated
    }

    fn enter(
        &mut self,
        setting: &Setting<'_>,
        grouping: &Grouping,
        deltas: &[Delta],
        triple: Triple,
        pane: i64,
        row: &mut super::Values,
    ) {
        let (id, is_new) = self.graph.intern(triple);
        if !is_new {
            self.panes[id].1 = pane;
            return;
        }
        self.panes.resize(self.panes.len().max(id + 1), (0, 0));
        self.panes[id] = (pane, pane);
        match self.bookings.back_mut() {
            Some((last, ids)) if *last == pane => ids.push(id),
            _ => match self.bookings.binary_search_by_key(&pane, |&(booked, _)| booked) {
                Ok(place) => self.bookings[place].1.push(id),
                Err(place) => self.bookings.insert(place, (pane, vec![id])),
            },
        }

        let (graph, triple) = (&self.graph, self.graph.get(id));
        for (index, delta) in deltas
            .iter()
            .enumerate()
            .filter(|(_, delta)| triple.fits(delta.pattern.each_ref().map(Option::as_ref)))
        {
            let mut seeds = delta
                .seeds
                .iter()
                .zip(triple.terms())
                .filter_map(|(slot, term)| Some(((*slot)?, term)));
            setting.prepare(&delta.rest.plan, row);
            // A variable that stands twice in the pattern must get the same term twice.
            if !seeds.all(|(slot, term)| row[slot].get_or_insert_with(|| term.clone()) == term) {
                continue;
            }
            setting.run(&delta.rest.plan, &[Source::Graph(graph)], None, row, |row| {
                let mut expiry = pane;
                for (place, supporting) in delta
                    .rest
                    .support
                    .fill(row, &[])
                    .enumerate()
                    .filter(|&(place, _)| place != index)
                {
                    match graph.id(&supporting) {
                        // The new triple matches an earlier pattern too, which has counted this solution.
                        Some(other) if other == id && place < index => return MORE,
                        Some(other) => expiry = expiry.min(self.panes[other].0),
                        None => {}
                    }
                }
                self.groups.add(grouping, &delta.rest, row, expiry, |_| true);
                MORE
            });
        }
    }
}
