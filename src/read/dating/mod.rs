//! Finds an event's time in its statements.

mod bounds;
mod path;
mod roles;
pub(super) mod spelling;
mod zone;

use smallvec::SmallVec;

use self::bounds::{Bounds, span};
pub use self::path::{TimePath, TimePathError};
use self::roles::{Part, Role};
pub use self::spelling::DateOrder;
use self::spelling::Misspelled;
pub use self::zone::{Zone, ZoneError};
use super::Options;
use crate::model::{Duration, Interval, Term, Time, Triple, View};

/// From a resource to its interval, to that interval's beginning, to a literal.
const LONGEST_CHAIN: usize = 3;

/// Why statements that speak of time give none.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Fault {
    #[error("{value} is no time: {cause}")]
    Value { value: Term, cause: Misspelled },
    #[error("several properties could be its time ({0} and {1}); choose with --time-property")]
    Rivals(Term, Term),
    #[error("{0} gives it two different times")]
    Twice(Term),
    #[error("it ends at {}, before its start at {}", .0.end, .0.start)]
    Backwards(Interval),
    #[error("{0} is no duration of fixed length; write it like PT1M30S")]
    Length(Term),
}

type Dated = Result<Option<Interval>, Fault>;

/// An event's time, and how it was stated.
pub(crate) struct Date {
    pub(crate) interval: Interval,
    pub(crate) is_outside: bool,
    /// Whether only the name of a property says that this is the time.
    pub(crate) is_guessed: bool,
}

/// The rules by which one document's events get their time.
#[derive(Clone)]
pub(crate) struct Dating {
    pub(crate) path: Option<TimePath>,
    /// Whether the user gave the path, rather than the document.
    pub(crate) is_path_chosen: bool,
    zone: Zone,
    order: Option<DateOrder>,
}

impl Dating {
    pub(crate) fn new(options: &Options) -> Self {
        let path = options.time_property.clone();
        Self {
            is_path_chosen: path.is_some(),
            path,
            zone: options.timezone,
            order: options.date_order,
        }
    }

    /// Whether `triple` states a time, or leads to one.
    #[inline]
    pub(crate) fn is_about_time(&self, triple: &Triple) -> bool {
        self.surely_tells_time(triple) || Role::guessed(triple).is_some()
    }

    /// The same, leaving out the properties that only sound like a time.
    #[inline]
    pub(crate) fn surely_tells_time(&self, triple: &Triple) -> bool {
        Role::known(triple).is_some()
            || self.path.as_ref().is_some_and(|path| path.mentions(&triple.predicate))
    }

    /// The time of the graph `name`: from the `notes` about it, else from its own triples.
    #[inline]
    pub(crate) fn date(
        &self,
        name: &Term,
        notes: &[Triple],
        graph: &[Triple],
    ) -> Result<Option<Date>, Fault> {
        if let ([note], None) = (notes, &self.path)
            && let Some(timestamp) = note.object.as_exact_timestamp()
            && Role::known(note).is_some()
        {
            return Ok(Some(Date {
                interval: self.zone.time(timestamp).into(),
                is_outside: true,
                is_guessed: false,
            }));
        }
        self.search(&[(Some(name), notes), (None, graph)])
    }

    /// The time that `description` gives to `resource` itself.
    pub(crate) fn date_resource(
        &self,
        resource: &Term,
        description: &[Triple],
    ) -> Result<Option<Date>, Fault> {
        self.search(&[(Some(resource), description)])
    }

    /// Looks in each place for statements about its subject or, without one, about anything.
    fn search(&self, places: &[(Option<&Term>, &[Triple])]) -> Result<Option<Date>, Fault> {
        for is_guessed in [false, true] {
            let roles = if is_guessed { Role::guessed } else { Role::known };
            for &(subject, triples) in places {
                let found = match &self.path {
                    Some(path) => self.at_path(path, subject, triples)?,
                    None => self.stated(roles, subject, triples, LONGEST_CHAIN)?,
                };
                if let Some(interval) = found {
                    return Ok(Some(Date { interval, is_outside: subject.is_some(), is_guessed }));
                }
            }
        }
        Ok(None)
    }

