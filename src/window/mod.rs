//! The stateful stage of a window query.
//!
//! [`buffer`] decides which events a window holds and when it closes; [`content`] shows them to a
//! plan as a graph; [`sliding`] keeps an aggregation up to date as they come and go; [`evaluate`]
//! makes the results of a close.

mod buffer;
mod content;
mod evaluate;
mod groups;
mod sliding;

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use hashbrown::HashMap;
use serde::{Deserialize, Serialize};
use slab::Slab;

use self::buffer::Buffer;
use self::sliding::Sliding;
use crate::language::syntax::Emit;
use crate::limits::{Limits, Stop};
use crate::model::{Event, Graph, Term, Time};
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
    /// The triples that the windows' events have, for the limit on memory.
    triples: usize,
    /// Instances that have closed and not been evaluated, with the time. Evaluation waits until the
    /// results are asked for, so that it sees the updates of the queries before this one.
    #[serde(skip)]
    closed: Vec<(usize, Time)>,
    #[serde(skip)]
    results: VecDeque<Match>,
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
        self.settle(context);
        for &fit in &arrival.fits {
            let mut seen = hashbrown::HashSet::new();
            for key in arrival.solutions(fit).filter(|key| {
                key.iter().all(Option::is_some) && (fit.count == 1 || seen.insert(*key))
            }) {
                self.add(context.program, key, fit.step.into(), event);
            }
        }
        match self.memory() > context.limits.memory {
            true => {
                Err(Stop::Memory { limit: context.limits.memory, key: " in its windows".into() })
            }
            false => Ok(()),
        }
    }

    fn add(
        &mut self,
        program: &WindowProgram,
        key: &[Option<Term>],
        window: usize,
        event: &Arc<Event>,
    ) {
        let id = *self.by_key.entry_ref(key).or_insert_with(|| {
            self.serials += 1;
            let buffers = program.windows.iter().map(|_| Buffer::default()).collect();
            self.instances.insert(Instance {
                key: key.into(),
                serial: self.serials,
                buffers,
                alarm: None,
                previous: Vec::new(),
                sliding: None,
            })
        });
        let (buffer, spec) = (&mut self.instances[id].buffers[window], &program.windows[window]);
        let (before, was_idle) = (buffer.triples(), buffer.is_idle());
        let closes = buffer.add(spec.extent, Arc::clone(event));
        self.triples = self.triples + buffer.triples() - before;
        if closes
            && (program.windows.len() == 1 || self.closed.iter().all(|&(other, _)| other != id))
        {
            self.closed.push((id, event.interval.end));
        }
        // Later events cannot bring a time window's next close forward.
        if was_idle || self.instances[id].alarm.is_none() || !spec.extent.is_timed() {
            self.schedule(program, id, event.interval.end);
        }
    }

    /// The next close.
    pub fn alarm(&self) -> Moment {
        self.alarms.first().map_or(Moment::END, |&(time, ..)| Phase::Closes.at(time))
    }

    /// The next close at the end of the input, when only windows that hold events still close.
    pub fn last_alarm(&mut self, program: &WindowProgram) -> Moment {
        while let Some(&(.., id)) = self.alarms.first() {
            let instance = &mut self.instances[id];
            if instance
                .buffers
                .iter()
                .zip(&program.windows)
                .any(|(buffer, spec)| buffer.has_more_closes(spec.extent))
            {
                break;
            }
            instance.alarm = None;
            self.alarms.pop_first();
        }
        self.alarm()
    }

    /// Closes the windows that are due at a moment, or with [`Moment::END`] all that hold events.
    pub fn ring(&mut self, context: &Context<'_>, moment: Moment) -> Result<(), Stop> {
        self.settle(context);
        if moment == Moment::END {
            while let last = self.last_alarm(context.program)
                && last < Moment::END
            {
                self.ring(context, last)?;
                self.settle(context);
            }
            return Ok(());
        }
        while let Some(&(time, _, id)) =
            self.alarms.first().filter(|&&(time, ..)| time <= moment.time)
        {
            let instance = &mut self.instances[id];
            for (buffer, spec) in instance.buffers.iter_mut().zip(&context.program.windows) {
                self.triples -= buffer.triples();
                buffer.close(spec.extent, time);
                self.triples += buffer.triples();
            }
            self.closed.push((id, time));
            self.schedule(context.program, id, time);
        }
        context.limits.check_backlog(self.results.len())
    }

    pub fn next_result(&mut self, context: &Context<'_>) -> Option<Match> {
        self.settle(context);
        self.results.pop_front()
    }

    /// Evaluates the instances that have closed.
    fn settle(&mut self, context: &Context<'_>) {
        if self.closed.is_empty() {
            return;
        }
        let (program, mut closed) = (context.program, std::mem::take(&mut self.closed));
        // A window that all keys share closes for each of them.
        if !program.keys.is_empty()
            && let Some(&(_, time)) =
                closed.iter().find(|&&(id, _)| self.instances[id].key.is_empty())
        {
            closed = self
                .instances
                .iter()
                .filter(|(_, instance)| !instance.key.is_empty())
                .map(|(id, _)| (id, time))
                .collect();
            closed.sort_by_key(|&(id, _)| self.instances[id].serial);
        }
        for (id, time) in closed {
            self.evaluate(context, id, time);
            self.retire(program, id);
        }
    }

    fn schedule(&mut self, program: &WindowProgram, id: usize, now: Time) {
        let instance = &mut self.instances[id];
        let is_shared = !program.keys.is_empty() && instance.key.is_empty();
        let is_lively = program.reports_empty
            || is_shared
            || instance.buffers.iter().any(|buffer| !buffer.content().is_empty());
        let own = instance
            .buffers
            .iter()
            .zip(&program.windows)
            .filter(|(_, spec)| spec.is_keyed != instance.key.is_empty());
        let next = own
            .filter_map(|(buffer, spec)| buffer.next_close(spec.extent, now, is_lively))
            .min()
            .filter(|&next| next < Time::MAX);
        if let Some(old) = std::mem::replace(&mut instance.alarm, next) {
            self.alarms.remove(&(old, instance.serial, id));
        }
        self.alarms.extend(next.map(|next| (next, instance.serial, id)));
    }

    /// Frees what no later close will read, so that ever-new keys take no more memory.
    fn retire(&mut self, program: &WindowProgram, id: usize) {
        let instance = &mut self.instances[id];
        if let ([buffer], [spec]) = (&mut instance.buffers[..], &program.windows[..]) {
            self.triples -= buffer.triples();
            buffer.release(spec.extent);
            self.triples += buffer.triples();
        }
        let remembers = program.emit != Emit::All && !instance.previous.is_empty();
        if instance.alarm.is_none()
            && !remembers
            && !instance.key.is_empty()
            && instance.buffers.iter().all(Buffer::is_spent)
        {
            self.by_key.remove(&self.instances.remove(id).key);
        }
    }

    /// About how many bytes the windows take, their indexes included.
    pub fn memory(&self) -> usize {
        self.triples * 4 * size_of::<crate::model::Triple>()
            + self.instances.len() * 2 * size_of::<Instance>()
    }

    /// How many windows hold events.
    pub fn open(&self) -> usize {
        self.instances
            .iter()
            .flat_map(|(_, instance)| &instance.buffers)
            .filter(|buffer| !buffer.is_idle())
            .count()
    }
}
