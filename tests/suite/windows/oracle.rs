//! Window queries by the letter: every close is listed, and Oxigraph evaluates each from scratch.

use std::collections::{BTreeMap, BTreeSet};

use fyke::model::{Event, Term, Triple, vocab};
use oxrdf::{Dataset, GraphName, NamedNode};
use spareval::{QueryEvaluator, QueryResults};

use super::{PREFIXES, at, iri, triples};

pub const KNOWLEDGE: &str = ":k0 :near :k1 ; :limit 2 . :k1 :near :k2 ; :limit 1 . :x0 :key :k2 .";

/// The names of a query's windows.
const NAMES: [&str; 2] = ["w", "v"];

/// In seconds or events.
#[derive(Clone, Copy, Debug)]
pub enum Extent {
    Time { range: i64, delay: i64, step: i64 },
    Count { size: usize, step: usize },
    Session(i64),
}

#[derive(Clone, Debug)]
pub struct Query {
    pub emit: &'static str,
    /// The stream and the extent of `:w`, and perhaps of `:v`.
    pub windows: Vec<(&'static str, Extent)>,
    pub is_keyed: bool,
    pub reports_empty: bool,
    /// What follows `SELECT`, the body, and what follows it. With no `WINDOW`, it is C-SPARQL.
    pub parts: [&'static str; 3],
}

/// A second, and a row in which numbers go by value.
pub type Result = (i64, Vec<String>);

/// A second, then 0 for what precedes its events or else 1 more than the closing event's index.
type Moment = (i64, usize);

pub fn cell(term: Option<&Term>) -> String {
    let number = term.and_then(Term::as_number).map(|number| format!("{:.9}", number.to_f64()));
    number.or(term.map(Term::to_string)).unwrap_or_default()
}

fn second(event: &Event) -> i64 {
    event.interval.end.0 / 1_000_000
}

fn keys(event: &Event) -> impl Iterator<Item = &Term> {
    let keyed = event.triples().iter().filter(|triple| triple.predicate == iri("key"));
    keyed.map(|triple| &triple.object)
}

impl Extent {
    fn text(self) -> String {
        match self {
            Self::Time { range, delay: 0, step } => format!("RANGE PT{range}S STEP PT{step}S"),
            Self::Time { range, delay, step } => {
                format!("FROM NOW-PT{}S TO NOW-PT{delay}S STEP PT{step}S", range + delay)
            }
            Self::Count { size, step } => format!("ELEMENTS {size} STEP {step}"),
            Self::Session(gap) => format!("SESSION PT{gap}S"),
        }
    }

    fn is_timed(self) -> bool {
        matches!(self, Self::Time { .. })
    }

    /// Each close after the first event, with the indexes of the events that it holds.
    fn closes(self, own: &[usize], events: &[Event]) -> Vec<(Moment, Vec<usize>)> {
        let time = |index: usize| second(&events[index]);
        match self {
            Self::Time { range, delay, step } => (time(0)..time(events.len() - 1) + 60)
                .filter(|close| close.rem_euclid(step) == 0)
                .map(|close| {
                    let span = close - delay - range..close - delay;
                    (
                        (close, 0),
                        own.iter().copied().filter(|&index| span.contains(&time(index))).collect(),
                    )
                })
                .collect(),
            Self::Count { size, step } => (own.windows(size).step_by(step))
                .map(|held| ((time(held[size - 1]), held[size - 1] + 1), held.to_vec()))
                .collect(),
            Self::Session(gap) => (own.chunk_by(|&a, &b| time(b) - time(a) < gap))
                .map(|held| ((time(held[held.len() - 1]) + gap, 0), held.to_vec()))
                .collect(),
        }
    }
}

impl Query {
    fn is_named(&self) -> bool {
        self.parts[1].contains("WINDOW")
    }

    fn is_shared(&self, extent: Extent) -> bool {
        self.is_keyed
            && extent.is_timed()
            && self.windows.iter().any(|(_, other)| !other.is_timed())
    }

    pub fn shares_windows(&self) -> bool {
        self.windows.iter().any(|&(_, extent)| self.is_shared(extent))
    }

    pub fn text(&self) -> String {
        let windows =
            self.windows.iter().zip(NAMES).map(|((stream, extent), name)| match self.is_named() {
                true => format!("FROM NAMED WINDOW :{name} ON :{stream} [{}] ", extent.text()),
                false => format!("FROM STREAM :{stream} [{}] ", extent.text()),
            });
        let [columns, body, modifiers] = self.parts;
        format!(
            "REGISTER {} :q AS SELECT {columns} {} {} {} WHERE {{ {body} }} {modifiers}",
            self.emit,
            windows.collect::<String>(),
            if self.is_keyed { "PARTITION BY ?k { [] :key ?k }" } else { "" },
            if self.reports_empty { "REPORT EMPTY" } else { "" },
        )
    }

    /// All results, sorted, when the clock goes on to `until` and then the input ends.
    pub fn results(&self, events: &[Event], until: i64) -> Vec<Result> {
        let all: BTreeSet<_> = events.iter().flat_map(keys).map(Some).collect();
        let keys = if self.is_keyed { all } else { [None].into() };
        let mut results: Vec<_> =
            keys.into_iter().flat_map(|key| self.results_of(key, events, until)).collect();
        results.sort();
        results
    }

    fn results_of(&self, key: Option<&Term>, events: &[Event], until: i64) -> Vec<Result> {
        let (mut closes, mut first, mut last) = (Vec::new(), (i64::MAX, 0), [until; 2]);
        for (window, &(stream, extent)) in self.windows.iter().enumerate() {
            let is_shared = self.is_shared(extent);
            let is_own = |event: &Event| {
                event.stream == iri(stream)
                    && (is_shared || key.is_none_or(|key| keys(event).any(|other| other == key)))
            };
            let own: Vec<_> = (0..events.len()).filter(|&index| is_own(&events[index])).collect();
            if let Some(&index) = own.first().filter(|_| !is_shared) {
                first = first.min((second(&events[index]), index + 1));
            }
            for (moment, held) in extent.closes(&own, events) {
                let end = &mut last[usize::from(is_shared)];
                *end = if held.is_empty() { *end } else { moment.0.max(*end) };
                closes.push((moment, window, held));
            }
        }
        let mut by_moment = BTreeMap::<_, Vec<_>>::new();
        for (moment, window, held) in closes {
            if moment.0 <= last[usize::from(self.is_shared(self.windows[window].1))] {
                by_moment.entry(moment).or_default().push((window, held));
            }
        }

        let (mut contents, mut previous, mut results) = ([vec![], vec![]], Vec::new(), Vec::new());
        for (moment, closed) in by_moment {
            closed.into_iter().for_each(|(window, held)| contents[window] = held);
            let is_due = self.reports_empty || contents.iter().any(|held| !held.is_empty());
            let rows = match moment >= first && is_due {
                true => self.evaluate(key, &self.dataset(&contents, events)),
                false => Vec::new(),
            };
            let reported = match self.emit {
                "ISTREAM" => without(&rows, &previous),
                "DSTREAM" => without(&previous, &rows),
                _ => rows.clone(),
            };
            results.extend(reported.into_iter().map(|row| (moment.0, row)));
            previous = rows;
        }
        results
    }

    fn dataset(&self, contents: &[Vec<usize>], events: &[Event]) -> Dataset {
        let mut dataset = Dataset::new();
        let mut insert = |triple: &Triple, graph: Option<&Term>| {
            let name = graph.map(|graph| NamedNode::new_unchecked(graph.as_iri().unwrap()));
            dataset.insert(
                &triple
                    .to_oxrdf()
                    .unwrap()
                    .in_graph(name.map_or(GraphName::DefaultGraph, Into::into)),
            );
        };
        triples(KNOWLEDGE).iter().for_each(|triple| insert(triple, None));
        for (held, name) in contents.iter().zip(NAMES) {
            let window = self.is_named().then(|| iri(name));
            for event in held.iter().map(|&index| &events[index]) {
                event.triples().iter().for_each(|triple| insert(triple, window.as_ref()));
                if name == "w" && self.parts[1].contains("GRAPH ?e") {
                    event.triples().iter().for_each(|triple| insert(triple, Some(&event.name)));
                }
                if self.parts[1].contains("fyke:end") {
                    let end = Triple::new(
                        event.name.clone(),
                        vocab::fyke::END.clone(),
                        at(second(event)).into(),
                    );
                    insert(&end, window.as_ref());
                }
            }
        }
        dataset
    }

    fn evaluate(&self, key: Option<&Term>, dataset: &Dataset) -> Vec<Vec<String>> {
        let [columns, body, modifiers] = self.parts;
        let key = key.map(|key| format!("VALUES ?k {{ {key} }}")).unwrap_or_default();
        let body = body.replace("WINDOW", "GRAPH");
        let text = format!(
            "{PREFIXES} PREFIX fyke: <urn:fyke:> SELECT {columns} {{ {key} {body} }} {modifiers}"
        );
        let query = spargebra::SparqlParser::new().parse_query(&text).unwrap();
        let Ok(QueryResults::Solutions(solutions)) =
            QueryEvaluator::new().prepare(&query).execute(dataset)
        else {
            panic!("Oxigraph cannot evaluate {text}");
        };
        let row = |values: &[Option<oxrdf::Term>]| {
            values.iter().map(|value| cell(value.as_ref().map(Term::from).as_ref())).collect()
        };
        solutions.map(|solution| row(solution.unwrap().values())).collect()
    }
}

/// The difference of two bags.
fn without(rows: &[Vec<String>], others: &[Vec<String>]) -> Vec<Vec<String>> {
    let mut rest = rows.to_vec();
    for other in others {
        rest.iter().position(|row| row == other).map(|place| rest.remove(place));
    }
    rest
}
