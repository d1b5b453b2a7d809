//! Finds a table's separator and its row of column names, below any title.

use std::cmp::Reverse;

use hashbrown::HashSet;

use super::{Sample, csv, simplify};
use crate::read::dating::spelling::{self, Misspelled};

const SEPARATORS: [u8; 4] = *b",;\t|";
/// How far down the names may stand.
const MOST_TITLE_ROWS: usize = 50;

/// How a file of rows is laid out.
pub(in crate::read) struct Header {
    pub(in crate::read) separator: u8,
    /// Where the row of names starts and ends. Both are 0 if there is none.
    pub(super) span: [usize; 2],
    pub(super) sample: Sample,
}

struct Row {
    span: [usize; 2],
    cells: Vec<String>,
}

impl Header {
    /// The reading of `head` that has most [`Merit`], given which simplified names are `wanted`.
    pub(super) fn find(head: &[u8], is_all: bool, wanted: impl Fn(&str) -> bool) -> Option<Self> {
        let tables = SEPARATORS.map(|separator| (separator, rows(head, separator, is_all)));
        let candidates = tables.iter().flat_map(|(separator, rows)| {
            let top = 0..rows.len().min(MOST_TITLE_ROWS);
            let holds_data = |&at: &usize| {
                fits_below(rows, at) && rows[at].cells.len() > 2 && is_data(&rows[at])
            };
            // Names never stand below data.
            let lowest = top.clone().find(holds_data).unwrap_or(MOST_TITLE_ROWS);
            let wanted = &wanted;
            top.map(move |at| (Merit::of(rows, at, at <= lowest, wanted), *separator, rows, at))
        });
        let (_, separator, rows, at) = candidates.min_by_key(|&(merit, ..)| Reverse(merit))?;
        let has_names =
            rows[at].cells.iter().any(|cell| wanted(&simplify(cell))) || !is_data(&rows[at]);
        let (span, names, first) = match has_names {
            true => (rows[at].span, rows[at].cells.clone(), at + 1),
            false => ([0, 0], vec![String::new(); rows[at].cells.len()], 0),
        };
        let rows = rows[first..].iter().map(|row| row.cells.clone()).collect();
        Some(Self { separator, span, sample: Sample { names, rows, is_sparse: false } })
    }
}

/// How likely a row is to hold the names. An earlier field outweighs all later ones.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Merit {
    wanted_names: usize,
    /// Its number of cells, if it could head the rows below it.
    width: usize,
    looks_like_names: bool,
    height: Reverse<usize>,
}

impl Merit {
    fn of(rows: &[Row], at: usize, is_above_data: bool, wanted: impl Fn(&str) -> bool) -> Self {
        let row = &rows[at];
        let names: HashSet<_> =
            row.cells.iter().map(|cell| simplify(cell)).filter(|name| !name.is_empty()).collect();
        let width = if is_above_data && fits_below(rows, at) { row.cells.len() } else { 0 };
        Self {
            wanted_names: names.iter().filter(|name| wanted(name)).count(),
            width,
            looks_like_names: !is_data(row) && names.len() * 2 > width,
            height: Reverse(at),
        }
    }
}

/// The rows that are not empty.
fn rows(head: &[u8], separator: u8, is_all: bool) -> Vec<Row> {
    let (mut rows, mut cells, mut at) = (Vec::new(), Vec::new(), 0);
    while let Some(extent) = csv::row(&head[at..], separator, is_all, &mut cells) {
        if extent.is_sound && !cells.iter().all(|cell| cell.is_empty()) {
            rows.push(Row {
                span: [at, at + extent.length],
                cells: cells.iter().map(|cell| cell.text().into()).collect(),
            });
        }
        at += extent.length;
    }
    rows
}

/// Whether most of the rows after this one are as wide as it is.
fn fits_below(rows: &[Row], at: usize) -> bool {
    let below = &rows[at + 1..rows.len().min(at + 21)];
    let alike = below.iter().filter(|row| row.cells.len() == rows[at].cells.len()).count();
    2 * alike >= below.len() && (alike > 0 || at == 0)
}

/// Whether a row holds a date or mostly numbers, which names do not.
fn is_data(row: &Row) -> bool {
    let numbers =
        row.cells.iter().filter(|cell| cell.parse::<f64>().is_ok_and(f64::is_finite)).count();
    2 * numbers >= row.cells.len()
        || row.cells.iter().any(|cell| spelling::date(cell, None) != Err(Misspelled::Unknown))
}
