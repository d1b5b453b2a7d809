//! Polls a document, or the pages of a Linked Data Event Stream that may still change.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::task::block_in_place;
use url::Url;
use xxhash_rust::xxh3::xxh3_64;

use super::page::{Fetched, Version, based, fetch};
use super::{Batch, Identity, Inlet, Message};
use crate::fetch::Client;
use crate::model::{self, Time};
use crate::read::resources::Page;
use crate::read::{Format, Input, Options, TimePath};
use crate::serve::connect::settings::{Endpoint, Parsed};
use crate::serve::connect::{Break, Session};

const USUAL_PERIOD: model::Duration = model::Duration::seconds(60);
const SHORTEST_PERIOD: Duration = Duration::from_millis(100);
/// The members of so many bytes of pages are put in order of time.
const SORTED_BYTES: usize = 16 << 20;
/// How many pages may be waiting or liable to change.
const MOST_OPEN: usize = 100_000;

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Polled {
    every: Option<Parsed<model::Duration>>,
    #[serde(flatten)]
    endpoint: Endpoint,
}

#[derive(Default, Serialize, Deserialize)]
struct Position {
    /// The pages that may change or have not been read, with the earliest time of their members.
    open: BTreeMap<String, (Option<Time>, Version)>,
    /// Hashes of the URLs of the other pages.
    closed: BTreeSet<u64>,
    time_path: Option<String>,
}

impl Polled {
    pub fn prepare(&mut self, folder: &Path) -> Result<(), Break> {
        if self.period() < SHORTEST_PERIOD {
            return Err(format!("`every` must be at least {SHORTEST_PERIOD:?}").into());
        }
        self.endpoint.prepare(folder)
    }

    pub async fn poll(&self, inlet: &Inlet, is_ldes: bool) -> Session {
        let (client, start) = (block_in_place(|| self.endpoint.client())?, &self.endpoint.url.0);
        let key = format!("url/{:016x}", xxh3_64(start.as_str().as_bytes()));
        let first = || Position {
            open: [(start.to_string(), Default::default())].into(),
            ..Position::default()
        };
        let position = inlet.connector.recall(&key).await?.unwrap_or_else(first);
        let mut crawl = Crawl { inlet, client, start, is_ldes, position, due: BTreeSet::new() };
        loop {
            crawl.round(&key).await?;
            inlet.away(self.period());
            tokio::time::sleep(self.period()).await;
        }
    }

    pub fn period(&self) -> Duration {
        Duration::from_micros(self.every.map_or(USUAL_PERIOD, |every| every.0).0.unsigned_abs())
    }
}

struct Crawl<'a> {
    inlet: &'a Inlet,
    client: Client,
    start: &'a Url,
    is_ldes: bool,
    position: Position,
    /// The open pages that this round has yet to visit, the earliest first.
    due: BTreeSet<(Option<Time>, String)>,
}

