//! Reads the bodies of requests, and writes those of long answers, in bounded memory and time.

use std::future::ready;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use axum::extract::{FromRequest, Request};
use axum::http::{HeaderMap, StatusCode};
use futures_util::{StreamExt, stream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio::time::timeout;

use super::{Server, blocking, header_text};
use crate::serve::Options;
use crate::serve::intake::{check_unpacked, gunzip, within};
use crate::serve::refusal::Refusal;

/// How long a body may take to arrive, and a reader to take the next part of an answer.
pub(super) const TRANSFER: Duration = Duration::from_secs(60);
/// What a request counts for, however small it is.
const SMALLEST: u32 = 16 << 10;

/// The bytes that all bodies together may have at one time.
pub(super) fn budget(options: &Options) -> usize {
    (options.max_body as usize).saturating_mul(2).clamp(64 << 20, Semaphore::MAX_PERMITS)
}

/// A whole body, unpacked.
pub(super) struct Upload {
    pub bytes: Vec<u8>,
    /// In lower case, without parameters.
    pub media_type: String,
    pub permit: OwnedSemaphorePermit,
}

impl Upload {
    pub fn text(&self) -> Result<String, Refusal> {
        let text = str::from_utf8(&self.bytes);
        let text = text.map_err(|error| Refusal::bad(format!("the body is not UTF-8: {error}")))?;
        Ok(text.trim_start_matches('\u{feff}').into())
    }

    pub fn unsupported(&self, wanted: &str) -> Refusal {
        let message = format!("cannot read the Content-Type `{}`; send {wanted}", self.media_type);
        Refusal::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, message)
    }
}

impl FromRequest<Arc<Server>> for Upload {
    type Rejection = Refusal;

    async fn from_request(request: Request, server: &Arc<Server>) -> Result<Self, Refusal> {
        let ((parts, body), limit) = (request.into_parts(), server.options.max_body);
        let media_type =
            header_text(&parts.headers, "content-type").and_then(|all| all.split(';').next());
        let media_type = media_type.unwrap_or_default().trim().to_ascii_lowercase();
        let is_gzip = is_gzip(&parts.headers)?;
        let announced = body.size_hint().exact();
        within(announced.unwrap_or(0), limit)?;
        let size = announced.filter(|_| !is_gzip).map_or(limit, |size| size as u32);
        let mut permit = server.turn(&server.memory, size.max(SMALLEST)).await?;

        let slow = format!("the body did not arrive within {TRANSFER:?}");
        let bytes = timeout(TRANSFER, receive(body, limit)).await;
        let mut bytes = bytes.map_err(|_| Refusal::new(StatusCode::REQUEST_TIMEOUT, slow))??;
        if is_gzip {
            bytes = blocking(move || gunzip(&bytes, limit)).await?;
        }
        check_unpacked(&bytes)?;
        drop(permit.split(permit.num_permits().saturating_sub(bytes.len().max(SMALLEST as usize))));
        Ok(Self { bytes, media_type, permit })
    }
}

fn is_gzip(headers: &HeaderMap) -> Result<bool, Refusal> {
    match &*header_text(headers, "content-encoding").unwrap_or("identity").to_ascii_lowercase() {
        "identity" => Ok(false),
        "gzip" | "x-gzip" => Ok(true),
        other => {
            let message = format!("cannot read the Content-Encoding `{other}`; use gzip");
            Err(Refusal::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, message))
        }
    }
}

async fn receive(body: Body, limit: u32) -> Result<Vec<u8>, Refusal> {
    let mut bytes = Vec::with_capacity(body.size_hint().lower() as usize);
    let mut parts = body.into_data_stream();
    while let Some(part) = parts.next().await {
        let part = part.map_err(|error| Refusal::bad(format!("the body broke off: {error}")))?;
        within((bytes.len() + part.len()) as u64, limit)?;
        bytes.extend_from_slice(&part);
    }
    Ok(bytes)
}

/// A part of a long answer, or why it breaks off. An empty part is its end.
pub(super) type Part = Result<Bytes, Refusal>;

/// An answer that is sent as it is made. If it does not come to its end the connection is cut, so
/// that the reader cannot take a part for the whole.
pub(super) fn streamed(first: Bytes, mut rest: mpsc::Receiver<Part>) -> Body {
    let rest = stream::poll_fn(move |task| rest.poll_recv(task).map(Some));
    let parts = stream::iter([Some(Ok(first))])
        .chain(rest)
        .map(|part| part.and_then(Result::ok).ok_or(io::Error::from(io::ErrorKind::UnexpectedEof)));
    Body::from_stream(parts.take_while(|part| ready(!part.as_ref().is_ok_and(Bytes::is_empty))))
}
