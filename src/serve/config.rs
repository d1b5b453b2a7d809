//! The configuration file: who may connect and how, and the connectors.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::connect::{self, Secret, Sink, Source};
use crate::model::Term;

/// A shorter secret could be guessed.
const SHORTEST_SECRET: usize = 16;

/// Tokens, TLS, host names and connectors. The default lets in anyone on the same machine, and nobody else.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    #[serde(rename = "token")]
    pub(super) tokens: Vec<Token>,
    pub(super) tls: Option<Tls>,
    /// Names by which the server is reached, besides `localhost` and addresses.
    pub(super) hosts: Vec<String>,
    /// Whether something else, such as a proxy, keeps tokens from being overheard.
    plain_http: bool,
    #[serde(rename = "source")]
    pub(super) sources: BTreeMap<String, Source>,
    #[serde(rename = "sink")]
    pub(super) sinks: BTreeMap<String, Sink>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Token {
    pub secret: Secret,
    scopes: Vec<Scope>,
    streams: Option<Vec<String>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Scope {
    Read,
    Ingest,
    Admin,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Tls {
    pub certificate: PathBuf,
    pub key: PathBuf,
}

/// Why a configuration cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ConfigError {
    /// A file cannot be read, or does not hold what it should.
    #[error("cannot use {}: {reason}", path.display())]
    File {
        /// The configuration, or a file that it names.
        path: PathBuf,
        /// What is wrong with it.
        reason: String,
    },
    /// Other machines could connect with no token.
    #[error("{0} is not a loopback address, so it needs tokens; add a [[token]] to --config")]
    NoTokens(SocketAddr),
    /// Tokens would cross the network in the clear.
    #[error(
        "on {0} tokens could be overheard; add [tls] to --config, or `plain_http = true` if a proxy \
         or a private network protects them"
    )]
    NoTls(SocketAddr),
}

impl ConfigError {
    pub(super) fn file(path: &Path, reason: impl ToString) -> Self {
        Self::File { path: path.into(), reason: reason.to_string() }
    }
}

impl Config {
    /// Reads a TOML file. Paths in it start from its folder.
    pub fn read(path: &Path) -> Result<Self, ConfigError> {
        let text = std::fs::read_to_string(path).map_err(|error| ConfigError::file(path, error))?;
        // The parser's own message quotes the line, which may hold a secret.
        let mut config: Self = toml::from_str(&text).map_err(|error| {
            let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
            let line = before.matches('\n').count() + 1;
            ConfigError::file(path, format!("line {line}: {}", error.message()))
        })?;
        for (number, token) in (1..).zip(&config.tokens) {
            let wrong = |reason| ConfigError::file(path, format!("token {number} {reason}"));
            token.check().map_err(wrong)?;
        }
        let folder = path.parent().unwrap_or(path);
        connect::prepare(&mut config.sources, &mut config.sinks, folder)
            .map_err(|reason| ConfigError::file(path, reason))?;
        if let Some(tls) = &mut config.tls {
            *tls = Tls { certificate: folder.join(&tls.certificate), key: folder.join(&tls.key) };
        }
        Ok(config)
    }

    /// Refuses an address that other machines can reach, unless it is guarded.
    pub(super) fn check(&self, address: SocketAddr) -> Result<(), ConfigError> {
        match address.ip().to_canonical().is_loopback() {
            false if self.tokens.is_empty() => Err(ConfigError::NoTokens(address)),
            false if self.tls.is_none() && !self.plain_http => Err(ConfigError::NoTls(address)),
            _ => Ok(()),
        }
    }
}

impl Token {
    pub fn has(&self, scope: Scope) -> bool {
        self.scopes.contains(&scope) || self.scopes.contains(&Scope::Admin)
    }

    /// The streams that it is limited to.
    pub fn streams(&self) -> Option<Vec<Term>> {
        Some(self.streams.as_ref()?.iter().map(|iri| Term::iri(iri)).collect())
    }

    fn check(&self) -> Result<(), String> {
        let is_bad = |iri: &&String| oxiri::Iri::parse(iri.as_str()).is_err();
        if self.secret.expose().len() < SHORTEST_SECRET {
            Err(format!(
                "needs a secret of at least {SHORTEST_SECRET} characters; `openssl rand -hex 32` makes one"
            ))
        } else if self.streams.is_some() && self.has(Scope::Admin) {
            Err("cannot be limited to streams, since an admin's queries may read any".into())
        } else if let Some(iri) = self.streams.iter().flatten().find(is_bad) {
            Err(format!("names the stream `{iri}`, which is not a full IRI"))
        } else {
            Ok(())
        }
    }
}
