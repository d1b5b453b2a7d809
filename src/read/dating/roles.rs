//! The properties that state times.

use std::sync::LazyLock;

use super::spelling;
use crate::model::{Term, TermMap, Triple};

/// What a property says of an interval.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Part {
    Whole,
    Start,
    End,
    Length,
}

/// Where properties of several ranks are stated, the first rank decides.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Rank {
    Own,
    Usual,
    /// When the observed thing took place, which may be long before the observation.
    Phenomenon,
    /// The value of an instant or interval, which is usually another resource's time.
    Entity,
    Guess,
}

#[derive(Clone, Copy)]
pub(super) struct Role {
    pub(super) rank: Rank,
    pub(super) part: Part,
}

/// A namespace, a rank, and the names for the whole, the start, the end and the length.
const VOCABULARIES: &[(&str, Rank, [&str; 4])] = &[
    ("urn:fyke:", Rank::Own, ["", "start", "end", ""]),
    (
        "http://www.w3.org/ns/prov#",
        Rank::Usual,
        ["generatedAtTime atTime", "startedAtTime", "endedAtTime", ""],
    ),
    ("http://www.w3.org/ns/sosa/", Rank::Usual, ["resultTime", "startTime", "endTime", ""]),
    ("http://www.w3.org/ns/sosa/", Rank::Phenomenon, ["phenomenonTime", "", "", ""]),
    ("http://purl.oclc.org/NET/ssnx/ssn#", Rank::Usual, ["observationResultTime", "", "", ""]),
    (
        "http://purl.oclc.org/NET/ssnx/ssn#",
        Rank::Phenomenon,
        ["observationSamplingTime", "", "", ""],
    ),
    (
        "https://saref.etsi.org/core/",
        Rank::Usual,
        ["hasTimestamp hasResultTime hasTime", "", "", ""],
    ),
    ("https://saref.etsi.org/core/", Rank::Phenomenon, ["hasPhenomenonTime", "", "", ""]),
    ("https://w3id.org/saref#", Rank::Usual, ["hasTimestamp", "", "", ""]),
    ("http://purl.org/NET/c4dm/event.owl#", Rank::Usual, ["time", "", "", ""]),
    ("http://www.w3.org/2006/time#", Rank::Usual, ["hasTime", "", "", ""]),
    (
        "http://www.w3.org/2006/time#",
        Rank::Entity,
        [
            "inXSDDateTimeStamp inXSDDateTime inXSDDate",
            "hasBeginning",
            "hasEnd",
            "hasXSDDuration hasDuration",
        ],
    ),
    (
        "http://purl.org/NET/c4dm/timeline.owl#",
        Rank::Entity,
        [
            "at atDateTime atDate",
            "start beginsAt beginsAtDateTime",
            "end endsAt endsAtDateTime",
            "duration durationXSD",
        ],
    ),
];

/// Local names that mean the same in any namespace, in the same four parts.
const NAMES: [&str; 4] = [
    "timestamp hasTimestamp time hasTime eventTime dateTime observedAt occurredAt samplingTime \
     observationDate date created dateCreated published",
    "start startTime startDate startedAt",
    "end endTime endDate endedAt",
    "duration hasDuration",
];

fn by_part(names: [&'static str; 4]) -> impl Iterator<Item = (&'static str, Part)> {
    (names.into_iter().zip([Part::Whole, Part::Start, Part::End, Part::Length]))
        .flat_map(|(names, part)| names.split_ascii_whitespace().map(move |name| (name, part)))
}

static KNOWN: LazyLock<TermMap<Role>> = LazyLock::new(|| {
    let roles = VOCABULARIES.iter().flat_map(|&(namespace, rank, names)| {
        by_part(names).map(move |(name, part)| {
            (Term::iri(&[namespace, name].concat()).pin(), Role { rank, part })
        })
    });
    roles.collect()
});

static GUESSED: LazyLock<Vec<(&str, Part)>> = LazyLock::new(|| by_part(NAMES).collect());

impl Role {
    /// The role of a property from a well-known vocabulary.
    #[inline]
    pub(super) fn known(triple: &Triple) -> Option<Self> {
        KNOWN.get(&triple.predicate).copied()
    }

    /// The role that a property's name suggests, if its value bears that out.
    pub(super) fn guessed(triple: &Triple) -> Option<Self> {
        let name = local_name(&triple.predicate);
        let &(_, part) = GUESSED.iter().find(|(known, _)| known.eq_ignore_ascii_case(name))?;
        let fits = match part {
            Part::Length => triple.object.as_duration().is_some(),
            _ => triple.object.is_resource() || spelling::looks_like_time(&triple.object),
        };
        fits.then_some(Self { rank: Rank::Guess, part })
    }
}

pub(super) fn local_name(term: &Term) -> &str {
    let iri = term.as_iri().unwrap_or_default();
    let start = iri.bytes().rposition(|byte| matches!(byte, b'/' | b'#' | b':'));
    &iri[start.map_or(0, |mark| mark + 1)..]
}
