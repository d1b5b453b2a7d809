//! Random valid patterns, and random streams.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use proptest::bool::weighted as chance;
use proptest::collection::vec;
use proptest::option::weighted as maybe;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};

use super::model::{
    Event, Guard, Item, Negation, Partition, Pattern, Reading, Selection, Step, Variable,
};
use super::moves::Place;

/// Steps below this are positive, and the others negated.
const POSITIVE: usize = 4;
const STEPS: usize = 6;

/// Events in stream order, with ties and intervals, in episodes of one kind.
pub fn stream(episodes: Range<usize>, keys: i64) -> impl Strategy<Value = Vec<Event>> {
    let reading = (0..3_i64, 0..keys, 0..2_i64, 0..4_i64)
        .prop_map(|(kind, key, group, value)| Reading { kind, key, group, value });
    let readings = prop_oneof![6 => vec(reading.clone(), 1), 1 => vec(reading, 0..4)];
    let pause = select(&[0, 0, 1, 1, 1, 1, 2, 5][..]);
    let length = select(&[0, 0, 0, 0, 0, 0, 1, 2, 4][..]);
    let event = (pause, length, select(&[0, 0, 0, 1, 1, 1, 2][..]), readings);
    let episode = prop_oneof![12 => vec(event.clone(), 1), 1 => vec(event, 2..12)];
    vec(episode, episodes).prop_map(|episodes| {
        let (mut end, mut events) = (0, Vec::new());
        for episode in episodes {
            let mut like: Option<Reading> = None;
            for (pause, length, stream, mut readings) in episode {
                if let Some(reading) = readings.first_mut() {
                    *reading = Reading { value: reading.value, ..*like.get_or_insert(*reading) };
                }
                end += pause;
                events.push(Event { start: end - length, end, stream, readings });
            }
        }
        events
    })
}

fn sequence_of(item: impl Strategy<Value = Item>) -> impl Strategy<Value = Item> {
    let negation = (POSITIVE..STEPS, maybe(0.4, 1..6_i64))
        .prop_map(|(step, within)| Item::Not(Negation { step, within }));
    let gap = vec(maybe(0.12, negation), 2);
    (vec((gap.clone(), item), 1..4), gap).prop_map(|(items, last)| {
        let items = items.into_iter().flat_map(|(gap, item)| gap.into_iter().chain([Some(item)]));
        Item::Seq(items.chain(last).flatten().collect())
    })
}

fn sometimes_repeated(item: impl Strategy<Value = Item>) -> impl Strategy<Value = Item> {
    let bounds = prop_oneof![
        Just((1, None)),
        Just((0, Some(1))),
        (0..3_u32, Just(None)),
        (0..3_u32, 0..3_u32).prop_map(|(min, more)| (min, Some((min + more).max(1)))),
    ];
    (item, maybe(0.4, bounds)).prop_map(|(item, bounds)| match bounds {
        Some((min, max)) => Item::Repeat { item: Box::new(item), min, max },
        None => item,
    })
}

fn sequence() -> impl Strategy<Value = Item> {
    let siblings = subsequence(Vec::from_iter(0..POSITIVE), 2..4).prop_map(Item::And);
    let simple = prop_oneof![7 => (0..POSITIVE).prop_map(Item::Step), 1 => siblings];
    let simple = sometimes_repeated(simple).boxed();
    let nested = sequence_of(simple.clone()).boxed();
    let choice = vec(prop_oneof![3 => simple.clone(), 1 => nested.clone()], 2).prop_map(Item::Or);
    let item = prop_oneof![4 => simple, 1 => sometimes_repeated(prop_oneof![choice, nested])];
    sequence_of(item).prop_filter("it could match no events", |sequence| {
        let start = Place { items: vec![sequence.clone()], ..Place::default() };
        start.moves().iter().all(|next| next.step.is_some())
    })
}

fn step() -> impl Strategy<Value = Step> {
    let other = || 0..POSITIVE;
    let variable =
        prop_oneof![3 => other().prop_map(Variable::Value), 1 => other().prop_map(Variable::Sum)];
    let guard = prop_oneof![
        (1..3_i64).prop_map(Guard::AtLeast),
        Just(Guard::Rises),
        variable.clone().prop_map(Guard::Differs),
        (variable.clone(), 0..5_i64).prop_map(|(other, margin)| Guard::Exceeds(other, margin)),
        variable.prop_map(Guard::AtMost),
        (other(), 0..6_i64).prop_map(|(other, seconds)| Guard::Near { other, seconds }),
    ];
    let reads = (maybe(0.7, 0..3_i64), maybe(0.2, 0..2_usize), chance(0.7), chance(0.25));
    (reads, vec(guard, 0..3), chance(0.3), chance(0.5)).prop_map(
        |((kind, on, binds_key, binds_group), guards, returns, is_selected)| Step {
            kind,
            on,
            binds_key,
            binds_group,
            guards,
            returns,
            is_selected,
        },
    )
}

