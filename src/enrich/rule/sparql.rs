//! Rules written as SPARQL `CONSTRUCT` queries, several to a file.

use std::ops::Range;
use std::sync::Arc;

use oxrdf::{BlankNode, Variable};
use spargebra::Query;
use spargebra::algebra::{Expression, Function, GraphPattern};
use spargebra::term::{TermPattern, TriplePattern};

use super::scan::{self, Token};
use super::{Dialect, Premise, Rule, branches, terms_of};
use crate::enrich::error::Spot;
use crate::enrich::load::{Document, Prefixes};
use crate::enrich::{Fault, KnowledgeError};
use crate::model::vocab::fyke;
use crate::plan::Functions;
use crate::plan::variables::{self, Node};

/// The parser recurses once for each operand of a long `UNION` or `||`.
const MOST_OPERATORS: usize = 500;

/// What a query's text is read with.
pub(in crate::enrich) struct Context<'a> {
    pub functions: &'a Functions,
    pub prefixes: Prefixes,
    pub base: String,
}

/// A fault, and where it is in the text that was read.
pub(in crate::enrich) type Mistake = (Range<usize>, Fault);

/// Reads the rules of a file. A `PREFIX` or `BASE` holds from where it stands to the file's end.
pub(in crate::enrich) fn read(
    document: &Arc<Document>,
    context: &mut Context<'_>,
) -> Result<Vec<Rule>, KnowledgeError> {
    let (text, mut rules) = (document.text(), Vec::new());
    for span in statements(text) {
        let spot = Spot { document: document.clone(), span: span.clone() };
        let name = scan::name_above(text, span.start);
        rules.extend(context.statement(&text[span.clone()], &spot, name, &[]).map_err(
            |(at, fault)| {
                Spot { span: span.start + at.start..span.start + at.end, ..spot }.error(fault)
            },
        )?);
    }
    Ok(rules)
}

