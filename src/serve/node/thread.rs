//! The node's thread, and how others reach it.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use tokio::sync::{OwnedSemaphorePermit, oneshot, watch};

use super::{Delivery, Node, Receipt};
use crate::serve::lanes::Lanes;
use crate::serve::refusal::{Failure, Refusal};
use crate::serve::{Options, STACK, ServeError};

/// How often an idle clock moves.
const TICK: Duration = Duration::from_millis(50);
/// A group takes requests for so many times as long as a commit has lately taken, up to a limit.
/// Any longer, and its senders would wait while the cores that could read their next batches idle.
const COMMITS_PER_GROUP: u32 = 3;
const LONGEST_GROUP: Duration = Duration::from_millis(20);

type Reply<T> = oneshot::Sender<Result<T, Refusal>>;
type Call = Box<dyn FnOnce(&mut Node) -> Result<(), ServeError> + Send>;

enum Request {
    /// The permit stands for the memory that the events take, even if their sender has gone.
    Deliver(Delivery, Option<OwnedSemaphorePermit>, Reply<Receipt>),
    Call(Call),
    Stop,
}

#[derive(Clone)]
pub(in crate::serve) struct Handle {
    requests: Sender<Request>,
    /// Closed when the thread ends.
    alive: watch::Receiver<()>,
    pub lanes: Lanes,
}

type Thread = JoinHandle<Result<(), ServeError>>;

/// Recovers the folder's state, and then takes requests on a thread of its own.
pub(in crate::serve) fn start(options: Arc<Options>) -> Result<(Handle, Thread), ServeError> {
    let node = Node::open(options)?;
    let lanes = node.lanes.clone();
    let ((requests, inbox), (life, alive)) = (mpsc::channel(), watch::channel(()));
    let thread =
        std::thread::Builder::new().name("node".into()).stack_size(STACK).spawn(move || {
            let _life = life;
            node.run(&inbox)
        });
    Ok((Handle { requests, alive, lanes }, thread.map_err(ServeError::doing("start a thread"))?))
}

impl Handle {
    /// Hands over events at once. The answer comes when they are on disk.
    pub fn deliver(
        &self,
        delivery: Delivery,
        permit: Option<OwnedSemaphorePermit>,
    ) -> impl Future<Output = Result<Receipt, Refusal>> + use<> {
        let (reply, answer) = oneshot::channel();
        self.ask(Request::Deliver(delivery, permit, reply), answer)
    }

    /// Runs some work on the node, when all that came before has been committed.
    pub async fn call<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Node) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, Refusal> {
        let (reply, answer) = oneshot::channel();
        let call = |node: &mut Node| survive(work(node)).map(|outcome| _ = reply.send(outcome));
        self.ask(Request::Call(Box::new(call)), answer).await
    }

    /// Makes the thread save its state and end, after the requests that it has.
    pub fn stop(&self) {
        _ = self.requests.send(Request::Stop);
    }

    /// Waits for the thread to end, which it does unasked only if it cannot write.
    pub async fn ended(&self) {
        _ = self.alive.clone().changed().await;
    }

    fn ask<T>(
        &self,
        request: Request,
        answer: oneshot::Receiver<Result<T, Refusal>>,
    ) -> impl Future<Output = Result<T, Refusal>> + use<T> {
        _ = self.requests.send(request);
        async { answer.await.unwrap_or_else(|_| Err(Refusal::stopping())) }
    }
}

/// Parts the failures that end the thread from the refusals that a sender is to hear.
fn survive<T>(outcome: Result<T, Failure>) -> Result<Result<T, Refusal>, ServeError> {
    match outcome {
        Ok(value) => Ok(Ok(value)),
        Err(Failure::Refused(refusal)) => Ok(Err(refusal)),
        Err(Failure::Fatal(error)) => Err(error),
    }
}

impl Node {
    fn run(mut self, inbox: &Receiver<Request>) -> Result<(), ServeError> {
        let mut patience = LONGEST_GROUP;
        loop {
            let mut next = match inbox.recv_timeout(TICK) {
                Ok(request) => Some(request),
                Err(RecvTimeoutError::Timeout) => None,
                Err(RecvTimeoutError::Disconnected) => Some(Request::Stop),
            };
            // Group commit: the requests that came during the last write share the next.
            let (began, mut group) = (Instant::now(), Vec::new());
            while let Some(Request::Deliver(delivery, permit, reply)) =
                next.take_if(|request| matches!(request, Request::Deliver(..)))
            {
                group.push((reply, survive(self.deliver(delivery))?, permit));
                next = (began.elapsed() < patience).then(|| inbox.try_recv().ok()).flatten();
            }
            self.tick()?;
            let began = Instant::now();
            self.commit()?;
            patience = LONGEST_GROUP.min((patience + began.elapsed() * COMMITS_PER_GROUP) / 2);
            group.into_iter().for_each(|(reply, outcome, _)| _ = reply.send(outcome));

            // The node's own work is no silence of the sources, whose events may be waiting.
            let began = Instant::now();
            match next {
                Some(Request::Call(work)) => work(&mut self)?,
                Some(Request::Stop) => return self.close(),
                _ => {}
            }
            self.tend_checkpoint()?;
            self.heard = Instant::now().min(self.heard + began.elapsed());
        }
    }
}
