//! The way out for every sink: a query's matches from the sink's cursor on. The cursor moves only
//! when the other side has them, so after a break they are sent again.

use std::io;
use std::sync::atomic::Ordering::Relaxed;

use axum::body::Bytes;
use futures_util::FutureExt;

use crate::model::Event;
use crate::output::{Format, Writer};
use crate::serve::connect::status::Rejected;
use crate::serve::connect::{Break, Connector, blocking};
use crate::serve::follow::Follower;
use crate::serve::node::Delivery;

/// A match, ready to be sent.
pub(in crate::serve::connect) struct Parcel {
    /// Its number in the archive.
    pub id: u64,
    /// Its IRI.
    pub name: String,
    pub body: Bytes,
}

impl Parcel {
    /// For when the other side will never take it.
    pub fn refused(&self, reason: impl ToString) -> Rejected {
        let place = format!("match {}", self.id);
        Rejected { place, reason: reason.to_string(), text: self.body.to_vec() }
    }
}

pub(in crate::serve::connect) struct Outlet {
    pub connector: Connector,
    pub query: String,
    format: Format,
    follower: Follower,
    /// The number of the last parcel that was given out, and how many came with it.
    under_way: (u64, usize),
}

impl Outlet {
    pub async fn new(
        connector: Connector,
        query: &str,
        format: Format,
        after: u64,
    ) -> Result<Self, Break> {
        let Connector { node, options, .. } = &connector;
        let follower = Follower::new(node, options, query.into(), Some(after)).await?;
        Ok(Self { connector, query: query.into(), format, follower, under_way: (after, 0) })
    }

    /// Waits for matches. They must be [settled](Self::settle) before more are asked for.
    pub async fn next(&mut self, most: usize) -> Result<Vec<Parcel>, Break> {
        let next = async {
            if let Some(found) = self.follower.next(most).now_or_never() {
                return found;
            }
            self.connector.status.up();
            self.follower.next(most).await
        };
        let found = self.connector.until_stopped(next).await??;
        let found = found.ok_or("its query has been removed")?;
        self.under_way = (found.last().map_or(self.under_way.0, |last| last.0), found.len());
        let parcel = |(id, event): &(u64, std::sync::Arc<Event>)| {
            let name = event.name.as_iri().unwrap_or_default().into();
            Ok(Parcel { id: *id, name, body: self.write(event)?.into() })
        };
        found.iter().map(parcel).collect()
    }

    /// Moves the cursor past the last matches, which the other side has taken or `refused`.
    pub async fn settle(&mut self, refused: Vec<Rejected>) -> Result<(), Break> {
        let ((last, count), status) = (self.under_way, self.connector.status.clone());
        status.passed.fetch_add((count - refused.len()) as u64, Relaxed);
        status.up();
        if !refused.is_empty() {
            blocking(move || Ok(status.reject(&refused)?)).await?;
        }
        // A crash may send a match twice in any case, so the sink need not wait for the disk.
        let mark = self.connector.mark(&self.query, &last);
        drop(self.connector.node.deliver(Delivery::marking(mark), None));
        Ok(())
    }

    pub fn media_type(&self) -> &'static str {
        match self.format {
            Format::Trig => "application/trig",
            Format::Nquads => "application/n-quads",
            Format::Turtle => "text/turtle",
            Format::Ntriples => "application/n-triples",
            Format::RdfXml => "application/rdf+xml",
            Format::JsonLd => "application/ld+json",
            _ => "application/json",
        }
    }

    fn write(&self, found: &Event) -> io::Result<Vec<u8>> {
        let mut body = Vec::new();
        if !self.format.is_graph() {
            return self.follower.write_json(&mut body, found).map(|()| body);
        }
        let mut writer = Writer::for_events(body, self.format, &self.follower.shape.prefixes)?;
        writer.write_event(found)?;
        writer.finish()
    }
}
