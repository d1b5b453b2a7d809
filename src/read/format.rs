//! The formats that events come in, and their names.

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// A format of input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[allow(missing_docs, reason = "the names say it")]
pub enum Format {
    NQuads,
    TriG,
    NTriples,
    Turtle,
    RdfXml,
    JsonLd,
    /// JSON-LD, or records for a mapping.
    Json,
    /// The same, with one record a line.
    JsonLines,
    Csv,
    Tsv,
}

/// A format's name, its extensions and its media types; the first of each is the usual one.
type Names = (&'static str, &'static [&'static str], &'static [&'static str]);

impl Format {
    const ALL: &[Self] = &[
        Self::NQuads,
        Self::TriG,
        Self::NTriples,
        Self::Turtle,
        Self::RdfXml,
        Self::JsonLd,
        Self::Json,
        Self::JsonLines,
        Self::Csv,
        Self::Tsv,
    ];

    fn names(self) -> Names {
        match self {
            Self::NQuads => ("N-Quads", &["nq", "nquads"], &["application/n-quads"]),
            Self::TriG => ("TriG", &["trig"], &["application/trig"]),
            Self::NTriples => ("N-Triples", &["nt", "ntriples"], &["application/n-triples"]),
            Self::Turtle => ("Turtle", &["ttl", "turtle"], &["text/turtle"]),
            Self::RdfXml => ("RDF/XML", &["rdf", "xml", "rdfxml"], &["application/rdf+xml"]),
            Self::JsonLd => ("JSON-LD", &["jsonld", "ndjsonld"], &["application/ld+json"]),
            Self::Json => ("JSON", &["json"], &["application/json"]),
            Self::JsonLines => {
                ("JSON Lines", &["jsonl", "ndjson"], &["application/jsonl", "application/x-ndjson"])
            }
            Self::Csv => ("CSV", &["csv"], &["text/csv"]),
            Self::Tsv => ("TSV", &["tsv", "tab"], &["text/tab-separated-values"]),
        }
    }

    /// The format of files that end in `extension`, which has no dot.
    pub fn from_extension(extension: &str) -> Option<Self> {
        Self::find(extension, |names| names.1)
    }

    /// The format of a `Content-Type`, whose parameters are ignored.
    pub fn from_media_type(media_type: &str) -> Option<Self> {
        Self::find(media_type.split(';').next()?.trim(), |names| names.2)
    }

    /// The format that a file's name stands for, looking past `.gz` and `.zst`.
    pub fn from_path(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "gz" | "zst" | "zstd" => Self::from_path(path.file_stem()?.as_ref()),
            extension => Self::from_extension(extension),
        }
    }

    fn find(name: &str, among: fn(Names) -> &'static [&'static str]) -> Option<Self> {
        let fits = |known: &&str| known.eq_ignore_ascii_case(name);
        Self::ALL.iter().copied().find(|format| among(format.names()).iter().any(fits))
    }

    /// The usual extension, without a dot.
    pub fn extension(self) -> &'static str {
        self.names().1[0]
    }

    /// Whether the format is RDF that cannot name graphs.
    pub(crate) fn is_triples(self) -> bool {
        matches!(self, Self::NTriples | Self::Turtle | Self::RdfXml)
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.names().0)
    }
}

/// A name that stands for no [`Format`].
#[derive(Debug, thiserror::Error)]
#[error(
    "not a format of input; use one of {}",
    Format::ALL.iter().map(|format| format.extension()).collect::<Vec<_>>().join(", ")
)]
pub struct UnknownFormat;

impl FromStr for Format {
    type Err = UnknownFormat;

    /// Reads an extension, a name such as `N-Quads`, or a media type.
    fn from_str(name: &str) -> Result<Self, UnknownFormat> {
        Self::from_extension(&name.replace(['-', '/'], ""))
            .or_else(|| Self::from_media_type(name))
            .ok_or(UnknownFormat)
    }
}
