//! Aligned columns that stream.

use unicode_width::UnicodeWidthStr;

use super::Prefixes;
use super::turtle::{Spelling, push_visible};
use crate::model::{Term, View};

/// How many rows are held back to find the columns' widths. A later, wider cell widens its column.
const SAMPLE: usize = 500;
/// A longer cell is printed whole, but does not make other rows as wide.
const WIDEST: usize = 72;

pub(super) struct Table {
    prefixes: Vec<(String, String)>,
    widths: Vec<usize>,
    /// The heading, until it is printed.
    heading: Option<Vec<String>>,
    held: Vec<Vec<String>>,
}

impl Table {
    pub(super) fn new(columns: &[String], prefixes: &Prefixes) -> Self {
        Self {
            prefixes: prefixes.to_vec(),
            widths: columns.iter().map(|name| name.width()).collect(),
            heading: Some(columns.to_vec()),
            held: Vec::new(),
        }
    }

    pub(super) fn row(&mut self, out: &mut String, row: &[Option<Term>]) {
        let cells: Vec<String> = (row.iter())
            .map(|cell| cell.as_ref().map(|term| self.show(term)).unwrap_or_default())
            .collect();
        for (width, cell) in self.widths.iter_mut().zip(&cells) {
            *width = cell.width().min(WIDEST).max(*width);
        }
        self.held.push(cells);
        if self.heading.is_none() || self.held.len() >= SAMPLE {
            self.release(out);
        }
    }

    /// Prints the rows that were held back.
    pub(super) fn release(&mut self, out: &mut String) {
        if !self.held.is_empty() {
            self.finish(out);
        }
    }

    /// Prints the heading even if there were no rows.
    pub(super) fn finish(&mut self, out: &mut String) {
        if let Some(heading) = self.heading.take() {
            let rule = self.widths.iter().map(|&width| "-".repeat(width)).collect();
            self.held.splice(..0, [heading, rule]);
        }
        for cells in self.held.drain(..) {
            for (cell, width) in cells.iter().zip(&self.widths) {
                out.push_str(cell);
                out.extend(std::iter::repeat_n(' ', width.saturating_sub(cell.width()) + 2));
            }
            out.truncate(out.trim_end_matches(' ').len());
            out.push('\n');
        }
    }

    fn show(&self, term: &Term) -> String {
        let mut text = String::new();
        match term.view() {
            View::Typed { value, .. } => text.push_str(&value),
            _ => Spelling::Turtle(&self.prefixes).term(&mut text, term),
        }
        let mut visible = String::with_capacity(text.len());
        text.chars().for_each(|c| push_visible(&mut visible, c));
        visible
    }
}
