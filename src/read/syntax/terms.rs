//! Makes valid terms, sharing those that the thread has seen lately.

use std::cell::Cell;

use hashbrown::HashMap;
use oxrdf::{Literal, TermRef, TripleRef};

use super::quads::Labels;
use crate::model::reading::Hashed;
use crate::model::{Term, Triple, vocab};
use crate::read::limits::{Limit, TERM_BYTES};

const RECENT_SLOTS: usize = 1 << 13;
/// Longer IRIs are not kept, which bounds the memory of the caches.
const LONGEST_KEPT: usize = 512;
const MOST_PREDICATES: usize = 1 << 12;

thread_local! {
    static TERMS: Cell<Option<Box<Terms>>> = const { Cell::new(None) };
}

/// Why some text is not a term.
pub(super) type Invalid = String;

/// One thread's caches.
pub(super) struct Terms {
    /// By hash. An IRI is kept when its hash comes twice, so that the names that only one event
    /// uses are freed with it and push nothing out.
    recent: Vec<(u32, Option<Term>)>,
    predicates: Vec<Predicate>,
    by_iri: HashMap<Box<str>, usize>,
    /// The predicate that was asked for last.
    previous: usize,
    label: String,
}

struct Predicate {
    term: Term,
    /// The predicate that came after this one last time. Events of one kind repeat their order.
    successor: usize,
}

/// `rdf:type` is the first predicate.
const TYPE: usize = 0;

impl Terms {
    pub(super) fn with<R>(work: impl FnOnce(&mut Self) -> R) -> R {
        let mut terms = TERMS.take().unwrap_or_else(|| Box::new(Self::new()));
        let result = work(&mut terms);
        TERMS.set(Some(terms));
        result
    }

    fn new() -> Self {
        Self {
            recent: vec![(0, None); RECENT_SLOTS],
            predicates: vec![Predicate { term: vocab::rdf::TYPE.clone(), successor: TYPE }],
            by_iri: HashMap::from([(oxrdf::vocab::rdf::TYPE.as_str().into(), TYPE)]),
            previous: TYPE,
            label: String::new(),
        }
    }

    #[inline]
    pub(super) fn iri(&mut self, iri: &str) -> Result<Term, Invalid> {
        self.shared_iri(iri, Term::clone)
    }

    /// An IRI that is the object of the predicate asked for last. Classes are pinned.
    #[inline]
    pub(super) fn object_iri(&mut self, iri: &str) -> Result<Term, Invalid> {
        self.shared_iri(iri, if self.previous == TYPE { Term::pin } else { Term::clone })
    }

    fn shared_iri(&mut self, iri: &str, keep: fn(&Term) -> Term) -> Result<Term, Invalid> {
        let hashed = Hashed::new(iri);
        let (hash, kept) = &mut self.recent[hashed.hash as usize % RECENT_SLOTS];
        if let Some(term) = kept
            && term.as_iri() == Some(iri)
        {
            return Ok(term.clone());
        }
        validate_iri(iri)?;
        let term = hashed.iri();
        if *hash == hashed.hash && iri.len() <= LONGEST_KEPT {
            return Ok(kept.insert(keep(&term)).clone());
        }
        *hash = hashed.hash;
        Ok(term)
    }

    /// The IRI of the predicate that is likely to come next.
    #[inline]
    pub(super) fn expected_predicate(&self) -> &str {
        self.predicates[self.predicates[self.previous].successor].term.as_iri().unwrap_or_default()
    }

    /// The predicate that [`Self::expected_predicate`] foretold.
    #[inline]
    pub(super) fn accept_predicate(&mut self) -> Term {
        self.previous = self.predicates[self.previous].successor;
        self.predicates[self.previous].term.clone()
    }

    pub(super) fn predicate(&mut self, iri: &str) -> Result<Term, Invalid> {
        if iri.len() > LONGEST_KEPT {
            return self.iri(iri);
        }
        if self.expected_predicate() != iri {
            let index = match self.by_iri.get(iri) {
                Some(&index) => index,
                None => self.add_predicate(iri)?,
            };
            self.predicates[self.previous].successor = index;
        }
        Ok(self.accept_predicate())
    }

    fn add_predicate(&mut self, iri: &str) -> Result<usize, Invalid> {
        validate_iri(iri)?;
        if self.predicates.len() == MOST_PREDICATES {
            *self = Self::new();
        }
        self.by_iri.insert(iri.into(), self.predicates.len());
        self.predicates.push(Predicate { term: Term::iri(iri).pin(), successor: TYPE });
        Ok(self.predicates.len() - 1)
    }

    /// The blank node that `label` names within `scope`.
    pub(super) fn blank(&mut self, scope: &str, label: &str) -> Term {
        self.label.clear();
        self.label.extend([scope, "_", label]);
        Term::blank(&self.label)
    }