pub fn pattern() -> impl Strategy<Value = Pattern> {
    use {Partition::*, Selection::*};
    let streams = prop_oneof![2 => Just(Vec::new()), 1 => vec(maybe(0.6, 2..12_i64), 1..3)];
    let limits = (streams, 1..16_i64, chance(0.5), maybe(0.2, 2..7_usize));
    let partition = select(&[Implicit, Implicit, Listed, Pattern, Pattern][..]);
    let modes = (partition, select(&[Next, Next, Strict, Any][..]), chance(0.3), chance(0.3));
    let tail = maybe(0.2, (0..POSITIVE, 0..4_i64));
    (sequence(), vec(step(), STEPS), limits, modes, tail).prop_map(
        |(sequence, steps, limits, (partition, selection, skips, reports_each), tail)| {
            let (streams, within, windows_serve, within_events) = limits;
            let windows_serve = windows_serve && streams.iter().any(Option::is_some);
            let within = (!windows_serve).then_some(within);
            mend(super::model::Pattern {
                sequence,
                steps,
                streams,
                within,
                within_events,
                partition,
                selection,
                skips,
                reports_each,
                tail,
            })
        },
    )
}

/// One repeated step with `SKIP PAST LAST EVENT`, and often a Tail that drops matches.
pub fn episode() -> impl Strategy<Value = Pattern> {
    (pattern(), 1..4_u32, maybe(0.6, 0..4_i64)).prop_map(|(pattern, min, dropped)| {
        let repeated = Item::Repeat { item: Box::new(Item::Step(0)), min, max: None };
        let (sequence, tail) = (Item::Seq(vec![repeated]), dropped.map(|value| (0, value)));
        mend(Pattern { sequence, tail, skips: true, reports_each: false, ..pattern })
    })
}

/// A repetition between two steps, in which many runs of a key are open at once.
pub fn crowd() -> impl Strategy<Value = Pattern> {
    (pattern(), 0..3_u32, chance(0.6), 8..40_i64).prop_map(|(mut pattern, min, skips, within)| {
        let repeated = Item::Repeat { item: Box::new(Item::Step(1)), min, max: None };
        let sequence = Item::Seq(vec![Item::Step(0), repeated, Item::Step(2)]);
        (pattern.steps[0].on, pattern.steps[2].kind) = (None, Some(2));
        mend(Pattern { sequence, skips, within: Some(within), ..pattern })
    })
}

/// Takes out what would be an error.
fn mend(mut pattern: Pattern) -> Pattern {
    let is_counted = pattern.selection == Selection::Strict || pattern.within_events.is_some();
    if is_counted && !pattern.key().is_empty() {
        pattern.partition = Partition::Pattern;
    }
    let (positive, mut order) = (pattern.positive(), Order::default());
    order.visit(&pattern.sequence, &mut BTreeSet::new());
    let mentions = pattern.sequence.mentions(false);
    let is_once = |step| mentions.iter().filter(|it| **it == step).count() == 1;
    let returns: Vec<_> = pattern.steps.iter().map(|step| step.returns).collect();
    pattern.tail.take_if(|(step, _)| !positive.contains(step));
    for (index, step) in pattern.steps.iter_mut().enumerate() {
        step.on.take_if(|stream| *stream >= pattern.streams.len());
        step.binds_key |= pattern.partition != Partition::Implicit;
        step.returns &= index < POSITIVE;
        let is_sibling = |other| order.siblings.contains(&(index, other));
        step.guards.retain(|guard| match (guard, guard.other()) {
            (Guard::Rises, _) => order.repeated.contains(&index),
            (_, None) => true,
            (
                Guard::Differs(Variable::Sum(_))
                | Guard::Exceeds(Variable::Sum(_), _)
                | Guard::AtMost(Variable::Sum(_)),
                Some(other),
            ) if !returns[other] || is_sibling(other) => false,
            (_, Some(other)) if index >= POSITIVE => positive.contains(&other),
            (_, Some(other)) if is_sibling(other) => is_once(index) && is_once(other),
            (_, Some(other)) => order.earlier.get(&index).is_some_and(|it| it.contains(&other)),
        });
        // A guard that waits for a sibling needs the step's value to be kept.
        step.is_selected |= step.guards.iter().filter_map(|it| it.other()).any(is_sibling);
    }
    pattern
}

/// How the positive steps of a sequence stand to each other.
#[derive(Default)]
struct Order {
    /// The steps that can have been taken when a step is first met.
    earlier: BTreeMap<usize, BTreeSet<usize>>,
    /// The steps that one run can take twice.
    repeated: BTreeSet<usize>,
    siblings: BTreeSet<(usize, usize)>,
}

impl Order {
    fn visit(&mut self, item: &Item, taken: &mut BTreeSet<usize>) {
        match item {
            Item::Not(_) => {}
            Item::Step(_) | Item::And(_) => {
                let steps = item.mentions(false);
                for step in &steps {
                    self.earlier.entry(*step).or_insert_with(|| taken.clone());
                    self.repeated.extend(taken.get(step));
                    let others = steps.iter().filter(|other| *other != step);
                    self.siblings.extend(others.map(|other| (*step, *other)));
                }
                taken.extend(steps);
            }
            Item::Seq(items) => items.iter().for_each(|item| self.visit(item, taken)),
            Item::Or(items) => {
                items.iter().for_each(|item| self.visit(item, &mut taken.clone()));
                taken.extend(item.mentions(false));
            }
            Item::Repeat { item, max, .. } => {
                (0..max.unwrap_or(2).min(2)).for_each(|_| self.visit(item, taken));
            }
        }
    }
}
