//! CSV, TSV and JSON, made into events by a [`Mapping`].

mod casts;
mod columns;
pub(super) mod csv;
mod dates;
mod fields;
mod header;
mod mapper;
mod mapping;
mod numbers;
mod parse;
mod starter;

use std::io::BufReader;
use std::sync::Arc;

use hashbrown::HashMap;

use self::casts::Locale;
use self::columns::{Feeder, Sample, column_alias, is_name_character, simplify};
use self::header::Header;
use self::mapper::Mapper;
pub use self::mapping::{Mapping, MappingError};
pub use self::numbers::DecimalMark;
use super::Document;
use super::source::Head;
use super::syntax::{count_lines, json};

const NEEDS_MAPPING: &str =
    "a table needs --mapping FILE to become events; `fyke inspect` writes a first one";

/// What is known of one file of rows or records once its head has been read.
pub(crate) struct Table {
    mapper: Mapper,
    /// Where each input of the mapping gets its value.
    feeders: Vec<Feeder>,
    /// The inputs that each simplified name of a field stands for.
    by_name: HashMap<String, Vec<Namesake>>,
    /// For rows.
    header: Option<RowHeader>,
    /// The mapping that was written for it, if it had none.
    pub(super) starter: Option<String>,
    pub(super) warnings: Vec<String>,
}

/// An input of the mapping, with the exact name of its field if that has rivals.
type Namesake = (usize, Option<String>);

struct RowHeader {
    separator: u8,
    text: Arc<str>,
    /// The bytes and lines up to the first row.
    length: usize,
    lines: u64,
    width: usize,
}

impl Table {
    /// A table of rows, or `None` until more of it is known.
    pub(super) fn of_rows(
        head: &Head<'_>,
        document: &Document,
    ) -> Result<Option<(Self, u8)>, String> {
        let inputs = head.options.mapping.iter().flat_map(|mapping| &mapping.0.inputs);
        let wanted: Vec<_> = inputs.map(|input| simplify(input.variable.as_str())).collect();
        let header =
            Header::find(head.bytes, head.is_all, |name| wanted.iter().any(|it| it == name));
        let Some(Header { separator, span: [start, end], sample }) =
            header.filter(|header| head.is_all || !header.sample.rows.is_empty())
        else {
            return if head.is_all {
                Err("it has no rows, nor names of columns".into())
            } else {
                Ok(None)
            };
        };
        let text = csv::decode(&head.bytes[start..end]).trim_end_matches(['\r', '\n']).into();
        let header = RowHeader {
            separator,
            text,
            length: end,
            lines: count_lines(&head.bytes[..end]),
            width: sample.names.len(),
        };
        match Self::new(&sample, Some(header), head, document) {
            // What a pipe has brought so far may be only a title.
            Err(_) if !head.is_full && head.options.mapping.is_some() && sample.rows.len() < 10 => {
                Ok(None)
            }
            table => Ok(Some((table?, separator))),
        }
    }

    /// A table of the JSON `records` in the head, and those to come.
    pub(super) fn of_records(
        records: &[json::Record],
        head: &Head<'_>,
        document: &Document,
    ) -> Result<Self, String> {
        let sample = fields::sample(records.iter().map(|record| &head.bytes[record.span.clone()]));
        Self::new(&sample, None, head, document)
    }

    fn new(
        sample: &Sample,
        header: Option<RowHeader>,
        head: &Head<'_>,
        document: &Document,
    ) -> Result<Self, String> {
        let (mapping, starter) = choose_mapping(sample, head)?;
        let (mut feeders, mut warnings, mut by_name) =
            (Vec::new(), Vec::new(), HashMap::<_, Vec<_>>::new());
        for (index, input) in mapping.0.inputs.iter().enumerate() {
            let feeder = sample.feeder(&input.variable, &document.name)?;
            match feeder {
                Feeder::Nothing if input.is_optional => {}
                Feeder::Nothing if header.is_some() => {
                    return Err(sample.lacks(&input.variable, "column"));
                }
                // Later records may have fields that the first ones lack.
                Feeder::Nothing if head.is_full && !sample.rows.is_empty() => {
                    warnings.push(format!(
                        "{}: {}",
                        document.name,
                        sample.lacks(&input.variable, "field of the first records")
                    ));
                }
                _ => {}
            }
            let name = match feeder {
                Feeder::Column(column) => &sample.names[column],
                _ => input.variable.as_str(),
            };
            let exact = sample.has_rivals(&simplify(name)).then(|| name.to_owned());
            by_name.entry(simplify(name)).or_default().push((index, exact));
            feeders.push(feeder);
        }
        let used = feeders.iter().filter_map(|feeder| {
            if let Feeder::Column(column) = feeder { Some(*column) } else { None }
        });
        let mapper = Mapper::new(&mapping, locale(sample, used, head), &document.dating)?;
        Ok(Self { mapper, feeders, by_name, header, starter, warnings })
    }
}

/// The user's mapping, or one that is written for the table, with its text.
fn choose_mapping(sample: &Sample, head: &Head<'_>) -> Result<(Mapping, Option<String>), String> {
    match &head.options.mapping {
        Some(mapping) => Ok((mapping.clone(), None)),
        None if head.writes_starter => {
            let text = starter::mapping(sample, locale(sample, 0..sample.names.len(), head))?;
            Ok((text.parse().map_err(|error: MappingError| error.to_string())?, Some(text)))
        }
        None => Err(NEEDS_MAPPING.into()),
    }
}

/// How the file writes numbers and dates: as the user says, else as these `columns` show.
fn locale(sample: &Sample, columns: impl Iterator<Item = usize>, head: &Head<'_>) -> Locale {
    let cells: Vec<_> = columns.flat_map(|column| sample.cells(column)).collect();
    let dates: Vec<_> =
        cells.iter().copied().filter(|cell| dates::has_unordered_date(cell)).collect();
    // A fault in reading ahead is met again, and reported, by the reading proper.
    let further_on =
        || dates::find_order(BufReader::with_capacity(1 << 16, head.reopen()?)).ok()?;
    Locale {
        mark: head.options.decimal_mark.or_else(|| numbers::shown_mark(cells.into_iter())),
        order: (head.options.date_order).or_else(|| {
            dates
                .first()
                .and_then(|_| dates::shown_order(dates.join(" ").as_bytes()).or_else(further_on))
        }),
    }
}

/// The vote that all of them give, if there is one.
fn unanimous<T: PartialEq>(mut votes: impl Iterator<Item = T>) -> Option<T> {
    votes.next().filter(|first| votes.all(|vote| vote == *first))
}
