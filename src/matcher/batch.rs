//! One thread's share of a batch. It touches only the shards that have an event or an alarm in it,
//! so that a query with little to do costs little.

use super::shard::Shard;
use super::{Context, Indexed, shards_of};
use crate::limits::{Stop, Usage};
use crate::results::{Due, Match, Moment, Phase, merge};

type Results = Vec<(Due, Match)>;

pub(super) struct Batch<'a> {
    pub context: &'a Context<'a>,
    /// The position of the batch's first event.
    pub base: u64,
    pub clock: Moment,
    /// Whether a shard with no event may have an alarm by then.
    pub has_alarms: bool,
    /// How many shards the query has.
    pub shards: usize,
    /// What the query used before the batch. A shard counts its own growth against the limits and
    /// not the others', so that where a query stops does not depend on the number of threads.
    pub total: Usage,
}

/// A shard's part in the batch at hand.
#[derive(Clone, Copy)]
pub(super) struct Visit {
    elsewhere: Usage,
    has_stopped: bool,
}

/// What became of the shards that were visited.
pub(super) struct Outcome {
    /// In order.
    pub results: Results,
    /// The earliest limit that one of them passed.
    pub stop: Option<(Due, Stop)>,
    pub used_before: Usage,
    pub used: Usage,
    pub alarm: Moment,
    /// How often an event was offered to a run.
    pub offers: u64,
}

impl Batch<'_> {
    /// Takes the shards from the `first` on, and the arrivals that concern them.
    pub fn process(
        &self,
        first: usize,
        shards: &mut [Option<Box<Shard>>],
        arrivals: &[Indexed<'_>],
    ) -> Outcome {
        let mut outcome = Outcome::NONE;
        let mut visited = smallvec::SmallVec::<usize, 32>::new();
        for &(index, arrival) in arrivals {
            let wanted = shards_of(arrival, self.shards);
            for place in wanted.start.max(first) - first..shards.len().min(wanted.end - first) {
                let shard =
                    shards[place].get_or_insert_with(|| Shard::new(self.context.program).into());
                let visit = match shard.visit {
                    Some(visit) => visit,
                    None => {
                        visited.push(place);
                        self.enter(shard, &mut outcome)
                    }
                };
                if !visit.has_stopped
                    && let Err(stop) =
                        self.take(shard, (index, arrival), visit.elsewhere, &mut outcome.results)
                {
                    outcome.note(stop);
                    shard.visit = Some(Visit { has_stopped: true, ..visit });
                }
            }
        }
        match self.has_alarms {
            true => shards.iter_mut().flatten().for_each(|shard| self.leave(shard, &mut outcome)),
            false => {
                for place in visited {
                    shards[place].iter_mut().for_each(|shard| self.leave(shard, &mut outcome));
                }
            }
        }
        // A shard rings its alarms only when it next has work, so their matches are out of place.
        let order = |(a, x): &(Due, Match), (b, y): &(Due, Match)| {
            a.cmp(b).then_with(|| Match::order(x, y))
        };
        if !outcome.results.is_sorted_by(|a, b| order(a, b).is_le()) {
            outcome.results.sort_by(order);
        }
        outcome
    }

    fn enter(&self, shard: &mut Shard, outcome: &mut Outcome) -> Visit {
        outcome.used_before = outcome.used_before + shard.usage();
        *shard.visit.insert(Visit { elsewhere: self.total - shard.usage(), has_stopped: false })
    }

    fn leave(&self, shard: &mut Shard, outcome: &mut Outcome) {
        let visit = shard.visit.unwrap_or_else(|| self.enter(shard, outcome));
        if !visit.has_stopped
            && let Err(stop) = self.ring(shard, self.clock, &mut outcome.results)
        {
            outcome.note(stop);
        }
        shard.visit = None;
        outcome.used = outcome.used + shard.usage();
        outcome.alarm = outcome.alarm.min(shard.alarm());
        outcome.offers += std::mem::take(&mut shard.offers);
    }

    #[inline]
    fn take(
        &self,
        shard: &mut Shard,
        (index, arrival): Indexed<'_>,
        elsewhere: Usage,
        results: &mut Results,
    ) -> Result<(), (Due, Stop)> {
        let due = Due { moment: Phase::Events.at(arrival.interval.end), index };
        self.ring(shard, due.moment, results)?;
        shard
            .take(self.context, self.base + u64::from(index), arrival, elsewhere)
            .map_err(|stop| (due, stop))?;
        self.report(shard, due, results)
    }

    #[inline]
    fn ring(
        &self,
        shard: &mut Shard,
        until: Moment,
        results: &mut Results,
    ) -> Result<(), (Due, Stop)> {
        while let alarm = shard.alarm()
            && alarm <= until
        {
            shard.ring(self.context, alarm.time).map_err(|stop| (alarm.into(), stop))?;
            self.report(shard, alarm.into(), results)?;
        }
        Ok(())
    }

    #[inline]
    fn report(
        &self,
        shard: &mut Shard,
        due: Due,
        results: &mut Results,
    ) -> Result<(), (Due, Stop)> {
        while shard.sort_due(self.context) {
            if let Some(found) = shard.report(self.context) {
                results.push((due, found));
            }
        }
        shard.postponed.stop.take().map_or(Ok(()), |stop| Err((due, stop)))
    }
}

impl Outcome {
    const NONE: Self = Self {
        results: Vec::new(),
        stop: None,
        used_before: Usage::NONE,
        used: Usage::NONE,
        alarm: Moment::END,
        offers: 0,
    };

    pub fn of_all(parts: Vec<Self>) -> Self {
        let (mut all, mut lists) = (Self::NONE, Vec::new());
        for part in parts {
            lists.push(part.results);
            part.stop.into_iter().for_each(|stop| all.note(stop));
            (all.used_before, all.used) =
                (all.used_before + part.used_before, all.used + part.used);
            (all.alarm, all.offers) = (all.alarm.min(part.alarm), all.offers + part.offers);
        }
        Self { results: merge(lists, Match::order), ..all }
    }

    #[cold]
    fn note(&mut self, stop: (Due, Stop)) {
        if self.stop.as_ref().is_none_or(|earlier| stop.0 < earlier.0) {
            self.stop = Some(stop);
        }
    }
}
