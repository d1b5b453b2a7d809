//! The engine gives the reference matcher's results, in its order and at the same points of the input.

use std::fmt;

use fyke::model::{Term, Time};
use fyke::{Engine, QueryText, Settings};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};

use super::model::{Event, Pattern};
use super::reference::{self, END_OF_INPUT, Moment};
use super::{random, text::time};

/// What is done between two events, before the results so far are taken.
#[derive(Clone, Copy, Debug)]
enum Pause {
    Look,
    /// Moves the clock to just before the next event.
    Advance,
    /// Goes on in a new engine, from a snapshot.
    Restore,
}

struct Case {
    pattern: Pattern,
    events: Vec<Event>,
    /// In order, each with the position of the event that it precedes.
    pauses: Vec<(usize, Pause)>,
    /// Where the clock is moved after the last event.
    until: Option<i64>,
    threads: usize,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Report {
    /// How many times results had been taken before.
    round: usize,
    taken: Vec<(usize, usize)>,
    interval: (Time, Time),
    row: Vec<Option<Term>>,
}

fn cases(
    pattern: impl Strategy<Value = Pattern>,
    events: impl Strategy<Value = Vec<Event>>,
) -> impl Strategy<Value = Case> {
    let pause = (any::<Index>(), select(&[Pause::Look, Pause::Advance, Pause::Restore][..]));
    (pattern, events, vec(pause, 0..5), proptest::option::of(0..20_i64), 1..4_usize).prop_map(
        |(pattern, events, pauses, wait, threads)| {
            let mut pauses: Vec<_> =
                pauses.into_iter().map(|(at, pause)| (at.index(events.len()), pause)).collect();
            pauses.sort_by_key(|(at, _)| *at);
            let until = wait.map(|wait| events[events.len() - 1].end + wait);
            Case { pattern, events, pauses, until, threads }
        },
    )
}

impl Case {
    fn expected(&self) -> Option<Vec<Report>> {
        let after = |count: usize| match count {
            0 => (i64::MIN, 0),
            _ => (self.events[count - 1].end, count - 1),
        };
        let mut clocks: Vec<Moment> = (self.pauses.iter())
            .map(|&(at, pause)| match pause {
                Pause::Advance => after(at).max((self.events[at].end - 1, usize::MAX)),
                _ => after(at),
            })
            .collect();
        let last = self.until.map_or(after(self.events.len()), |until| (until, usize::MAX));
        clocks.extend([last, END_OF_INPUT]);
        let columns = self.pattern.columns();
        let report = |found: reference::Match| Report {
            round: clocks.iter().take_while(|clock| **clock < found.due).count(),
            interval: (time(found.interval.0), time(found.interval.1)),
            row: columns.iter().map(|it| found.values.get(it).copied().map(Term::from)).collect(),
            taken: found.taken,
        };
        Some(
            reference::matches(&self.pattern, &self.events, last)?
                .into_iter()
                .map(report)
                .collect(),
        )
    }

    fn actual(&self) -> Vec<Report> {
        let query = QueryText::new("random.fyke", self.pattern.to_string());
        let start = || {
            let mut engine = Engine::new(Settings::default());
            engine.register(&query).unwrap_or_else(|error| panic!("{error}"));
            engine
        };
        let (mut engine, mut rounds, mut digests) = (start(), Vec::<Vec<_>>::new(), Vec::new());
        let mut pauses = self.pauses.iter().peekable();
        for (position, event) in self.events.iter().enumerate() {
            while let Some((_, pause)) = pauses.next_if(|(at, _)| *at == position) {
                if let Pause::Advance = pause {
                    engine.advance(time(event.end - 1));
                }
                rounds.push(engine.results().collect());
                if let Pause::Restore = pause {
                    let snapshot = std::mem::replace(&mut engine, start()).snapshot();
                    engine.restore(&snapshot).unwrap();
                }
            }
            let event = event.to_rdf(position);
            digests.push((event.digest(), position));
            engine.push(event).unwrap();
        }
        self.until.into_iter().for_each(|until| engine.advance(time(until)));
        rounds.push(engine.results().collect());
        engine.finish();
        rounds.push(engine.results().collect());
        assert_eq!(engine.stopped().next().map(|(_, stop)| stop), None);

        let positions = std::collections::HashMap::<_, _>::from_iter(digests);
        let (steps, width) = (Vec::from_iter(self.pattern.defined()), self.pattern.columns().len());
        let report = |round, found: &fyke::Match| Report {
            round,
            taken: (found.taken().iter())
                .map(|taken| (positions[&taken.digest], steps[taken.step as usize]))
                .collect(),
            interval: (found.interval().start, found.interval().end),
            row: found.rows().flat_map(|row| &row[..width]).cloned().collect(),
        };
        let rounds = rounds.iter().enumerate();
        rounds.flat_map(|(round, all)| all.iter().map(move |it| report(round, it))).collect()
    }

    fn check(&self) -> Result<(), TestCaseError> {
        let mut expected = self.expected().ok_or_else(|| TestCaseError::reject("no reference"))?;
        let pool = rayon::ThreadPoolBuilder::new().num_threads(self.threads).build()?;
        let mut actual = pool.install(|| self.actual());
        // Matches that took the same events in the same steps may come in any order.
        for reports in [&mut expected, &mut actual] {
            reports.chunk_by_mut(|a, b| a.taken == b.taken).for_each(<[_]>::sort);
        }
        for index in 0..expected.len().max(actual.len()) {
            prop_assert_eq!(actual.get(index), expected.get(index), "result {}", index);
        }
        Ok(())
    }
}

impl fmt::Debug for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { pattern, events, pauses, until, threads } = self;
        write!(f, "{threads} threads, pauses {pauses:?}, until {until:?}\n{pattern}")?;
        events.iter().enumerate().try_for_each(|(at, event)| writeln!(f, "{at}: {event:?}"))
    }
}

/// The same cases on every run. `PROPTEST_CASES` and `PROPTEST_RNG_SEED` ask for others.
pub fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(0xf1ce),
        failure_persistence: None,
        max_shrink_iters: 4000,
        max_global_rejects: u32::MAX,
        ..Config::default()
    }
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn short_streams_match_as_the_reference_does(case in cases(random::pattern(), random::stream(1..20, 2))) {
        case.check()?;
    }
}

proptest! {
    #![proptest_config(seeded(200))]

    /// The engine has a way of its own for these.
    #[test]
    fn episodes_match_as_the_reference_does(case in cases(random::episode(), random::stream(1..20, 2))) {
        case.check()?;
    }

    /// These have their runs ranked, and their starts postponed.
    #[test]
    fn crowds_match_as_the_reference_does(case in cases(random::crowd(), random::stream(10..50, 2))) {
        case.check()?;
    }
}

proptest! {
    #![proptest_config(Config { max_shrink_iters: 0, ..seeded(8) })]

    /// Long enough for keys to be matched in parallel, and for old state to be swept.
    #[test]
    fn long_streams_match_as_the_reference_does(
        case in cases(random::pattern(), prop_oneof![random::stream(1500..4000, 2), random::stream(1500..4000, 9)])
    ) {
        case.check()?;
    }
}
