//! Records that are in no segment yet, as the bytes that the catalog keeps for them.

use std::io;
use std::sync::Arc;

use super::bundle::{Packing, Unpacking};
use super::record::{Kind, Link, Record};

pub(super) fn encode(records: &[Record]) -> Vec<u8> {
    let mut out = Packing::default();
    for Record { sequence, name, event, took, digest, .. } in records {
        out.number(sequence.cast_signed());
        out.number((*digest).into());
        out.term(name);
        out.event(event);
        out.number(took.len() as i64);
        took.iter().flat_map(|link| [&link.step, &link.event]).for_each(|term| out.term(term));
    }
    out.finish()
}

pub(super) fn decode(kind: Kind, bytes: &[u8]) -> io::Result<Vec<Record>> {
    Unpacking::all(bytes, |from| {
        let (sequence, digest) = (from.number()?.cast_unsigned(), from.number()? as u32);
        let (name, event, links) = (from.term()?, Arc::new(from.event()?), from.number()?);
        let took = (0..links).map(|_| Some(Link { step: from.term()?, event: from.term()? }));
        Some(Record { kind, sequence, name, event, took: took.collect::<Option<_>>()?, digest })
    })
}
