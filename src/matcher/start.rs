//! The runs that an event starts.

use hashbrown::HashSet;

use super::Stop;
use super::advance::{Current, Scratch};
use super::run::Head;
use super::shard::Shard;
use crate::model::Term;
use crate::plan::{Dataset, MORE, Source};
use crate::rewrite::{Activation, Within};

impl Shard {
    #[inline(always)]
    pub(super) fn start(&mut self, current: &Current<'_>) -> Result<(), Stop> {
        if !current.fits_a_first_step() {
            return Ok(());
        }
        match &current.context.program.activation {
            Some(activation) => self.start_each(current, activation),
            None => self.start_with(current, None),
        }
    }

    fn start_each(&mut self, current: &Current<'_>, activation: &Activation) -> Result<(), Stop> {
        let (program, seeds) = (current.context.program, activate(current, activation));
        self.tally.inactive += u64::from(seeds.is_empty());
        let has_twins = seeds.len() > 1;
        seeds.into_iter().try_for_each(|seed| match program.within {
            Within::Parameter(slot)
                if seed[slot].as_ref().and_then(Term::as_duration).is_none() =>
            {
                Err(Stop::NotADuration(seed[slot].clone()))
            }
            _ => self.start_with(current, Some((&seed, has_twins))),
        })
    }

    /// A seed is the values that `ACTIVE WHEN` gave, and whether it gave others too.
    #[inline]
    fn start_with(
        &mut self,
        current: &Current<'_>,
        seed: Option<(&[Option<Term>], bool)>,
    ) -> Result<(), Stop> {
        let Current { context, position, route, arrival } = *current;
        let id = self.runs.add(Head::new(route, position), &context.program.returns);
        let run = self.runs.get_mut(id);
        if let Some((values, has_twins)) = seed {
            run.values.clone_from_slice(values);
            run.head.has_twins = has_twins;
        }
        let Scratch { ways, row, .. } = &mut self.scratch;
        ways.find(context, run.shared(), arrival, row, &mut self.tally);
        self.grow_all(current, id, false)
    }
}

/// The values of a run for each solution of `ACTIVE WHEN`, which is asked with the event's key.
fn activate(
    &Current { context, arrival, .. }: &Current<'_>,
    activation: &Activation,
) -> indexmap::IndexSet<Vec<Option<Term>>> {
    let (graphs, routing) = ([Source::Graph(context.knowledge); 2], context.program.routing);
    let dataset = Dataset::new(&graphs, arrival.interval.end);
    let (mut row, mut keys, mut seeds) =
        (activation.plan.row(), HashSet::new(), indexmap::IndexSet::new());
    let solutions = arrival.fits.iter().flat_map(|&fit| arrival.solutions(fit));
    for key in solutions.map(|solution| &solution[..routing]).filter(|&key| keys.insert(key)) {
        row[..routing].clone_from_slice(key);
        let _ = activation.plan.run(&dataset, &mut row, |row| {
            let mut seed = key.to_vec();
            seed.resize(context.program.variables.len(), None);
            activation
                .parameters
                .iter()
                .for_each(|&(from, slot)| seed[slot].clone_from(&row[from]));
            seeds.insert(seed);
            MORE
        });
    }
    seeds
}
