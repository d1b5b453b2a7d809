//! Triples, and the events that they make up.

mod enriching;

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Interval, Term, mix, vocab};

/// A statement. Rules may pass through triples that RDF forbids; see [`Triple::is_rdf`].
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Triple {
    /// What it is about.
    pub subject: Term,
    /// The property.
    pub predicate: Term,
    /// The property's value.
    pub object: Term,
}

impl Triple {
    /// Makes a triple.
    #[inline]
    pub fn new(subject: Term, predicate: Term, object: Term) -> Self {
        Self { subject, predicate, object }
    }

    /// Subject, predicate and object.
    #[inline]
    pub fn terms(&self) -> [&Term; 3] {
        [&self.subject, &self.predicate, &self.object]
    }

    /// Whether the subject is a resource and the predicate an IRI, as RDF requires.
    pub fn is_rdf(&self) -> bool {
        self.subject.is_resource() && self.predicate.as_iri().is_some()
    }

    /// A hash that is the same in every process and release.
    #[inline]
    pub fn digest(&self) -> u64 {
        Self::digest_of(self.terms())
    }

    #[inline(always)]
    pub(super) fn digest_of([subject, predicate, object]: [&Term; 3]) -> u64 {
        mix(mix(subject.digest(), predicate.digest()), object.digest())
    }

    /// The triple for Oxigraph's crates, if RDF allows it.
    pub fn to_oxrdf(&self) -> Option<oxrdf::Triple> {
        let [subject, predicate, object] = self.terms().map(oxrdf::Term::from);
        oxrdf::Triple::from_terms(subject, predicate, object).ok()
    }
}

impl From<oxrdf::TripleRef<'_>> for Triple {
    fn from(triple: oxrdf::TripleRef<'_>) -> Self {
        Self::new(
            oxrdf::TermRef::from(triple.subject).into(),
            Term::iri(triple.predicate.as_str()),
            triple.object.into(),
        )
    }
}

impl fmt::Display for Triple {
    /// N-Triples, without the closing dot.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} {}", self.subject, self.predicate, self.object)
    }
}

/// A named graph with an interval, and the stream it came on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Event {
    /// The graph's name. Names may be blank, and may be used again by later events.
    pub name: Term,
    /// When it happened.
    pub interval: Interval,
    /// The IRI of its stream.
    pub stream: Term,
    /// A set: the asserted triples, then the inferred ones.
    triples: Vec<Triple>,
    asserted: usize,
    /// How many of the first triples name an alias, and are hidden from steps.
    hidden: usize,
}

impl Event {
    /// An event on the stream `fyke:input`. A triple that is given twice is kept once.
    #[inline]
    pub fn new(name: Term, interval: impl Into<Interval>, mut triples: Vec<Triple>) -> Self {
        deduplicate(&mut triples);
        Self {
            name,
            interval: interval.into(),
            stream: vocab::fyke::INPUT.clone(),
            asserted: triples.len(),
            hidden: 0,
            triples,
        }
    }

    /// The same event on another stream.
    #[must_use]
    #[inline]
    pub fn on(self, stream: Term) -> Self {
        Self { stream, ..self }
    }

    /// The graph that steps see: with its inferences, and with one name for each individual.
    #[inline]
    pub fn triples(&self) -> &[Triple] {
        &self.triples[self.hidden..]
    }

    /// The triples that the event came with.
    pub fn asserted(&self) -> &[Triple] {
        &self.triples[..self.asserted]
    }

    /// The triples that enrichment added.
    pub fn inferred(&self) -> &[Triple] {
        &self.triples[self.asserted..]
    }

    /// Adds an inference, which the caller knows not to be in the graph yet.
    #[inline]
    pub fn infer(&mut self, triple: Triple) {
        self.triples.push(triple);
    }

    /// Removes all inferences.
    #[inline]
    pub fn forget_inferences(&mut self) {
        self.triples.truncate(self.asserted);
        self.hidden = 0;
    }

    /// A hash of the name, the interval and the asserted triples in any order. It tells apart
    /// events that share a name, and is the same in every process and release.
    pub fn digest(&self) -> u64 {
        let graph =
            self.asserted().iter().fold(0_u64, |sum, triple| sum.wrapping_add(triple.digest()));
        [self.interval.start.0 as u64, self.interval.end.0 as u64, graph]
            .into_iter()
            .fold(self.name.digest(), mix)
    }
}

fn deduplicate(triples: &mut Vec<Triple>) {
    // Most events are small and have no repeats, which their predicates or a scan prove without allocating.
    let predicates =
        triples.iter().fold(0_u64, |seen, triple| seen | 1 << (triple.predicate.digest() >> 58));
    if predicates.count_ones() as usize == triples.len() {
        return;
    }
    let same = |a: &Triple, b: &Triple| {
        a.object == b.object && a.predicate == b.predicate && a.subject == b.subject
    };
    if triples.len() <= 16
        && (1..triples.len()).all(|i| !triples[..i].iter().any(|other| same(other, &triples[i])))
    {
        return;
    }
    let mut seen = hashbrown::HashSet::with_capacity(triples.len());
    let mut first =
        triples.iter().map(|triple| seen.insert(triple)).collect::<Vec<_>>().into_iter();
    drop(seen);
    triples.retain(|_| first.next().unwrap_or(true));
}
