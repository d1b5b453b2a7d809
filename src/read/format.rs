//! The formats that events come in, and how to tell them apart.

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::syntax::messages;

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

    /// Says what to do with the kinds of file that are often taken for input.
    pub(super) fn refuse_binary(head: &[u8]) -> Result<(), String> {
        Err(match head {
            [b'P', b'K', 3, 4, ..] | [0xd0, 0xcf, 0x11, 0xe0, ..] => {
                "this is a spreadsheet or a zip archive; save it as CSV, or unpack it"
            }
            [b'B', b'Z', b'h', b'1'..=b'9', b'1', b'A', b'Y', ..]
            | [0xfd, b'7', b'z', b'X', b'Z', ..] => {
                "only gzip and zstd are unpacked; unpack this file first"
            }
            [b'P', b'A', b'R', b'1', 0x15, ..] => "this is Parquet; convert it to CSV",
            [1..=127, 0, 1..=127, 0, ..] | [0, 1..=127, 0, 1..=127, ..] => {
                "this looks like UTF-16 with no byte order mark; save it as UTF-8"
            }
            _ => return Ok(()),
        }
        .into())
    }

    /// The format of a text that starts with `head`, or `None` until more of it is known.
    pub(super) fn sniff(head: &[u8], is_all: bool) -> Option<Self> {
        /// A line of N-Triples fits every RDF format; TriG would show itself before so many.
        const TELLING_LINES: usize = 16;
        let squeezed: Vec<_> =
            head.iter().copied().filter(|byte| !byte.is_ascii_whitespace()).take(8).collect();
        match squeezed[..] {
            [b'{', b'"', ..] | [b'[', b'{', ..] | [0x1e, ..] => return Some(Self::Json),
            _ if squeezed.starts_with(b"<?xml") || squeezed.starts_with(b"<rdf:RDF") => {
                return Some(Self::RdfXml);
            }
            _ => {}
        }
        let lines = (head.split_inclusive(|&byte| byte == b'\n' || byte == b'\r'))
            .filter(|line| is_all || line.ends_with(b"\n") || line.ends_with(b"\r"))
            .map(<[u8]>::trim_ascii)
            .filter(|line| {
                !line.is_empty()
                    && !line.starts_with(b"#")
                    && !messages::is_version(line)
                    && !messages::is_delimiter(line)
            });
        for (index, line) in lines.enumerate() {
            let word =
                line.split(u8::is_ascii_whitespace).next().unwrap_or_default().to_ascii_lowercase();
            let is_keyword =
                [&b"prefix"[..], b"base", b"graph", b"@prefix", b"@base"].contains(&&word[..]);
            match line {
                _ if is_keyword => return Some(Self::TriG),
                // Nesting is left to the parsers, which limit it.
                _ if memchr::memmem::find(line, b"<<").is_some() && line.ends_with(b".") => {}
                [b'<' | b'_', .., b'.'] => match oxttl::NQuadsParser::new()
                    .for_slice(line)
                    .collect::<Result<Vec<_>, _>>()
                {
                    Ok(quads) if quads.iter().any(|quad| !quad.graph_name.is_default_graph()) => {
                        return Some(Self::NQuads);
                    }
                    Err(_)
                        if oxttl::TriGParser::new()
                            .lenient()
                            .for_slice(line)
                            .take(8)
                            .all(|quad| quad.is_ok()) =>
                    {
                        return Some(Self::TriG);
                    }
                    _ => {}
                },
                [b'{'] | [b'['] if squeezed.len() < 2 => {}
                [b'<' | b'{' | b':', ..] | [b'_', b':', ..] | [b'[', b']' | b' ', ..] => {
                    return Some(Self::TriG);
                }
                _ if index == 0 => return Some(Self::Csv),
                _ => {}
            }
            if index == TELLING_LINES {
                return Some(Self::NQuads);
            }
        }
        is_all.then_some(Self::NQuads)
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
        Self::from_extension(&name.replace('-', ""))
            .or_else(|| Self::from_media_type(name))
            .ok_or(UnknownFormat)
    }
}
