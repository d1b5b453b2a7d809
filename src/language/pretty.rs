//! SPARQL's algebra, written back for people to read.

use std::fmt::Display;

use indexmap::IndexSet;
use oxrdf::Variable;
use spargebra::algebra::{Expression, GraphPattern};

use super::Reference;
use super::lexer::{Kind, Token, tokens};
use crate::model::{Term, vocab};

/// Writes with a query's own prefixes, and with plain names where `spargebra` invented random ones.
#[derive(Clone, Copy)]
pub struct Printer<'a> {
    pub prefixes: &'a [(String, String)],
}

impl Printer<'_> {
    /// Anything whose `Display` is SPARQL, on one line and in Fyke's own notation.
    pub fn inline(self, sparql: impl Display) -> String {
        join(&self.words(&sparql.to_string(), true))
    }

    /// A condition, without brackets around the whole.
    pub fn condition(self, expression: &Expression) -> String {
        let text = self.inline(expression);
        text.strip_prefix('(').and_then(|text| text.strip_suffix(')')).unwrap_or(&text).into()
    }

    /// The lines of a plain SPARQL query for some variables of a pattern.
    pub fn query(self, variables: &[Variable], pattern: &GraphPattern) -> Vec<String> {
        let columns: Vec<_> = variables.iter().map(Variable::to_string).collect();
        let head = if columns.is_empty() {
            "ASK".into()
        } else {
            format!("SELECT {} WHERE", columns.join(" "))
        };
        lines(&self.words(&format!("{head} {{ {pattern} }}"), false))
    }

    /// The lines of a pattern, in Fyke's own notation.
    pub fn pattern(self, pattern: &GraphPattern) -> Vec<String> {
        lines(&self.words(&pattern.to_string(), true))
    }

    fn words(self, sparql: &str, own_notation: bool) -> Vec<Word> {
        let tokens: Vec<_> = tokens(sparql).filter_map(Result::ok).collect();
        let (mut words, mut invented, mut rest) = (Vec::new(), IndexSet::new(), &tokens[..]);
        let mut reached = 0;
        while let Some(token) = rest.first() {
            let (text, length) = match token.kind {
                Kind::Iri if is_type_verb(&tokens[..tokens.len() - rest.len()], rest) => {
                    ("a".into(), 1)
                }
                Kind::Iri => (self.iri(token.text), 1),
                Kind::String => bare_literal(rest).map_or((token.text.into(), 1), |text| (text, 4)),
                Kind::Variable | Kind::Prefixed if let Some(sigil) = invented_name(token.text) => {
                    (format!("{sigil}_{}", invented.insert_full(token.text).0 + 1), 1)
                }
                Kind::Variable if own_notation => {
                    (Reference::of(&Variable::new_unchecked(&token.text[1..])).to_string(), 1)
                }
                _ => (token.text.into(), 1),
            };
            words.push(Word { text, spaced: token.start > reached });
            reached = rest[length - 1].span().end;
            rest = &rest[length..];
        }
        words
    }

    fn iri(self, bracketed: &str) -> String {
        let iri = bracketed.trim_matches(['<', '>']);
        let is_simple = |local: &str| {
            !local.starts_with('-')
                && local.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '-')
        };
        let short = self.prefixes.iter().filter_map(|(prefix, namespace)| {
            Some((prefix, iri.strip_prefix(namespace.as_str())?))
        });
        short
            .filter(|(_, local)| is_simple(local))
            .map(|(prefix, local)| format!("{prefix}:{local}"))
            .min_by_key(String::len)
            .unwrap_or(bracketed.into())
    }
}

struct Word {
    text: String,
    spaced: bool,
}

/// Whether the next token is `rdf:type` between a subject and an object.
fn is_type_verb(before: &[Token<'_>], rest: &[Token<'_>]) -> bool {
    let is_term = |token: &Token<'_>| token.kind != Kind::Symbol || token.is("[") || token.is("]");
    let is_type = Some(rest[0].text.trim_matches(['<', '>'])) == vocab::rdf::TYPE.as_iri();
    is_type && before.last().is_some_and(is_term) && rest.get(1).is_some_and(is_term)
}

/// The sigil of a blank node or variable that has one of `spargebra`'s long hexadecimal names.
fn invented_name(text: &str) -> Option<&str> {
    let (sigil, name) =
        text.split_at(if text.starts_with("_:") { 2 } else { usize::from(text.starts_with('?')) });
    (name.len() > 20 && name.bytes().all(|c| c.is_ascii_hexdigit())).then_some(sigil)
}

/// `5` for the four tokens of `"5"^^xsd:integer`, and likewise decimals and booleans.
fn bare_literal(tokens: &[Token<'_>]) -> Option<String> {
    let [value, first, second, datatype, ..] = tokens else { return None };
    let (value, datatype) = (value.text.trim_matches('"'), datatype.text.trim_matches(['<', '>']));
    let term = Term::typed(value, datatype);
    let is_bare = match datatype.rsplit('#').next()? {
        "integer" => term.as_number().is_some(),
        "decimal" => term.as_number().is_some() && value.trim_end_matches('.').contains('.'),
        _ => matches!(value, "true" | "false") && term.as_boolean().is_some(),
    };
    (first.is("^") && second.is("^") && is_bare).then(|| value.into())
}

fn join(words: &[Word]) -> String {
    words
        .iter()
        .flat_map(|word| [if word.spaced { " " } else { "" }, &word.text])
        .collect::<String>()
        .trim()
        .into()
}

/// One pattern a line, indented by its braces.
fn lines(words: &[Word]) -> Vec<String> {
    let (mut lines, mut start, mut braces, mut brackets) = (Vec::new(), 0, 0_usize, 0);
    for (index, word) in words.iter().enumerate() {
        brackets += i32::from(word.text == "(") - i32::from(word.text == ")");
        let next = words.get(index + 1).map_or("}", |next| &next.text);
        let is_command = ["FILTER", "BIND"].contains(&words[start].text.as_str());
        if brackets == 0
            && (["{", "}", "."].contains(&word.text.as_str())
                || next == "}"
                || is_command && word.text == ")")
        {
            braces -= usize::from(word.text == "}" && braces > 0);
            lines.push(format!("{}{}", "  ".repeat(braces), join(&words[start..=index])));
            braces += usize::from(word.text == "{");
            start = (index + 1).min(words.len() - 1);
        }
    }
    lines
}
