//! The parts of statements: names, times, graphs and paths.

use std::path::PathBuf;
use std::sync::Arc;

use super::Parser;
use super::cursor::Result;
use crate::enrich::{Document, scan};
use crate::model::{Duration, Term, Time, Triple};

impl Parser<'_> {
    pub(super) fn query_name(&mut self) -> Result<Option<Term>> {
        self.cursor.take("OF").then(|| self.iri()).transpose()
    }

    pub(super) fn stream(&mut self) -> Result<Option<Term>> {
        self.cursor.take("ON").then(|| self.iri()).transpose()
    }

    pub(super) fn iri(&mut self) -> Result<Term> {
        let expand = |token: scan::Token<'_>| match token.text.strip_prefix('<') {
            Some(iri) => Some(Term::iri(iri.strip_suffix('>')?)),
            None => {
                let (prefix, local) = token.text.split_once(':')?;
                Some(Term::iri(&format!("{}{local}", self.context.prefixes.get(prefix)?)))
            }
        };
        let iri = self
            .cursor
            .peek()
            .and_then(expand)
            .ok_or_else(|| self.cursor.expected("an IRI, or a name with a declared prefix"))?;
        self.cursor.next();
        Ok(iri)
    }

    /// A date and time, or how long after the start of 1970.
    pub(super) fn time(&mut self) -> Result<Time> {
        let span = self.cursor.words(&["TO", "ON"]);
        let text = self.cursor.text(&span).trim_matches('"');
        let time = text.parse().ok().or_else(|| Some(Time(0) + text.parse::<Duration>().ok()?));
        time.ok_or_else(|| {
            self.cursor
                .error(span, "expected a time, such as 90s, 5 MINUTES or 2026-01-01T08:00:00Z")
        })
    }

    pub(super) fn triples(&mut self) -> Result<Vec<Triple>> {
        let span = self.cursor.block()?;
        self.context.prefixes.parse_within(self.cursor.document, span)
    }

    /// Paths are relative to the test file.
    pub(super) fn path(&mut self) -> Result<PathBuf> {
        let span = self.cursor.words(&["ON", "MAPPING"]);
        let folder =
            std::path::Path::new(self.cursor.document.name()).parent().unwrap_or("".as_ref());
        let path = folder.join(self.cursor.text(&span).trim_matches('"'));
        // One spelling for each file, so that its rules are the same rules in all tests.
        let whole = path.canonicalize().ok().filter(|_| !span.is_empty());
        let whole = whole.ok_or_else(|| {
            self.cursor.error(span, &format!("there is no file {}", path.display()))
        })?;
        let here = std::env::current_dir().unwrap_or_default();
        let path = whole
            .strip_prefix(here)
            .ok()
            .filter(|rest| !rest.is_empty())
            .unwrap_or(&whole)
            .to_path_buf();
        self.script.paths.push(path.clone());
        Ok(path)
    }

    /// The file with only its prefixes and the next block left, so that lines keep their numbers.
    pub(super) fn excerpt(&mut self) -> Result<Arc<Document>> {
        let (block, document) = (self.cursor.block()?, self.cursor.document);
        let (mut text, mut copied) = (String::new(), 0);
        for span in self.declarations.iter().chain([&block]) {
            text.extend(
                document.text()[copied..span.start]
                    .chars()
                    .map(|c| if c == '\n' { c } else { ' ' }),
            );
            text += self.cursor.text(span).trim_start_matches('@');
            copied = span.end;
        }
        Ok(Document::new(document.name(), text))
    }
}
