//! One buffered writer for every kind of result.

use std::io::{self, Write};
use std::sync::Arc;

use super::graphs::Graphs;
use super::layout::{Layout, QUAD};
use super::rows::{self, Rows};
use super::{Format, Prefixes};
use crate::model::{Event, Term, Triple, vocab};
use crate::results::{Match, Shape};

const BUFFER: usize = 1 << 16;

/// Writes results in one format, with a buffer of its own. They are whole after [`Self::finish`].
pub struct Writer<W> {
    out: W,
    text: String,
    encoder: Encoder,
    layout: Layout,
}

enum Encoder {
    Rows(Rows),
    Graphs(Graphs),
}

impl<W: Write> Writer<W> {
    /// A writer for [`Self::write_match`]. In a graph format each match is an event. In the others
    /// a `CONSTRUCT` head gives a row a triple, and several queries share one table whose first
    /// column names the query.
    pub fn for_matches(out: W, format: Format, shapes: &[Arc<Shape>]) -> io::Result<Self> {
        let prefixes: Vec<_> = shapes.iter().flat_map(|shape| shape.prefixes.clone()).collect();
        let layout = Layout::new(shapes);
        let writer = Self::start(out, format, &layout.columns, &prefixes)?;
        Ok(Self { layout, ..writer })
    }

    /// A writer for [`Self::write_row`]. A graph format is refused.
    pub fn for_rows(
        out: W,
        format: Format,
        columns: &[String],
        prefixes: &Prefixes,
    ) -> io::Result<Self> {
        if format.is_graph() {
            return Err(rows::not_a_graph(format));
        }
        Self::start(out, format, columns, prefixes)
    }

    /// A writer for [`Self::write_triples`] with no graph name.
    pub fn for_triples(out: W, format: Format, prefixes: &Prefixes) -> io::Result<Self> {
        Self::start(out, format, &QUAD.map(String::from)[1..], prefixes)
    }

    /// A writer for [`Self::write_event`] and [`Self::write_graph`].
    pub fn for_events(out: W, format: Format, prefixes: &Prefixes) -> io::Result<Self> {
        Self::start(out, format, &QUAD.map(String::from), prefixes)
    }

    fn start(out: W, format: Format, columns: &[String], prefixes: &Prefixes) -> io::Result<Self> {
        let prefixes = with_built_in(prefixes);
        let mut text = String::new();
        let encoder = if format.is_graph() {
            Encoder::Graphs(Graphs::start(&mut text, format, &prefixes))
        } else {
            Encoder::Rows(Rows::start(&mut text, format, columns, &prefixes)?)
        };
        Ok(Self { out, text, encoder, layout: Layout::default() })
    }

    /// Writes a match of one of the writer's queries.
    #[inline]
    pub fn write_match(&mut self, found: &Match) -> io::Result<()> {
        match &mut self.encoder {
            Encoder::Rows(rows) => self.layout.rows(found, |row| rows.row(&mut self.text, row))?,
            Encoder::Graphs(_) => self.write_event(&found.to_event())?,
        }
        self.spill(BUFFER)
    }

    /// Writes what [`Match::to_event`] made of a match, as [`Self::write_match`] writes the match.
    pub fn write_archived(&mut self, event: &Event) -> io::Result<()> {
        match &mut self.encoder {
            Encoder::Rows(rows) => {
                self.layout.rows_of_event(event, |row| rows.row(&mut self.text, row))?
            }
            Encoder::Graphs(_) => self.write_event(event)?,
        }
        self.spill(BUFFER)
    }

    /// Writes a solution, in the order of the columns.
    pub fn write_row(&mut self, row: &[Option<Term>]) -> io::Result<()> {
        match &mut self.encoder {
            Encoder::Rows(rows) => rows.row(&mut self.text, row)?,
            Encoder::Graphs(_) => return Err(io::ErrorKind::InvalidInput.into()),
        }
        self.spill(BUFFER)
    }

    /// Writes the triples of a result that is one graph.
    pub fn write_triples(&mut self, triples: &[Triple]) -> io::Result<()> {
        if let Encoder::Graphs(_) = self.encoder {
            return self.write_graph(None, triples);
        }
        (triples.iter()).try_for_each(|triple| self.write_row(&triple.terms().map(cell)))
    }

    /// Writes triples into a named graph, or with no name into the default graph.
    pub fn write_graph(&mut self, name: Option<&Term>, triples: &[Triple]) -> io::Result<()> {
        if let Encoder::Graphs(graphs) = &mut self.encoder {
            graphs.graph(&mut self.text, name, triples)?;
            return self.spill(BUFFER);
        }
        triples.iter().try_for_each(|triple| {
            let [subject, predicate, object] = triple.terms().map(cell);
            self.write_row(&[name.cloned(), subject, predicate, object])
        })
    }

    /// Writes an event's times and stream, then its graph, so that Fyke can read it again.
    pub fn write_event(&mut self, event: &Event) -> io::Result<()> {
        let about = |predicate: &Term, object: Term| {
            Triple::new(event.name.clone(), predicate.clone(), object)
        };
        let header = [
            about(&vocab::fyke::START, event.interval.start.into()),
            about(&vocab::fyke::END, event.interval.end.into()),
            about(&vocab::fyke::STREAM, event.stream.clone()),
        ];
        let said = if event.stream == *vocab::fyke::INPUT { 2 } else { 3 };
        self.write_graph(None, &header[..said])?;
        self.write_graph(Some(&event.name), event.triples())
    }

    /// Passes on all that has been written, for someone who is waiting for it.
    pub fn flush(&mut self) -> io::Result<()> {
        if let Encoder::Rows(Rows::Table(table)) = &mut self.encoder {
            table.release(&mut self.text);
        }
        self.spill(0)?;
        self.out.flush()
    }

    /// Closes the document and gives back the underlying writer.
    pub fn finish(mut self) -> io::Result<W> {
        match self.encoder {
            Encoder::Rows(rows) => rows.finish(&mut self.text)?,
            Encoder::Graphs(graphs) => graphs.finish(&mut self.text)?,
        }
        self.out.write_all(self.text.as_bytes())?;
        self.out.flush()?;
        Ok(self.out)
    }

    #[inline]
    fn spill(&mut self, above: usize) -> io::Result<()> {
        if self.text.len() > above {
            self.out.write_all(self.text.as_bytes())?;
            self.text.clear();
        }
        Ok(())
    }
}

/// Writes the answer to an `ASK` query. A graph format is refused.
pub fn write_boolean<W: Write>(mut out: W, format: Format, answer: bool) -> io::Result<W> {
    if matches!(format, Format::Table | Format::Csv | Format::Tsv | Format::Jsonl) {
        write!(out, "{answer}")?;
    } else {
        out = rows::document(format)?.serialize_boolean_to_writer(out, answer)?;
    }
    writeln!(out)?;
    out.flush()?;
    Ok(out)
}

fn cell(term: &Term) -> Option<Term> {
    Some(term.clone())
}

/// Adds `fyke:` and `xsd:`. Where a prefix is declared twice, the first holds.
fn with_built_in(prefixes: &Prefixes) -> Vec<(String, String)> {
    let built_in = [("fyke", vocab::fyke::NAMESPACE), ("xsd", vocab::xsd::NAMESPACE)];
    let mut all = prefixes.to_vec();
    all.extend(built_in.map(|(prefix, namespace)| (prefix.into(), namespace.into())));
    let mut seen = hashbrown::HashSet::new();
    all.retain(|(prefix, _)| seen.insert(prefix.clone()));
    all
}
