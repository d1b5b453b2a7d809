//! The clauses between the head and `WHERE`.

use super::variable;
use crate::language::cursor::Cursor;
use crate::language::lexer::{Kind, Token};
use crate::language::sparql::Sparql;
use crate::language::syntax::{Clauses, Limit, Partition, Report, Spanned, Strategy, Stream};
use crate::language::{Diagnostic, Result, closest};

const KEYWORDS: [&str; 8] =
    ["FROM", "WITHIN", "PARTITION", "MATCH", "SKIP", "REPORT", "ACTIVE", "WHERE"];

/// Also gives the tokens of the partition pattern, which go in front of every step.
pub(super) fn clauses<'a>(
    cursor: &mut Cursor<'a>,
    sparql: &Sparql<'_>,
) -> Result<(Clauses, Option<Cursor<'a>>)> {
    let (mut clauses, mut common) = (Clauses::default(), None);
    while !cursor.eat("WHERE") && !cursor.peek().is("{") {
        let first = cursor.peek();
        if cursor.eat("FROM") {
            clauses.streams.push(stream(cursor, sparql)?);
        } else if cursor.eat("WITHIN") {
            within(cursor, first, &mut clauses)?;
        } else if cursor.eat("PARTITION") {
            let (partition, tokens) = partition(cursor, sparql)?;
            common = tokens;
            once(&mut clauses.partition, partition, first)?;
        } else if cursor.eat("MATCH") {
            let choices =
                [("NEXT", Strategy::Next), ("STRICT", Strategy::Strict), ("ANY", Strategy::Any)];
            let value =
                cursor.eat_any(&choices).ok_or_else(|| cursor.expected("NEXT, STRICT or ANY"))?;
            once(&mut clauses.strategy, Spanned { value, span: cursor.since(first) }, first)?;
        } else if cursor.eat("SKIP") {
            cursor.expect("PAST LAST EVENT")?;
            clauses.skip_past_last_event = true;
        } else if cursor.eat("REPORT") {
            let value = cursor
                .eat_any(&[("LONGEST", Report::Longest), ("EACH", Report::Each)])
                .ok_or_else(|| cursor.expected("LONGEST or EACH"))?;
            once(&mut clauses.report, Spanned { value, span: cursor.since(first) }, first)?;
        } else if cursor.eat("ACTIVE") {
            cursor.expect("WHEN")?;
            once(&mut clauses.active_when, sparql.group(&[cursor.group("{")?])?, first)?;
        } else {
            let help = "the clauses are FROM STREAM, WITHIN, PARTITION BY, MATCH, SKIP PAST LAST \
                EVENT, REPORT and ACTIVE WHEN";
            return Err(cursor
                .expected("a clause or WHERE")
                .help(help)
                .suggest(closest(first.text, KEYWORDS)));
        }
    }
    Ok((clauses, common))
}

pub(super) fn once<T>(clause: &mut Option<T>, value: T, keyword: Token<'_>) -> Result<()> {
    match clause.replace(value) {
        None => Ok(()),
        Some(_) => Err(Diagnostic::error(
            &keyword.span(),
            format!("the query already has such a {} clause", keyword.text),
        )
        .help("remove one of them")),
    }
}

fn stream(cursor: &mut Cursor<'_>, sparql: &Sparql<'_>) -> Result<Stream> {
    cursor.expect("STREAM")?;
    let alias = cursor.eat_kind(Kind::Word).map(|token| token.text.into());
    Ok(Stream {
        alias,
        iri: sparql.iri(cursor)?,
        window: cursor.eat("WINDOW").then(|| cursor.duration()).transpose()?,
    })
}

fn within(cursor: &mut Cursor<'_>, keyword: Token<'_>, clauses: &mut Clauses) -> Result<()> {
    if cursor.ahead(1).is("EVENTS") || cursor.ahead(1).is("EVENT") {
        let value = cursor.count("a whole number of events")?;
        cursor.next();
        return once(
            &mut clauses.within_events,
            Spanned { value, span: cursor.since(keyword) },
            keyword,
        );
    }
    let first = cursor.peek();
    let value = match first.kind {
        Kind::Variable => Limit::Parameter(variable(cursor)?.value),
        _ => Limit::Fixed(cursor.duration()?),
    };
    once(&mut clauses.within, Spanned { value, span: cursor.since(first) }, keyword)
}

/// What follows the word `PARTITION`, with the tokens of its pattern.
pub(super) fn partition<'a>(
    cursor: &mut Cursor<'a>,
    sparql: &Sparql<'_>,
) -> Result<(Partition, Option<Cursor<'a>>)> {
    cursor.expect("BY")?;
    let mut keys = vec![variable(cursor)?];
    while cursor.eat(",") || cursor.peek().kind == Kind::Variable {
        keys.push(variable(cursor)?);
    }
    let tokens = (cursor.peek().is("{") && !cursor.ahead(1).is("SEQ"))
        .then(|| cursor.group("{"))
        .transpose()?;
    let pattern = tokens.map(|tokens| sparql.group(&[tokens])).transpose()?;
    Ok((Partition { keys, pattern }, tokens))
}
