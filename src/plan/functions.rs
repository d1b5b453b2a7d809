//! The functions and aggregates that queries call by IRI.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use chrono::{Datelike, Offset, TimeZone};
use oxrdf::NamedNode;
use oxsdatatypes::DayTimeDuration;
use spargebra::SparqlParser;

use super::Aggregate;
use crate::model::{Duration, Number, Term, Timestamp, View, vocab};

type Body = dyn Fn(&[Term]) -> Option<Term> + Send + Sync;

/// A function from terms to a term; `None` is a SPARQL evaluation error.
#[derive(Clone)]
pub(super) struct Custom {
    name: String,
    pub arity: Option<usize>,
    pub body: Arc<Body>,
}

impl fmt::Debug for Custom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "<{}>", self.name)
    }
}

/// Fyke's own functions (`fyke:seconds`, `fyke:local`, `fyke:weekday`) and those that users add.
///
/// Functions run on any thread, and any number of times for one event, so they must be pure.
#[derive(Clone, Debug)]
pub struct Functions {
    pub(super) scalars: BTreeMap<String, Custom>,
    pub(super) aggregates: BTreeMap<String, Custom>,
}

impl Default for Functions {
    fn default() -> Self {
        let own: [(&str, usize, Arc<Body>); 3] = [
            ("seconds", 1, Arc::new(|arguments| seconds(arguments.first()?))),
            ("local", 2, Arc::new(|arguments| local(arguments.first()?, arguments.get(1)?))),
            ("weekday", 1, Arc::new(|arguments| weekday(arguments.first()?))),
        ];
        let scalars = own.map(|(name, arity, body)| {
            let name = format!("{}{name}", vocab::fyke::NAMESPACE);
            (name.clone(), Custom { name, arity: Some(arity), body })
        });
        Self { scalars: scalars.into(), aggregates: BTreeMap::new() }
    }
}

impl Functions {
    /// Adds a function, which queries call as `<iri>(...)`. `None` is an evaluation error: a
    /// `FILTER` fails, and a `BIND` leaves its variable unbound.
    #[must_use]
    pub fn with_function(
        mut self,
        iri: &str,
        body: impl Fn(&[Term]) -> Option<Term> + Send + Sync + 'static,
    ) -> Self {
        self.scalars
            .insert(iri.into(), Custom { name: iri.into(), arity: None, body: Arc::new(body) });
        self
    }

    /// Adds an aggregate. `body` gets all the values, in stream order.
    #[must_use]
    pub fn with_aggregate(
        mut self,
        iri: &str,
        body: impl Fn(&[Term]) -> Option<Term> + Send + Sync + 'static,
    ) -> Self {
        self.aggregates
            .insert(iri.into(), Custom { name: iri.into(), arity: None, body: Arc::new(body) });
        self
    }

    /// The IRIs of the functions, aggregates apart.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.scalars.keys().map(String::as_str)
    }

    /// Calls a function by its IRI.
    pub fn call(&self, iri: &str, arguments: &[Term]) -> Option<Term> {
        (self.scalars.get(iri)?.body)(arguments)
    }

    /// The IRIs of the aggregates that SPARQL lacks: `fyke:median` and its like, and users' own.
    pub fn aggregate_names(&self) -> impl Iterator<Item = String> {
        let extra = Aggregate::EXTRA.map(|name| format!("{}{name}", vocab::fyke::NAMESPACE));
        extra.into_iter().chain(self.aggregates.keys().cloned())
    }

    /// A parser that knows the prefix `fyke:`, and which IRIs are aggregates.
    pub fn parser(&self) -> SparqlParser {
        let parser =
            SparqlParser::new().with_prefix("fyke", vocab::fyke::NAMESPACE).unwrap_or_default();
        self.aggregate_names()
            .map(NamedNode::new_unchecked)
            .fold(parser, SparqlParser::with_custom_aggregate_function)
    }
}

fn seconds(duration: &Term) -> Option<Term> {
    let seconds = match (duration.as_exact_duration(), duration.as_duration(), duration.view()) {
        (Some(exact), ..) => exact.as_seconds(),
        (_, Some(_), View::Typed { value, .. }) => {
            DayTimeDuration::try_from(value.parse::<oxsdatatypes::Duration>().ok()?)
                .ok()?
                .as_seconds()
        }
        _ => return None,
    };
    Some(Number::Decimal(seconds).into())
}

fn local(time: &Term, zone: &Term) -> Option<Term> {
    let time = time.as_timestamp()?.time();
    let zone: chrono_tz::Tz = zone.as_string()?.parse().ok()?;
    let offset = zone
        .offset_from_utc_datetime(&chrono::DateTime::from_timestamp_micros(time.0)?.naive_utc());
    let minutes = offset.fix().local_minus_utc() / 60;
    Some(
        Timestamp {
            local: time + Duration::seconds(i64::from(minutes) * 60),
            offset: Some(minutes as i16),
        }
        .into(),
    )
}

fn weekday(time: &Term) -> Option<Term> {
    let day = match (time.as_timestamp(), time.view()) {
        (Some(time), _) => chrono::DateTime::from_timestamp_micros(time.local.0)?.date_naive(),
        (_, View::Typed { value, datatype }) if datatype == oxrdf::vocab::xsd::DATE.as_str() => {
            value.get(..10)?.parse().ok()?
        }
        _ => return None,
    };
    Some(i64::from(day.weekday().number_from_monday()).into())
}
