//! `SEQ` and its items.

use super::name;
use crate::language::cursor::Cursor;
use crate::language::size::check_sequence;
use crate::language::syntax::{Item, Name};
use crate::language::{Diagnostic, Result};

pub(super) fn sequence(cursor: &mut Cursor<'_>) -> Result<Item> {
    cursor.expect("SEQ").map_err(|error| {
        error.help("the WHERE of a pattern query begins with its sequence, like `SEQ(A, B)`")
    })?;
    let mut inside = cursor.group(if cursor.peek().is("{") { "{" } else { "(" })?;
    check_sequence(inside.rest())?;
    let mut items = vec![item(&mut inside)?];
    while inside.eat(",") {
        items.push(item(&mut inside)?);
    }
    finish(&inside, "`,` or the end of the sequence")?;
    Ok(Item::Sequence(items))
}

fn finish(inside: &Cursor<'_>, otherwise: &str) -> Result<()> {
    let help = "items are separated by commas; `!` and AND take plain steps, and `(A AND B)+` \
        needs its brackets";
    inside.finish(otherwise).map_err(|error| error.help(help))
}

fn item(cursor: &mut Cursor<'_>) -> Result<Item> {
    if cursor.eat("!") {
        return Ok(Item::Not(
            step(cursor)?,
            cursor.eat("WITHIN").then(|| cursor.duration()).transpose()?,
        ));
    }
    match repeated(cursor)? {
        Item::Step(first) if cursor.peek().is("AND") => {
            let mut steps = vec![first];
            while cursor.eat("AND") {
                steps.push(step(cursor)?);
            }
            Ok(Item::And(steps))
        }
        first if cursor.peek().is("OR") => {
            let mut choices = vec![first];
            while cursor.eat("OR") {
                choices.push(repeated(cursor)?);
            }
            Ok(Item::Or(choices))
        }
        only => Ok(only),
    }
}

fn repeated(cursor: &mut Cursor<'_>) -> Result<Item> {
    let item = if cursor.peek().is("SEQ") {
        sequence(cursor)?
    } else if cursor.peek().is("(") {
        let mut inside = cursor.group("(")?;
        let item = item(&mut inside)?;
        finish(&inside, "`)`")?;
        item
    } else {
        Item::Step(step(cursor)?)
    };
    let (least, most) =
        match cursor.eat_any(&[("+", (1, None)), ("*", (0, None)), ("?", (0, Some(1)))]) {
            Some(bounds) => bounds,
            None if cursor.peek().is("{") => bounds(cursor)?,
            None => return Ok(item),
        };
    Ok(Item::Repeated { item: Box::new(item), least, most })
}

fn bounds(cursor: &mut Cursor<'_>) -> Result<(u32, Option<u32>)> {
    let first = cursor.peek();
    let mut inside = cursor.group("{")?;
    let least = inside.count("a whole number")?;
    let most = match inside.eat(",") {
        true if inside.is_done() => None,
        true => Some(inside.count("a whole number")?),
        false => Some(least),
    };
    inside.finish("`}`")?;
    if most.is_some_and(|most| most < least.max(1)) {
        let help = "write {n}, {n,} or {n,m} with m at least 1 and at least n; for an event that \
            must not come, write `!Step`";
        return Err(
            Diagnostic::error(&cursor.since(first), "this repetition can take no event").help(help)
        );
    }
    Ok((least, most))
}

pub(super) fn step(cursor: &mut Cursor<'_>) -> Result<Name> {
    cursor.eat("EVENTPATT");
    if ["SEQ", "AND", "OR", "EVENTPATT"].iter().any(|reserved| cursor.peek().is(reserved)) {
        return Err(cursor
            .expected("the name of a step")
            .help("a step may be called anything but SEQ, AND, OR and EVENTPATT"));
    }
    name(cursor, "the name of a step")
}
