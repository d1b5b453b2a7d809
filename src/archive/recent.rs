//! Records that are too few to fill a block, as the bytes that the catalog keeps for them.

use std::borrow::Cow;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::record::{Kind, Link, Record};
use super::text::{join, resource, split};
use crate::model::binary;
use crate::model::{Event, Interval, Term, Time, Triple};

type Text<'a> = Cow<'a, str>;

/// The columns of a segment, for one record.
#[derive(Serialize, Deserialize)]
struct Row<'a> {
    sequence: u64,
    digest: u32,
    times: [i64; 2],
    /// The name, the given name and the stream.
    names: [Text<'a>; 3],
    /// The subject, predicate, object and type of the asserted triples, then of the inferred ones.
    triples: [Vec<[Text<'a>; 4]>; 2],
    took: Vec<[Text<'a>; 2]>,
}

pub(super) fn encode(records: &[Record]) -> Vec<u8> {
    fn text(term: &Term) -> Text<'_> {
        split(term).0
    }
    fn columns(triple: &Triple) -> [Text<'_>; 4] {
        let (object, kind) = split(&triple.object);
        [text(&triple.subject), text(&triple.predicate), object, kind]
    }
    let rows = records.iter().map(|Record { sequence, name, event, took, digest, .. }| Row {
        sequence: *sequence,
        digest: *digest,
        times: [event.interval.start.0, event.interval.end.0],
        names: [name, &event.name, &event.stream].map(text),
        triples: [event.asserted(), event.inferred()]
            .map(|part| part.iter().map(columns).collect()),
        took: took.iter().map(|link| [text(&link.step), text(&link.event)]).collect(),
    });
    binary::encode(&rows.collect::<Vec<_>>())
}

pub(super) fn decode(kind: Kind, bytes: &[u8]) -> Result<Vec<Record>, binary::DecodeError> {
    let triple = |[subject, predicate, object, kind]: &[Text<'_>; 4]| {
        Triple::new(resource(subject), resource(predicate), join(object, kind))
    };
    let record = |Row { sequence, digest, times, names, triples: [asserted, inferred], took }| {
        let [name, given_name, stream] = names.map(|text| resource(&text));
        let interval = Interval { start: Time(times[0]), end: Time(times[1]) };
        let mut event = Event::new(given_name, interval, asserted.iter().map(triple).collect());
        inferred.iter().for_each(|columns| event.infer(triple(columns)));
        let link =
            |[step, event]: &[Text<'_>; 2]| Link { step: resource(step), event: resource(event) };
        let took = took.iter().map(link).collect();
        Record { kind, sequence, name, event: Arc::new(event.on(stream)), took, digest }
    };
    Ok(postcard::from_bytes::<Vec<Row<'_>>>(bytes)?.into_iter().map(record).collect())
}
