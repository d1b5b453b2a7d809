//! Rules written as SPARQL `CONSTRUCT` queries, several to a file.

use std::ops::Range;
use std::sync::Arc;

use hashbrown::HashSet;
use oxiri::Iri;
use oxrdf::Variable;
use spargebra::Query;
use spargebra::algebra::GraphPattern;
use spargebra::term::TriplePattern;

use super::scan::{self, Token};
use super::{Dialect, Premise, Rule, body, branches, minting, terms_of};
use crate::enrich::error::Spot;
use crate::enrich::load::{Document, Prefixes};
use crate::enrich::{Fault, KnowledgeError};
use crate::language::check_size;
use crate::model::vocab::fyke;
use crate::plan::Functions;
use crate::plan::variables::{self, Node, Variables};

/// What a query's text is read with.
pub(crate) struct Context<'a> {
    pub functions: &'a Functions,
    pub prefixes: Prefixes,
    pub base: String,
}

pub(super) struct Construct {
    head: Vec<TriplePattern>,
    pub body: GraphPattern,
    base: Option<Iri<String>>,
}

/// A fault, and where it is in the text that was read.
pub(crate) type Mistake = (Range<usize>, Fault);

/// Reads the rules of a file. A `PREFIX` or `BASE` holds from where it stands to the file's end.
pub(in crate::enrich) fn read(
    document: &Arc<Document>,
    context: &mut Context<'_>,
) -> Result<Vec<Rule>, KnowledgeError> {
    let (text, mut rules) = (document.text(), Vec::new());
    for span in statements(text) {
        let (statement, start) = (&text[span.clone()], span.start);
        let wrong =
            |(at, fault): Mistake| document.spot(start + at.start..start + at.end).error(fault);
        if !context.declare(statement).map_err(wrong)? {
            let name = scan::name_above(text, start);
            rules.push(context.rule(statement, &document.spot(span), name, &[]).map_err(wrong)?);
        }
    }
    Ok(rules)
}

/// Cuts a text into declarations and queries. A `;` or `.` between them is passed over.
fn statements(text: &str) -> Vec<Range<usize>> {
    let starts = ["PREFIX", "@prefix", "BASE", "@base", "CONSTRUCT", "SELECT", "ASK", "DESCRIBE"];
    let mut statements = Vec::<Range<usize>>::new();
    for Token { text, span, depth } in scan::tokens(text) {
        match statements.last_mut() {
            Some(_) if depth == 0 && matches!(text, ";" | ".") => {}
            Some(last) if depth > 0 || !starts.iter().any(|s| s.eq_ignore_ascii_case(text)) => {
                last.end = span.end;
            }
            _ => statements.push(span),
        }
    }
    statements
}

