//! The brokers, each of which can be a source and a sink.

#[cfg_attr(not(feature = "kafka"), path = "no_kafka.rs")]
pub(super) mod kafka;
pub(super) mod mqtt;
pub(super) mod nats;

use futures_util::{FutureExt, Stream, StreamExt};

use super::Break;

/// How many messages share a commit or wait for their acknowledgements, and in how many bytes.
const BATCH: usize = 1024;
const BATCH_BYTES: usize = 4 << 20;

/// Waits for an item, and takes those with it that have come already.
async fn gather<T, E: Into<Break>>(
    items: &mut (impl Stream<Item = Result<T, E>> + Unpin),
    size: impl Fn(&T) -> usize,
) -> Result<Vec<T>, Break> {
    let first = items.next().await.ok_or("the broker has ended the subscription")?;
    let mut batch = vec![first.map_err(Into::into)?];
    let mut bytes = size(&batch[0]);
    while batch.len() < BATCH
        && bytes < BATCH_BYTES
        && let Some(Some(item)) = items.next().now_or_never()
    {
        let item = item.map_err(Into::into)?;
        bytes += size(&item);
        batch.push(item);
    }
    Ok(batch)
}
