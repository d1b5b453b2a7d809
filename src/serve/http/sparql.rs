//! The SPARQL 1.1 Protocol: queries read the archive, and updates change the knowledge.

use std::io::{self, Write};
use std::time::Instant;

use axum::body::Bytes;
use axum::extract::{FromRequest, RawQuery, Request, State};
use axum::http::{HeaderMap, Method, StatusCode, header};
use axum::response::IntoResponse;
use tokio::runtime::Handle;
use tokio::sync::mpsc;

use super::access::{Admin, Reader, text};
use super::body::{Part, TRANSFER, Upload, streamed};
use super::{Outcome, Server, Shared, blocking, knowledge};
use crate::QueryText;
use crate::archive::{Form, Query, QueryError, Snapshot};
use crate::model::Term;
use crate::output::Format;
use crate::plan::Functions;
use crate::serve::limit::Limit;
use crate::serve::refusal::Refusal;
use crate::serve::update::Update;

/// Media types and their formats, the default first.
pub(super) type Offers = [(&'static str, Format)];

const ROWS: &Offers = &[
    ("application/sparql-results+json", Format::Json),
    ("application/sparql-results+xml", Format::Xml),
    ("text/csv", Format::Csv),
    ("text/tab-separated-values", Format::Tsv),
    ("application/json", Format::Json),
    ("application/xml", Format::Xml),
];

pub(super) const GRAPHS: &Offers = &[
    ("text/turtle", Format::Turtle),
    ("application/n-triples", Format::Ntriples),
    ("application/rdf+xml", Format::RdfXml),
    ("application/ld+json", Format::JsonLd),
    ("application/trig", Format::Trig),
    ("application/n-quads", Format::Nquads),
];

/// The offer that the `Accept` header likes best.
pub(super) fn negotiate(headers: &HeaderMap, offers: &Offers) -> Result<(String, Format), Refusal> {
    let ranges = text(headers, "accept").unwrap_or("*/*").split(',').filter_map(|range| {
        let mut parts = range.split(';').map(str::trim);
        let wanted = parts.next()?.to_ascii_lowercase();
        let quality = parts.find_map(|part| part.strip_prefix("q=")?.parse().ok()).unwrap_or(1_f32);
        let start = wanted.strip_suffix('*').map(|start| start.trim_start_matches("*/"));
        let fits = |offer: &&(&str, _)| {
            start.map_or(offer.0 == wanted, |start| offer.0.starts_with(start))
        };
        Some(((quality * 1000.) as u32, start.is_none(), offers.iter().find(fits)?))
    });
    match ranges.rev().max_by_key(|&(quality, is_exact, _)| (quality, is_exact)) {
        Some((1.., _, (name, format))) if name.starts_with("text/") => {
            Ok((format!("{name}; charset=utf-8"), *format))
        }
        Some((1.., _, &(name, format))) => Ok((name.into(), format)),
        _ => {
            let names: Vec<_> = offers.iter().map(|offer| offer.0).collect();
            let message = format!("this answer can be had as {}", names.join(", "));
            Err(Refusal::new(StatusCode::NOT_ACCEPTABLE, message))
        }
    }
}

pub(super) async fn serve(
    caller: Reader,
    State(server): Shared,
    RawQuery(url): RawQuery,
    request: Request,
) -> Outcome {
    let (is_post, headers) = (request.method() == Method::POST, request.headers().clone());
    let decode = |bytes: &[u8]| Vec::from_iter(form_urlencoded::parse(bytes).into_owned());
    let mut fields = decode(url.unwrap_or_default().as_bytes());
    if is_post {
        let upload = Upload::from_request(request, &server).await?;
        match upload.media_type.as_str() {
            "application/x-www-form-urlencoded" => fields.extend(decode(&upload.bytes)),
            "application/sparql-query" => fields.push(("query".into(), upload.text()?)),
            "application/sparql-update" => fields.push(("update".into(), upload.text()?)),
            _ => {
                return Err(upload
                    .unsupported("application/sparql-query, application/sparql-update or a form"));
            }
        }
    }
    let all = |name| -> Vec<_> {
        fields.iter().filter(|field| field.0 == name).map(|field| field.1.clone()).collect()
    };
    match (&all("query")[..], &all("update")[..]) {
        ([text], []) => {
            let graphs = ["default-graph-uri", "named-graph-uri"];
            let graphs = graphs.map(|name| all(name).iter().map(|iri| Term::iri(iri)).collect());
            query(&server, caller, text.clone(), graphs, headers).await
        }
        ([], [text]) if is_post => {
            Admin::identify(&server, &headers)?;
            update(&server, text.clone()).await
        }
        _ => Err(Refusal::bad("give one `query`, or POST one `update`")),
    }
}

async fn update(server: &Server, text: String) -> Outcome {
    let (update, options) = (blocking(move || Update::parse(&text)).await?, server.options.clone());
    let counts = server.node.call(move |node| {
        let limit = Limit::new("the update", &options);
        let [delete, insert] = update.evaluate(node.engine.knowledge(), &limit)?;
        node.edit(&delete, &insert)
    });
    knowledge::edited(counts.await?)
}

async fn query(
    server: &Server,
    caller: Reader,
    text: String,
    [default, named]: [Vec<Term>; 2],
    headers: HeaderMap,
) -> Outcome {
    let permit = server.worker().await?;
    let text = QueryText::new("query", text);
    let mut query = blocking(move || Ok(Query::parse(&text, &Functions::default())?)).await?;
    if !default.is_empty() || !named.is_empty() {
        query = query.with_dataset(default, Some(named));
    }
    let (media_type, format) =
        negotiate(&headers, if *query.form() == Form::Graph { GRAPHS } else { ROWS })?;
    server.node.call(|node| Ok(node.catch_up()?)).await?;
    let (options, (out, mut parts)) = (server.options.clone(), mpsc::channel(2));
    tokio::task::spawn_blocking(move || {
        let (_permit, pipe) = (permit, Pipe(out));
        let run = || {
            let mut archive = Snapshot::open(&options.folder).map_err(QueryError::from)?;
            let (began, mut limits) = (Instant::now(), options.sparql);
            if let Some(streams) = &caller.streams {
                archive = archive.restricted(streams, limits)?;
                limits.time = limits.time.saturating_sub(began.elapsed());
            }
            match query.write(&archive, limits, format, &pipe).map_err(Refusal::bad)? {
                Err(QueryError::Time(_)) => Err(QueryError::Time(options.sparql.time).into()),
                outcome => Ok(outcome.map(drop)?),
            }
        };
        _ = pipe.send(run().map(|()| Bytes::new()));
    });
    // The writer gathers a good deal before its first part, so most failures get their own status.
    let lost = || Refusal::failed("the query failed");
    let first = parts.recv().await.ok_or_else(lost)??;
    Ok(([(header::CONTENT_TYPE, media_type)], streamed(first, parts)).into_response())
}

/// Carries an answer from the thread that makes it, which waits for a slow reader but not for ever.
struct Pipe(mpsc::Sender<Part>);

impl Pipe {
    fn send(&self, part: Part) -> io::Result<()> {
        let sent = Handle::current().block_on(self.0.send_timeout(part, TRANSFER));
        sent.map_err(|_| io::ErrorKind::BrokenPipe.into())
    }
}

impl Write for &Pipe {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.send(Ok(Bytes::copy_from_slice(bytes))).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
