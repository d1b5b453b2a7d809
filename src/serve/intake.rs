//! Makes events of the bytes of a request or a message.

use std::io::Read;

use axum::http::StatusCode;

use super::Options;
use super::refusal::Refusal;
use crate::model::{Event, Term, vocab};
use crate::order::{Batch, read_all};
use crate::read::{self, Input, TimePath};

pub(super) const GZIP: &[u8] = b"\x1f\x8b";
const ZSTD: &[u8] = b"\x28\xb5\x2f\xfd";

/// The stream with this IRI, or else `fyke:input`.
pub(super) fn stream(text: Option<&str>) -> Result<Term, Refusal> {
    let Some(text) = text else { return Ok(vocab::fyke::INPUT.clone()) };
    match oxiri::Iri::parse(text.trim_matches(['<', '>'])) {
        Ok(iri) => Ok(Term::iri(&iri)),
        Err(error) => Err(Refusal::bad(format!("the stream `{text}` is not a full IRI: {error}"))),
    }
}

/// An input's events in stream order, read as the server's options say. `time_path` is for when
/// those name none.
pub(super) fn read(
    mut input: Input,
    time_path: Option<&TimePath>,
    options: &Options,
) -> Result<Batch<Event>, Refusal> {
    let own = options.mappings.iter().find(|(stream, _)| Some(stream) == input.stream.as_ref());
    input.mapping = own.map(|(_, mapping)| mapping.clone());
    let mut reading = read::Options { format: None, ..options.reading.clone() };
    reading.time_property = reading.time_property.or_else(|| time_path.cloned());
    read_all(input, &reading).map_err(Refusal::bad)
}

pub(super) fn gunzip(packed: &[u8], limit: u32) -> Result<Vec<u8>, Refusal> {
    let mut bytes = Vec::new();
    (flate2::read::MultiGzDecoder::new(packed).take(u64::from(limit) + 1).read_to_end(&mut bytes))
        .map_err(|error| Refusal::bad(format!("the body is not gzip: {error}")))?;
    within(bytes.len() as u64, limit).map(|()| bytes)
}

/// Refuses what the readers would unpack, since they have no regard for the server's limit.
pub(super) fn check_unpacked(bytes: &[u8]) -> Result<(), Refusal> {
    if !bytes.starts_with(GZIP) && !bytes.starts_with(ZSTD) {
        return Ok(());
    }
    let message = "the body is compressed; use gzip, and over HTTP say `Content-Encoding: gzip`";
    Err(Refusal::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, message))
}

pub(super) fn within(size: u64, limit: u32) -> Result<(), Refusal> {
    if size <= limit.into() {
        return Ok(());
    }
    let message =
        format!("the body passes the limit of {limit} bytes; split it, or raise --max-body");
    Err(Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, message))
}
