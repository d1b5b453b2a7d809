//! The SPARQL 1.1 Protocol: queries read the archive, and updates change the knowledge.

use std::io::{self, Write};
use std::time::Instant;

use axum::body::Bytes;
use axum::extract::{FromRequest, RawQuery, Request, State};
use axum::http::{HeaderMap, Method, header};
use axum::response::IntoResponse;
use tokio::runtime::Handle;
use tokio::sync::mpsc;

use super::access::{Admin, Reader};
use super::body::{Part, TRANSFER, Upload, streamed};
use super::negotiate::{GRAPHS, ROWS, negotiate};
use super::{Outcome, Server, Shared, blocking, knowledge};
use crate::QueryText;
use crate::archive::{Form, Query, QueryError, Snapshot};
use crate::model::Term;
use crate::plan::Functions;
use crate::serve::limit::Limit;
use crate::serve::refusal::Refusal;
use crate::serve::update::Update;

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
    let worker = server.worker().await?;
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
        let (_worker, pipe) = (worker, Pipe(out));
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
