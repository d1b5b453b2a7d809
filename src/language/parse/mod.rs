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
use super::sparql::{Sparql, plain_name};
use super::syntax::{Emit, Form, Name, Query, Spanned};
use super::{Diagnostic, QueryText, Result};
use crate::model::{Duration, Term};
use crate::plan::Functions;

/// Parses a query that may call the given functions.
pub fn parse(text: &QueryText, functions: &Functions) -> Result<Query> {
    let tokens = lex(text.text())?;
    let (mut cursor, mut sparql) = (Cursor::new(&tokens), Sparql::new(functions));
    sparql.declarations(&mut cursor)?;
    let Registration { name, emit, period } = registration(&mut cursor, &sparql)?;
    // C-SPARQL puts its prefixes after the name.
    sparql.declarations(&mut cursor)?;
    let is_windowed = emit.is_some() && !tokens.iter().any(|token| token.is("SEQ"))
        || window::is_windowed(cursor);
    let (head, form) = if is_windowed {
        let (head, windowed) = window::windowed(&mut cursor, &mut sparql, emit, period)?;
        (head, Form::Windowed(windowed.into()))
    } else {
        refuse_window_words(&tokens, emit, period)?;
        let head = head::head(&mut cursor, &sparql)?;
        (head, Form::Pattern(steps::pattern(&mut cursor, &sparql)?.into()))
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
    let (name, keyword) = (sparql.loose_name(cursor)?.value, cursor.peek());
    let period = cursor.eat("COMPUTED EVERY").then(|| cursor.duration()).transpose()?;
    let period = period.map(|value| Spanned { value, span: cursor.since(keyword) });
    cursor.expect("AS")?;
    Ok(Registration { name: Some(name), emit, period })
}

/// Refuses what the registration of a pattern query has taken from those of window queries.
fn refuse_window_words(
    tokens: &[Token<'_>],
    emit: Option<Emit>,
    period: Option<Spanned<Duration>>,
) -> Result<()> {
    if let Some(Spanned { span, .. }) = period {
        return Err(Diagnostic::error(&span, "a pattern query reports each match as it comes")
            .help("COMPUTED EVERY is for window queries; remove it"));
    }
    if matches!(emit, Some(Emit::New | Emit::Gone))
        && let Some(token) = tokens.iter().find(|token| token.is("ISTREAM") || token.is("DSTREAM"))
    {
        return Err(Diagnostic::error(&token.span(), "a pattern query reports each match once")
            .help("ISTREAM and DSTREAM are for window queries; remove it"));
    }
    Ok(())
}

fn digest(tokens: &[Token<'_>]) -> u64 {
    let mut hasher = Xxh3::new();
    for token in tokens {
        hasher.update(token.text.as_bytes());
        hasher.update(b" ");
    }
    hasher.digest()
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
