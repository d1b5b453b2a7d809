//! Tells a document's format by its first bytes.

use memchr::memmem;
use oxttl::{NQuadsParser, TriGParser};

use crate::read::Format;
use crate::read::syntax::messages;

/// A line of N-Triples fits every RDF format; TriG would show itself before so many.
const TELLING_LINES: usize = 16;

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
pub(super) fn format(head: &[u8], is_all: bool) -> Option<Format> {
    let squeezed: Vec<_> =
        head.iter().copied().filter(|byte| !byte.is_ascii_whitespace()).take(8).collect();
    match squeezed[..] {
        [b'{', b'"', ..] | [b'[', b'{', ..] | [0x1e, ..] => return Some(Format::Json),
        _ if squeezed.starts_with(b"<?xml") || squeezed.starts_with(b"<rdf:RDF") => {
            return Some(Format::RdfXml);
        }
        _ => {}
    }
    for (index, line) in telling_lines(head, is_all).enumerate() {
        let shown = match line {
            _ if starts_with_keyword(line) => Some(Format::TriG),
            // Nesting is left to the parsers, which limit it.
            _ if memmem::find(line, b"<<").is_some() && line.ends_with(b".") => None,
            [b'<' | b'_', .., b'.'] => of_statement(line),
            // What follows may yet show it to be JSON.
            [b'{'] | [b'['] if squeezed.len() < 2 => None,
            [b'<' | b'{' | b':', ..] | [b'_', b':', ..] | [b'[', b']' | b' ', ..] => {
                Some(Format::TriG)
            }
            _ => (index == 0).then_some(Format::Csv),
        };
        if shown.is_some() || index == TELLING_LINES {
            return shown.or(Some(Format::NQuads));
        }
    }
    is_all.then_some(Format::NQuads)
}

/// The whole lines, less those that any RDF format may have.
fn telling_lines(head: &[u8], is_all: bool) -> impl Iterator<Item = &[u8]> {
    head.split_inclusive(|&byte| byte == b'\n' || byte == b'\r')
        .filter(move |line| is_all || line.ends_with(b"\n") || line.ends_with(b"\r"))
        .map(<[u8]>::trim_ascii)
        .filter(|line| !matches!(line, [] | [b'#', ..]))
        .filter(|line| !messages::is_version(line) && !messages::is_delimiter(line))
}

fn starts_with_keyword(line: &[u8]) -> bool {
    let word = line.split(u8::is_ascii_whitespace).next().unwrap_or_default();
    ["prefix", "base", "graph", "@prefix", "@base"]
        .iter()
        .any(|keyword| word.eq_ignore_ascii_case(keyword.as_bytes()))
}

/// N-Quads or TriG, if only one of them has such a line.
fn of_statement(line: &[u8]) -> Option<Format> {
    match NQuadsParser::new().for_slice(line).collect::<Result<Vec<_>, _>>() {
        Ok(quads) => {
            quads.iter().any(|quad| !quad.graph_name.is_default_graph()).then_some(Format::NQuads)
        }
        Err(_) => {
            let mut quads = TriGParser::new().lenient().for_slice(line).take(8);
            quads.all(|quad| quad.is_ok()).then_some(Format::TriG)
        }
    }
}
