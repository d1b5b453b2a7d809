//! Makes the events of a chunk of rows or records.

use std::ops::Range;

use super::csv::{self, Cell};
use super::mapper::Scratch;
use super::{Feeder, Namesake, RowHeader, Table, fields, simplify};
use crate::model::Term;
use crate::plan::Row;
use crate::read::piece::Piece;
use crate::read::source::Chunk;
use crate::read::syntax::{check_term_size, count_lines, json};

/// These bound what [`Paths`] remembers.
const MOST_PATHS: usize = 1000;
const LONGEST_PATH: usize = 200;

/// Records mostly have the same fields, so what each path stands for is kept from the one before.
#[derive(Default)]
struct Paths<'a> {
    current: String,
    earlier: Vec<(String, &'a [Namesake])>,
}

impl Table {
    pub(in crate::read) fn parse_rows(&self, chunk: &Chunk, emit: &mut impl FnMut(Piece)) {
        let Some(header) = &self.header else { return };
        let (mut scratch, mut cells) = (self.mapper.scratch(), Vec::new());
        let header_left = (header.length as u64).saturating_sub(chunk.offset) as usize;
        let mut at = header_left.min(chunk.bytes.len());
        let mut line = chunk.line + count_lines(&chunk.bytes[..at]);
        while let Some(extent) = csv::row(&chunk.bytes[at..], header.separator, true, &mut cells) {
            let span = at..at + extent.length;
            let text = &chunk.bytes[span.clone()];
            // Files that were joined repeat their names.
            let is_names = text.trim_ascii() == header.text.as_bytes().trim_ascii();
            if !extent.is_sound {
                emit(self.reject(
                    chunk,
                    span,
                    line,
                    "a cell's opening quote is never closed".into(),
                ));
            } else if !is_names && !cells.iter().all(|cell| cell.is_empty()) {
                let filled = self.fill_from_cells(&mut scratch.row, &cells, header, line);
                self.finish(filled, chunk, span, line, &mut scratch, emit);
            }
            at += extent.length;
            line += if cells.iter().any(|cell| cell.is_quoted) { count_lines(text) } else { 1 };
        }
    }

    #[inline]
    fn fill_from_cells(
        &self,
        row: &mut Row,
        cells: &[Cell<'_>],
        header: &RowHeader,
        line: u64,
    ) -> Result<(), String> {
        let misfit = || {
            format!(
                "this row has {} cells, but the table has {} columns",
                cells.len(),
                header.width
            )
        };
        if !cells.iter().skip(header.width).all(|cell| cell.is_empty()) {
            return Err(misfit());
        }
        for (value, feeder) in row.iter_mut().zip(&self.feeders) {
            *value = match feeder {
                Feeder::Column(column) => {
                    let text = cells.get(*column).ok_or_else(misfit)?.text();
                    check_term_size(&text)?;
                    (!text.is_empty()).then(|| Term::string(&text))
                }
                other => other.value(line.saturating_sub(header.lines)),
            };
        }
        Ok(())
    }

    pub(in crate::read) fn parse_records(
        &self,
        chunk: &Chunk,
        layout: &json::Layout,
        emit: &mut impl FnMut(Piece),
    ) {
        if layout.shows_rival {
            emit(Piece::Warning(format!(
                "{} has several arrays of objects, and only one is read; to read another, give it \
                 as an input of its own",
                chunk.document.name
            )));
        }
        let (mut scratch, mut paths) = (self.mapper.scratch(), Paths::default());
        for (number, (line, record)) in (layout.records_before + 1..).zip(layout.with_lines(chunk))
        {
            let filled = record
                .text(&chunk.bytes)
                .and_then(|text| self.fill_from_fields(&mut scratch.row, text, number, &mut paths));
            self.finish(filled, chunk, record.span.clone(), line, &mut scratch, emit);
        }
    }

    fn fill_from_fields<'a>(
        &'a self,
        row: &mut Row,
        text: &[u8],
        number: u64,
        paths: &mut Paths<'a>,
    ) -> Result<(), String> {
        row.iter_mut().zip(&self.feeders).for_each(|(value, feeder)| *value = feeder.value(number));
        let record = serde_json::from_slice(text).map_err(|error| json::describe(&error))?;
        let (mut outcome, mut nth) = (Ok(()), 0);
        fields::visit(&record, &mut paths.current, &mut |path, value| {
            if paths.earlier.get(nth).is_none_or(|(earlier, _)| earlier != path) {
                paths.earlier.truncate(nth);
                let inputs = self.by_name.get(&simplify(path)).map_or(&[][..], Vec::as_slice);
                paths.earlier.push((path.into(), inputs));
            }
            for (input, exact) in paths.earlier[nth].1 {
                if let Some(Err(reason)) = value.as_str().map(check_term_size) {
                    outcome = Err(reason);
                } else if exact.as_ref().is_none_or(|exact| exact == path) {
                    row[*input] = fields::term(value, self.mapper.mapping.0.inputs[*input].is_text);
                }
            }
            nth = if nth < MOST_PATHS && path.len() <= LONGEST_PATH { nth + 1 } else { nth };
        });
        outcome
    }

    /// Gives out the event of a record whose values were `filled` in, or sets the record aside.
    #[inline]
    fn finish(
        &self,
        filled: Result<(), String>,
        chunk: &Chunk,
        span: Range<usize>,
        line: u64,
        scratch: &mut Scratch,
        emit: &mut impl FnMut(Piece),
    ) {
        let offset = chunk.offset + span.start as u64;
        match filled.and_then(|()| self.mapper.event(&chunk.document, offset, scratch)) {
            Ok(Some(event)) => emit(Piece::Event(line, event)),
            Ok(None) => {}
            Err(reason) => emit(self.reject(chunk, span, line, reason)),
        }
    }

    fn reject(&self, chunk: &Chunk, span: Range<usize>, line: u64, reason: String) -> Piece {
        let mut reject = chunk.document.reject(line, reason, &[]);
        reject.text = csv::decode(&chunk.bytes[span]).trim_end_matches(['\r', '\n']).into();
        reject.header = self.header.as_ref().map(|header| header.text.clone()).unwrap_or_default();
        Piece::Rejected(reject.into())
    }
}
