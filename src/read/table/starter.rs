//! Writes a first mapping for a table, from a sample of its rows.

use std::cmp::Reverse;

use super::casts::{Cast, Locale, is_missing};
use super::{Sample, column_alias, simplify};
use crate::read::DateOrder;

struct Column {
    /// The words of its name, in lower case.
    words: Vec<String>,
    cast: Option<Cast>,
    /// If it can hold the time: whether it has the time of day, and whether its name suggests one.
    time_rank: Option<(bool, bool)>,
    /// Whether it has times of day with no date.
    is_clock: bool,
}

impl Column {
    fn new(sample: &Sample, index: usize, locale: Locale) -> Self {
        let name = &sample.names[index];
        let is_named = !simplify(name).is_empty() && !sample.has_rivals(&simplify(name));
        let words = words(&if is_named { name.clone() } else { column_alias(index) });
        let cells: Vec<_> = sample.cells(index).filter(|cell| !is_missing(cell)).collect();
        // A row of units or totals must not change a column's type.
        let mostly = |fits: &dyn Fn(&str) -> bool| {
            let misfits = cells.iter().filter(|cell| !fits(cell)).count();
            !cells.is_empty() && (misfits <= cells.len() / 20 || misfits == 1 && cells.len() > 2)
        };
        let locale = Locale { order: locale.order.or(Some(DateOrder::DayFirst)), ..locale };
        let reads = |cast, cell: &str| {
            locale.read(cast, cell).is_some()
                || locale.doubt(cell).is_some() && cast == Cast::Decimal
        };
        let is_code = cells
            .iter()
            .any(|cell| matches!(cell.as_bytes(), [b'0', b'0'..=b'9', ..] | [b'+', ..]));
        let is_number = mostly(&|cell| reads(Cast::Decimal, cell));
        let sounds_like_time = words.iter().any(|word| {
            ["time", "date", "epoch"].iter().any(|part| word.contains(part))
                || ["ts", "t", "at", "when"].contains(&word.as_str())
        });
        let is_time =
            mostly(&|cell| reads(Cast::DateTime, cell)) && (sounds_like_time || !is_number);
        let cast = if is_time {
            Some(Cast::DateTime)
        } else if is_number && !is_code {
            // Later rows may have fractions where the sample has none, and 5 is a decimal too.
            Some(Cast::Decimal)
        } else {
            mostly(&|cell| reads(Cast::Boolean, cell)).then_some(Cast::Boolean)
        };
        let has_clock = cells.iter().any(|cell| cell.contains(':') || is_number && cell.len() > 8);
        let is_clock = !is_time
            && mostly(&|cell| {
                cell.contains(':') && reads(Cast::DateTime, &format!("2000-01-01 {cell}"))
            });
        Self { words, cast, time_rank: is_time.then_some((has_clock, sounds_like_time)), is_clock }
    }

    fn variable(&self) -> String {
        format!("?{}", self.words.join("_"))
    }

    fn property(&self) -> String {
        let capitalised = |word: &String| {
            word.char_indices()
                .map(|(at, c)| if at == 0 { c.to_ascii_uppercase() } else { c })
                .collect()
        };
        [":".to_owned(), self.words[0].clone()]
            .into_iter()
            .chain(self.words[1..].iter().map(capitalised))
            .collect()
    }
}

/// Splits at punctuation, and where a capital follows a small letter.
fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    for character in name.chars() {
        if character.is_uppercase() && spaced.ends_with(char::is_lowercase) {
            spaced.push(' ');
        }
        spaced.push(character);
    }
    spaced
        .split(|c| !super::is_name_character(c))
        .map(simplify)
        .filter(|word| !word.is_empty())
        .collect()
}

/// A mapping that makes each row an observation, with a property for each column.
pub(super) fn mapping(sample: &Sample, locale: Locale) -> Result<String, String> {
    let is_used =
        |&index: &usize| !sample.names[index].is_empty() || sample.cells(index).next().is_some();
    let columns: Vec<_> = (0..sample.names.len())
        .filter(is_used)
        .map(|index| Column::new(sample, index, locale))
        .collect();
    let time = columns
        .iter()
        .filter(|column| column.time_rank.is_some())
        .min_by_key(|column| Reverse(column.time_rank));
    let time = time.ok_or_else(|| {
        format!(
            "no column holds dates or epoch numbers, so the rows have no time; the columns are {}",
            sample.listed_names()
        )
    })?;
    let clock =
        columns.iter().find(|column| column.is_clock && matches!(time.time_rank, Some((false, _))));
    let unique = |name: String| {
        let is_free = |name: &String| columns.iter().all(|column| column.variable() != *name);
        std::iter::successors(Some(name), |name| Some(format!("{name}_")))
            .find(is_free)
            .unwrap_or_default()
    };
    let (at, source) = (
        unique("?at".into()),
        match clock {
            Some(clock) => format!("CONCAT({}, \" \", {})", time.variable(), clock.variable()),
            None => time.variable(),
        },
    );
    let mut triples = vec![format!("  [] a sosa:Observation ; sosa:resultTime {at}")];
    let mut binds = vec![format!("  BIND(xsd:dateTime({source}) AS {at})\n")];
    for column in columns.iter().filter(|&column| {
        !std::ptr::eq(column, time) && !clock.is_some_and(|clock| std::ptr::eq(column, clock))
    }) {
        let mut value = column.variable();
        if let Some(cast) = column.cast {
            let result = unique(format!("{value}_value"));
            binds.push(format!("  BIND(xsd:{}({value}) AS {result})\n", cast.name()));
            value = result;
        }
        triples.push(format!("     {} {value}", column.property()));
    }
    Ok(format!(
        "PREFIX : <http://example.org/>\n\
         PREFIX sosa: <http://www.w3.org/ns/sosa/>\n\
         PREFIX xsd: <http://www.w3.org/2001/XMLSchema#>\n\
         CONSTRUCT {{\n{} .\n}} WHERE {{\n{}}}\n",
        triples.join(" ;\n"),
        binds.concat()
    ))
}
