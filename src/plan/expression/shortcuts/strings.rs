//! Functions of strings and their languages.

use oxrdf::Literal;
use oxrdf::vocab::xsd;
use sha2::Digest;
use smallvec::SmallVec;
use spargebra::algebra::Function;

use super::Shortcut;
use crate::model::{Number, Term, View};
use crate::plan::expression::regex;

pub(super) fn of(function: &Function) -> Option<Shortcut> {
    Some(match function {
        Function::Lang => |terms| match terms[0].view() {
            View::Tagged { language, .. } => language.split("--").next().map(Term::string),
            _ => terms[0].is_literal().then(|| Term::string("")),
        },
        Function::LangMatches => {
            |terms| Some(is_in_range(terms[0].as_string()?, terms[1].as_string()?).into())
        }
        Function::StrLang => |terms| {
            let (value, language) = (terms[0].as_string()?, terms[1].as_string()?);
            Some(Term::from(&Literal::new_language_tagged_literal(value, language).ok()?))
        },
        Function::Contains => |terms| Some(text(&terms[0])?.contains(terms[1].as_string()?).into()),
        Function::StrStarts => {
            |terms| Some(text(&terms[0])?.starts_with(terms[1].as_string()?).into())
        }
        Function::StrEnds => |terms| Some(text(&terms[0])?.ends_with(terms[1].as_string()?).into()),
        Function::StrBefore => |terms| Some(Term::string(split(terms)?.0)),
        Function::StrAfter => |terms| Some(Term::string(split(terms)?.1)),
        Function::StrLen => |terms| Some((text(&terms[0])?.chars().count() as i64).into()),
        Function::SubStr => substring,
        Function::LCase => |terms| Some(like(&terms[0], &text(&terms[0])?.to_lowercase())),
        Function::UCase => |terms| Some(like(&terms[0], &text(&terms[0])?.to_uppercase())),
        Function::Concat => |terms| {
            let mut joined = SmallVec::<u8, 128>::new();
            for term in terms {
                joined.extend(term.as_string()?.as_bytes());
            }
            simdutf8::basic::from_utf8(&joined).ok().map(Term::string)
        },
        Function::EncodeForUri => encode_for_uri,
        Function::Regex => |terms| regex::apply(&terms[0], &terms[1], None, terms.get(2)),
        Function::Replace => |terms| regex::apply(&terms[0], &terms[1], terms.get(2), terms.get(3)),
        Function::Md5 => hash::<md5::Md5>,
        Function::Sha1 => hash::<sha1::Sha1>,
        Function::Sha256 => hash::<sha2::Sha256>,
        Function::Custom(name) if *name == xsd::STRING => |terms| match terms[0].as_number() {
            Some(number) => Some(Term::string(&Term::from(number).lexical()?)),
            None => text(&terms[0]).or(terms[0].as_iri()).map(Term::string),
        },
        _ => return None,
    })
}

/// The text of a string, with or without a language.
pub(in crate::plan) fn text(term: &Term) -> Option<&str> {
    term.as_string().or_else(|| match term.view() {
        View::Tagged { value, .. } => Some(value),
        _ => None,
    })
}

/// A string in the language of another, if that has one.
pub(in crate::plan) fn like(other: &Term, text: &str) -> Term {
    match other.view() {
        View::Tagged { language, .. } => Term::tagged(text, language),
        _ => Term::string(text),
    }
}

fn is_in_range(tag: &str, range: &str) -> bool {
    let has = |(start, rest): (&str, &str)| {
        start.eq_ignore_ascii_case(range) && (rest.is_empty() || rest.starts_with('-'))
    };
    if range == "*" { !tag.is_empty() } else { tag.split_at_checked(range.len()).is_some_and(has) }
}

fn split(terms: &[Term]) -> Option<(&str, &str)> {
    Some(terms[0].as_string()?.split_once(terms[1].as_string()?).unwrap_or_default())
}

fn substring(terms: &[Term]) -> Option<Term> {
    let count = |term: &Term| match term.as_number()? {
        Number::Integer(count) => u32::try_from(count).ok().map(|count| count as usize),
        _ => None,
    };
    let offset =
        |text: &str, count| text.char_indices().nth(count).map_or(text.len(), |(at, _)| at);
    let whole = text(&terms[0])?;
    let rest = &whole[offset(whole, count(&terms[1])?.checked_sub(1)?)..];
    let end = terms.get(2).map_or(Some(rest.len()), |length| Some(offset(rest, count(length)?)))?;
    Some(like(&terms[0], &rest[..end]))
}

fn encode_for_uri(terms: &[Term]) -> Option<Term> {
    let (text, mut encoded) = (text(&terms[0])?, String::new());
    for byte in text.bytes() {
        match byte.is_ascii_alphanumeric() || b"-_.~".contains(&byte) {
            true => encoded.push(byte.into()),
            false => encoded.extend(["%", &hex::encode_upper([byte])]),
        }
    }
    Some(Term::string(&encoded))
}

fn hash<H: Digest>(terms: &[Term]) -> Option<Term> {
    Some(Term::string(&hex::encode(H::digest(terms[0].as_string()?))))
}
