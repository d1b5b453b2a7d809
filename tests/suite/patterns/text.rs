//! The model as query text and as RDF.

use std::fmt::{self, Display, Formatter};

use fyke::model::{Interval, Term, Time, Triple};

use super::model::{Event, Guard, Item, Negation, Partition, Pattern, Selection, Variable};

pub fn time(seconds: i64) -> Time {
    Time(seconds * 1_000_000)
}

impl Event {
    pub fn to_rdf(&self, position: usize) -> fyke::model::Event {
        let mut triples = Vec::new();
        for (index, it) in self.readings.iter().enumerate() {
            let subject = Term::iri(&format!("urn:reading:{position}:{index}"));
            let facts = [
                ("urn:kind", it.kind),
                ("urn:key", it.key),
                ("urn:group", it.group),
                ("urn:value", it.value),
            ];
            triples.extend(facts.map(|(predicate, object)| {
                Triple::new(subject.clone(), Term::iri(predicate), Term::from(object))
            }));
        }
        let interval = Interval { start: time(self.start), end: time(self.end) };
        fyke::model::Event::new(Term::iri(&format!("urn:event:{position}")), interval, triples)
            .on(Term::iri(&format!("urn:stream{}", self.stream)))
    }
}

fn joined(parts: impl IntoIterator<Item = impl Display>, separator: &str) -> String {
    parts.into_iter().map(|part| part.to_string()).collect::<Vec<_>>().join(separator)
}

/// The text if there is a value, else nothing.
fn optional<T>(value: Option<T>, text: impl FnOnce(T) -> String) -> String {
    value.map(text).unwrap_or_default()
}

impl Display for Variable {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Key => write!(f, "?key"),
            Self::Group => write!(f, "?group"),
            Self::Value(step) => write!(f, "?v{step}"),
            Self::Sum(step) => write!(f, "?sum{step}"),
        }
    }
}

impl Display for Item {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Step(step) => write!(f, "S{step}"),
            Self::Not(Negation { step, within }) => {
                write!(f, "!S{step}{}", optional(*within, |d| format!(" WITHIN {d} SECONDS")))
            }
            Self::And(steps) => write!(f, "(S{})", joined(steps, " AND S")),
            Self::Or(items) => write!(f, "({})", joined(items, " OR ")),
            Self::Seq(items) => write!(f, "SEQ({})", joined(items, ", ")),
            Self::Repeat { item, min, max } => match (min, max) {
                (0, None) => write!(f, "({item})*"),
                (1, None) => write!(f, "({item})+"),
                (0, Some(1)) => write!(f, "({item})?"),
                _ if Some(*min) == *max => write!(f, "({item}){{{min}}}"),
                _ => write!(f, "({item}){{{min},{}}}", optional(*max, |max| max.to_string())),
            },
        }
    }
}

impl Display for Pattern {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "PREFIX : <urn:>\nSELECT {} (0 AS ?zero)", joined(self.columns(), " "))?;
        for (index, window) in self.streams.iter().enumerate() {
            let window = optional(*window, |d| format!(" WINDOW {d} SECONDS"));
            writeln!(f, "FROM STREAM In{index} :stream{index}{window}")?;
        }
        let clauses = [
            self.within.map(|d| format!("WITHIN {d} SECONDS")),
            self.within_events.map(|n| format!("WITHIN {n} EVENTS")),
            match self.partition {
                Partition::Implicit => None,
                Partition::Listed => Some("PARTITION BY ?key".into()),
                Partition::Pattern => Some("PARTITION BY ?key { ?o :key ?key }".into()),
            },
            Some(match self.selection {
                Selection::Next => "MATCH NEXT".into(),
                Selection::Strict => "MATCH STRICT".into(),
                Selection::Any => "MATCH ANY".into(),
            }),
            self.skips.then(|| "SKIP PAST LAST EVENT".into()),
            self.reports_each.then(|| "REPORT EACH".into()),
        ];
        writeln!(f, "{} WHERE {{\n  {}", joined(clauses.iter().flatten(), " "), self.sequence)?;
        self.defined().into_iter().try_for_each(|step| self.define(step, f))?;
        let tail = |(step, value)| format!("FILTER(COALESCE(?v{step} != {value}, true)) ");
        writeln!(f, "{}}}", optional(self.tail, tail))
    }
}

impl Pattern {
    fn define(&self, index: usize, f: &mut Formatter<'_>) -> fmt::Result {
        let (step, value) = (&self.steps[index], Variable::Value(index));
        let has_pattern = self.partition == Partition::Pattern;
        let subject = if has_pattern { "?o".into() } else { format!("?o{index}") };
        let properties = [
            step.kind.map(|kind| format!(":kind {kind}")),
            (step.binds_key && !has_pattern).then(|| ":key ?key".into()),
            step.binds_group.then(|| ":group ?group".into()),
            Some(format!(":value {value}")),
        ];
        let on = optional(step.on, |stream| format!(" ON In{stream}"));
        let properties = joined(properties.iter().flatten(), " ; ");
        write!(f, "  DEFINE S{index}{on} {{ {subject} {properties}")?;
        for guard in &step.guards {
            match guard {
                Guard::AtLeast(least) => write!(f, " FILTER({value} >= {least})"),
                Guard::Exceeds(other, margin) => {
                    write!(f, " FILTER(2 * {value} - {other} > {margin})")
                }
                Guard::Rises => write!(f, " FILTER({value} >= PREV({value}))"),
                Guard::Differs(other) => write!(f, " FILTER({value} != {other})"),
                Guard::AtMost(other) => write!(f, " FILTER(!BOUND({other}) || {value} <= {other})"),
                Guard::Near { other, seconds } => {
                    write!(f, " FILTER(END(S{index}) - START(S{other}) <= {seconds} SECONDS)")
                }
            }?;
        }
        if step.returns {
            write!(f, " RETURN (SUM({value}) AS {})", Variable::Sum(index))?;
        }
        writeln!(f, " }}")
    }
}
