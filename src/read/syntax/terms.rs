//! Makes valid terms, with the help of what the thread has seen lately.

use std::cell::Cell;

use hashbrown::HashMap;
use oxrdf::{Literal, TermRef, TripleRef};

use super::iri::{LONGEST_KEPT, Recent, is_valid};
use super::line::Object;
use super::quads::Labels;
use crate::model::{Term, Triple, vocab};
use crate::read::limits::{Limit, TERM_BYTES};

const MOST_PREDICATES: usize = 1 << 12;

thread_local! {
    static TERMS: Cell<Option<Box<Terms>>> = const { Cell::new(None) };
}

/// Why some text is not a term.
pub(super) type Invalid = String;

/// One thread's caches.
pub(super) struct Terms {
    recent: Recent,
    predicates: Vec<Predicate>,
    by_iri: HashMap<Box<str>, usize>,
    /// The predicate that was asked for last.
    previous: usize,
    /// Its successor.
    expected: usize,
    label: String,
}

struct Predicate {
    term: Term,
    /// As N-Quads has it, with the space after it.
    spelling: Box<[u8]>,
    /// The predicate that came after this one last time. Events of one kind repeat their order.
    successor: usize,
}

impl Predicate {
    fn new(term: &Term) -> Self {
        Self { term: term.pin(), spelling: format!("{term} ").into_bytes().into(), successor: TYPE }
    }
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
            recent: Recent::new(),
            predicates: vec![Predicate::new(&vocab::rdf::TYPE)],
            by_iri: HashMap::from([(oxrdf::vocab::rdf::TYPE.as_str().into(), TYPE)]),
            previous: TYPE,
            expected: TYPE,
            label: String::new(),
        }
    }

    /// The term of an IRI, if that is valid.
    #[inline(always)]
    pub(super) fn iri(&mut self, iri: &str) -> Option<Term> {
        self.recent.get(iri)
    }

    /// The spelling of the predicate that is likely to come next.
    #[inline(always)]
    pub(super) fn expected_predicate(&self) -> &[u8] {
        &self.predicates[self.expected].spelling
    }

    /// The predicate that [`Self::expected_predicate`] foretold.
    #[inline(always)]
    pub(super) fn accept_predicate(&mut self) -> Term {
        let predicate = &self.predicates[self.expected];
        (self.previous, self.expected) = (self.expected, predicate.successor);
        predicate.term.clone()
    }

    pub(super) fn predicate(&mut self, iri: &str) -> Result<Term, Invalid> {
        if iri.len() > LONGEST_KEPT {
            return self.iri(iri).ok_or_else(|| why_invalid(iri));
        }
        if self.predicates[self.expected].term.as_iri() != Some(iri) {
            let index = match self.by_iri.get(iri) {
                Some(&index) => index,
                None => self.add_predicate(iri)?,
            };
            (self.predicates[self.previous].successor, self.expected) = (index, index);
        }
        Ok(self.accept_predicate())
    }

    fn add_predicate(&mut self, iri: &str) -> Result<usize, Invalid> {
        if !is_valid(iri) {
            return Err(why_invalid(iri));
        }
        if self.predicates.len() == MOST_PREDICATES {
            *self = Self::new();
        }
        self.by_iri.insert(iri.into(), self.predicates.len());
        self.predicates.push(Predicate::new(&Term::iri(iri)));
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

    /// A literal, if its datatype is valid and needs no language tag.
    #[inline(always)]
    pub(super) fn typed(&mut self, value: &str, datatype: &str) -> Option<Term> {
        Term::of_known_datatype(value, datatype).or_else(|| {
            let needs_tag = matches!(
                datatype.strip_prefix(vocab::rdf::NAMESPACE),
                Some("langString" | "dirLangString")
            );
            (!needs_tag && is_valid(datatype)).then(|| Term::typed(value, datatype))
        })
    }

    /// The term of a scanned object, if that is valid.
    #[inline(always)]
    pub(super) fn object(&mut self, scope: &str, object: Object<'_>) -> Option<Term> {
        match object {
            Object::Iri(iri) => self.iri(iri),
            Object::Blank(label) => Some(self.blank(scope, label)),
            Object::Typed(value, datatype) => self.typed(&value.unescaped()?, datatype),
            Object::String(value) => Some(Term::string(&value.unescaped()?)),
            Object::Tagged(value, language) => match language.as_bytes() {
                [b'a'..=b'z', b'a'..=b'z'] => Some(Term::tagged(&value.unescaped()?, language)),
                _ => Some(
                    (&Literal::new_language_tagged_literal(value.unescaped()?, language).ok()?)
                        .into(),
                ),
            },
        }
    }

    /// Converts and validates a triple of a lenient parser.
    pub(super) fn triple(
        &mut self,
        triple: TripleRef<'_>,
        labels: &mut Labels<'_>,
    ) -> Result<Triple, Invalid> {
        let subject = self.term(triple.subject.into(), labels)?;
        let predicate = self.predicate(triple.predicate.as_str())?;
        Ok(Triple::new(subject, predicate, self.term(triple.object, labels)?))
    }

    pub(super) fn term(
        &mut self,
        term: TermRef<'_>,
        labels: &mut Labels<'_>,
    ) -> Result<Term, Invalid> {
        match term {
            TermRef::NamedNode(node) => {
                self.iri(node.as_str()).ok_or_else(|| why_invalid(node.as_str()))
            }
            TermRef::BlankNode(node) => {
                check_term_size(node.as_str()).map(|()| labels.term(self, node))
            }
            TermRef::Triple(triple) => Ok(self.triple(triple.as_ref(), labels)?.into()),
            TermRef::Literal(literal) => match literal.language() {
                None => {
                    check_term_size(literal.value())?;
                    let datatype = literal.datatype();
                    self.typed(literal.value(), datatype.as_str())
                        .ok_or_else(|| format!("{datatype} cannot be a literal's datatype"))
                }
                Some(language) => {
                    check_term_size(literal.value())?;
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
pub(in crate::read) fn check_term_size(text: &str) -> Result<(), Invalid> {
    if text.len() > TERM_BYTES { Err(Limit::Term.to_string()) } else { Ok(()) }
}

#[cold]
fn why_invalid(iri: &str) -> Invalid {
    match oxiri::Iri::parse(iri) {
        Ok(_) => Limit::Term.to_string(),
        Err(error) => format!("<{iri:.200}> is not an IRI: {error}"),
    }
}
