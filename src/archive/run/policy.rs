//! Which events and matches to archive.

use std::str::FromStr;

use crate::Keep;
use crate::model::{Event, Term, vocab};

/// How much to keep.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    /// Nothing.
    None,
    /// Matches, and the events that they took.
    #[default]
    Matches,
    /// Every event, and matches.
    All,
}

/// A level for everything, and exceptions to it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Policy {
    /// The level where no rule applies; by default [`Level::Matches`].
    pub level: Option<Level>,
    /// Levels for the events on a stream or with a node of a class. The last that applies holds.
    pub rules: Vec<(Term, Level)>,
}

/// Text that is not a rule of a [`Policy`].
#[derive(Debug, thiserror::Error)]
#[error("write matches, all or none, alone or after the full IRI of a stream or a class and an =")]
pub struct PolicyError;

impl FromStr for Policy {
    type Err = PolicyError;

    /// Reads `LEVEL` or `IRI=LEVEL`.
    fn from_str(text: &str) -> Result<Self, PolicyError> {
        let (iri, level) =
            text.rsplit_once('=').map_or((None, text), |(iri, level)| (Some(iri), level));
        let level = match level.to_ascii_lowercase().as_str() {
            "none" => Level::None,
            "matches" => Level::Matches,
            "all" => Level::All,
            _ => return Err(PolicyError),
        };
        let Some(iri) = iri else { return Ok(Self { level: Some(level), rules: Vec::new() }) };
        let iri = oxiri::Iri::parse(iri.trim_matches(['<', '>'])).map_err(|_| PolicyError)?;
        Ok(Self { level: None, rules: vec![(Term::iri(&iri), level)] })
    }
}

impl Policy {
    /// This policy, overruled by a later one.
    #[must_use]
    pub fn then(self, later: Self) -> Self {
        Self { level: later.level.or(self.level), rules: [self.rules, later.rules].concat() }
    }

    /// What the engine must hold on to.
    pub fn keep(&self) -> Keep {
        match self.levels().max() {
            Some(Level::All) => Keep::All,
            Some(Level::Matches) => Keep::Taken,
            _ => Keep::Nothing,
        }
    }

    pub(super) fn levels(&self) -> impl Iterator<Item = Level> {
        self.rules.iter().map(|rule| rule.1).chain([self.level.unwrap_or_default()])
    }

    /// The index of the rule that holds for an event.
    #[inline]
    pub(super) fn rule(&self, event: &Event) -> Option<usize> {
        self.rules.iter().rposition(|(iri, _)| {
            let is_typed = |triple: &crate::model::Triple| {
                triple.object == *iri && triple.predicate == *vocab::rdf::TYPE
            };
            *iri == event.stream || event.whole().iter().any(is_typed)
        })
    }
}
