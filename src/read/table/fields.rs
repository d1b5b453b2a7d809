//! The fields of a JSON record, as the cells of a row.

use serde_json::Value;

use super::Sample;
use crate::model::{Number, Term};

/// Calls `each` with every plain value in `value`, and its path, like `sensor.tags.0`.
pub(super) fn visit(value: &Value, path: &mut String, each: &mut impl FnMut(&str, &Value)) {
    let mut descend = |step: &str, value: &Value| {
        let length = path.len();
        path.extend([if length == 0 { "" } else { "." }, step]);
        visit(value, path, each);
        path.truncate(length);
    };
    match value {
        Value::Object(members) => members.iter().for_each(|(name, value)| descend(name, value)),
        Value::Array(items) => (0..)
            .zip(items)
            .for_each(|(index, item): (usize, _)| descend(itoa::Buffer::new().format(index), item)),
        Value::Null => {}
        plain => each(path, plain),
    }
}

fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), |text| text.trim().into())
}

/// A number or a truth value keeps its type, unless it is wanted `as_text`.
pub(super) fn term(value: &Value, as_text: bool) -> Option<Term> {
    Some(match value {
        Value::String(text) if text.trim().is_empty() => return None,
        Value::String(text) => Term::string(text.trim()),
        _ if as_text => Term::string(&text(value)),
        Value::Bool(truth) => (*truth).into(),
        _ if let Some(whole) = value.as_i64() => whole.into(),
        // Too large for an integer here, and a double would round it.
        _ if let Some(whole) = value.as_u64() => Number::Decimal(whole.into()).into(),
        _ => Term::of_plain_decimal(&text(value)).or_else(|| value.as_f64().map(Term::from))?,
    })
}

/// The records as a table, with a column for each path.
pub(super) fn sample<'a>(records: impl Iterator<Item = &'a [u8]>) -> Sample {
    /// Keys that are data, such as times, would make the table as wide as it is long.
    const MOST_COLUMNS: usize = 1000;
    let (mut sample, mut columns) =
        (Sample { is_sparse: true, ..Sample::default() }, hashbrown::HashMap::new());
    for record in records.filter_map(|record| serde_json::from_slice(record).ok()) {
        let mut row = Vec::new();
        visit(&record, &mut String::new(), &mut |path, value| {
            if columns.len() < MOST_COLUMNS && !columns.contains_key(path) {
                columns.insert(path.to_owned(), sample.names.len());
                sample.names.push(path.into());
            }
            if let Some(&column) = columns.get(path) {
                row.resize(row.len().max(column + 1), String::new());
                row[column] = text(value);
            }
        });
        sample.rows.push(row);
    }
    sample
}
