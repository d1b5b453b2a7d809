//! The processes, and what they tell each other besides events.

mod channel;
mod link;
mod meet;
mod members;

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use timely::communication::Hooks;
use timely::communication::allocator::zero_copy::initialize::initialize_networking_from_sockets;
use timely::communication::allocator::{Allocator, ProcessBuilder};
use timely::worker::{Config, Worker};

pub(super) use self::channel::{Addressed, Channel};
use self::link::{Link, Watch};
pub use self::members::{Members, Terms, Trust};
use super::error::{ClusterError, Peer, Result};
use crate::engine::Halt;
use crate::model::{Time, binary};
use crate::order::SharedPass;
use crate::read::source::Seat;

/// How long a process that has failed waits for the others to hear why.
const LAST_WORDS: Duration = Duration::from_secs(2);

#[derive(Clone, Serialize, Deserialize)]
enum Letter {
    /// The sender's part in the next [`Cluster::exchange`].
    Round(ByteBuf),
    /// It has given up the run, and needs at least this pass.
    Again(SharedPass),
    /// A limit has stopped a query there, in the pass of this number.
    Halted(u32, Halt),
    /// It has left, with the reason if it failed.
    Leaving(Option<String>),
}

/// This process's place in a cluster: one timely worker, on the thread that joined.
pub struct Cluster {
    pub(super) worker: Worker,
    members: Members,
    watch: Arc<Watch>,
    /// Each letter comes with its sender.
    post: Channel<(usize, Letter)>,
    /// By sender: the rounds that it is ahead by.
    letters: Vec<VecDeque<Letter>>,
    has_left: Vec<bool>,
    /// How many runs have been given up.
    passes: u32,
    halts: Vec<(u32, Halt)>,
}

impl Cluster {
    /// Waits for all processes, and refuses those with other terms.
    pub fn join(members: Members, terms: Terms) -> Result<Self> {
        let (streams, watch, hooks) =
            (meet::meet(&members, terms)?, Watch::new(), Hooks::default());
        let Seat { index, of } = members.seat();
        let link = |(process, stream): (_, Option<_>)| {
            stream.map(|stream| Link::new(stream, process, &watch, members.patience)).transpose()
        };
        let local = ProcessBuilder::new_typed_vector(1, hooks.refill.clone(), None);
        let (mut builders, threads) = (streams.into_iter().enumerate().map(link))
            .collect::<std::io::Result<_>>()
            .and_then(|links| initialize_networking_from_sockets(local, links, index, 1, hooks))
            .map_err(ClusterError::Links)?;
        // To drop it is to join the threads, and to panic if a link has ended badly.
        std::mem::forget(threads);
        let allocator = Allocator::Tcp(builders.remove(0).build());
        // A worker with no clock never sleeps.
        let mut worker = Worker::new(Config::default(), allocator, Some(Instant::now()));
        let post = Channel::new(&mut worker);
        let (letters, has_left) = (vec![VecDeque::new(); of], vec![false; of]);
        Ok(Self { worker, members, watch, post, letters, has_left, passes: 0, halts: Vec::new() })
    }

    /// Tells the others that this process has finished, or why it has failed, and closes the links.
    pub fn leave(mut self, failure: Option<String>) {
        let patience = if failure.is_some() { LAST_WORDS } else { self.members.patience };
        self.tell_others(&Letter::Leaving(failure));
        let (watch, links) = (Arc::clone(&self.watch), self.seat().of - 1);
        drop(self);
        watch.part(links, patience);
    }

    /// The bytes that this process has sent to the others.
    pub fn bytes_sent(&self) -> u64 {
        self.watch.sent()
    }

    /// After [`ClusterError::Again`], waits until all have given up the run, and gives the next pass.
    pub fn agree_on(&mut self, mut pass: SharedPass) -> Result<SharedPass> {
        self.passes += 1;
        self.tell_others(&Letter::Again(pass));
        for process in self.others() {
            loop {
                match self.letters[process].pop_front() {
                    Some(Letter::Again(theirs)) => break pass = pass.max(theirs),
                    Some(_) => {}
                    None => self.listen(None)?,
                }
            }
        }
        Ok(pass)
    }

