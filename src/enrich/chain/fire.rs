//! Firing one instance.

use std::sync::Arc;
use std::time::Instant;

use hashbrown::HashSet;

use super::equality::Links;
use super::{Chain, Endless, Origin, State, Store};
use crate::enrich::Problem;
use crate::enrich::clause::{Instance, Solution, Start};
use crate::enrich::trace::Cause;
use crate::model::Triple;
use crate::model::vocab::owl;
use crate::plan::{MORE, Source, Watched};

/// Where the other premises are looked for.
#[derive(Clone, Copy)]
pub(super) enum Among {
    All,
    /// In [`State::steps`].
    Steps,
}

impl<S: Store> Chain<'_, S> {
    /// Draws an instance's conclusions, or adds the instances that a schema half calls for.
    pub(super) fn fire(
        &mut self,
        instance: &Instance,
        start: Start,
        triple: Option<&Triple>,
        among: Among,
        origin: &Origin,
    ) -> Result<(), Endless> {
        let began = self.trace.is_some().then(Instant::now);
        let (solutions, born) = self.solve(instance, start, triple, among);
        if !self.state.concluded.is_empty() {
            self.conclude(&origin.then(&instance.clause))?;
        }
        if let Some((trace, began)) = self.trace.as_mut().zip(began) {
            let effort = trace.efforts.entry(instance.clause.rule.id).or_default();
            effort.solutions += solutions;
            effort.time += began.elapsed();
        }
        for instance in born {
            if self.specialised.add(&instance) {
                self.fire_whole(&instance, origin)?;
            }
        }
        Ok(())
    }

    /// Sets conclusions and problems aside, since the store cannot change while it is read.
    fn solve(
        &mut self,
        instance: &Instance,
        start: Start,
        triple: Option<&Triple>,
        among: Among,
    ) -> (u64, Vec<Arc<Instance>>) {
        let State { workspace, concluded, problems, grounds, steps, .. } = &mut self.state;
        let graph = match (among, steps) {
            (Among::Steps, Some(steps)) => Source::Graph(steps),
            _ => self.store.source(),
        };
        let watched = self.watch.as_deref().map(|watch| Watched(graph, watch));
        let graph = watched.as_ref().map_or(graph, |watched| Source::Other(watched));
        // Where a nested pattern reads the triple, the solutions that use it are those that are new.
        let (clause, mut old) = (&instance.clause, None);
        if let (Start::Read(index), Some(background)) = (start, self.store.background())
            && !clause.reads[index].is_atom()
        {
            _ = instance.solve(start, triple, background, workspace, |solution| {
                old.get_or_insert_with(HashSet::new).insert(solution.values());
                MORE
            });
        }
        let (mut solutions, mut born, trace) = (0, Vec::new(), self.trace.as_deref());
        let (has_equality, mut links) = (self.aliases.is_some(), None);
        _ = instance.solve(start, triple, graph, workspace, |solution: Solution<'_>| {
            if old.as_ref().is_some_and(|old| old.contains(&solution.values())) {
                return MORE;
            }
            match &clause.remainder {
                Some(remainder) => {
                    born.extend(remainder.instance(clause, solution, graph).map(Arc::new))
                }
                None => solutions += 1,
            }
            if clause.is_check() {
                problems.insert(Problem::inconsistent(&clause.rule, solution.premises()));
            }
            solution.conclude(|triple| {
                let is_link = has_equality && triple.predicate == *owl::SAME_AS;
                if !is_link
                    || links
                        .get_or_insert_with(Links::default)
                        .admit(&triple, clause, solution, grounds, problems)
                {
                    let is_news = trace.is_some_and(|trace| !trace.causes.contains_key(&triple));
                    concluded.push((triple, is_news.then(|| Box::new(solution.evidence()))));
                }
            });
            MORE
        });
        (solutions, born)
    }

    fn conclude(&mut self, origin: &Origin) -> Result<(), Endless> {
        let mut concluded = std::mem::take(&mut self.state.concluded);
        for (triple, evidence) in concluded.drain(..) {
            origin.charge(&triple, &mut self.budget)?;
            if let Some((trace, evidence)) = self.trace.as_mut().zip(evidence) {
                trace.record(&triple, || Cause::Rule(evidence));
            }
            self.add(triple, origin);
        }
        self.state.concluded = concluded;
        Ok(())
    }
}
