//! What stands between a window's square brackets.

use crate::language::cursor::Cursor;
use crate::language::lexer::{Kind, Token};
use crate::language::syntax::Extent;
use crate::language::{Diagnostic, Result};
use crate::model::Duration;

/// The most closes that one event may be part of.
const MOST_OVERLAP: i64 = 1_000_000;

pub(super) fn bracketed(cursor: &mut Cursor<'_>) -> Result<Extent> {
    let opener = cursor.peek();
    let mut inside = cursor
        .group("[")
        .map_err(|error| error.help("give the window's extent, like `[RANGE PT1M STEP PT10S]`"))?;
    let extent = extent(&mut inside)?;
    inside.finish("`]`")?;
    check(extent, cursor, opener).map(|()| extent)
}

fn extent(cursor: &mut Cursor<'_>) -> Result<Extent> {
    /// Each with whether it counts triples.
    const UNITS: [(&str, bool); 5] = [
        ("ELEMENTS", false),
        ("ELEMENT", false),
        ("EVENTS", false),
        ("ITEM", false),
        ("TRIPLES", true),
    ];
    if cursor.eat("SESSION") {
        return Ok(Extent::Session(length(cursor)?));
    }
    if cursor.eat("FROM") {
        let from = past(cursor)?;
        cursor.expect("TO")?;
        let to = past(cursor)?;
        return Ok(Extent::Time {
            from,
            to,
            step: step(cursor, length)?.unwrap_or(Duration(from.0 - to.0)),
        });
    }
    let has_range = cursor.eat("RANGE");
    let count = |cursor: &mut Cursor<'_>| {
        cursor.eat_any(&UNITS);
        let count = cursor.count("a whole number")?;
        cursor.eat_any(&UNITS);
        Ok(count)
    };
    let unit =
        (0..2).find_map(|distance| UNITS.iter().find(|(word, _)| cursor.ahead(distance).is(word)));
    match unit {
        Some(&(_, of_triples)) => {
            let size = count(cursor)?;
            Ok(Extent::Count { size, step: step(cursor, count)?.unwrap_or(size), of_triples })
        }
        None if has_range => {
            let from = length(cursor)?;
            Ok(Extent::Time {
                from,
                to: Duration::ZERO,
                step: step(cursor, length)?.unwrap_or(from),
            })
        }
        None => Err(cursor.expected("RANGE, ELEMENTS, SESSION or FROM NOW")),
    }
}

fn step<T>(
    cursor: &mut Cursor<'_>,
    amount: impl Fn(&mut Cursor<'_>) -> Result<T>,
) -> Result<Option<T>> {
    cursor.eat(",");
    (!cursor.eat("TUMBLING") && (cursor.eat("STEP") || cursor.eat("SLIDE")))
        .then(|| amount(cursor))
        .transpose()
}

/// A duration, or a bare number of milliseconds.
fn length(cursor: &mut Cursor<'_>) -> Result<Duration> {
    let is_bare = cursor.ahead(1).kind != Kind::Word
        || ["STEP", "SLIDE", "TUMBLING", "TO"].iter().any(|word| cursor.ahead(1).is(word));
    match cursor.peek().text.parse::<i64>() {
        Ok(milliseconds) if is_bare => {
            cursor.next();
            Ok(Duration(milliseconds.saturating_mul(1000)))
        }
        _ => cursor.duration(),
    }
}

fn past(cursor: &mut Cursor<'_>) -> Result<Duration> {
    cursor.expect("NOW")?;
    if cursor.eat("-") { length(cursor) } else { Ok(Duration::ZERO) }
}

fn check(extent: Extent, cursor: &Cursor<'_>, opener: Token<'_>) -> Result<()> {
    let error = |message: &str, help: &str| {
        Err(Diagnostic::error(&cursor.since(opener), message).help(help))
    };
    let (size, step) = match extent {
        Extent::Time { from, to, step } => (from.0 - to.0, step.0),
        Extent::Count { size, step, .. } => (size.into(), step.into()),
        Extent::Session(gap) => (gap.0, gap.0),
    };
    match extent {
        _ if size <= 0 => error(
            "this window has no range, so it could never hold an event",
            "give it a length above zero; in FROM ... TO, the earlier time comes first",
        ),
        _ if step == 0 => error(
            "a step of zero would never move the window",
            "give it a step above zero, or none for a tumbling window",
        ),
        Extent::Time { from, .. } if from.0.max(step) > i64::MAX / 4 => {
            error("this window is longer than time can be counted", "keep it under 70,000 years")
        }
        Extent::Time { .. } if step < 1000 => error(
            "a step of less than a millisecond cannot be served",
            "use a longer step, or `[ELEMENTS n STEP 1]` to close at every event",
        ),
        _ if size / step > MOST_OVERLAP => error(
            "this step is so small that each event would be in more than a million closes",
            "use a longer step; a bare number is milliseconds",
        ),
        _ => Ok(()),
    }
}