impl Crawl<'_> {
    /// Visits each open page once. One that fails stays open, and keeps no other from being read.
    async fn round(&mut self, key: &str) -> Result<(), Break> {
        self.due = self.position.open.iter().map(|(url, page)| (page.0, url.clone())).collect();
        let mut failure = None;
        loop {
            let (mut messages, mut bytes, mut has_changed) = (Vec::new(), 0, false);
            while bytes < SORTED_BYTES
                && let Some((floor, url)) = self.due.pop_first()
            {
                match block_in_place(|| self.visit(&url, floor, &mut messages)) {
                    Ok(size) => (bytes, has_changed) = (bytes + size, has_changed || size > 0),
                    Err(cause) => failure = Some(format!("{}: {cause}", self.show(&url)).into()),
                }
            }
            let mark = has_changed.then(|| self.inlet.connector.mark(key, &self.position));
            let (identity, is_behind) = (Identity::Events, !self.due.is_empty());
            if has_changed || failure.is_none() {
                self.inlet.take(Batch { messages, identity, mark, is_behind, repeated: 0 }).await?;
            }
            if !is_behind {
                return failure.map_or(Ok(()), Err);
            }
        }
    }

    /// Reads a page and follows its links. Gives its size, or 0 if it is as it was.
    fn visit(
        &mut self,
        name: &str,
        floor: Option<Time>,
        messages: &mut Vec<Message>,
    ) -> Result<usize, Break> {
        let (mut version, is_start) =
            (self.position.open[name].1.clone(), name == self.start.as_str());
        let fetched =
            fetch(&self.client, &name.parse()?, self.show(name), &mut version, self.inlet);
        let (size, is_closed) = match fetched? {
            Fetched::Unchanged => (0, false),
            Fetched::Gone if is_start => return Err("the answer is 410 Gone".into()),
            Fetched::Gone => (1, true),
            Fetched::Changed { message, .. } if !self.is_ldes => {
                let size = 1 + message.bytes.len();
                messages.push(message);
                (size, false)
            }
            Fetched::Changed { mut message, url, is_immutable } => {
                message.bytes = based(message.bytes, message.format, &url);
                let (size, page) = (1 + message.bytes.len(), self.describe(&message, &url)?);
                self.follow(&page, is_start.then_some(&*url), floor)?;
                let path = page.time_path.as_ref().map(TimePath::to_string);
                self.position.time_path = path.or(self.position.time_path.take());
                message.time_path = self.position.time_path.as_ref().and_then(|it| it.parse().ok());
                messages.extend(page.has_members.then_some(message));
                (size, is_immutable || page.is_immutable)
            }
        };
        if is_closed {
            self.position.open.remove(name);
            self.position.closed.insert(xxh3_64(name.as_bytes()));
        } else {
            self.position.open.insert(name.into(), (floor, version));
        }
        Ok(size)
    }

    /// A page as the operator sees it: without what its URL shares with the start, which may be a secret.
    fn show(&self, page: &str) -> String {
        let Ok(page) = Url::parse(page) else { return "a page".into() };
        let (known, asked) = (self.start.path(), self.start.query().unwrap_or_default());
        let path = page.path().split('/').filter(|it| !known.split('/').any(|own| own == *it));
        let query = page.query().unwrap_or_default().split('&');
        let query = query.filter(|it| !it.is_empty() && !asked.split('&').any(|own| own == *it));
        match (Vec::from_iter(path).join("/"), Vec::from_iter(query).join("&")) {
            (path, query) if !query.is_empty() => format!("the page …{path}?{query}"),
            (path, _) if !path.is_empty() => format!("the page …{path}"),
            _ => "the page".into(),
        }
    }

    fn describe(&self, message: &Message, url: &Url) -> Result<Page, Break> {
        let format = message.format.unwrap_or(Format::TriG);
        let contexts = self.inlet.connector.options.reading.contexts.clone();
        let input = Input::bytes("the page", format, &message.bytes);
        Ok(Page::read(&input, url.as_str(), &Options { contexts, ..Options::default() })?)
    }

    /// Opens the pages that a page leads to. The `start` may only describe the stream, and then
    /// leads to the first of its views.
    fn follow(
        &mut self,
        page: &Page,
        start: Option<&Url>,
        floor: Option<Time>,
    ) -> Result<(), Break> {
        let is_view = start.is_none_or(|url| page.views.iter().any(|view| view == url.as_str()));
        let view = page.views.first().filter(|_| !is_view).map(|view| (view.clone(), None));
        // Several relations may lead to one page, and all of them hold.
        let mut links = BTreeMap::<Url, Option<Time>>::new();
        for (link, own) in page.links.iter().chain(&view) {
            match Url::parse(link) {
                Ok(mut url) if url.origin() == self.start.origin() => {
                    url.set_fragment(None);
                    let earliest = links.entry(url).or_insert(floor);
                    *earliest = *own.max(earliest);
                }
                other => {
                    let origin = other.map(|url| url.origin().ascii_serialization());
                    let origin = origin.unwrap_or_else(|error| error.to_string());
                    self.inlet
                        .status()
                        .warn(&format!("a link to another origin ({origin}) is not followed"));
                }
            }
        }
        for (url, floor) in links {
            let (url, Position { open, closed, .. }) = (String::from(url), &mut self.position);
            if open.contains_key(&url) || closed.contains(&xxh3_64(url.as_bytes())) {
                continue;
            }
            if open.len() == MOST_OPEN {
                return Err(format!("the stream has over {MOST_OPEN} pages that may change").into());
            }
            open.insert(url.clone(), (floor, Version::default()));
            self.due.insert((floor, url));
        }
        Ok(())
    }
}