impl Context<'_> {
    /// Reads a rule. If there are `foci`, its body continues each of them.
    pub(super) fn rule(
        &self,
        text: &str,
        spot: &Spot,
        name: Option<String>,
        foci: &[GraphPattern],
    ) -> Result<Rule, Mistake> {
        let Construct { head, body: pattern, base } = self.construct(text)?;
        let mut branches = branches(&pattern);
        if !foci.is_empty() {
            let joined =
                |first: Vec<_>| branches.iter().map(move |rest| [&first[..], rest].concat());
            branches = foci.iter().flat_map(super::branches).flat_map(joined).collect();
        }
        let bound = |branches: &[Vec<Premise>]| -> Variables {
            branches.iter().flat_map(|branch| variables::in_scope(&body(branch))).collect()
        };
        let written = |variable: &Variable| {
            scan::tokens(text)
                .find(|token| token.text.strip_prefix(['?', '$']) == Some(variable.as_str()))
        };
        let concluded: Variables = head.iter().flat_map(variables::of_triple).cloned().collect();
        if let Some(loose) = concluded.difference(&bound(&branches)).next() {
            let at = written(loose).map_or(0..text.len(), |token| token.span);
            return Err((at, Fault::Rule(format!("nothing in the WHERE clause binds {loose}"))));
        }
        // The parser makes up the other variables, and gives them random names.
        let is_named =
            |variable: &Variable| written(variable).is_some() || variable.as_str() == "this";
        let identity: Vec<_> = bound(&branches).into_iter().filter(is_named).collect();
        if !branches.iter_mut().all(|branch| minting::make_repeatable(branch, text, &identity)) {
            let message = "a rule must give the same result each time, so it cannot use RAND, nor \
                UUID, STRUUID or BNODE outside a BIND of its main group";
            return Err((0..text.len(), Fault::Rule(message.into())));
        }
        let is_clash =
            |atom: &TriplePattern| terms_of(atom)[2].as_ref() == Some(&fyke::INCONSISTENCY);
        let head = (!head.iter().any(is_clash)).then_some(head);
        Ok(Rule {
            identity,
            base,
            ..Rule::new(spot.clone(), name, Dialect::Sparql, branches, head)
        })
    }

    pub(super) fn construct(&self, text: &str) -> Result<Construct, Mistake> {
        let whole = |message: &str| Err((0..text.len(), Fault::Rule(message.into())));
        let Query::Construct { template, dataset, mut pattern, base_iri } = self.parse(text)?
        else {
            return whole("a rule is a CONSTRUCT query");
        };
        let has_graph = |node| matches!(node, Node::Pattern(GraphPattern::Graph { .. }));
        if dataset.is_some() || Node::from(&pattern).descendants().any(has_graph) {
            return whole(
                "a rule reads the event and the knowledge as one graph; remove FROM and GRAPH",
            );
        }
        if let GraphPattern::Project { inner, .. } = pattern {
            pattern = *inner;
        }
        if let GraphPattern::OrderBy { inner, .. } = pattern {
            pattern = *inner;
        }
        Ok(Construct { head: template, body: pattern, base: base_iri })
    }

    /// Takes note of the declarations at the start of a query, and returns where the rest is.
    pub(super) fn prologue(&mut self, text: &str) -> Result<Range<usize>, Mistake> {
        for Range { start, end } in statements(text) {
            let moved = |(at, fault): Mistake| (start + at.start..start + at.end, fault);
            if !self.declare(&text[start..end]).map_err(moved)? {
                return Ok(start..text.trim_end().len());
            }
        }
        Err((0..text.len(), Fault::Syntax("there is no query here".into())))
    }

    /// Takes note of a statement that is a `PREFIX` or `BASE`, and says whether it is.
    pub(crate) fn declare(&mut self, text: &str) -> Result<bool, Mistake> {
        let tokens: Vec<_> = scan::tokens(text).take(4).collect();
        let keyword =
            tokens.first().map(|first| first.text.trim_start_matches('@').to_ascii_uppercase());
        let (prefix, iri) = match (keyword.as_deref(), &tokens[..]) {
            (Some("PREFIX"), [_, prefix, iri]) if prefix.text.ends_with(':') => {
                (Some(prefix.text), iri)
            }
            (Some("BASE"), [_, iri]) => (None, iri),
            (Some("PREFIX" | "BASE"), _) => {
                let at = tokens.get(3).unwrap_or(&tokens[0]).span.clone();
                let message =
                    "expected `PREFIX name: <iri>` or `BASE <iri>`, then a CONSTRUCT query";
                return Err((at, Fault::Syntax(message.into())));
            }
            _ => return Ok(false),
        };
        let inside = iri.text.strip_prefix('<').and_then(|rest| rest.strip_suffix('>'));
        let resolve = |iri| Iri::parse(self.base.as_str()).ok()?.resolve(iri).ok();
        let Some(resolved) = inside.and_then(resolve).map(Iri::into_inner) else {
            return Err((
                iri.span.clone(),
                Fault::Syntax("expected an IRI in angle brackets".into()),
            ));
        };
        match prefix {
            Some(prefix) => self.prefixes.declare(prefix.trim_end_matches(':'), &resolved),
            None => self.base = resolved,
        }
        Ok(true)
    }

    pub(crate) fn parse(&self, text: &str) -> Result<Query, Mistake> {
        let tokens: Vec<_> = scan::tokens(text).collect();
        let fail =
            |token: &Token<'_>, message: String| Err((token.span.clone(), Fault::Syntax(message)));
        check_size(text).map_err(|error| (error.span(), Fault::Syntax(error.message().into())))?;
        let (parser, mut used) = (self.functions.parser(), HashSet::new());
        let mut parser = parser.clone().with_base_iri(&self.base).unwrap_or(parser);
        for token in tokens.iter().filter(|token| !token.text.starts_with(['<', '"', '\'', '_'])) {
            if let Some((prefix, _)) =
                token.text.split_once(':').filter(|(prefix, _)| used.insert(*prefix))
            {
                match self.prefixes.get(prefix).and_then(|iri| parser.with_prefix(prefix, iri).ok())
                {
                    Some(declared) => parser = declared,
                    None => return fail(token, format!("the prefix {prefix}: is not declared")),
                }
            }
        }
        parser.parse_query(text).map_err(|error| locate(&error.to_string(), text, &tokens))
    }
}

/// Turns "error at 2:7: expected ..." into the token there, or just before.
fn locate(error: &str, text: &str, tokens: &[Token<'_>]) -> Mistake {
    let place = || {
        let mut parts = error.strip_prefix("error at ")?.splitn(3, ':');
        let (line, column): (usize, usize) =
            (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
        let start: usize = text.split_inclusive('\n').take(line - 1).map(str::len).sum();
        let at =
            text[start..].char_indices().nth(column - 1).map_or(text.len(), |(at, _)| start + at);
        Some((tokens.iter().rfind(|token| token.span.start <= at)?, parts.next()?.trim()))
    };
    match place() {
        Some((token, expected)) if expected.len() < 100 => {
            (token.span.clone(), Fault::Syntax(format!("this is not valid SPARQL: {expected}")))
        }
        Some((token, _)) => (
            token.span.clone(),
            Fault::Syntax("this is not valid SPARQL, here or just before".into()),
        ),
        None => (0..text.len(), Fault::Syntax(error.into())),
    }
}
