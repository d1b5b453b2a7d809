//! Maps an iterator on rayon's pool, in order and a bounded way ahead of its consumer.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::Duration;

type Items<I> = Box<dyn Iterator<Item = I> + Send>;
type Work<I, R> = Arc<dyn Fn(I) -> R + Send + Sync>;

/// How many items of one input may be in work or waiting, given how many inputs there are.
fn room(peers: usize) -> usize {
    (3 * rayon::current_num_threads()).div_ceil(peers)
}

/// The results of `work` on each item.
pub(super) fn map<I: 'static, R: Send + 'static>(
    items: impl Iterator<Item = I> + Send + 'static,
    peers: usize,
    work: impl Fn(I) -> R + Send + Sync + 'static,
) -> Items<R> {
    // One thread means this one. And a thread of the pool that waited for it might wait for itself.
    if rayon::current_num_threads() == 1 || rayon::current_thread_index().is_some() {
        return Box::new(items.map(work));
    }
    let (queue, results) = mpsc::channel();
    let state = Mutex::new(State { room: room(peers), parked: None });
    let relay = Arc::new(Relay { state, work: Arc::new(work) });
    relay.pass(Baton { items: Box::new(items), queue });
    Box::new(results.into_iter().map_while(move |result: Receiver<R>| {
        let result = result.recv().ok();
        relay.make_room();
        result
    }))
}

/// The right to take the next item. A job takes one, passes the baton to a new job, and then works
/// on the item, which is still in its cache. So no thread of the pool waits for another.
struct Baton<I, R> {
    items: Items<I>,
    queue: Sender<Receiver<R>>,
}

struct Relay<I, R> {
    state: Mutex<State<I, R>>,
    work: Work<I, R>,
}

struct State<I, R> {
    room: usize,
    parked: Option<Baton<I, R>>,
}

impl<I: 'static, R: Send + 'static> Relay<I, R> {
    fn pass(self: &Arc<Self>, mut baton: Baton<I, R>) {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        if state.room == 0 {
            state.parked = Some(baton);
            return;
        }
        state.room -= 1;
        let relay = self.clone();
        rayon::spawn(move || {
            let Some(item) = baton.items.next() else { return };
            let (sender, result) = mpsc::sync_channel(1);
            // Sending fails only once the consumer has gone.
            if baton.queue.send(result).is_ok() {
                relay.pass(baton);
                _ = sender.send((relay.work)(item));
            }
        });
    }

    fn make_room(self: &Arc<Self>) {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        state.room += 1;
        let parked = state.parked.take();
        drop(state);
        if let Some(baton) = parked {
            self.pass(baton);
        }
    }
}

/// Like [`map`], for items that may be long in coming: a thread of its own waits for them.
pub(super) struct Arrivals<R>(Receiver<Receiver<R>>);

impl<R: Send + 'static> Arrivals<R> {
    pub(super) fn new<I: Send + 'static>(
        items: impl Iterator<Item = I> + Send + 'static,
        work: impl Fn(I) -> R + Send + Sync + 'static,
    ) -> Self {
        /// A pipe's chunks are small.
        const ROOM: usize = 32;
        let (queue, results) = mpsc::sync_channel(ROOM);
        let work: Work<I, R> = Arc::new(work);
        thread::spawn(move || {
            for item in items {
                let ((sender, result), work) = (mpsc::sync_channel(1), work.clone());
                rayon::spawn(move || _ = sender.send(work(item)));
                if queue.send(result).is_err() {
                    return;
                }
            }
        });
        Self(results)
    }

    /// The next result, if its item comes within `patience`.
    pub(super) fn next(&self, patience: Duration) -> Result<R, RecvTimeoutError> {
        Ok(self.0.recv_timeout(patience)?.recv()?)
    }
}
