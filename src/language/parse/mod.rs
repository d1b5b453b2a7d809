//! Fyke's own grammar, by recursive descent.

mod clauses;
mod extent;
mod head;
mod sequence;
mod steps;
mod window;

use std::path::Path;

use oxrdf::Variable;
use xxhash_rust::xxh3::Xxh3;

use super::cursor::Cursor;
use super::lexer::{Kind, Token, lex};
use super::sparql::Sparql;
use super::syntax::{Emit, Form, Name, Query, Spanned};
use super::{Diagnostic, QueryText, Result};
use crate::model::{Duration, Term, vocab};
use crate::plan::Functions;

/// Parses a query that may call the given functions.
pub fn parse(text: &QueryText, functions: &Functions) -> Result<Query> {
    let tokens = lex(text.text())?;
    let (mut cursor, mut sparql) = (Cursor::new(&tokens), Sparql::new(functions));
    sparql.declarations(&mut cursor)?;
    let Registration { name, emit, period } = registration(&mut cursor, &sparql)?;
    // C-SPARQL puts its prefixes after the name.
    sparql.declarations(&mut cursor)?;
    let (head, form) = if emit.is_some() && !tokens.iter().any(|token| token.is("SEQ"))
        || window::is_windowed(cursor)
    {
        let (head, windowed) = window::windowed(&mut cursor, &mut sparql, emit, period)?;
        (head, Form::Windowed(windowed.into()))
    } else if let Some(period) = period {
        return Err(Diagnostic::error(
            &period.span,
            "a pattern query reports each match as it comes",
        )
        .help("COMPUTED EVERY is for window queries; remove it"));
    } else if let Some(token) = tokens.iter().find(|token| {
        emit.is_some_and(|emit| emit != Emit::All) && (token.is("ISTREAM") || token.is("DSTREAM"))
    }) {
        return Err(Diagnostic::error(&token.span(), "a pattern query reports each match once")
            .help("ISTREAM and DSTREAM are for window queries; remove it"));
    } else {
        (
            head::head(&mut cursor, &sparql)?,
            Form::Pattern(steps::pattern(&mut cursor, &sparql)?.into()),
        )
    };
    cursor
        .finish("the end of the query")
        .map_err(|error| error.help("a file holds one query, and its clauses go before WHERE"))?;
    let name = name.unwrap_or_else(|| {
        plain_name(&Path::new(text.file()).file_stem().unwrap_or_default().to_string_lossy())
    });
    Ok(Query { digest: digest(&tokens), prologue: sparql.prologue, name, head, form })
}

/// What stands between `REGISTER` and `AS`.
#[derive(Default)]
struct Registration {
    name: Option<Term>,
    emit: Option<Emit>,
    period: Option<Spanned<Duration>>,
}

fn registration(cursor: &mut Cursor<'_>, sparql: &Sparql<'_>) -> Result<Registration> {
    if !cursor.eat("REGISTER") {
        return Ok(Registration::default());
    }
    let emit = cursor.eat_any(&window::EMITS);
    let _ = cursor.eat("STREAM") || cursor.eat("QUERY");
    let (name, keyword) = (loose_name(cursor, sparql)?.value, cursor.peek());
    let period = cursor.eat("COMPUTED EVERY").then(|| cursor.duration()).transpose()?;
    let period = period.map(|value| Spanned { value, span: cursor.since(keyword) });
    cursor.expect("AS")?;
    Ok(Registration { name: Some(name), emit, period })
}

/// The IRI of a name that is none: a file's stem, or a bare word as C-SPARQL has it.
pub(super) fn plain_name(text: &str) -> Term {
    let mut name = format!("{}query:", vocab::fyke::NAMESPACE);
    for c in text.chars() {
        match c.is_alphanumeric() || "-._~".contains(c) {
            true => name.push(c),
            false => name.extend(c.to_string().bytes().map(|byte| format!("%{byte:02X}"))),
        }
    }
    Term::iri(&name).pin()
}

/// The name of a query, a stream or a window. Other engines allow a bare word or a relative IRI.
pub(super) fn loose_name(cursor: &mut Cursor<'_>, sparql: &Sparql<'_>) -> Result<Spanned<Term>> {
    let token = cursor.peek();
    let is_relative =
        token.kind == Kind::Iri && !token.text.contains(':') && sparql.prologue.base.is_none();
    if is_relative || token.kind == Kind::Word && !token.is("AS") && !token.is("ON") {
        return Ok(Spanned {
            value: plain_name(cursor.next().text.trim_matches(['<', '>'])),
            span: token.span(),
        });
    }
    iri(cursor, sparql)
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
