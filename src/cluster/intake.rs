//! This process's share of the inputs.

use std::sync::mpsc::{self, Receiver, TryRecvError};
use std::task::Poll;
use std::thread;

use super::flow::Entry;
use crate::order::{Batch, Feed, FeedError};

type Next = Option<Result<Batch<Entry>, FeedError>>;

pub(super) enum Intake {
    Files(Feed<Entry>),
    /// A pipe may stay silent while the other processes need this one, so a thread waits for it.
    Pipes(Receiver<Next>),
}

impl Intake {
    /// The calling thread is woken whenever [`Self::poll`] has something new.
    pub fn of_pipes(feed: Feed<Entry>) -> Self {
        let ((sender, batches), worker) = (mpsc::sync_channel(1), thread::current());
        thread::spawn(move || {
            let mut all = feed.map(Some).chain([None]);
            all.try_for_each(|next| sender.send(next).ok().map(|()| worker.unpark()))
        });
        Self::Pipes(batches)
    }

    pub fn poll(&mut self) -> Poll<Next> {
        match self {
            Self::Files(feed) => Poll::Ready(feed.next()),
            Self::Pipes(batches) => match batches.try_recv() {
                Ok(next) => Poll::Ready(next),
                Err(TryRecvError::Empty) => Poll::Pending,
                Err(TryRecvError::Disconnected) => panic!("the thread that reads has panicked"),
            },
        }
    }

    pub fn is_live(&self) -> bool {
        matches!(self, Self::Pipes(_))
    }
}
