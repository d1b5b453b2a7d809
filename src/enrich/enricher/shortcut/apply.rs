//! Enriches an event from the tables, in rounds.
//!
//! A round looks up the new triples and runs the joins whose guards allow it. What those conclude is
//! new in the next round. Inconsistencies, aliases, axioms and long derivations are left to forward
//! chaining.

use smallvec::SmallVec;

use super::parts::{Parts, complete, fill};
use super::{Join, MOST_TRIPLES, Shortcut, Shortcuts, Way};
use crate::enrich::clause::{Solution, Start, Workspace};
use crate::enrich::enricher::overlay::Union;
use crate::enrich::pattern::{meet, selector};
use crate::enrich::program::Program;
use crate::model::{Event, Graph, Triple};
use crate::plan::{MORE, STOP, Source};

const MOST_ROUNDS: usize = 6;

/// New triples of the event, by index, with their shortcuts.
type Found<'a> = SmallVec<(usize, &'a Shortcut), 8>;

struct Rounds<'a> {
    knowledge: &'a Graph,
    event: &'a mut Event,
    /// How many of the event's triples earlier rounds have dealt with.
    settled: usize,
    /// The joined patterns that its triples and their consequences fit.
    offers: u128,
}

impl Shortcuts {
    /// Adds the event's inferences. `None` says that it needs forward chaining after all.
    #[inline]
    pub(in crate::enrich) fn enrich(
        &self,
        program: &Program,
        knowledge: &Graph,
        event: &mut Event,
        workspace: &mut Workspace,
    ) -> Option<()> {
        let mut rounds = Rounds { knowledge, event, settled: 0, offers: 0 };
        for _ in 0..MOST_ROUNDS {
            let mut found = Found::new();
            for (index, triple) in (rounds.settled..).zip(&rounds.event.triples()[rounds.settled..])
            {
                match self.way(program, triple) {
                    Way::Nothing => {}
                    Way::Shortcut(shortcut) => found.push((index, shortcut)),
                    Way::Chaining => return None,
                }
            }
            if found.is_empty() || !rounds.run(&found, workspace)? {
                return Some(());
            }
        }
        None
    }
}

/// Where a method gives `None`, the event needs forward chaining.
impl Rounds<'_> {
    /// Says whether there are new triples for another round.
    fn run(&mut self, found: &Found<'_>, workspace: &mut Workspace) -> Option<bool> {
        let mut count = self.event.triples().len();
        for &(index, shortcut) in found {
            let triple = &self.event.triples()[index];
            if shortcut
                .patterns
                .iter()
                .any(|(parts, pattern)| meet(fill(parts, triple), selector(pattern)))
            {
                return None;
            }
            self.offers |= shortcut.offers;
            count += shortcut.conclusions.len();
        }
        if count > MOST_TRIPLES.max(self.event.triples().len()) {
            return None;
        }
        for &(index, shortcut) in found {
            shortcut.conclusions.iter().try_for_each(|parts| self.infer(parts, index))?;
        }
        match found.iter().any(|&(index, shortcut)| self.may_join(shortcut, index)) {
            true => self.join(found, workspace),
            false => Some(false),
        }
    }

    #[inline]
    fn infer(&mut self, parts: &Parts, from: usize) -> Option<()> {
        let wanted = fill(parts, &self.event.triples()[from]);
        if !Source::Slice(self.event.triples()).has(wanted) {
            self.event.infer(complete(wanted).filter(Triple::is_rdf)?);
        }
        Some(())
    }

    #[inline]
    fn is_known(&self, parts: &Parts, from: usize) -> bool {
        self.knowledge.estimate(fill(parts, &self.event.triples()[from])) > 0
    }

    #[inline]
    fn may_join(&self, shortcut: &Shortcut, index: usize) -> bool {
        let is_known = |parts| self.is_known(parts, index);
        shortcut.unguarded > 0
            || shortcut.needs & self.offers != 0
            || shortcut
                .partners
                .iter()
                .any(|(anchor, group)| is_known(anchor) && group.iter().any(is_known))
    }

    /// In the first round, a partner in the event finds the same solutions, so one of the two will do.
    fn is_due(&self, Join { trigger, partner, is_direct, .. }: &Join, index: usize) -> bool {
        let (triples, may_leave) = (self.event.triples(), *is_direct && self.settled == 0);
        !Source::Slice(&triples[..self.settled]).has(fill(trigger, &triples[index]))
            && partner.as_ref().is_none_or(|partner| {
                partner.bit & self.offers != 0 && !(may_leave && partner.is_earlier)
                    || self.is_known(&partner.parts, index)
            })
    }

    fn join(&mut self, found: &Found<'_>, workspace: &mut Workspace) -> Option<bool> {
        let joins =
            || found.iter().flat_map(|&(index, it)| it.joins.iter().map(move |join| (index, join)));
        for (index, join) in joins() {
            self.infer(&join.trigger, index)
                .filter(|()| self.event.triples().len() <= MOST_TRIPLES)?;
        }
        let (triples, mut concluded) = (self.event.triples(), SmallVec::<Triple, 4>::new());
        let union = Union { own: Source::Slice(triples), knowledge: self.knowledge };
        workspace.now = Some(self.event.interval.end);
        for (index, join) in joins().filter(|&(index, join)| self.is_due(join, index)) {
            let trigger =
                complete(fill(&join.trigger, &triples[index])).filter(|_| join.is_direct)?;
            let (instance, start) = (&join.entry.instance, Start::Read(join.entry.index));
            let is_simple = instance.clause.remainder.is_none() && !instance.clause.is_check();
            let gather = |solution: Solution<'_>| {
                solution.conclude(|triple| {
                    let triple = instance.rename(triple);
                    if !triples.contains(&triple) && !concluded.contains(&triple) {
                        concluded.push(triple);
                    }
                });
                if is_simple && concluded.len() <= MOST_TRIPLES { MORE } else { STOP }
            };
            let graph = Source::Other(&union);
            instance.solve(start, Some(&trigger), graph, workspace, gather).continue_value()?;
        }
        self.settled = triples.len();
        for triple in concluded {
            self.event.infer(Some(triple).filter(Triple::is_rdf)?);
        }
        Some(self.settled < self.event.triples().len())
    }
}