/// Cuts a text into declarations and queries. A `;` or `.` between them is passed over.
pub(super) fn statements(text: &str) -> Vec<Range<usize>> {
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
    /// Takes note of a declaration, or reads a rule whose body is joined with each of the `foci`.
    pub(super) fn statement(
        &mut self,
        text: &str,
        spot: &Spot,
        name: Option<String>,
        foci: &[GraphPattern],
    ) -> Result<Option<Rule>, Mistake> {
        let tokens: Vec<_> = scan::tokens(text).collect();
        if self.declare(&tokens)? {
            return Ok(None);
        }
        let whole = |message: &str| (0..text.len(), Fault::Rule(message.into()));
        let Query::Construct { template, dataset, pattern, base_iri } =
            self.parse(text, &tokens)?
        else {
            return Err(whole("a rule is a CONSTRUCT query"));
        };
        let has_graph = |node| matches!(node, Node::Pattern(GraphPattern::Graph { .. }));
        if dataset.is_some() || Node::from(&pattern).descendants().any(has_graph) {
            return Err(whole(
                "a rule reads the event and the knowledge as one graph; remove FROM and GRAPH",
            ));
        }
        let mut pattern = &pattern;
        while let GraphPattern::Project { inner, .. } | GraphPattern::OrderBy { inner, .. } =
            pattern
        {
            pattern = inner;
        }
        let mut branches = branches(pattern);
        if !foci.is_empty() {
            let firsts = foci.iter().flat_map(super::branches);
            let joined =
                |first: Vec<_>| branches.iter().map(move |rest| [&first[..], rest].concat());
            branches = firsts.flat_map(joined).collect();
        }
        let bound: variables::Variables =
            branches.iter().flat_map(|branch| variables::in_scope(&super::body(branch))).collect();
        let written = |variable: &Variable| {
            tokens
                .iter()
                .find(|token| token.text.strip_prefix(['?', '$']) == Some(variable.as_str()))
        };
        if let Some(loose) =
            template.iter().flat_map(variables::of_triple).find(|v| !bound.contains(*v))
        {
            let at = written(loose).map_or(0..text.len(), |token| token.span.clone());
            return Err((at, Fault::Rule(format!("nothing in the WHERE clause binds {loose}"))));
        }
        let mut head = template;
        let minted = mint_in_head(&mut branches, &mut head);
        if branches.iter().any(|branch| is_random(&super::body(branch))) {
            return Err(whole(
                "a rule must give the same result each time, so it cannot use RAND, UUID, STRUUID \
                 or BNODE here; write a blank node in the template, or build an IRI from the values",
            ));
        }
        let is_clash =
            |atom: &TriplePattern| terms_of(atom)[2].as_ref() == Some(&fyke::INCONSISTENCY);
        let head = (!head.iter().any(is_clash)).then_some(head);
        let is_identity = |v: &Variable| written(v).is_some() && !minted.contains(v);
        Ok(Some(Rule {
            identity: bound
                .into_iter()
                .filter(|v| is_identity(v) || v.as_str() == "this")
                .collect(),
            base: base_iri,
            ..Rule::new(spot.clone(), name, Dialect::Sparql, branches, head)
        }))
    }

    fn declare(&mut self, tokens: &[Token<'_>]) -> Result<bool, Mistake> {
        let keyword = tokens[0].text.trim_start_matches('@').to_ascii_uppercase();
        let (prefix, iri) = match (keyword.as_str(), tokens) {
            ("PREFIX", [_, prefix, iri]) if prefix.text.ends_with(':') => (Some(prefix.text), iri),
            ("BASE", [_, iri]) => (None, iri),
            ("PREFIX" | "BASE", _) => {
                let at = tokens.get(3).unwrap_or(&tokens[0]).span.clone();
                let message =
                    "expected `PREFIX name: <iri>` or `BASE <iri>`, then a CONSTRUCT query";
                return Err((at, Fault::Syntax(message.into())));
            }
            _ => return Ok(false),
        };
        let inside = iri.text.strip_prefix('<').and_then(|rest| rest.strip_suffix('>'));
        let resolve = |iri| oxiri::Iri::parse(self.base.as_str()).ok()?.resolve(iri).ok();
        let Some(resolved) = inside.and_then(resolve).map(oxiri::Iri::into_inner) else {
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

    fn parse(&self, text: &str, tokens: &[Token<'_>]) -> Result<Query, Mistake> {
        let fail =
            |token: &Token<'_>, message: String| Err((token.span.clone(), Fault::Syntax(message)));
        if let Some(token) = tokens.iter().find(|token| token.depth > scan::DEEPEST) {
            return fail(token, format!("brackets nest more than {} deep", scan::DEEPEST));
        }
        let mut operators = tokens.iter().filter(|token| "{|&+-*/!^".contains(token.text));
        if let Some(token) = operators.nth(MOST_OPERATORS) {
            return fail(
                token,
                format!(
                    "a rule may have {MOST_OPERATORS} groups and operators; split it, or use VALUES"
                ),
            );
        }
        for token in tokens.iter().filter(|token| !token.text.starts_with(['<', '"', '\'', '_'])) {
            match token.text.split_once(':') {
                Some((prefix, _))
                    if !prefix.contains(['?', '$']) && self.prefixes.get(prefix).is_none() =>
                {
                    return fail(token, format!("the prefix {prefix}: is not declared"));
                }
                _ => {}
            }
        }
        let parser = self.functions.parser();
        let parser = parser.clone().with_base_iri(&self.base).unwrap_or(parser);
        let parser = self.prefixes.iter().fold(parser, |parser, (name, iri)| {
            parser.clone().with_prefix(name, iri).unwrap_or(parser)
        });
        parser.parse_query(text).map_err(|error| locate(&error.to_string(), text, tokens))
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

/// Replaces each `BIND(BNODE() AS ?v)` that only the head uses by a blank node in the head.
fn mint_in_head(branches: &mut [Vec<Premise>], head: &mut [TriplePattern]) -> Vec<Variable> {
    let minted = |premise: &Premise| match premise {
        Premise::Bind(variable, Expression::FunctionCall(Function::BNode, _)) => {
            Some(variable.clone())
        }
        _ => None,
    };
    let mut found: Vec<_> = branches.iter().flatten().filter_map(minted).collect();
    found.retain(|variable| {
        let others = branches.iter().flatten().filter(|p| minted(p).as_ref() != Some(variable));
        !variables::mentioned(&super::body(others)).contains(variable)
    });
    for branch in branches {
        branch.retain(|premise| minted(premise).is_none_or(|variable| !found.contains(&variable)));
    }
    for term in head.iter_mut().flat_map(|atom| [&mut atom.subject, &mut atom.object]) {
        if let TermPattern::Variable(variable) = term
            && found.contains(variable)
        {
            *term = BlankNode::new_unchecked(variable.to_string()).into();
        }
    }
    found
}

fn is_random(pattern: &GraphPattern) -> bool {
    use Function::{BNode, Rand, StrUuid, Uuid};
    Node::from(pattern).descendants().any(|node| {
        matches!(node, Node::Expression(Expression::FunctionCall(Rand | Uuid | StrUuid | BNode, _)))
    })
}
