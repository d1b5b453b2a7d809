//! A blocking HTTP client. A URL's path may be a secret, so its errors name none.

mod trust;

use std::path::PathBuf;
use std::time::Duration;

use ureq::http::{HeaderMap, Method, Request, StatusCode, header};
use url::{Origin, Url};

pub(crate) use self::trust::Trust;

/// How long connecting may take, and how long the other side may then be silent.
const CONNECTING: Duration = Duration::from_secs(10);
const SILENCE: Duration = Duration::from_secs(30);
const MOST_REDIRECTS: usize = 10;
/// What to ask for as events. Formats with graphs come first, since they say which triples are whose.
pub(crate) const ACCEPTED: &str = "application/trig, application/n-quads, text/turtle;q=0.9, \
    application/n-triples;q=0.9, application/ld+json;q=0.8, */*;q=0.1";

pub(crate) type Response = ureq::http::Response<ureq::Body>;

#[derive(Debug, thiserror::Error)]
pub(crate) enum FetchError {
    #[error("cannot use {}: {reason}", path.display())]
    Pem { path: PathBuf, reason: String },
    #[error("{0}")]
    Transport(ureq::Error),
    #[error("the answer is {0}")]
    Status(StatusCode),
    #[error("it leads to {}, which is another origin", .0.ascii_serialization())]
    Foreign(Origin),
    #[error("the URL is not one that HTTP can ask for")]
    Url,
}

impl From<ureq::Error> for FetchError {
    fn from(error: ureq::Error) -> Self {
        match error {
            ureq::Error::BadUri(_) | ureq::Error::Http(_) => Self::Url,
            error => Self::Transport(error),
        }
    }
}

/// Clones share their connections.
#[derive(Clone)]
pub(crate) struct Client {
    agent: ureq::Agent,
    /// The one origin that it may ask, and what it adds to each request there.
    home: Option<(Origin, HeaderMap)>,
}

impl Client {
    /// A client that follows redirects anywhere, and waits for as long as bytes keep coming.
    pub fn new() -> Result<Self, FetchError> {
        Ok(Self { agent: agent(&Trust::default(), None)?, home: None })
    }

    /// A client for the origin of `url` alone, whose requests end within a time.
    pub fn confined(
        url: &Url,
        trust: &Trust,
        headers: HeaderMap,
        time: Duration,
    ) -> Result<Self, FetchError> {
        Ok(Self { agent: agent(trust, Some(time))?, home: Some((url.origin(), headers)) })
    }

    /// One request, and its answer whatever the status.
    pub fn send(
        &self,
        method: Method,
        url: &Url,
        mut headers: HeaderMap,
        body: Option<&[u8]>,
    ) -> Result<Response, FetchError> {
        match &self.home {
            Some((origin, _)) if *origin != url.origin() => {
                return Err(FetchError::Foreign(url.origin()));
            }
            Some((_, own)) => headers.extend(own.clone()),
            None => {}
        }
        let mut request = Request::new(());
        *request.uri_mut() = url.as_str().parse().map_err(|_| FetchError::Url)?;
        (*request.method_mut(), *request.headers_mut()) = (method, headers);
        Ok(match body {
            Some(body) => self.agent.run(request.map(|()| body)),
            None => self.agent.run(request),
        }?)
    }

    /// The document at a URL, or word that it has not changed, and where the redirects ended.
    pub fn get(&self, url: &Url, headers: &HeaderMap) -> Result<(Url, Response), FetchError> {
        let mut url = url.clone();
        for _ in 0..=MOST_REDIRECTS {
            let response = self.send(Method::GET, &url, headers.clone(), None)?;
            match (response.status(), text(&response, header::LOCATION)) {
                (status, _) if status.is_success() || status == StatusCode::NOT_MODIFIED => {
                    return Ok((url, response));
                }
                (status, Some(next)) if status.is_redirection() => {
                    url = url.join(next).map_err(|_| FetchError::Url)?;
                }
                (status, _) => return Err(FetchError::Status(status)),
            }
        }
        Err(ureq::Error::TooManyRedirects.into())
    }
}

/// The value of a header, if it is there and is text.
pub(crate) fn text(response: &Response, name: header::HeaderName) -> Option<&str> {
    response.headers().get(name)?.to_str().ok()
}

fn agent(trust: &Trust, time: Option<Duration>) -> Result<ureq::Agent, FetchError> {
    let config = ureq::Agent::config_builder()
        .tls_config(trust.for_ureq()?)
        .user_agent(concat!("fyke/", env!("CARGO_PKG_VERSION")))
        .http_status_as_error(false)
        .max_redirects(0)
        .timeout_connect(Some(CONNECTING))
        .timeout_per_read(Some(SILENCE))
        .timeout_global(time);
    Ok(config.build().new_agent())
}
