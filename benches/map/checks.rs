//! How Fyke scales. Each check is one figure and the goal that it is held to.

use std::time::Instant;

use fyke::Keep;
use fyke::model::{Event, Triple};
use rayon::prelude::*;

use crate::inputs;
use crate::job::{Job, ask};
use crate::measure::Bench;
use crate::rows::{by_sensor, many, patterns, plain, rise};
use crate::syntax::Syntax;
use crate::through::library;
use crate::workload::{PLAIN, Types, Workload, iri};

const LONG: Workload = Workload { events: 1_000_000, ..PLAIN };

#[derive(Clone, Copy)]
pub enum Goal {
    AtLeast(f64),
    AtMost(f64),
}

use Goal::{AtLeast, AtMost};

type Measure = fn(&mut Bench) -> f64;

pub const CHECKS: [(&str, Goal, Measure); 12] = [
    ("Library on one core, million events/s", AtLeast(5.0), |bench| {
        (0..3).map(|_| bench.library_rate(&plain().on(LONG)) / 1e6).fold(0.0, f64::max)
    }),
    ("Two threads against one, rate", AtLeast(1.7), |bench| {
        let rate = |threads| bench.process(&Job { threads, ..plain().on(LONG) }).rate;
        ratio([Some(2), Some(1)], rate)
    }),
    ("1,000 queries against 10 by equality, rate", AtLeast(0.33), |bench| thousand(bench, 0)),
    ("1,000 queries against 10 by range, rate", AtLeast(0.33), |bench| thousand(bench, 1)),
    ("1,000 queries against 10 by a threshold, rate", AtLeast(0.33), |bench| thousand(bench, 2)),
    ("Changing one of their thresholds, µs", AtMost(20.0), |_| threshold_change()),
    ("A limit of 1,000 s against 10 s, time an event", AtMost(1.5), |bench| {
        let rate = |limit| bench.library_rate(&ask(rise(limit, "")).on(LONG));
        ratio(["WITHIN 10 SECONDS", "WITHIN 1000 SECONDS"], rate)
    }),
    ("A, B+, C with 100,000 Bs against 1,000, time an event", AtMost(2.0), |bench| {
        let job = ask(by_sensor("WITHIN 1 HOUR SKIP PAST LAST EVENT", "A, B+, C", [""; 3]));
        let episodes = |length| Workload { keys: 1, types: Types::Episodes(length), ..LONG };
        let rate = |length| bench.library_rate(&job.clone().on(episodes(length)));
        ratio([1000, 100_000], rate)
    }),
    ("Equality with no key, 100 times the open runs, time an event", AtMost(3.0), |bench| {
        let job = patterns::equality("WITHIN 1 HOUR", "?y = ?x");
        let rate = |keys| bench.library_rate(&job.clone().on(Workload { keys, ..LONG }));
        ratio([1000, 100_000], rate)
    }),
    ("A million open runs, bytes each beyond their values", AtMost(200.0), bytes_a_run),
    ("A process of ten events, ms", AtMost(20.0), |bench| {
        1e3 * bench.whole_process(&plain().on(Workload { events: 10, ..PLAIN })).time.as_secs_f64()
    }),
    ("TriG against oxttl parsing on all cores, rate", AtLeast(0.85), against_oxttl),
];

/// The best rate for one setting over the best for another. They take turns, since a machine's
/// speed drifts.
fn ratio<T: Copy>(settings: [T; 2], mut rate: impl FnMut(T) -> f64) -> f64 {
    let rounds = [(); 3].map(|()| settings.map(&mut rate));
    let best = |which: usize| rounds.iter().map(|rates| rates[which]).fold(0.0, f64::max);
    best(0) / best(1)
}

fn thousand(bench: &mut Bench, kind: usize) -> f64 {
    let rate = |count| bench.process(&many::KINDS[kind].1(count).on(LONG)).rate;
    ratio([1000, 10], rate)
}

/// From the call until the engine is ready for events, which must then see the new value.
fn threshold_change() -> f64 {
    const CHANGES: i64 = 200;
    let mut engine = library::engine(&many::by_threshold(1000), Keep::Nothing);
    let limit = |value: i64| [Triple::new(iri("rule0"), iri("above"), value.into())];
    let mut times = Vec::from_iter((0..CHANGES).map(|nth| {
        let (old, new, began) = (limit(995 - nth), limit(994 - nth), Instant::now());
        engine.update_knowledge(&old, &new).unwrap();
        engine.preparer();
        began.elapsed()
    }));
    let passes = |&number: &u64| {
        let reading = PLAIN.reading(number);
        reading.class == 0 && (996 - CHANGES..995).contains(&reading.value)
    };
    let events: Vec<Event> =
        (0..).filter(passes).take(2).map(|number| PLAIN.event(number)).collect();
    events.into_iter().for_each(|event| engine.push(event).unwrap());
    assert_eq!(engine.results().count(), 1, "the new threshold holds");
    times.sort();
    1e6 * times[times.len() / 2].as_secs_f64()
}

/// Every event opens a run with a key of its own. A short limit shows what the process takes anyway.
fn bytes_a_run(bench: &mut Bench) -> f64 {
    /// The key: a term, and the allocation that holds its text.
    const VALUES: f64 = 16.0 + 48.0;
    let mut peak = |limit| {
        let job = ask(format!(
            "SELECT ?o WITHIN {limit} WHERE {{ SEQ(A, B)
             DEFINE A {{ ?o sosa:madeBySensor [] }} DEFINE B {{ [] :cancels ?o }} }}"
        ));
        bench.whole_process(&job.on(LONG)).memory.map_or(f64::NAN, |bytes| bytes as f64)
    };
    (peak("1 HOUR") - peak("1 SECOND")) / LONG.events as f64 - VALUES
}

fn against_oxttl(bench: &mut Bench) -> f64 {
    let job = plain().on(Workload { syntax: Syntax::TriG, ..PLAIN });
    let workload = bench.sized(&job).workload().unwrap();
    let documents = inputs::documents(&workload);
    let parse = |text| oxttl::TriGParser::new().for_slice(text).map(Result::unwrap).count() as u64;
    let rates = (0..3).map(|_| {
        let began = Instant::now();
        assert_eq!(
            documents.par_iter().map(parse).sum::<u64>(),
            workload.events * workload.triples
        );
        workload.events as f64 / began.elapsed().as_secs_f64()
    });
    let theirs = rates.fold(0.0, f64::max);
    bench.process(&job).rate / theirs
}
