//! The HTTP API. `openapi.json` describes it.

mod access;
mod body;
mod console;
mod events;
mod knowledge;
mod listen;
mod metrics;
mod negotiate;
mod queries;
mod results;
mod rules;
mod sparql;
mod timeline;
mod worker;

use std::sync::Arc;

use axum::Router;
use axum::extract::rejection::QueryRejection;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use serde_json::{Value, json};
use tokio::sync::{Semaphore, watch};

pub(super) use self::listen::Listener;
use self::worker::blocking;
use super::Options;
use super::connect::Status;
use super::node::Handle;
use super::refusal::Refusal;
use crate::model::Time;

/// How many SPARQL queries and trials of rules run at once.
const WORKERS: usize = 4;
/// How many streams of results may be open.
const READERS: usize = 256;
const LONGEST_NAME: usize = 100;

/// What all handlers share.
struct Server {
    options: Arc<Options>,
    node: Handle,
    connectors: Vec<Arc<Status>>,
    /// A permit for each byte of the bodies that are being read, parsed or committed.
    memory: Arc<Semaphore>,
    workers: Arc<Semaphore>,
    readers: Arc<Semaphore>,
    /// Changes when the server begins to stop.
    stopping: watch::Receiver<()>,
}

type Shared = axum::extract::State<Arc<Server>>;
type Params<T> = Result<axum::extract::Query<T>, QueryRejection>;
type Outcome = Result<Response, Refusal>;

fn router(
    options: Arc<Options>,
    node: Handle,
    connectors: Vec<Arc<Status>>,
    stopping: watch::Receiver<()>,
) -> Router {
    let server = Arc::new(Server {
        memory: Arc::new(Semaphore::new(body::budget(&options))),
        workers: Arc::new(Semaphore::new(WORKERS)),
        readers: Arc::new(Semaphore::new(READERS)),
        options,
        node,
        connectors,
        stopping,
    });
    let graph_store =
        get(knowledge::get).put(knowledge::put).post(knowledge::post).delete(knowledge::delete);
    let unknown = Refusal::new(StatusCode::NOT_FOUND, "there is no such path; see /openapi.json");
    Router::new()
        .route("/events", post(events::post))
        .route("/clock", get(events::clock).post(events::move_clock))
        .route("/queries", get(queries::list))
        .route("/queries/{name}", get(queries::get).put(queries::put).delete(queries::delete))
        .route("/queries/{name}/pause", post(queries::set_paused::<true>))
        .route("/queries/{name}/resume", post(queries::set_paused::<false>))
        .route("/queries/{name}/runs", get(queries::runs))
        .route("/queries/{name}/results", get(results::follow))
        .route("/queries/{name}/results/{id}", get(timeline::get))
        .route("/check", post(queries::check))
        .route("/knowledge", graph_store)
        .route("/rules", get(rules::list))
        .route("/rules/{name}", get(rules::get).put(rules::put).delete(rules::delete))
        .route("/infer", post(rules::infer))
        .route("/sparql", get(sparql::serve).post(sparql::serve))
        .route("/metrics", get(metrics::get))
        .route("/healthz", get(reply_with(json!({ "status": "ok" }))))
        .merge(console::routes())
        .fallback((unknown.status, reply_with(unknown.body)))
        .method_not_allowed_fallback(async || {
            let message = "this path does not take that method; see /openapi.json";
            Refusal::new(StatusCode::METHOD_NOT_ALLOWED, message)
        })
        .layer(axum::middleware::from_fn_with_state(server.clone(), access::guard))
        .with_state(server)
}

fn reply_with(body: Value) -> ([(header::HeaderName, &'static str); 1], String) {
    ([(header::CONTENT_TYPE, "application/json")], format!("{body}\n"))
}

fn reply(body: Value) -> Outcome {
    Ok(reply_with(body).into_response())
}

/// The answer to a `PUT`.
fn stored(is_new: bool, body: Value) -> Outcome {
    let status = if is_new { StatusCode::CREATED } else { StatusCode::OK };
    Ok((status, reply_with(body)).into_response())
}

/// A header's value. One that is not ASCII is empty.
fn header_text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}

/// Refuses a name that could not be part of an IRI or a file name as it is.
fn check_name(name: &str) -> Result<(), Refusal> {
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
    if is_plain && name.len() <= LONGEST_NAME && !name.starts_with('.') {
        return Ok(());
    }
    Err(Refusal::bad(format!("a name has up to {LONGEST_NAME} letters, digits, `-`, `_` and `.`")))
}

fn parse_time(text: &str) -> Result<Time, Refusal> {
    // In a URL, the plus of a zone stands for a space.
    text.parse().or_else(|_| text.replace(' ', "+").parse()).map_err(Refusal::bad)
}

impl From<QueryRejection> for Refusal {
    fn from(rejection: QueryRejection) -> Self {
        Self::bad(rejection.body_text())
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let mut response = (self.status, reply_with(self.body)).into_response();
        let (name, value) = match self.status {
            StatusCode::UNAUTHORIZED => (header::WWW_AUTHENTICATE, "Bearer"),
            StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => {
                (header::RETRY_AFTER, "1")
            }
            _ => return response,
        };
        response.headers_mut().insert(name, HeaderValue::from_static(value));
        response
    }
}