    /// The `ordinal`th blank node that has no label in the record at `offset`.
    pub(super) fn unlabelled(&mut self, scope: &str, offset: u64, ordinal: usize) -> Term {
        unlabelled(&mut self.label, scope, offset, ordinal)
    }

    #[inline]
    pub(super) fn typed(&mut self, value: &str, datatype: &str) -> Result<Term, Invalid> {
        check_size(value)?;
        if let Some(term) = Term::of_known_datatype(value, datatype) {
            return Ok(term);
        }
        if let Some("langString" | "dirLangString") = datatype.strip_prefix(vocab::rdf::NAMESPACE) {
            return Err(format!("a literal of the datatype <{datatype}> needs a language tag"));
        }
        validate_iri(datatype)?;
        Ok(Term::typed(value, datatype))
    }

    /// Converts and validates a triple of a lenient parser.
    pub(super) fn triple(
        &mut self,
        triple: TripleRef<'_>,
        labels: &mut Labels<'_>,
    ) -> Result<Triple, Invalid> {
        let subject = self.term(triple.subject.into(), labels)?;
        let predicate = self.predicate(triple.predicate.as_str())?;
        let object = match triple.object {
            TermRef::NamedNode(node) => self.object_iri(node.as_str())?,
            object => self.term(object, labels)?,
        };
        Ok(Triple::new(subject, predicate, object))
    }

    pub(super) fn term(
        &mut self,
        term: TermRef<'_>,
        labels: &mut Labels<'_>,
    ) -> Result<Term, Invalid> {
        match term {
            TermRef::NamedNode(node) => self.iri(node.as_str()),
            TermRef::BlankNode(node) => check_size(node.as_str()).map(|()| labels.term(self, node)),
            TermRef::Triple(triple) => Ok(self.triple(triple.as_ref(), labels)?.into()),
            TermRef::Literal(literal) => match literal.language() {
                None => self.typed(literal.value(), literal.datatype().as_str()),
                Some(language) => {
                    check_size(literal.value())?;
                    Literal::new_language_tagged_literal("", language)
                        .map_err(|error| format!("@{language} is not a language tag: {error}"))?;
                    Ok(literal.into())
                }
            },
        }
    }
}

/// The same as [`Terms::unlabelled`], with `label` as room to spell it in.
pub(in crate::read) fn unlabelled(
    label: &mut String,
    scope: &str,
    offset: u64,
    ordinal: usize,
) -> Term {
    label.clear();
    label.extend([
        scope,
        "x",
        itoa::Buffer::new().format(offset),
        "_",
        itoa::Buffer::new().format(ordinal),
    ]);
    Term::blank(label)
}

#[inline]
pub(in crate::read) fn check_size(text: &str) -> Result<(), Invalid> {
    if text.len() > TERM_BYTES { Err(Limit::Term.to_string()) } else { Ok(()) }
}

fn validate_iri(iri: &str) -> Result<(), Invalid> {
    check_size(iri)?;
    if is_plain_iri(iri.as_bytes()) {
        return Ok(());
    }
    match oxiri::Iri::parse(iri) {
        Ok(_) => Ok(()),
        Err(error) => Err(format!("<{iri:.200}> is not an IRI: {error}")),
    }
}

/// Whether `iri` has one of the common shapes that are sure to be valid. A full parse costs
/// several times as much.
fn is_plain_iri(iri: &[u8]) -> bool {
    const HOST: u8 = 1;
    const PATH: u8 = 2;
    const CLASSES: [u8; 256] = {
        let mut classes = [0; 256];
        let mut byte = 0_u8;
        while byte < 128 {
            classes[byte as usize] = match byte {
                b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'-' | b'.' | b'_' | b'~' => HOST | PATH,
                b'/' | b':' | b'@' | b'?' | b'=' | b'&' | b'+' | b',' | b';' | b'(' | b')' => PATH,
                _ => 0,
            };
            byte += 1;
        }
        classes
    };
    let span = |text: &[u8], class| {
        text.iter().position(|&byte| CLASSES[usize::from(byte)] & class == 0).unwrap_or(text.len())
    };
    let mut rest = match iri.strip_prefix(b"http://").or_else(|| iri.strip_prefix(b"https://")) {
        Some(rest) => match &rest[span(rest, HOST)..] {
            path @ [b'/', ..] => path,
            _ => return false,
        },
        None => match iri.strip_prefix(b"urn:") {
            Some(path) if !path.starts_with(b"/") => path,
            _ => return false,
        },
    };
    let mut in_fragment = false;
    loop {
        rest = match &rest[span(rest, PATH)..] {
            [] => return true,
            [b'#', rest @ ..] if !std::mem::replace(&mut in_fragment, true) => rest,
            [b'%', high, low, rest @ ..] if high.is_ascii_hexdigit() && low.is_ascii_hexdigit() => {
                rest
            }
            _ => return false,
        };
    }
}
