//! A query's matches in the order of their numbers in the archive, with no gap or repeat.
//!
//! A follower takes the node's news while it keeps up, and reads the archive while it does not, so
//! the node never waits for it and keeps no queue for it.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::sync::Arc;

use axum::http::StatusCode;
use serde_json::json;
use tokio::sync::broadcast::Receiver;
use tokio::sync::broadcast::error::RecvError;
use tokio::task::block_in_place;

use super::Options;
use super::node::{Handle, News};
use super::refusal::Refusal;
use crate::archive::{ArchiveError, Record, Snapshot};
use crate::model::Event;
use crate::output::{Format, Writer};
use crate::results::Shape;

/// A match and its number.
pub(super) type Found = (u64, Arc<Event>);
type Backlog = Box<dyn Iterator<Item = Result<Vec<Record>, ArchiveError>> + Send>;

pub(super) struct Follower {
    options: Arc<Options>,
    pub shape: Arc<Shape>,
    /// All the query's matches up to this number have been given, or are `ready`.
    pub position: u64,
    ready: VecDeque<Found>,
    /// The last number that is known to be committed.
    committed: u64,
    backlog: Option<Backlog>,
    news: Receiver<Arc<News>>,
}

impl Follower {
    /// Starts after a number, or else with the next match.
    pub async fn new(
        node: &Handle,
        options: &Arc<Options>,
        query: String,
        after: Option<u64>,
    ) -> Result<Self, Refusal> {
        let (shape, (committed, news)) =
            node.call(move |node| Ok((node.shape(&query)?, node.subscribe()))).await?;
        if after > Some(committed) {
            let message =
                format!("the last id here is {committed}, so that one is from another archive");
            return Err(Refusal::new(StatusCode::CONFLICT, message));
        }
        let (options, position) = (options.clone(), after.unwrap_or(committed));
        Ok(Self { options, shape, position, ready: [].into(), committed, backlog: None, news })
    }

    /// At least one match, or `None` once the query or the node has gone. Nothing is lost if this
    /// is cancelled.
    pub async fn next(&mut self, most: usize) -> Result<Option<Vec<Found>>, ArchiveError> {
        while self.ready.is_empty() {
            if self.position < self.committed {
                block_in_place(|| self.read_archive())?;
                continue;
            }
            match self.news.recv().await.as_deref() {
                Ok(&News::Matches { after, last, matches: Some(ref matches) })
                    if after <= self.position =>
                {
                    for (id, found) in (after + 1..).zip(matches) {
                        if id > self.position && found.shape().query == self.shape.query {
                            self.shape = found.shape().clone();
                            self.ready.push_back((id, found.to_event().into()));
                        }
                    }
                    self.position = self.position.max(last);
                }
                Ok(&News::Matches { last, .. }) => self.committed = last,
                Ok(News::Removed(query)) if *query == self.shape.query => return Ok(None),
                Err(RecvError::Closed) => return Ok(None),
                // After a lag, the next matches show the gap.
                Ok(News::Removed(_)) | Err(RecvError::Lagged(_)) => {}
            }
        }
        Ok(Some(self.ready.drain(..most.min(self.ready.len())).collect()))
    }

    /// Reads the matches of the next block.
    fn read_archive(&mut self) -> Result<(), ArchiveError> {
        let mut backlog = match self.backlog.take() {
            Some(backlog) => backlog,
            None => {
                let archive = Snapshot::open(&self.options.folder)?;
                Box::new(archive.matches_after(self.position, Some(self.shape.query.clone())))
            }
        };
        let Some(records) = backlog.next().transpose()? else {
            self.position = self.committed;
            return Ok(());
        };
        self.position = records.last().map_or(self.position, |last| last.sequence);
        self.backlog = (self.position < self.committed).then_some(backlog);
        // Only the archive has inferences about a match, and a reader must not see where it read.
        self.ready.extend(records.into_iter().map(|Record { sequence, mut event, .. }| {
            Arc::make_mut(&mut event).forget_inferences();
            (sequence, event)
        }));
        Ok(())
    }

    /// Writes a match as JSON on one line, with the rows that `--format jsonl` gives.
    pub fn write_json(&self, out: &mut Vec<u8>, found: &Event) -> io::Result<()> {
        let mut rows =
            Writer::for_matches(Vec::new(), Format::Jsonl, std::slice::from_ref(&self.shape))?;
        rows.write_archived(found)?;
        let (rows, name) = (rows.finish()?, json!(found.name.as_iri()));
        let (start, end) = (found.interval.start, found.interval.end);
        write!(out, r#"{{"match":{name},"start":"{start}","end":"{end}","rows":["#)?;
        out.extend(rows.trim_ascii_end().iter().map(|&it| if it == b'\n' { b',' } else { it }));
        out.write_all(b"]}")
    }
}
