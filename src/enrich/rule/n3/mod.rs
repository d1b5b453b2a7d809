//! Forward rules in Notation3, and the facts beside them.

mod builtins;
mod formula;
mod functions;
pub(in crate::enrich) mod library;

use std::ops::Range;
use std::sync::Arc;

use oxttl::n3::{N3Parser, N3Quad, N3Term};
use spargebra::term::TriplePattern;

use self::formula::Formulas;
use super::scan::{self, Token};
use super::{Dialect, Rule, Unsupported, body};
use crate::enrich::error::Spot;
use crate::enrich::load::{BASE, Contents, Document, Prefixes, Relabeller};
use crate::enrich::{Fault, KnowledgeError};
use crate::model::{Term, Triple};
use crate::plan::variables;

const IMPLIES: &str = "http://www.w3.org/2000/10/swap/log#implies";
const LOOKAHEAD: &str = "\n\n";

pub(in crate::enrich) fn read(
    document: &Arc<Document>,
    dialect: Dialect,
) -> Result<Contents, KnowledgeError> {
    // The parser looks past a dot before it takes that as the end of a statement.
    let text = [document.text(), LOOKAHEAD].concat();
    let parser = N3Parser::new().with_base_iri(BASE).unwrap_or_default();
    let declared =
        |parser: N3Parser, (name, iri)| parser.clone().with_prefix(name, iri).unwrap_or(parser);
    let mut prefixes = Prefixes::standard();
    prefixes.declare("", &format!("{BASE}#"));
    let mut parser = prefixes.iter().fold(parser, declared).low_level();
    let (mut contents, mut labels, mut fed) = (Contents::default(), Relabeller::new(&text), 0);
    // The parser gives no positions, so it is fed one statement at a time.
    for span in statements(document)?.into_iter().chain(std::iter::once(text.len()..text.len())) {
        let end = text.ceil_char_boundary(span.end + LOOKAHEAD.len());
        parser.extend_from_slice(&text.as_bytes()[fed..end]);
        fed = end;
        if span.is_empty() {
            parser.end();
        }
        let quads = std::iter::from_fn(|| parser.parse_next()).collect::<Result<Vec<_>, _>>();
        let quads = quads.map_err(|error| {
            let at = error.location();
            document.syntax_error(at.start.offset..at.end.offset, error.message())
        })?;
        let spot = document.spot(span);
        let formulas = Formulas::new(&quads, dialect);
        for quad in quads.iter().filter(|quad| quad.graph_name.is_default_graph()) {
            let outcome = match &quad.predicate {
                N3Term::NamedNode(iri) if iri == IMPLIES => {
                    rule(quad, &formulas, &spot).map(|rule| contents.rules.push(rule))
                }
                _ => fact(quad, &formulas, &mut labels).map(|fact| contents.triples.push(fact)),
            };
            if let Err(reason) = outcome {
                let line = document.line_at(spot.span.start);
                contents.skipped.push((reason, format!("{}:{line}", document.name())));
            }
        }
    }
    let is_written = |(name, iri): &(&str, &str)| prefixes.get(name) != Some(iri);
    parser
        .prefixes()
        .filter(is_written)
        .for_each(|(name, iri)| contents.prefixes.declare(name, iri));
    Ok(contents)
}

/// The statements, each up to its closing dot.
fn statements(document: &Arc<Document>) -> Result<Vec<Range<usize>>, KnowledgeError> {
    let (mut statements, mut start, mut directive) = (Vec::new(), None, false);
    for Token { text, span, depth } in scan::tokens(document.text()) {
        if depth > scan::DEEPEST {
            let fault = Fault::Syntax(format!("brackets nest more than {} deep", scan::DEEPEST));
            return Err(document.spot(span).error(fault));
        }
        // `PREFIX` and `BASE` end with their IRI.
        directive |=
            start.is_none() && ["PREFIX", "BASE"].iter().any(|d| d.eq_ignore_ascii_case(text));
        let first = *start.get_or_insert(span.start);
        if depth == 0 && (text == "." || directive && text.starts_with('<')) {
            statements.push(first..span.end);
            (start, directive) = (None, false);
        }
    }
    Ok(statements)
}

fn fact(
    quad: &N3Quad,
    formulas: &Formulas<'_>,
    labels: &mut Relabeller,
) -> Result<Triple, Unsupported> {
    let mut term = |term: &N3Term| match term {
        N3Term::NamedNode(node) => Ok(labels.iri(node.as_str())),
        N3Term::Literal(literal) => Ok(Term::from(literal)),
        N3Term::BlankNode(node) if !formulas.is_formula(term) => Ok(labels.blank(node.as_str())),
        _ => Err("N3 statements that have a variable or a formula and are not rules"),
    };
    Ok(Triple::new(term(&quad.subject)?, term(&quad.predicate)?, term(&quad.object)?))
}

fn rule(quad: &N3Quad, formulas: &Formulas<'_>, spot: &Spot) -> Result<Rule, Unsupported> {
    let truth = |term: &N3Term| match term {
        N3Term::Literal(literal) => Term::from(literal).as_boolean(),
        _ => None,
    };
    if [&quad.subject, &quad.object]
        .iter()
        .any(|side| !matches!(side, N3Term::BlankNode(_)) && truth(side).is_none())
        || truth(&quad.subject) == Some(false)
    {
        return Err("N3 rules whose sides are not formulas".into());
    }
    let premises = builtins::premises(formulas, &quad.subject, &Default::default())?;
    let head: Vec<TriplePattern> = formulas.conclusions(&quad.object)?;
    let identity: variables::Variables =
        head.iter().flat_map(variables::of_triple).cloned().collect();
    if !identity.is_subset(&variables::in_scope(&body(&premises))) {
        return Err("N3 rules that conclude a variable which no premise binds".into());
    }
    let name = scan::name_above(spot.document.text(), spot.span.start);
    let head = (truth(&quad.object) != Some(false)).then_some(head);
    let rule = Rule::new(spot.clone(), name, formulas.dialect, vec![premises], head);
    Ok(Rule { identity: identity.into_iter().collect(), ..rule })
}
