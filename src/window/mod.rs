//! The stateful stage of a window query.
//!
//! [`buffer`] decides which events a window holds and when it closes, and [`alarms`] which closes
//! can be skipped. At a close, [`evaluate`] makes results of the rows of the [`body`], whose plans
//! run in a [`setting`] and see the events as the graphs of [`content`]. Where it can, [`sliding`]
//! keeps the [`table`] of the body's core from close to close, and solves only the events that enter.

mod alarms;
mod body;
mod buffer;
mod content;
mod evaluate;
mod joins;
mod setting;
mod sliding;
mod subjects;
mod table;

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use hashbrown::{HashMap, HashSet};
use serde::{Deserialize, Serialize};
use slab::Slab;

use self::buffer::Buffer;
use self::sliding::Sliding;
use crate::limits::{Limits, Stop};
use crate::model::{Event, Graph, Term, Time, Triple};
use crate::plan::Row;
use crate::results::{Match, Moment, Phase};
use crate::rewrite::WindowProgram;
use crate::steps::Arrival;

type Values = Vec<Option<Term>>;

/// What windows read and never change.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub program: &'a WindowProgram,
    pub knowledge: &'a Graph,
    /// Differs whenever the knowledge may.
    pub epoch: u64,
    pub limits: &'a Limits,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Windows {
    instances: Slab<Instance>,
    by_key: HashMap<Values, usize>,
    /// The next close of each instance that has one. The serial number keeps the order of ties.
    alarms: BTreeSet<(Time, u64, usize)>,
    serials: u64,
    /// The time of the latest event or close.
    reached: Option<Time>,
    /// Whether some key's own window has closed, so that each close of a shared window has work.
    has_keyed_content: bool,
    /// The triples that the windows' events have, for the limit on memory.
    triples: usize,
    /// Instances that have just closed. Each is evaluated when its results are asked for, so that
    /// it sees the updates that earlier results made.
    #[serde(skip)]
    closed: VecDeque<usize>,
    #[serde(skip)]
    results: VecDeque<Match>,
    /// A limit that an evaluation passed, which the next call to [`Self::ring`] reports.
    #[serde(skip)]
    stop: Option<Stop>,
}

/// The windows of one key. Those that all keys share are in the instance with the empty key.
#[derive(Serialize, Deserialize)]
struct Instance {
    key: Values,
    serial: u64,
    buffers: Vec<Buffer>,
    alarm: Option<Time>,
    /// The rows of the last close, for `ISTREAM` and `DSTREAM`.
    previous: Vec<Values>,
    /// Derived from the buffers, so a restored instance builds it again.
    #[serde(skip)]
    sliding: Option<Box<Sliding>>,
}

impl Windows {
    /// Takes one event. Any results come from [`Self::next_result`].
    pub fn take(&mut self, context: &Context<'_>, arrival: &Arrival) -> Result<(), Stop> {
        let Some(event) = arrival.event.as_ref().filter(|_| !arrival.is_excessive) else {
            return Err(Stop::Solutions);
        };
        // Only what another query reports at the end of the input is ahead of the clock.
        while self.alarm() <= Phase::Closes.at(arrival.interval.end) {
            self.ring(context, self.alarm())?;
        }
        self.settle(context)?;
        self.reached = self.reached.max(Some(arrival.interval.end));
        for &fit in &arrival.fits {
            let mut seen = (fit.count > 1).then(HashSet::new);
            for key in arrival.solutions(fit).filter(|key| key.iter().all(Option::is_some)) {
                if seen.as_mut().is_none_or(|seen| seen.insert(key)) {
                    self.add(context.program, key, fit.step.into(), event);
                }
            }
        }
        self.spread(context.program);
        let limit = context.limits.memory;
        match self.memory() > limit {
            true => Err(Stop::Memory { limit, key: " in its windows".into() }),
            false => Ok(()),
        }
    }

