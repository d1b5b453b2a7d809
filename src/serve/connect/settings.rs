//! The settings that several connectors have.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::Path;
use std::str::FromStr;
use std::time::Duration;

use axum::http::{HeaderMap, HeaderName, HeaderValue};
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use url::Url;

use super::Break;
use crate::fetch::{Client, Trust};

/// How long an HTTP request may take, with its answer.
const REQUEST: Duration = Duration::from_secs(60);

/// Text that no message may show, given in place or by the name of an environment variable.
#[derive(Clone, Deserialize)]
#[serde(try_from = "toml::Value")]
pub(in crate::serve) struct Secret(String);

impl Secret {
    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl TryFrom<toml::Value> for Secret {
    type Error = String;

    fn try_from(value: toml::Value) -> Result<Self, String> {
        match (value.as_str(), value.get("env").and_then(toml::Value::as_str)) {
            (Some(text), _) => Ok(Self(text.into())),
            (_, Some(name)) => std::env::var(name)
                .map(Self)
                .map_err(|_| format!("the environment variable {name} is not set to text")),
            _ => Err("write this value as \"text\", or as { env = \"VARIABLE\" }".into()),
        }
    }
}

/// A setting that is written as text.
#[derive(Clone, Copy)]
pub(super) struct Parsed<T>(pub T);

impl<'de, T: FromStr<Err: Display>> Deserialize<'de> for Parsed<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // A URL may be a secret.
        let text = Secret::deserialize(deserializer)?;
        text.expose().parse().map(Self).map_err(D::Error::custom)
    }
}

/// Checks a URL whose `schemes` are one without TLS and one with, and the files for its TLS.
pub(super) fn prepare_address(
    url: &Url,
    schemes: [&str; 2],
    tls: &mut Option<Trust>,
    folder: &Path,
) -> Result<(), Break> {
    let [plain, secure] = schemes;
    if !schemes.contains(&url.scheme()) || url.host().is_none() {
        return Err(format!("`url` must start with {plain}:// or {secure}://, and a host").into());
    }
    if !url.username().is_empty() || url.password().is_some() {
        return Err("`url` must not hold a login, which has settings of its own".into());
    }
    let Some(trust) = tls else { return Ok(()) };
    if url.scheme() == plain {
        return Err(format!("`tls` has no effect unless `url` starts with {secure}://").into());
    }
    for path in [&mut trust.ca, &mut trust.certificate, &mut trust.key].into_iter().flatten() {
        *path = folder.join(&path);
    }
    Ok(trust.for_rustls().map(drop)?)
}

/// An HTTP server, and how to be let in there.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Endpoint {
    pub url: Parsed<Url>,
    #[serde(default)]
    headers: BTreeMap<String, Secret>,
    tls: Option<Trust>,
}

impl Endpoint {
    pub fn prepare(&mut self, folder: &Path) -> Result<(), Break> {
        prepare_address(&self.url.0, ["http", "https"], &mut self.tls, folder)?;
        self.headers().map(drop)
    }

    pub fn client(&self) -> Result<Client, Break> {
        let trust = self.tls.clone().unwrap_or_default();
        Ok(Client::confined(&self.url.0, &trust, self.headers()?, REQUEST)?)
    }

    fn headers(&self) -> Result<HeaderMap, Break> {
        let header = |(name, value): (&String, &Secret)| {
            let header = HeaderName::try_from(name).ok().zip(HeaderValue::from_str(&value.0).ok());
            header.ok_or_else(|| format!("the header `{name}` has a character that HTTP forbids"))
        };
        Ok(self.headers.iter().map(header).collect::<Result<_, _>>()?)
    }
}
