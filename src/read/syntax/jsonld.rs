//! JSON-LD, parsed by `oxjsonld` a record at a time.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use oxjsonld::{JsonLdParser, JsonLdRemoteDocument};
use oxrdf::Quad;

use super::quads::{self, Labels};
use super::terms::{Invalid, Terms};
use super::{BASE, json};
use crate::read::piece::Piece;
use crate::read::source::Chunk;

/// The text of remote contexts, by URL.
pub type Contexts = Arc<BTreeMap<String, Vec<u8>>>;

pub(super) fn parse(
    chunk: &Chunk,
    layout: &json::Layout,
    contexts: &Contexts,
    terms: &mut Terms,
    emit: &mut impl FnMut(Piece),
) {
    let mut pieces = Vec::new();
    for (line, record) in layout.with_lines(chunk) {
        let bytes = &chunk.bytes[record.span.clone()];
        let text: Cow<'_, [u8]> = layout
            .opening
            .as_ref()
            .map_or(bytes.into(), |opening| [opening, bytes, b"]}"].concat().into());
        let offset = chunk.offset + record.span.start as u64;
        let scope = chunk.document.scope_at(offset);
        let outcome = record.text(&chunk.bytes).and_then(|_| match quads(&text, contexts)? {
            quads if quads.is_empty() => {
                Err("this record has no statements; it needs a @context, or a --mapping".into())
            }
            quads => quads::convert(
                &quads,
                line,
                &mut Labels::new(&scope, offset, &text),
                terms,
                &mut pieces,
            ),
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
