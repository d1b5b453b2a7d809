//! The text of a knowledge or rule file.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use miette::{NamedSource, SourceCode};
use oxrdfio::RdfFormat;

use crate::enrich::error::Spot;
use crate::enrich::{Fault, KnowledgeError};

/// What relative IRIs are resolved against. As for events, it does not depend on where a file lies.
pub(crate) const BASE: &str = "file:///";

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Syntax {
    Sparql,
    N3,
    Rdf(RdfFormat),
}

impl Syntax {
    /// By the extension, looking past `.gz`.
    pub(in crate::enrich) fn of(path: &Path) -> Option<Self> {
        Some(match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "gz" => Self::of(path.file_stem()?.as_ref())?,
            "rq" | "sparql" => Self::Sparql,
            "n3" => Self::N3,
            "owl" | "rdfs" => Self::Rdf(RdfFormat::RdfXml),
            "shacl" | "turtle" => Self::Rdf(RdfFormat::Turtle),
            other => Self::Rdf(RdfFormat::from_extension(other)?),
        })
    }
}

#[derive(Debug)]
pub(crate) struct Document {
    source: NamedSource<String>,
    /// Where each line ends.
    line_ends: OnceLock<Vec<usize>>,
}

impl Document {
    /// A text that is taken to be the file `name`.
    pub(crate) fn new(name: &str, text: String) -> Arc<Self> {
        Arc::new(Self { source: NamedSource::new(name, text), line_ends: OnceLock::new() })
    }

    pub(crate) fn open(path: &Path) -> Result<Arc<Self>, KnowledgeError> {
        let read = || {
            let bytes: Box<dyn Read> =
                match path.extension().is_some_and(|end| end.eq_ignore_ascii_case("gz")) {
                    true => Box::new(flate2::read::MultiGzDecoder::new(File::open(path)?)),
                    false => Box::new(File::open(path)?),
                };
            io::read_to_string(
                encoding_rs_io::DecodeReaderBytesBuilder::new()
                    .utf8_passthru(true)
                    .strip_bom(true)
                    .build(bytes),
            )
        };
        let path = path.display().to_string();
        match read() {
            Ok(text) => Ok(Self::new(&path, text)),
            Err(cause) => Err(Fault::Read { path, cause }.into()),
        }
    }

    pub(crate) fn name(&self) -> &str {
        self.source.name()
    }

    pub(crate) fn text(&self) -> &str {
        self.source.inner()
    }

    pub(crate) fn source(&self) -> &dyn SourceCode {
        &self.source
    }

    /// The line of an offset, counted from 1.
    pub(crate) fn line_at(&self, offset: usize) -> usize {
        let ends = self
            .line_ends
            .get_or_init(|| memchr::memchr_iter(b'\n', self.text().as_bytes()).collect());
        1 + ends.partition_point(|&end| end < offset)
    }

    /// Ontologies are saved as `.owl` in Turtle as well as in RDF/XML.
    pub(in crate::enrich) fn syntax(&self) -> Result<Syntax, KnowledgeError> {
        let first = self.text().split_whitespace().next().unwrap_or_default();
        let is_xml = first.starts_with('<') && !first.contains('/');
        match Syntax::of(self.name().as_ref()) {
            Some(Syntax::Rdf(RdfFormat::RdfXml)) if !is_xml => Ok(Syntax::Rdf(RdfFormat::Turtle)),
            Some(syntax) => Ok(syntax),
            None => Err(Fault::UnknownSyntax(self.name().into()).into()),
        }
    }

    pub(crate) fn spot(self: &Arc<Self>, span: Range<usize>) -> Spot {
        let within = |offset| self.text().floor_char_boundary(offset);
        Spot { document: self.clone(), span: within(span.start)..within(span.end.max(span.start)) }
    }

    pub(in crate::enrich) fn syntax_error(
        self: &Arc<Self>,
        span: Range<u64>,
        message: &str,
    ) -> KnowledgeError {
        self.spot(span.start as usize..span.end as usize).error(Fault::Syntax(message.into()))
    }
}
