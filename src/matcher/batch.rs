//! One thread's share of a batch.

use super::shard::Shard;
use super::{Context, Indexed};
use crate::limits::{Stop, Usage};
use crate::results::{Due, Match, Moment, Phase};

type Results = Vec<(Due, Match)>;

pub(super) struct Batch<'a> {
    pub context: &'a Context<'a>,
    /// The position of the batch's first event.
    pub base: u64,
    pub clock: Moment,
    /// What the query used before the batch. A shard counts its own growth against the limits and
    /// not the others', so that where a query stops does not depend on the number of threads.
    pub total: Usage,
}

impl Batch<'_> {
    /// Gives the shards' matches in order, and the earliest limit that one of them passed.
    pub fn process(
        &self,
        shards: &mut [Option<Box<Shard>>],
        arrivals: &[(usize, Indexed<'_>)],
    ) -> (Results, Option<(Due, Stop)>) {
        // `None` marks a shard that has stopped.
        let mut elsewhere: Vec<_> = shards
            .iter()
            .map(|shard| Some(self.total - shard.as_deref().map(Shard::usage).unwrap_or_default()))
            .collect();
        let (mut results, mut stops) = (Vec::with_capacity(arrivals.len() / 4), Vec::new());
        for &(place, arrival) in arrivals {
            let shard =
                shards[place].get_or_insert_with(|| Shard::new(self.context.program).into());
            if let Some(usage) = elsewhere[place]
                && let Err(stop) = self.take(shard, arrival, usage, &mut results)
            {
                stops.push(stop);
                elsewhere[place] = None;
            }
        }
        for (shard, _) in shards.iter_mut().zip(elsewhere).filter(|(_, running)| running.is_some())
        {
            stops.extend(
                shard.as_mut().and_then(|shard| self.ring(shard, self.clock, &mut results).err()),
            );
        }
        // A shard rings its alarms only when it next has work, so their matches are out of place.
        let order = |(a, x): &(Due, Match), (b, y): &(Due, Match)| {
            a.cmp(b).then_with(|| Match::order(x, y))
        };
        if !results.is_sorted_by(|a, b| order(a, b).is_le()) {
            results.sort_by(order);
        }
        (results, stops.into_iter().min_by_key(|&(due, _)| due))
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
        self.report(shard, due, results);
        Ok(())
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
            self.report(shard, alarm.into(), results);
        }
        Ok(())
    }

    #[inline]
    fn report(&self, shard: &mut Shard, due: Due, results: &mut Results) {
        while shard.sort_due(self.context) {
            if let Some(found) = shard.report(self.context) {
                results.push((due, found));
            }
        }
    }
}
