//! `SELECT`, `CONSTRUCT`, and `DELETE` with `INSERT`.

use spargebra::algebra::Expression;

use super::{aliased, variable};
use crate::language::cursor::Cursor;
use crate::language::lexer::Kind;
use crate::language::size::check_columns;
use crate::language::sparql::Sparql;
use crate::language::syntax::{Column, Fragment, Head, Spanned, Spots};
use crate::language::{Diagnostic, Result};

pub(super) fn head(cursor: &mut Cursor<'_>, sparql: &Sparql<'_>) -> Result<Spanned<Head>> {
    let first = cursor.peek();
    let head = if cursor.eat("SELECT *") {
        Head::SelectAll
    } else if cursor.eat("SELECT") {
        Head::Select(columns(cursor, sparql)?)
    } else if cursor.eat("CONSTRUCT") {
        Head::Construct(sparql.template(cursor.group("{")?)?)
    } else if first.is("DELETE") || first.is("INSERT") {
        let mut template = |keyword| {
            sparql.template(if cursor.eat(keyword) { cursor.group("{")? } else { Cursor::new(&[]) })
        };
        Head::Update { delete: template("DELETE")?, insert: template("INSERT")? }
    } else {
        return Err(cursor.expected("SELECT, CONSTRUCT, DELETE or INSERT"));
    };
    Ok(Spanned { value: head, span: cursor.since(first) })
}

fn columns(cursor: &mut Cursor<'_>, sparql: &Sparql<'_>) -> Result<Vec<Column>> {
    let mut columns = Vec::<Column>::new();
    loop {
        let column = if cursor.peek().kind == Kind::Variable {
            let name = variable(cursor)?;
            let spots = Spots {
                whole: name.span.clone(),
                variables: vec![name.clone()],
                ..Spots::default()
            };
            Column {
                value: Fragment { algebra: Expression::Variable(name.value.clone()), spots },
                name,
            }
        } else if cursor.peek().is("(") {
            let (value, name) = aliased(cursor)?;
            Column { name, value: sparql.expression(value)? }
        } else if cursor.peek().is("DISTINCT") {
            return Err(cursor.expected("a variable").help(
                "a pattern query reports each match; SKIP PAST LAST EVENT drops those that overlap",
            ));
        } else if columns.is_empty() || cursor.ahead(1).is("(") || cursor.peek().is(",") {
            return Err(cursor
                .expected("a variable, or an expression in brackets")
                .help("write columns like `?a (END(B) AS ?at)`, with no commas"));
        } else {
            return Ok(columns);
        };
        if columns.iter().any(|other| other.name.value == column.name.value) {
            return Err(Diagnostic::error(
                &column.name.span,
                format!("{} is selected twice", column.name.value),
            )
            .help("remove or rename one"));
        }
        check_columns(columns.len(), &column.name.span)?;
        columns.push(column);
    }
}
