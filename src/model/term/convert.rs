//! To and from the terms of Oxigraph's crates.

use std::fmt;

use oxrdf::{BaseDirection, BlankNode, Literal, LiteralRef, NamedNode, TermRef};

use super::{Term, View};
use crate::model::Triple;

impl From<TermRef<'_>> for Term {
    fn from(term: TermRef<'_>) -> Self {
        match term {
            TermRef::NamedNode(node) => Self::iri(node.as_str()),
            TermRef::BlankNode(node) => Self::blank(node.as_str()),
            TermRef::Literal(literal) => literal.into(),
            TermRef::Triple(triple) => Triple::from(triple.as_ref()).into(),
        }
    }
}

impl From<LiteralRef<'_>> for Term {
    fn from(literal: LiteralRef<'_>) -> Self {
        match (literal.language(), literal.direction()) {
            (None, _) => Self::typed(literal.value(), literal.datatype().as_str()),
            (Some(language), None) => Self::tagged(literal.value(), language),
            (Some(language), Some(direction)) => {
                Self::tagged(literal.value(), &format!("{language}--{direction}"))
            }
        }
    }
}

impl From<&oxrdf::Term> for Term {
    fn from(term: &oxrdf::Term) -> Self {
        term.as_ref().into()
    }
}

impl From<&NamedNode> for Term {
    fn from(node: &NamedNode) -> Self {
        Self::iri(node.as_str())
    }
}

impl From<&Literal> for Term {
    fn from(literal: &Literal) -> Self {
        literal.as_ref().into()
    }
}

impl From<&Term> for oxrdf::Term {
    fn from(term: &Term) -> Self {
        match term.view() {
            View::Iri(iri) => NamedNode::new_unchecked(iri).into(),
            View::Blank(label) => BlankNode::new_unchecked(label).into(),
            View::Typed { value, datatype } => {
                Literal::new_typed_literal(value, NamedNode::new_unchecked(datatype)).into()
            }
            View::Tagged { value, language } => match language.split_once("--") {
                None => Literal::new_language_tagged_literal_unchecked(value, language).into(),
                Some((language, direction)) => {
                    let direction =
                        if direction == "rtl" { BaseDirection::Rtl } else { BaseDirection::Ltr };
                    Literal::new_directional_language_tagged_literal_unchecked(
                        value, language, direction,
                    )
                    .into()
                }
            },
            // Only a program can build a triple term that RDF forbids; its text is all that fits.
            View::Triple(triple) => triple
                .to_oxrdf()
                .map_or_else(|| Literal::from(triple.to_string()).into(), Into::into),
        }
    }
}

impl fmt::Display for Term {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.as_iri() {
            Some(iri) => ["<", iri, ">"].iter().try_for_each(|part| f.write_str(part)),
            None => oxrdf::Term::from(self).fmt(f),
        }
    }
}
