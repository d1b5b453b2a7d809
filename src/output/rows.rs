//! The formats that hold rows.

use std::io;

use oxrdf::Variable;
use serde_json::Value;
use sparesults::{QueryResultsFormat, QueryResultsSerializer, WriterSolutionsSerializer};

use super::relay::{Relay, relayed};
use super::table::Table;
use super::turtle::Spelling;
use super::{Format, Prefixes, csv};
use crate::model::{Number, Term};

pub(super) enum Rows {
    Table(Table),
    Csv,
    Tsv,
    /// Holds each column's name as a JSON string.
    Jsonl(Vec<String>),
    Document(Box<WriterSolutionsSerializer<Relay>>, Vec<Variable>),
}

impl Rows {
    pub(super) fn start(
        out: &mut String,
        format: Format,
        columns: &[String],
        prefixes: &Prefixes,
    ) -> io::Result<Self> {
        Ok(match format {
            Format::Table => Self::Table(Table::new(columns, prefixes)),
            Format::Csv => {
                out.extend([&columns.join(","), "\r\n"]);
                Self::Csv
            }
            Format::Tsv => {
                let names: Vec<_> = columns.iter().map(|name| format!("?{name}")).collect();
                out.extend([&names.join("\t"), "\n"]);
                Self::Tsv
            }
            Format::Jsonl => {
                Self::Jsonl(columns.iter().map(|name| Value::from(&**name).to_string()).collect())
            }
            _ => {
                let variables: Vec<_> = columns.iter().map(Variable::new_unchecked).collect();
                let format = document(format)?;
                let start = || format.serialize_solutions_to_writer(Relay, variables.clone());
                Self::Document(Box::new(relayed(out, start)?), variables)
            }
        })
    }

    #[inline]
    pub(super) fn row(&mut self, out: &mut String, row: &[Option<Term>]) -> io::Result<()> {
        match self {
            Self::Table(table) => table.row(out, row),
            // Most readers skip an empty line, which would lose the row.
            Self::Csv if matches!(row, [None]) => out.push_str("\"\"\r\n"),
            Self::Csv => line(out, row, ',', "\r\n", csv::cell),
            Self::Tsv => {
                line(out, row, '\t', "\n", |out, term| Spelling::Turtle(&[]).term(out, term))
            }
            Self::Jsonl(names) => {
                out.push('{');
                for (index, (name, cell)) in names.iter().zip(row).enumerate() {
                    out.extend([if index > 0 { "," } else { "" }, name, ":"]);
                    out.push_str(&cell.as_ref().map_or_else(|| "null".into(), json));
                }
                out.push_str("}\n");
            }
            Self::Document(serializer, variables) => {
                let bound: Vec<(_, oxrdf::Term)> = (variables.iter().zip(row))
                    .filter_map(|(variable, cell)| Some((variable, cell.as_ref()?.into())))
                    .collect();
                let solution = bound.iter().map(|(variable, term)| (*variable, term));
                relayed(out, || serializer.serialize(solution))?;
            }
        }
        Ok(())
    }

    pub(super) fn finish(self, out: &mut String) -> io::Result<()> {
        match self {
            Self::Table(mut table) => table.finish(out),
            Self::Document(serializer, ..) => {
                relayed(out, || serializer.finish())?;
                out.push('\n');
            }
            Self::Csv | Self::Tsv | Self::Jsonl(_) => {}
        }
        Ok(())
    }
}

/// The serializer of a format whose results are one document.
pub(super) fn document(format: Format) -> io::Result<QueryResultsSerializer> {
    match format {
        Format::Json => Ok(QueryResultsSerializer::from_format(QueryResultsFormat::Json)),
        Format::Xml => Ok(QueryResultsSerializer::from_format(QueryResultsFormat::Xml)),
        _ => Err(not_a_graph(format)),
    }
}

pub(super) fn not_a_graph(format: Format) -> io::Error {
    let message =
        format!("{format} holds graphs, and this result is not one; use table, csv or json");
    io::Error::new(io::ErrorKind::InvalidInput, message)
}

#[inline]
fn line(
    out: &mut String,
    row: &[Option<Term>],
    separator: char,
    end: &str,
    write: impl Fn(&mut String, &Term),
) {
    for (index, cell) in row.iter().enumerate() {
        if index > 0 {
            out.push(separator);
        }
        if let Some(term) = cell {
            write(out, term);
        }
    }
    out.push_str(end);
}

/// A number or a boolean as such, where JSON has one for it; anything else as a string.
fn json(term: &Term) -> String {
    match (term.as_number(), term.as_boolean()) {
        (Some(Number::Integer(value)), _) => value.to_string(),
        (Some(Number::Decimal(value)), _) => value.to_string(),
        (Some(Number::Float(value)), _) if value.is_finite() => format!("{value:?}"),
        (Some(Number::Double(value)), _) if value.is_finite() => format!("{value:?}"),
        (_, Some(value)) => value.to_string(),
        _ => Value::from(csv::plain(term)).to_string(),
    }
}
