//! Whole SPARQL queries: the body of a window query, and a query over the archive.

use std::collections::BTreeSet;

use oxrdf::Variable;
use spargebra::Query;
use spargebra::algebra::GraphPattern;

use super::{Lowered, Sparql};
use crate::language::cursor::Cursor;
use crate::language::lexer::lex;
use crate::language::syntax::{Fragment, Prologue, Spanned};
use crate::language::{Diagnostic, QueryText, Reference, Result};
use crate::plan::{Functions, parameter_call};

/// What a window query projects.
pub enum Selection<'a> {
    Written(Cursor<'a>),
    /// Whether there is any solution, as `?ask`.
    Ask,
    /// The variables of a template.
    Template(Vec<Spanned<Variable>>),
}

impl Sparql<'_> {
    /// A `SELECT` whose pattern begins by binding the keys to the parameters `?KEY·0` and so on.
    pub fn select(
        &self,
        selection: Selection<'_>,
        keys: &[Variable],
        body: Cursor<'_>,
        modifiers: Cursor<'_>,
    ) -> Result<Fragment<GraphPattern>> {
        let mut lowered = Lowered::new("SELECT ");
        let mut after = "";
        match selection {
            Selection::Written(columns) => lowered.lower(columns, self)?,
            Selection::Ask if modifiers.is_done() => lowered.write("(COUNT(*) > 0 AS ?ask)"),
            Selection::Ask => {
                lowered.write("(COUNT(*) > 0 AS ?ask) { SELECT (true AS ?_·)");
                after = " }";
            }
            Selection::Template(variables) => {
                refuse_expressions(&variables)?;
                let distinct: BTreeSet<_> = variables.iter().map(|spot| &spot.value).collect();
                distinct.iter().for_each(|variable| lowered.write(&format!("{variable} ")));
                lowered.write("(true AS ?_·)");
                lowered.spots.variables = variables;
            }
        }
        lowered.write(" {");
        for (index, key) in keys.iter().enumerate() {
            lowered.write(&format!(" BIND({} AS {key})", parameter_call(&Reference::key(index))));
        }
        let subselect = body.peek().is("SELECT");
        lowered.write(if subselect { " {" } else { " " });
        lowered.lower(body, self)?;
        lowered.write(if subselect { "} } " } else { " } " });
        lowered.lower(modifiers, self)?;
        self.parse(lowered, after, body, |query| match query {
            Query::Select { pattern, .. } => Some(pattern),
            _ => None,
        })
    }
}

/// The first variable that stands for `START(A)` or its like.
fn first_reference(variables: &[Spanned<Variable>]) -> Option<&Spanned<Variable>> {
    variables.iter().find(|spot| !matches!(Reference::of(&spot.value), Reference::Plain(_)))
}

fn refuse_expressions(template: &[Spanned<Variable>]) -> Result<()> {
    let Some(spot) = first_reference(template) else { return Ok(()) };
    Err(Diagnostic::error(&spot.span, "a template takes variables, not expressions")
        .help("name the value in WHERE, like `BIND(END(:w) AS ?end)`"))
}

/// Parses plain SPARQL, with Fyke's durations and extra aggregates, and its pointed messages.
#[cfg_attr(not(feature = "archive"), allow(dead_code))]
pub fn parse_sparql(text: &QueryText, functions: &Functions) -> Result<(Query, Prologue)> {
    let parse = || {
        let tokens = lex(text.text())?;
        let (mut cursor, mut sparql) = (Cursor::new(&tokens), Sparql::new(functions));
        sparql.declarations(&mut cursor)?;
        let base = sparql.prologue.base.as_ref().map(|base| format!("BASE <{base}> "));
        let mut lowered = Lowered::new(&base.unwrap_or_default());
        lowered.is_whole_query = true;
        lowered.lower(cursor, &sparql)?;
        let query = sparql.parse(lowered, "", cursor, Some)?;
        match first_reference(&query.spots.variables) {
            Some(spot) => {
                Err(Diagnostic::error(&spot.span, "this has a meaning only in a stream query")
                    .help("an event's times are `?event fyke:start ?t0 ; fyke:end ?t1`"))
            }
            None => Ok((query.algebra, sparql.prologue)),
        }
    };
    parse().map_err(|error: Diagnostic| error.within(text))
}
