//! Triples, premises and hints as an explanation words them.

use oxrdf::Variable;
use spargebra::algebra::Expression;

use super::Case;
use crate::enrich::Pattern;
use crate::enrich::pattern::mentioning;
use crate::enrich::rule::n3::library::PRIVATE;
use crate::enrich::rule::{Premise, local_name, scan};
use crate::model::{Term, Triple};
use crate::plan::{MORE, STOP};

impl Case<'_> {
    pub(super) fn spell(&self, triple: &Triple) -> String {
        self.knowledge.prefixes().shorten(triple)
    }

    /// A premise with the values of its variables. `None` if it only makes sure that a `BIND` worked.
    pub(super) fn premise(
        &self,
        premise: &Premise,
        bindings: &[(Variable, Term)],
    ) -> Option<String> {
        let is_bound = |variable| bindings.iter().any(|(bound, _)| bound == variable);
        let text = match premise {
            Premise::Atom(atom) => atom.to_string(),
            Premise::Filter(Expression::Bound(variable)) if is_bound(variable) => return None,
            Premise::Filter(Expression::Not(inner)) if matches!(**inner, Expression::Exists(_)) => {
                format!("FILTER NOT {inner}")
            }
            Premise::Filter(condition) => format!("FILTER {condition}"),
            Premise::Bind(variable, value) => format!("BIND({value} AS {variable})"),
            Premise::Optional(pattern, _) => format!("OPTIONAL {{ {pattern} }}"),
            Premise::Minus(pattern) => format!("MINUS {{ {pattern} }}"),
            Premise::Join(pattern) => pattern.to_string(),
            Premise::Each(_) => return None,
        };
        Some(self.knowledge.prefixes().shorten(substitute(&text, bindings)))
    }

    /// Points out an IRI that no triple has, where some triple has one that is nearly the same.
    pub(super) fn near_miss(&self, pattern: &Pattern) -> Option<String> {
        let is_used = |term| mentioning(term).any(|selector| self.graph.has(selector));
        pattern.iter().flatten().filter(|term| !is_used(*term)).find_map(|unused| {
            let (name, mut near) = (local_name(unused)?, None);
            let is_near =
                |term: &&Term| local_name(term).is_some_and(|it| it.eq_ignore_ascii_case(name));
            _ = self.graph.matching([None; 3], |triple| {
                near = triple.terms().into_iter().find(is_near).cloned();
                if near.is_some() { STOP } else { MORE }
            });
            Some(format!("No triple has {unused}, but some have {}.", near?))
        })
    }
}

/// Puts values in place of variables, and takes out the names that the parsers made up.
fn substitute(text: &str, bindings: &[(Variable, Term)]) -> String {
    let text = text.replace("?_:", "_:");
    let (mut result, mut copied) = (String::new(), 0);
    for token in scan::tokens(&text) {
        let name =
            token.text.strip_prefix('?').or(token.text.starts_with("_:").then_some(token.text));
        let value =
            name.and_then(|name| bindings.iter().find(|(variable, _)| variable.as_str() == name));
        let function = token
            .text
            .strip_prefix('<')
            .and_then(|iri| iri.strip_prefix(PRIVATE)?.strip_suffix('>'));
        let replacement = match (value, function) {
            (Some((_, value)), _) => value.to_string(),
            (_, Some("number" | "text")) => String::new(),
            (_, Some(function)) => function.into(),
            _ if token.text.starts_with("_:") => "[]".into(),
            _ if name.is_some_and(is_made_up) => "?aggregate".into(),
            _ => continue,
        };
        result.extend([&text[copied..token.span.start], &replacement]);
        copied = token.span.end;
    }
    result + &text[copied..]
}

/// The parser names the result of an aggregate with a long random number.
fn is_made_up(variable: &str) -> bool {
    variable.len() > 24 && variable.bytes().all(|c| c.is_ascii_hexdigit())
}