    pub(super) fn seat(&self) -> Seat {
        self.members.seat()
    }

    pub(super) fn peer(&self, process: usize) -> Peer {
        self.members.peer(process)
    }

    /// Whether a run has been given up, so that its snapshots are of no use.
    pub(super) fn has_started_over(&self) -> bool {
        self.passes > 0
    }

    /// Tells the others that a limit has stopped a query here.
    pub(super) fn announce(&mut self, halt: Halt) {
        self.tell_others(&Letter::Halted(self.passes, halt));
    }

    /// Takes what the others have announced in this pass, up to a time.
    pub(super) fn halts(&mut self, until: Time) -> impl Iterator<Item = Halt> {
        let pass = self.passes;
        let is_due = move |(of, halt): &mut (u32, Halt)| *of == pass && halt.time <= until;
        self.halts.extract_if(.., is_due).map(|(_, halt)| halt)
    }

    /// Lets timely work. If it has nothing to do, sleeps until the thread is woken or `patience` ends.
    pub(super) fn step(&mut self, patience: Option<Duration>) -> Result<()> {
        self.check_none_gave_up()?;
        self.listen(patience)
    }

    /// Gives each process its value, and takes one from each. No process returns before all have called.
    pub(super) fn exchange<T: Serialize + DeserializeOwned>(
        &mut self,
        values: impl IntoIterator<Item = T>,
    ) -> Result<Vec<T>> {
        let (own, mut kept) = (self.seat().index, None);
        for (process, value) in (0..self.seat().of).zip(values) {
            match process == own {
                true => kept = Some(value),
                false => self.tell(process, Letter::Round(binary::encode(&value).into())),
            }
        }
        let mut taken = Vec::new();
        for process in 0..self.seat().of {
            taken.extend(kept.take_if(|_| process == own));
            while taken.len() == process {
                match self.letters[process].pop_front_if(|it| matches!(it, Letter::Round(_))) {
                    Some(Letter::Round(bytes)) => taken.push(postcard::from_bytes(&bytes)?),
                    _ => self.step(None)?,
                }
            }
        }
        Ok(taken)
    }

    /// The value of each process.
    pub(super) fn gather<T: Clone + Serialize + DeserializeOwned>(
        &mut self,
        own: T,
    ) -> Result<Vec<T>> {
        self.exchange(std::iter::repeat(own))
    }

    /// Fails if some process has given up the run.
    fn check_none_gave_up(&self) -> Result<()> {
        self.letters.iter().flatten().try_for_each(|letter| match letter {
            Letter::Again(pass) => Err(ClusterError::Again(*pass)),
            _ => Ok(()),
        })
    }

    fn listen(&mut self, patience: Option<Duration>) -> Result<()> {
        // Asked first, so that the step takes all that came before the end.
        let ended = self.watch.ended(|process| !self.has_left[process]);
        self.worker.step_or_park(if ended.is_some() { Some(Duration::ZERO) } else { patience });
        for (process, letter) in self.post.receive().0 {
            let has_left = self.has_left.get_mut(process).ok_or(ClusterError::Garbled)?;
            match letter {
                Letter::Halted(pass, halt) => self.halts.push((pass, halt)),
                Letter::Leaving(None) => *has_left = true,
                Letter::Leaving(Some(reason)) => {
                    return Err(ClusterError::Stopped { peer: self.members.peer(process), reason });
                }
                letter => self.letters[process].push_back(letter),
            }
        }
        match ended.filter(|&(process, _)| !self.has_left[process]) {
            Some((process, cause)) => {
                Err(ClusterError::Lost { peer: self.members.peer(process), cause })
            }
            None => Ok(()),
        }
    }

    fn others(&self) -> impl Iterator<Item = usize> + use<> {
        let Seat { index, of } = self.seat();
        (0..of).filter(move |&process| process != index)
    }

    fn tell_others(&mut self, letter: &Letter) {
        self.others().for_each(|process| self.tell(process, letter.clone()));
    }

    fn tell(&mut self, process: usize, letter: Letter) {
        self.post.send(vec![(process, (self.members.process, letter))]);
    }
}
