//! JSON-LD, parsed by `oxjsonld`.
//!
//! Working out a context can cost far more than a record does, so records that share one are parsed
//! together, with a marker after each. If anything is amiss there, each is parsed alone.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use memchr::memmem;
use oxjsonld::{JsonLdParser, JsonLdRemoteDocument};
use oxrdf::Quad;

use super::quads::{self, Labels};
use super::terms::{Invalid, Terms};
use super::{BASE, json};
use crate::read::piece::Piece;
use crate::read::source::Chunk;

/// The text of remote contexts, by URL.
pub type Contexts = Arc<BTreeMap<String, Vec<u8>>>;

const MARKER: &str = "urn:fyke:record";
const MOST_TOGETHER: usize = 256;
const NO_STATEMENTS: &str = "this record has no statements; it needs a @context, or a --mapping";

pub(super) fn parse(
    chunk: &Chunk,
    layout: &json::Layout,
    contexts: &Contexts,
    terms: &mut Terms,
    emit: &mut impl FnMut(Piece),
) {
    let (mut pieces, opening) = (Vec::new(), layout.opening.as_deref());
    let items: Vec<_> = layout
        .records
        .iter()
        .map(|record| Item::of(record.text(&chunk.bytes).ok()?, opening))
        .collect();
    let alike = items.chunk_by(|a, b| a.map(|a| a.head) == b.map(|b| b.head));
    let parsed = alike.flat_map(|alike| alike.chunks(MOST_TOGETHER)).flat_map(|group| {
        let mut each = together(group, contexts).unwrap_or_default().into_iter();
        group.iter().map(move |_| each.next())
    });
    for ((line, record), parsed) in layout.with_lines(chunk).zip(parsed) {
        let bytes = &chunk.bytes[record.span.clone()];
        let text: Cow<'_, [u8]> = layout
            .opening
            .as_ref()
            .map_or(bytes.into(), |opening| [opening, bytes, b"]}"].concat().into());
        let offset = chunk.offset + record.span.start as u64;
        let scope = chunk.document.scope_at(offset);
        let outcome = record.text(&chunk.bytes).and_then(|_| {
            let quads = parsed.map_or_else(|| quads(&text, contexts), Ok)?;
            if quads.is_empty() {
                return Err(NO_STATEMENTS.into());
            }
            let mut labels = Labels::new(&scope, offset, &text);
            quads::convert(&quads, line, &mut labels, terms, &mut pieces)
        });
        match outcome {
            Ok(()) => pieces.drain(..).for_each(&mut *emit),
            Err(reason) => emit(Piece::Rejected(chunk.document.reject(line, reason, &text).into())),
        }
        pieces.clear();
        if chunk.document.is_framed {
            emit(Piece::Boundary);
        }
    }
}

/// A record as an item of a `@graph`.
#[derive(Clone, Copy)]
struct Item<'a> {
    /// The document up to the end of its context, or if the record has none, up to the first item.
    head: &'a [u8],
    /// The record, less its opening brace and its context.
    members: &'a [u8],
    has_context: bool,
}

impl<'a> Item<'a> {
    fn of(record: &'a [u8], opening: Option<&'a [u8]>) -> Option<Self> {
        let (head, members) = match opening {
            Some(opening) => (opening, record.strip_prefix(b"{")?),
            None => json::split_context(record)?,
        };
        let is_plain = json::is_one_value(record) && memmem::find(members, b"@context").is_none();
        is_plain.then_some(Self { head, members, has_context: opening.is_none() })
    }
}

/// The quads of each of some records with one context, if they are sure to be what each gives alone.
fn together(group: &[Option<Item<'_>>], contexts: &Contexts) -> Option<Vec<Vec<Quad>>> {
    let [Some(Item { head, has_context, .. }), _, ..] = *group else { return None };
    // Such a context would not reach the items.
    let stays = |text: &[u8]| memmem::find(text, b"@propagate").is_some();
    if stays(head) || contexts.values().any(|text| stays(text)) {
        return None;
    }
    let marker = format!(r#",{{"@id":"{MARKER}","{MARKER}":0}},"#);
    let mut text = [head, if has_context { br#","@graph":["# } else { b"" }].concat();
    for item in group.iter().flatten() {
        [b"{", item.members, marker.as_bytes()]
            .iter()
            .for_each(|part| text.extend_from_slice(part));
    }
    text.extend_from_slice(b"{}]}");
    let mut each = vec![Vec::new()];
    for quad in quads(&text, contexts).ok()? {
        match quad.predicate.as_str() {
            MARKER => each.push(Vec::new()),
            // Alone, a record with nothing but a `@graph` would mean the default graph.
            _ if has_context && quad.graph_name.is_blank_node() => return None,
            _ => each.last_mut()?.push(quad),
        }
    }
    (each.pop()?.is_empty() && each.len() == group.len()).then_some(each)
}

fn quads(text: &[u8], contexts: &Contexts) -> Result<Vec<Quad>, Invalid> {
    let contexts = contexts.clone();
    // A strict parser would drop a triple with a wrong IRI in silence; `Terms` reports it.
    let parser = JsonLdParser::new().lenient().with_base_iri(BASE).unwrap_or_default();
    let parser = parser.for_slice(text).with_load_document_callback(move |url, _| {
        match contexts.get(url).or_else(|| contexts.get(url.strip_prefix(BASE)?)) {
            Some(document) => {
                Ok(JsonLdRemoteDocument { document: document.clone(), document_url: url.into() })
            }
            None => {
                let url = url.trim_start_matches(BASE);
                Err(format!(
                    "contexts are not fetched; save it, and give it with --context {url}=FILE"
                )
                .into())
            }
        }
    });
    let mut quads = parser.collect::<Result<Vec<_>, _>>().map_err(|error| error.to_string())?;
    // A property that no context defines is not data, as JSON-LD has it.
    quads.retain(|quad| quad.predicate.as_str().contains(':'));
    Ok(quads)
}
