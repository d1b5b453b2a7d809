//! The formats and their names.

use std::fmt;
use std::path::Path;
use std::str::FromStr;

/// A way to write results.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Aligned columns, for people.
    Table,
    /// SPARQL results as CSV.
    Csv,
    /// SPARQL results as TSV.
    Tsv,
    /// SPARQL results as JSON.
    Json,
    /// One JSON object of plain values a line.
    Jsonl,
    /// SPARQL results as XML.
    Xml,
    /// TriG.
    Trig,
    /// N-Quads.
    Nquads,
    /// Turtle.
    Turtle,
    /// N-Triples.
    Ntriples,
    /// RDF/XML.
    RdfXml,
    /// JSON-LD.
    JsonLd,
}

/// A name that is no format's.
#[derive(Debug, thiserror::Error)]
#[error("`{0}` is not a format; use one of {all}", all = Format::ALL.map(Format::name).join(", "))]
pub struct UnknownFormat(String);

impl Format {
    /// Every format.
    pub const ALL: [Self; 12] = {
        use Format::*;
        [Table, Csv, Tsv, Json, Jsonl, Xml, Trig, Nquads, Turtle, Ntriples, RdfXml, JsonLd]
    };

    /// Its name, then its file extensions, the usual one first.
    fn names(self) -> &'static [&'static str] {
        match self {
            Self::Table => &["table", "txt"],
            Self::Csv => &["csv", "csv"],
            Self::Tsv => &["tsv", "tsv"],
            Self::Json => &["json", "json", "srj"],
            Self::Jsonl => &["jsonl", "jsonl", "ndjson"],
            Self::Xml => &["xml", "srx"],
            Self::Trig => &["trig", "trig"],
            Self::Nquads => &["nquads", "nq"],
            Self::Turtle => &["turtle", "ttl"],
            Self::Ntriples => &["ntriples", "nt"],
            Self::RdfXml => &["rdfxml", "rdf"],
            Self::JsonLd => &["jsonld", "jsonld"],
        }
    }

    /// The name that `--format` takes.
    pub fn name(self) -> &'static str {
        self.names()[0]
    }

    /// The usual file extension, without its dot.
    pub fn extension(self) -> &'static str {
        self.names()[1]
    }

    /// The format that a file's extension stands for.
    pub fn of_path(path: &Path) -> Option<Self> {
        path.extension()?.to_str()?.parse().ok()
    }

    /// Whether it holds RDF graphs, and not rows.
    pub fn is_graph(self) -> bool {
        use Format::*;
        matches!(self, Trig | Nquads | Turtle | Ntriples | RdfXml | JsonLd)
    }
}

impl FromStr for Format {
    type Err = UnknownFormat;

    /// Reads a name or an extension, in any case and with or without hyphens.
    fn from_str(text: &str) -> Result<Self, UnknownFormat> {
        let name = text.to_ascii_lowercase().replace(['-', '/'], "");
        (Self::ALL.into_iter().find(|format| format.names().contains(&name.as_str())))
            .ok_or_else(|| UnknownFormat(text.into()))
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