    fn add(&mut self, program: &WindowProgram, key: &Row, window: usize, event: &Arc<Event>) {
        let (id, now) = (self.instance(program, key), self.now());
        let (instance, extent) = (&mut self.instances[id], program.windows[window].extent);
        let buffer = &mut instance.buffers[window];
        let (before, was_idle) = (buffer.triples(), buffer.is_idle());
        let closes = buffer.add(extent, Arc::clone(event), now);
        self.triples = self.triples + buffer.triples() - before;
        if closes && (program.windows.len() == 1 || !self.closed.contains(&id)) {
            self.closed.push_back(id);
        }
        // Later events cannot bring a time window's next close forward.
        if was_idle || instance.alarm.is_none() || !extent.is_timed() {
            self.schedule(program, id);
        }
    }

    fn instance(&mut self, program: &WindowProgram, key: &Row) -> usize {
        *self.by_key.entry_ref(key).or_insert_with(|| {
            self.serials += 1;
            self.instances.insert(Instance {
                key: key.into(),
                serial: self.serials,
                buffers: program.windows.iter().map(|_| Buffer::default()).collect(),
                alarm: None,
                previous: Vec::new(),
                sliding: None,
            })
        })
    }

    fn now(&self) -> Time {
        self.reached.unwrap_or(Time::MIN)
    }

    /// Closes the windows that are due at the moment that [`Self::alarm`] gave.
    pub fn ring(&mut self, context: &Context<'_>, moment: Moment) -> Result<(), Stop> {
        self.settle(context)?;
        while let Some(&(time, _, id)) =
            self.alarms.first().filter(|&&(time, ..)| time == moment.time)
        {
            self.reached = Some(time);
            let buffers = &mut self.instances[id].buffers;
            for (buffer, spec) in buffers.iter_mut().zip(&context.program.windows) {
                self.triples -= buffer.triples();
                buffer.close(spec.extent, time);
                self.triples += buffer.triples();
            }
            self.closed.push_back(id);
            self.schedule(context.program, id);
        }
        self.spread(context.program);
        context.limits.check_backlog(self.results.len())
    }

    /// A window that all keys share closes for each of them.
    fn spread(&mut self, program: &WindowProgram) {
        if self.closed.is_empty() || !program.shares_windows() {
            return;
        }
        let shared = self.instance(program, &[]);
        let is_keyed = |&id: &usize| id != shared;
        if self.closed.iter().any(is_keyed) && !std::mem::replace(&mut self.has_keyed_content, true)
        {
            self.schedule(program, shared);
        }
        if self.closed.contains(&shared) {
            let mut all: Vec<_> = self.by_key.values().copied().filter(is_keyed).collect();
            all.sort_unstable_by_key(|&id| self.instances[id].serial);
            self.closed = all.into();
        }
    }

    pub fn next_result(&mut self, context: &Context<'_>) -> Option<Match> {
        while self.results.is_empty() {
            let id = self.closed.pop_front()?;
            if let Err(stop) = self.evaluate(context, id) {
                self.stop = Some(stop);
                self.closed.clear();
            }
        }
        self.results.pop_front()
    }

    /// Evaluates what has closed, before the windows change again.
    fn settle(&mut self, context: &Context<'_>) -> Result<(), Stop> {
        while let Some(id) = self.closed.pop_front() {
            self.evaluate(context, id)?;
        }
        self.stop.take().map_or(Ok(()), Err)
    }

    /// Frees what no later close will read, so that ever-new keys take no more memory.
    fn retire(&mut self, program: &WindowProgram, id: usize) {
        let instance = &mut self.instances[id];
        if let ([buffer], [spec]) = (&mut instance.buffers[..], &program.windows[..]) {
            self.triples -= buffer.triples();
            buffer.release(spec.extent);
            self.triples += buffer.triples();
        }
        if instance.alarm.is_none()
            && instance.previous.is_empty()
            && !instance.key.is_empty()
            && instance.buffers.iter().all(Buffer::is_spent)
        {
            self.by_key.remove(&self.instances.remove(id).key);
        }
    }

    /// About how many bytes the windows take, their indexes included.
    pub fn memory(&self) -> usize {
        self.triples * 4 * size_of::<Triple>() + self.instances.len() * 2 * size_of::<Instance>()
    }

    /// How many windows hold events.
    pub fn open(&self) -> usize {
        let buffers = self.instances.iter().flat_map(|(_, instance)| &instance.buffers);
        buffers.filter(|buffer| !buffer.is_idle()).count()
    }
}
