//! A dataflow that takes each message to one process, and tells how far all processes have got.

use std::cell::RefCell;
use std::rc::Rc;

use timely::ExchangeData;
use timely::container::CapacityContainerBuilder;
use timely::dataflow::channels::pact::Exchange;
use timely::dataflow::operators::core::unordered_input::{UnorderedHandle, UnorderedInput};
use timely::dataflow::operators::{ActivateCapability, Operator};
use timely::worker::Worker;

/// A message, after the process that it is for.
pub(in crate::cluster) type Addressed<M> = (usize, M);

/// Timely's ordered input would hold messages back until the time moves on, which it need not.
type Input<M> = UnorderedHandle<i128, CapacityContainerBuilder<Vec<Addressed<M>>>>;

/// What the dataflow's last operator has seen.
struct Delivered<M> {
    messages: Vec<M>,
    frontier: Option<i128>,
}

/// All processes must make their channels in the same order. Each sender's messages keep theirs.
pub(in crate::cluster) struct Channel<M: 'static> {
    /// `None` once it is closed.
    input: Option<(Input<M>, ActivateCapability<i128>)>,
    delivered: Rc<RefCell<Delivered<M>>>,
}

impl<M: ExchangeData + Clone> Channel<M> {
    pub fn new(worker: &mut Worker) -> Self {
        let delivered =
            Rc::new(RefCell::new(Delivered { messages: Vec::new(), frontier: Some(i128::MIN) }));
        let seen = Rc::clone(&delivered);
        let input = worker.dataflow(|scope| {
            let (input, stream) = scope.new_unordered_input();
            let by_address = Exchange::new(|(to, _): &Addressed<M>| *to as u64);
            stream.sink(by_address, "deliver", move |(batches, frontier)| {
                let mut seen = seen.borrow_mut();
                batches.for_each(|_, batch: &mut Vec<Addressed<M>>| {
                    seen.messages.extend(batch.drain(..).map(|(_, message)| message));
                });
                seen.frontier = frontier.frontier().first().copied();
            });
            input
        });
        Self { input: Some(input), delivered }
    }

    /// The time of what this process sends next; `None` once it has closed the channel.
    pub fn time(&self) -> Option<i128> {
        self.input.as_ref().map(|(_, capability)| *capability.time())
    }

    pub fn send(&mut self, mut messages: Vec<Addressed<M>>) {
        if let Some((input, capability)) = &mut self.input {
            input.activate().session(capability).give_container(&mut messages);
        }
    }

    /// Promises that this process will send nothing earlier.
    pub fn advance(&mut self, time: i128) {
        self.input.iter_mut().for_each(|(_, capability)| capability.downgrade(&time));
    }

    pub fn close(&mut self) {
        self.input = None;
    }

    /// What has come, and the earliest time that may still; `None` if nothing more will.
    pub fn receive(&mut self) -> (Vec<M>, Option<i128>) {
        let mut delivered = self.delivered.borrow_mut();
        (std::mem::take(&mut delivered.messages), delivered.frontier)
    }
}
