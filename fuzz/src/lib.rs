//! What the fuzz targets share.

use std::sync::LazyLock;

use fyke::model::Event;
use fyke::order::{Batch, FeedError, read_all};
use fyke::read::{Input, Mapping, Options};

/// Runs `work` inside a pool of one thread, where a feed reads in step with its consumer.
pub fn on_one_thread<R: Send>(work: impl FnOnce() -> R + Send) -> R {
    static POOL: LazyLock<rayon::ThreadPool> = LazyLock::new(|| {
        rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build().expect("a pool")
    });
    POOL.install(work)
}

/// All events of an input.
pub fn read(input: Input, mapping: Option<Mapping>) -> Result<Batch<Event>, FeedError> {
    on_one_thread(|| read_all(input, &Options { mapping, ..Options::default() }))
}
