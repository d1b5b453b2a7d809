//! Expectations about the results of a query.

use std::cmp::Ordering;

use crate::enrich::Knowledge;
use crate::model::Term;
use crate::results::{Match, Shape};

/// How many lines of each sign a diff has.
const MOST_LINES: usize = 20;

type Row = Vec<Option<Term>>;

/// A diff of the rows in any order, in some of their columns; empty if they agree.
pub(super) fn compare(
    shape: &Shape,
    columns: &[String],
    expected: &[Row],
    results: &[&Match],
    knowledge: &Knowledge,
) -> Result<String, String> {
    let selected = shape
        .columns
        .as_deref()
        .ok_or("this query has no SELECT; use EXPECT OUTPUT { triples }")?;
    let place = |column: &String| {
        let unknown = || format!("the query selects ?{}, and no ?{column}", selected.join(" ?"));
        selected.iter().position(|other| other == column).ok_or_else(unknown)
    };
    let places: Vec<_> = columns.iter().map(place).collect::<Result<_, _>>()?;
    let rows = results.iter().flat_map(|found| found.rows());
    let mut extra: Vec<Row> =
        rows.map(|row| places.iter().map(|&place| row[place].clone()).collect()).collect();
    let mut missing = expected.to_vec();
    missing.retain(|wanted| {
        let is_same = |row: &Row| {
            row.iter().zip(wanted).all(|(a, b)| agree(a.as_ref(), b.as_ref(), knowledge))
        };
        extra.iter().position(is_same).map(|index| extra.remove(index)).is_none()
    });
    if missing.is_empty() && extra.is_empty() {
        return Ok(String::new());
    }
    let [missing, extra] = [('-', missing), ('+', extra)]
        .map(|(sign, rows)| lines(sign, rows.iter().map(|row| spell(row)), knowledge));
    Ok(format!(
        "rows are missing (-) or unexpected (+)\n  (?{}){missing}{extra}",
        columns.join(" ?")
    ))
}

pub(super) fn compare_count(expected: usize, results: &[&Match], knowledge: &Knowledge) -> String {
    let describe = |found: &&Match| {
        let rows: String = found.rows().map(|row| spell(row) + " ").collect();
        format!("{rows}at {}", found.interval().end)
    };
    match results.len() {
        count if count == expected => String::new(),
        count => format!(
            "the number of matches is {count}, not {expected}{}",
            lines('+', results.iter().map(describe), knowledge)
        ),
    }
}

/// Numbers, times and durations go by their value, since a test cannot know how a query spells them.
fn agree(a: Option<&Term>, b: Option<&Term>, knowledge: &Knowledge) -> bool {
    let Some((a, b)) = a.zip(b) else { return a == b };
    let time = |term: &Term| term.as_timestamp().map(|timestamp| timestamp.time());
    let numbers = a.as_number().zip(b.as_number());
    knowledge.representative(a) == knowledge.representative(b)
        || numbers.is_some_and(|(a, b)| a.compare(b) == Some(Ordering::Equal))
        || time(a).is_some() && time(a) == time(b)
        || a.as_duration().is_some() && a.as_duration() == b.as_duration()
}

fn spell(row: &[Option<Term>]) -> String {
    let cells: Vec<_> =
        row.iter().map(|cell| cell.as_ref().map_or("UNDEF".into(), Term::to_string)).collect();
    format!("({})", cells.join(" "))
}

fn lines(sign: char, all: impl ExactSizeIterator<Item = String>, knowledge: &Knowledge) -> String {
    let more = all
        .len()
        .checked_sub(MOST_LINES)
        .filter(|more| *more > 0)
        .map(|more| format!("and {more} more"));
    all.take(MOST_LINES)
        .chain(more)
        .map(|line| format!("\n{sign} {}", knowledge.prefixes().shorten(line)))
        .collect()
}
