//! Fyke's own grammar, by recursive descent.

mod clauses;
mod head;
mod sequence;
mod steps;

use std::path::Path;

use oxrdf::Variable;
use xxhash_rust::xxh3::Xxh3;

use super::cursor::Cursor;
use super::lexer::{Kind, Token, lex};
use super::sparql::Sparql;
use super::syntax::{Name, Query, Spanned};
use super::{QueryText, Result};
use crate::model::{Term, vocab};
use crate::plan::Functions;

/// Parses a query that may call the given functions.
pub fn parse(text: &QueryText, functions: &Functions) -> Result<Query> {
    let tokens = lex(text.text())?;
    let (mut cursor, mut sparql) = (Cursor::new(&tokens), Sparql::new(functions));
    sparql.declarations(&mut cursor)?;
    let mut name = default_name(text.file());
    if cursor.eat("REGISTER") {
        name = iri(&mut cursor, &sparql)?.value;
        cursor.expect("AS")?;
    }
    let head = head::head(&mut cursor, &sparql)?;
    let pattern = steps::pattern(&mut cursor, &sparql)?;
    cursor
        .finish("the end of the query")
        .map_err(|error| error.help("a file holds one query, and its clauses go before WHERE"))?;
    Ok(Query {
        text: text.clone(),
        digest: digest(&tokens),
        prologue: sparql.prologue,
        name,
        head,
        pattern,
    })
}

fn default_name(file: &str) -> Term {
    let mut name = format!("{}query:", vocab::fyke::NAMESPACE);
    for c in Path::new(file).file_stem().unwrap_or_default().to_string_lossy().chars() {
        match c.is_alphanumeric() || "-._~".contains(c) {
            true => name.push(c),
            false => name.extend(c.to_string().bytes().map(|byte| format!("%{byte:02X}"))),
        }
    }
    Term::iri(&name).pin()
}

fn digest(tokens: &[Token<'_>]) -> u64 {
    let mut hasher = Xxh3::new();
    for token in tokens {
        hasher.update(token.text.as_bytes());
        hasher.update(b" ");
    }
    hasher.digest()
}

fn iri(cursor: &mut Cursor<'_>, sparql: &Sparql<'_>) -> Result<Spanned<Term>> {
    let token = cursor
        .eat_kind(Kind::Prefixed)
        .map_or_else(|| cursor.expect_kind(Kind::Iri, "an IRI or a prefixed name"), Ok)?;
    Ok(Spanned { value: Term::iri(&sparql.resolve(token)?).pin(), span: token.span() })
}

fn variable(cursor: &mut Cursor<'_>) -> Result<Spanned<Variable>> {
    let token = cursor.expect_kind(Kind::Variable, "a variable")?;
    Ok(Spanned { value: Variable::new_unchecked(&token.text[1..]), span: token.span() })
}

fn name(cursor: &mut Cursor<'_>, what: &str) -> Result<Name> {
    let token = cursor.expect_kind(Kind::Word, what)?;
    Ok(Spanned { value: token.text.into(), span: token.span() })
}

/// Takes `( ... AS ?name )`, and gives what stands before the `AS`, and the name.
fn aliased<'a>(cursor: &mut Cursor<'a>) -> Result<(Cursor<'a>, Spanned<Variable>)> {
    let mut inside = cursor.group("(")?;
    let value = inside.take_until(|token| token.is("AS"));
    inside.expect("AS").map_err(|error| error.help("name the value, like `(?a + 1 AS ?b)`"))?;
    let name = variable(&mut inside)?;
    inside.finish("`)`")?;
    Ok((value, name))
}