    fn at_path(&self, path: &TimePath, subject: Option<&Term>, triples: &[Triple]) -> Dated {
        let mut all = None;
        for value in path.values(subject, triples) {
            all = span(all, self.value(value, triples, LONGEST_CHAIN)?);
        }
        Ok(all)
    }

    /// The interval that the properties of the best rank agree on.
    fn stated(
        &self,
        roles: fn(&Triple) -> Option<Role>,
        subject: Option<&Term>,
        triples: &[Triple],
        chain: usize,
    ) -> Dated {
        let mut found: SmallVec<(Role, &Triple), 4> = (triples.iter())
            .filter(|triple| subject.is_none_or(|subject| triple.subject == *subject))
            .filter_map(|triple| Some((roles(triple)?, triple)))
            .collect();
        found.sort_by_key(|(role, _)| role.rank);
        for same_rank in found.chunk_by(|a, b| a.0.rank == b.0.rank) {
            let mut bounds = Bounds::default();
            for &(role, triple) in same_rank {
                if role.part == Part::Length {
                    continue;
                }
                if let Some(interval) = self.value(&triple.object, triples, chain)? {
                    bounds.add(role.part, triple, interval)?;
                }
            }
            let length = found.iter().find(|(role, triple)| {
                role.part == Part::Length && bounds.first_subject == Some(&triple.subject)
            });
            let length = length.map(|(_, triple)| length_of(&triple.object, triples));
            if let Some(interval) = bounds.interval(length)? {
                return Ok(Some(interval));
            }
        }
        Ok(None)
    }

    /// The time of a literal, or of a resource that `triples` describe as an instant or interval.
    fn value(&self, value: &Term, triples: &[Triple], chain: usize) -> Dated {
        if !value.is_resource() {
            return Ok(Some(self.instant(value)?.into()));
        }
        match chain.checked_sub(1) {
            Some(chain) => self.stated(Role::known, Some(value), triples, chain),
            None => Ok(None),
        }
    }

    fn instant(&self, value: &Term) -> Result<Time, Fault> {
        let timestamp =
            value.as_timestamp().map_or_else(|| spelling::of_term(value, self.order), Ok);
        timestamp
            .map(|timestamp| self.zone.time(timestamp))
            .map_err(|cause| Fault::Value { value: value.clone(), cause })
    }

    /// Says that an event has no time, and which of its properties might hold one.
    pub(crate) fn advice<'a>(&self, triples: impl IntoIterator<Item = &'a Triple>) -> String {
        let mut candidates: Vec<_> = (triples.into_iter())
            .filter(|triple| spelling::looks_like_time(&triple.object))
            .map(|triple| triple.predicate.to_string())
            .collect();
        candidates.sort_unstable();
        candidates.dedup();
        candidates.truncate(8);
        let start = match &self.path {
            Some(path) => format!("has no time at {path}"),
            None => "has no time".into(),
        };
        match candidates[..] {
            [] => format!(
                "{start}, and no value in it looks like one; state it with prov:generatedAtTime, \
                 or name its property with --time-property"
            ),
            _ => format!("{start}; choose among {} with --time-property", candidates.join(", ")),
        }
    }
}

/// A duration literal, or an OWL-Time duration with a number and a unit.
fn length_of(value: &Term, triples: &[Triple]) -> Result<Duration, Fault> {
    let lexical = |term: &Term| match term.view() {
        View::Typed { value, .. } => Some(value.into_owned()),
        _ => None,
    };
    let property = |name| {
        let fits = |triple: &&Triple| {
            triple.subject == *value && roles::local_name(&triple.predicate) == name
        };
        Some(&triples.iter().find(fits)?.object)
    };
    let text = lexical(value).or_else(|| {
        let unit = roles::local_name(property("unitType")?).strip_prefix("unit")?;
        Some(lexical(property("numericDuration")?)? + unit)
    });
    text.and_then(|text| text.parse().ok()).ok_or_else(|| Fault::Length(value.clone()))
}
