//! Fetches one page, if it has changed.

use std::io::Read;
use std::path::Path;

use axum::body::Bytes;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use url::Url;
use xxhash_rust::xxh3::xxh3_64;

use super::{Inlet, Message};
use crate::fetch::{ACCEPTED, Client, FetchError, text};
use crate::read::Format;
use crate::serve::connect::Break;

/// How to tell that a page is as it was.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Version {
    tag: Option<String>,
    hash: u64,
}

pub(super) enum Fetched {
    Unchanged,
    Gone,
    Changed { message: Message, url: Box<Url>, is_immutable: bool },
}

pub(super) fn fetch(
    client: &Client,
    url: &Url,
    place: String,
    version: &mut Version,
    inlet: &Inlet,
) -> Result<Fetched, Break> {
    let mut headers = HeaderMap::from_iter([(header::ACCEPT, HeaderValue::from_static(ACCEPTED))]);
    // A time of modification would miss a change within its second.
    if let Some(tag) = &version.tag {
        headers.insert(header::IF_NONE_MATCH, tag.parse()?);
    }
    let (url, mut response) = match client.get(url, &headers) {
        Err(FetchError::Status(StatusCode::GONE)) => return Ok(Fetched::Gone),
        Ok((_, it)) if it.status() == StatusCode::NOT_MODIFIED => return Ok(Fetched::Unchanged),
        outcome => outcome?,
    };
    let (mut bytes, limit) = (Vec::new(), u64::from(inlet.connector.options.max_body));
    response.body_mut().as_reader().take(limit + 1).read_to_end(&mut bytes)?;
    let (bytes, tag) =
        (inlet.unpack(bytes.into())?, text(&response, header::ETAG).map(String::from));
    let is_immutable =
        text(&response, header::CACHE_CONTROL).is_some_and(|it| it.contains("immutable"));
    let hash = xxh3_64(&bytes) ^ u64::from(is_immutable);
    if std::mem::replace(version, Version { tag, hash }).hash == hash {
        return Ok(Fetched::Unchanged);
    }
    let stated = text(&response, header::CONTENT_TYPE).and_then(Format::from_media_type);
    let format = inlet.format.or(stated).or_else(|| Format::from_path(Path::new(url.path())));
    let format = format.ok_or("the answer does not tell its format; give the source a `format`")?;
    let message = Message { format: Some(format), ..Message::new(place, bytes) };
    Ok(Fetched::Changed { message, url: url.into(), is_immutable })
}

/// The same RDF, with relative IRIs that start from the page's URL.
pub(super) fn based(bytes: Bytes, format: Option<Format>, url: &Url) -> Bytes {
    let Ok(base) = oxiri::Iri::parse(url.as_str()) else { return bytes };
    match format {
        Some(Format::TriG | Format::Turtle) => {
            let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
            [format!("@base <{base}> . ").as_bytes(), text].concat().into()
        }
        Some(Format::JsonLd | Format::Json) => {
            let mut page = match serde_json::from_slice(&bytes) {
                Ok(page @ Value::Object(_)) => page,
                Ok(nodes) => json!({ "@graph": nodes }),
                Err(_) => return bytes,
            };
            let mut contexts = vec![json!({ "@base": url.as_str() })];
            match page["@context"].take() {
                Value::Array(own) => contexts.extend(own),
                own => contexts.extend((!own.is_null()).then_some(own)),
            }
            page["@context"] = contexts.into();
            page.to_string().into()
        }
        _ => bytes,
    }
}
