//! The `WHERE` of a pattern query: the sequence, the `DEFINE`s and the Tail.

use super::clauses::clauses;
use super::{aliased, name, sequence};
use crate::language::Result;
use crate::language::cursor::Cursor;
use crate::language::size::check_columns;
use crate::language::sparql::Sparql;
use crate::language::syntax::{Pattern, Return, Spanned, Step};

pub(super) fn pattern(cursor: &mut Cursor<'_>, sparql: &Sparql<'_>) -> Result<Pattern> {
    let (clauses, common) = clauses(cursor, sparql)?;
    let mut inside = cursor.group("{")?;
    let first = inside.peek();
    let sequence = Spanned { value: sequence::sequence(&mut inside)?, span: inside.since(first) };
    let mut steps = Vec::new();
    // SPARQL allows a dot after a group, and people write one.
    while inside.eat("DEFINE") || inside.eat(". DEFINE") {
        steps.push(step(&mut inside, common, sparql)?);
    }
    inside.eat(".");
    Ok(Pattern { clauses, sequence, steps, tail: sparql.group(&[inside])? })
}

fn step(cursor: &mut Cursor<'_>, common: Option<Cursor<'_>>, sparql: &Sparql<'_>) -> Result<Step> {
    let step = sequence::step(cursor)?;
    let mut on = Vec::new();
    while cursor.eat(if on.is_empty() { "ON" } else { "," }) {
        on.push(
            name(cursor, "the name of a stream")
                .map_err(|error| error.help("name it first, like `FROM STREAM Power :power`"))?,
        );
    }
    let mut inside = cursor.group("{")?;
    let tokens = inside.take_until(|token| token.is("RETURN"));
    let body = sparql.group(&[tokens])?;
    let whole = match common {
        Some(common) => sparql.group(&[common, tokens])?.algebra,
        None => body.algebra.clone(),
    };
    let mut returns = Vec::new();
    if inside.eat("RETURN") {
        while returns.is_empty() || !inside.is_done() {
            if !inside.peek().is("(") {
                return Err(inside
                    .expected("an aggregate in brackets")
                    .help("a step ends with its RETURN, like `RETURN (MAX(?v) AS ?peak)`"));
            }
            let (value, name) = aliased(&mut inside)?;
            check_columns(returns.len(), &name.span)?;
            returns.push(Return { name, aggregate: sparql.aggregate(value)? });
        }
    }
    Ok(Step { name: step, on, body, whole, returns })
}
