//! Why a request was not carried out, in the form that its sender gets.

use std::fmt::Display;

use axum::http::StatusCode;
use serde_json::{Value, json};

use super::ServeError;
use crate::Diagnostic;
use crate::archive::{ArchiveError, QueryError, RunError};
use crate::enrich::KnowledgeError;

#[derive(Debug, thiserror::Error)]
#[error("{}", self.message())]
pub(super) struct Refusal {
    pub status: StatusCode,
    /// An object with `error`, and where they are known `line`, `column`, `length` and `help`.
    pub body: Value,
}

impl Refusal {
    pub fn new(status: StatusCode, message: impl Display) -> Self {
        Self { status, body: json!({ "error": message.to_string() }) }
    }

    pub fn bad(message: impl Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    pub fn failed(error: impl Display) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, error)
    }

    pub fn missing(what: &str, name: &str) -> Self {
        Self::new(StatusCode::NOT_FOUND, format!("there is no {what} called {name}"))
    }

    pub fn busy() -> Self {
        Self::new(StatusCode::TOO_MANY_REQUESTS, "the server is busy; send the request again")
    }

    pub fn stopping() -> Self {
        let message = "the server is stopping; send the request again when it is back";
        Self::new(StatusCode::SERVICE_UNAVAILABLE, message)
    }

    pub fn with(mut self, field: &str, value: impl Into<Value>) -> Self {
        self.body[field] = value.into();
        self
    }

    pub fn message(&self) -> &str {
        self.body["error"].as_str().unwrap_or_default()
    }
}

/// An error or a warning, with its place.
pub(super) fn describe(diagnostic: &Diagnostic, field: &str) -> Value {
    let (line, column) = diagnostic.position();
    json!({
        field: diagnostic.message(),
        "line": line,
        "column": column,
        "length": diagnostic.span().len(),
        "help": diagnostic.advice(),
    })
}

impl From<Diagnostic> for Refusal {
    fn from(diagnostic: Diagnostic) -> Self {
        Self { status: StatusCode::BAD_REQUEST, body: describe(&diagnostic, "error") }
    }
}

impl From<KnowledgeError> for Refusal {
    fn from(error: KnowledgeError) -> Self {
        let help = miette::Diagnostic::help(&error).map(|help| help.to_string());
        Self::bad(&error).with("help", help)
    }
}

impl From<QueryError> for Refusal {
    fn from(error: QueryError) -> Self {
        let status = match error {
            QueryError::Syntax(diagnostic) => return diagnostic.into(),
            QueryError::Time(_) | QueryError::Memory(_) => StatusCode::UNPROCESSABLE_ENTITY,
            QueryError::Archive(_) => StatusCode::INTERNAL_SERVER_ERROR,
            _ => StatusCode::BAD_REQUEST,
        };
        Self::new(status, error)
    }
}

/// What a call on the node can end in.
pub(super) enum Failure {
    /// Nothing has changed.
    Refused(Refusal),
    /// Memory and disk may disagree, so the server must stop.
    Fatal(ServeError),
}

macro_rules! failures {
    ($variant:ident: $($source:ty),+) => {$(
        impl From<$source> for Failure {
            fn from(error: $source) -> Self {
                Self::$variant(error.into())
            }
        }
    )+};
}

failures!(Refused: Refusal, Diagnostic, KnowledgeError);
failures!(Fatal: ServeError, RunError, ArchiveError);

impl From<Failure> for ServeError {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Refused(refusal) => Self::State(refusal.message().into()),
            Failure::Fatal(error) => error,
        }
    }
}
