//! The brokers, each of which can be a source and a sink.

#[cfg_attr(not(feature = "kafka"), path = "no_kafka.rs")]
pub(super) mod kafka;
pub(super) mod mqtt;
pub(super) mod nats;

use futures_util::{FutureExt, Stream, StreamExt};

use super::Break;
use crate::serve::intake::GZIP;

/// How many messages share a commit or wait for their acknowledgements, and in how many bytes.
const BATCH: usize = 1024;
const BATCH_BYTES: usize = 4 << 20;
/// What a byte of gzip counts for. It unpacks to a thousand at most, so a batch stays within bounds.
const PACKED_BYTE: usize = 32;

fn weight(payload: &[u8]) -> usize {
    payload.len() * if payload.starts_with(GZIP) { PACKED_BYTE } else { 1 }
}

/// Waits for an item, and takes those with it that have come already.
async fn gather<T, E: Into<Break>>(
    items: &mut (impl Stream<Item = Result<T, E>> + Unpin),
    payload: impl Fn(&T) -> &[u8],
) -> Result<Vec<T>, Break> {
    let first = items.next().await.ok_or("the broker has ended the subscription")?;
    let mut batch = vec![first.map_err(Into::into)?];
    let mut bytes = weight(payload(&batch[0]));
    while batch.len() < BATCH
        && bytes < BATCH_BYTES
        && let Some(Some(item)) = items.next().now_or_never()
    {
        let item = item.map_err(Into::into)?;
        bytes += weight(payload(&item));
        batch.push(item);
    }
    Ok(batch)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_batch_has_less_of_what_may_unpack_to_much() {
        let count = |start: &[u8]| {
            let message = [start, &[0; 1 << 16]].concat();
            let mut items = futures_util::stream::repeat(Ok::<_, &str>(&message));
            gather(&mut items, |message| message).now_or_never().unwrap().unwrap().len()
        };
        assert_eq!([count(b""), count(GZIP)], [64, 2]);
    }
}
