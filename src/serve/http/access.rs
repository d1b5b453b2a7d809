//! Who may do what: foreign web pages nothing, and the bearers of tokens what their scopes allow.

use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::{FromRequestParts, Request, State};
use axum::http::request::Parts;
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use subtle::ConstantTimeEq;

use super::{Server, Shared, header_text};
use crate::model::Term;
use crate::serve::config::{Config, Scope};
use crate::serve::refusal::Refusal;

/// Whatever an answer holds, a browser runs only the console's own files, and in no other page.
const PROTECTION: [(&str, &str); 4] = [
    (
        "content-security-policy",
        "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    ),
    ("x-content-type-options", "nosniff"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cache-control", "no-store"),
];

fn forbidden(message: impl std::fmt::Display) -> Refusal {
    Refusal::new(StatusCode::FORBIDDEN, message)
}

pub(super) async fn guard(State(server): Shared, request: Request, next: Next) -> Response {
    let mut response = match check_origin(&server.options.config, &request) {
        Ok(()) => next.run(request).await,
        Err(refusal) => refusal.into_response(),
    };
    for (name, value) in PROTECTION {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

fn check_origin(config: &Config, request: &Request) -> Result<(), Refusal> {
    let headers = request.headers();
    let authority = header_text(headers, "host").unwrap_or_default();
    // Any other name could be one that a foreign page has pointed at this address.
    let is_ours = |host: &str| {
        host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
            || host.eq_ignore_ascii_case("localhost")
            || config.hosts.iter().any(|known| host.eq_ignore_ascii_case(known))
    };
    if !authority.parse::<Authority>().is_ok_and(|authority| is_ours(authority.host())) {
        return Err(forbidden(format!(
            "this server is not called `{authority}`; add the name to `hosts` in --config"
        )));
    }
    let is_same = |origin: &str| {
        origin.split_once("://").is_some_and(|(_, own)| own.eq_ignore_ascii_case(authority))
    };
    // Browsers send no Origin with a plain GET. Other pages may link to the console all the same.
    let is_foreign =
        matches!(header_text(headers, "sec-fetch-site"), Some("cross-site" | "same-site"));
    match header_text(headers, "origin").is_none_or(is_same)
        && (!is_foreign || request.uri() == "/")
    {
        true => Ok(()),
        false => Err(forbidden("requests from other web pages are refused")),
    }
}

/// A caller who has a scope. A handler that takes one runs for nobody else.
pub(super) struct Caller<const SCOPE: usize> {
    /// The streams that the caller is limited to.
    pub streams: Option<Vec<Term>>,
}

const SCOPES: [(Scope, &str); 3] =
    [(Scope::Read, "read"), (Scope::Ingest, "ingest"), (Scope::Admin, "admin")];

pub(super) type Reader = Caller<0>;
pub(super) type Ingester = Caller<1>;
pub(super) type Admin = Caller<2>;

/// A reader who is not limited to some streams.
pub(super) struct Overseer;

impl<const SCOPE: usize> Caller<SCOPE> {
    pub fn identify(server: &Server, headers: &HeaderMap) -> Result<Self, Refusal> {
        let tokens = &server.options.config.tokens;
        if tokens.is_empty() {
            return Ok(Self { streams: None });
        }
        let credentials = header_text(headers, header::AUTHORIZATION.as_str())
            .and_then(|value| value.split_once(' '));
        let secret = credentials.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        let secret = secret.map_or("", |(_, secret)| secret.trim()).as_bytes();
        let Some(token) =
            tokens.iter().find(|token| token.secret.expose().as_bytes().ct_eq(secret).into())
        else {
            let message = "send a valid token, as `Authorization: Bearer TOKEN`";
            return Err(Refusal::new(StatusCode::UNAUTHORIZED, message));
        };
        match SCOPES[SCOPE] {
            (scope, _) if token.has(scope) => Ok(Self { streams: token.streams() }),
            (_, name) => Err(forbidden(format!("this needs a token with the scope `{name}`"))),
        }
    }

    pub fn check(&self, stream: &Term) -> Result<(), Refusal> {
        match &self.streams {
            Some(streams) if !streams.contains(stream) => {
                Err(forbidden(format!("this token is not for the stream {stream}")))
            }
            _ => Ok(()),
        }
    }
}

impl<const SCOPE: usize> FromRequestParts<Arc<Server>> for Caller<SCOPE> {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, server: &Arc<Server>) -> Result<Self, Refusal> {
        Self::identify(server, &parts.headers)
    }
}

impl FromRequestParts<Arc<Server>> for Overseer {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, server: &Arc<Server>) -> Result<Self, Refusal> {
        match Reader::identify(server, &parts.headers)?.streams {
            None => Ok(Self),
            Some(_) => Err(forbidden("this needs a token that is not limited to some streams")),
        }
    }
}
