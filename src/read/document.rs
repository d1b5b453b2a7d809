//! One file or pipe that is being read.

use std::borrow::Cow;
use std::fmt::{Display, Write};
use std::sync::Arc;

use super::dating::Dating;
use super::limits::Limit;
use super::table::Table;
use super::{Format, ReadError, Reject, TimePath, Unused};
use crate::model::{Event, Term, Triple, vocab};

/// What all chunks of a document share.
#[derive(Clone)]
pub(crate) struct Document {
    /// Its place among the documents of its input.
    pub(crate) ordinal: u64,
    pub(crate) name: Arc<str>,
    pub(crate) format: Format,
    pub(crate) stream: Term,
    /// The start of every blank node label, which sets them apart from other documents'.
    pub(crate) scope: String,
    pub(crate) dating: Dating,
    /// Whether each record or message stands alone, so that no event spans two chunks.
    pub(crate) is_framed: bool,
    pub(crate) warnings: Vec<String>,
    /// The mapping that was written for it, if it is a table that had none.
    pub(crate) starter: Option<String>,
}

impl Document {
    /// The same document with its times at `path`, unless the user has said where they are.
    pub(crate) fn dated_by(self: &Arc<Self>, path: Option<&TimePath>) -> Arc<Self> {
        let mut document = self.clone();
        if path.is_some() && !self.dating.is_path_chosen {
            Arc::make_mut(&mut document).dating.path = path.cloned();
        }
        document
    }

    /// Takes from a table what is said of the document as a whole.
    pub(super) fn take_table(&mut self, mut table: Table) -> Arc<Table> {
        self.is_framed = true;
        self.warnings.append(&mut table.warnings);
        self.starter = table.starter.take();
        Arc::new(table)
    }

    /// The scope of the blank nodes in the record or message at `offset`.
    pub(super) fn scope_at(&self, offset: u64) -> Cow<'_, str> {
        if self.is_framed {
            format!("{}m{offset}", self.scope).into()
        } else {
            self.scope.as_str().into()
        }
    }

    /// The stream of the event `name`: that of its input, else the one in the `notes` about it.
    pub(crate) fn stream_of(&self, name: &Term, notes: &[Triple]) -> Term {
        let stated = notes.iter().find(|note| {
            note.predicate == *vocab::fyke::STREAM
                && note.subject == *name
                && note.object.as_iri().is_some()
        });
        stated
            .filter(|_| self.stream == *vocab::fyke::INPUT)
            .map_or(&self.stream, |note| &note.object)
            .clone()
    }

    /// Sets aside a record as it was written.
    pub(crate) fn reject(&self, line: u64, reason: impl Display, text: &[u8]) -> Reject {
        Reject {
            file: self.name.clone(),
            line,
            reason: reason.to_string(),
            format: self.format,
            header: Arc::default(),
            text: String::from_utf8_lossy(text.trim_ascii_end()).into(),
        }
    }

    /// Sets aside well-formed statements: `notes` in the default graph, then a named graph.
    pub(crate) fn reject_statements(
        &self,
        line: u64,
        reason: impl Display,
        notes: &[Triple],
        graph: Option<(&Term, &[Triple])>,
    ) -> Reject {
        let format = match self.format {
            Format::NQuads | Format::NTriples if graph.is_some() => Format::NQuads,
            Format::NQuads | Format::NTriples | Format::Turtle if graph.is_none() => self.format,
            _ => Format::TriG,
        };
        let mut text = statements(notes, "", "");
        match graph {
            None => {}
            Some((name, triples)) if format == Format::NQuads => {
                text += &statements(triples, "", &format!(" {name}"));
            }
            Some((name, triples)) => {
                text += &format!("{name} {{\n{}}}", statements(triples, "  ", ""));
            }
        }
        Reject { format, ..self.reject(line, reason, text.as_bytes()) }
    }

    /// Sets aside a whole event.
    pub(crate) fn reject_event(&self, line: u64, reason: impl Display, event: &Event) -> Reject {
        let bound = |property: &Term, time| Triple::new(event.name.clone(), property.clone(), time);
        let notes = [
            bound(&vocab::fyke::START, event.interval.start.into()),
            bound(&vocab::fyke::END, event.interval.end.into()),
        ];
        self.reject_statements(line, reason, &notes, Some((&event.name, event.asserted())))
    }

    pub(crate) fn unused(&self, line: u64, count: usize) -> Unused {
        Unused { file: self.name.clone(), line, count: count as u64 }
    }

    pub(crate) fn refuse(&self, line: u64, limit: Limit) -> ReadError {
        ReadError::Limit { file: self.name.clone(), line, limit }
    }
}

fn statements(triples: &[Triple], indent: &str, graph: &str) -> String {
    triples.iter().fold(String::new(), |mut text, triple| {
        _ = writeln!(text, "{indent}{triple}{graph} .");
        text
    })
}
