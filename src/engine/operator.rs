//! The stateful half of a query, whichever kind it is.

use std::sync::Arc;

use crate::limits::{Limits, Stop};
use crate::matcher::{self, History, Indexed, Matcher};
use crate::model::binary;
use crate::model::{Graph, Time};
use crate::results::{Due, Match, Moment, Phase, Shape, Stretch};
use crate::rewrite::{Program, WindowProgram};
use crate::steps::Arrival;
use crate::window::{self, Windows};

pub(super) enum Operator {
    Pattern(Box<Program>, Matcher),
    Window(Box<WindowProgram>, Windows),
}

/// What an operator runs against.
#[derive(Clone, Copy)]
pub(super) struct Environment<'a> {
    pub knowledge: &'a Graph,
    /// Differs whenever the knowledge may.
    pub epoch: u64,
    pub history: Option<&'a dyn History>,
    pub limits: &'a Limits,
    pub keeps_events: bool,
    pub is_sorted: bool,
}

impl<'a> Environment<'a> {
    fn of_pattern(self, program: &'a Program) -> matcher::Context<'a> {
        let Self { knowledge, history, limits, keeps_events, is_sorted, .. } = self;
        matcher::Context {
            program,
            knowledge,
            history: history.filter(|_| program.reads_archive),
            limits,
            keeps_events,
            is_sorted,
        }
    }

    fn of_window(self, program: &'a WindowProgram) -> window::Context<'a> {
        window::Context {
            program,
            knowledge: self.knowledge,
            epoch: self.epoch,
            limits: self.limits,
        }
    }
}

impl Operator {
    pub fn shape(&self) -> &Arc<Shape> {
        match self {
            Self::Pattern(program, _) => &program.shape,
            Self::Window(program, _) => &program.shape,
        }
    }

    /// Takes a batch whose first event has the position `base`, and lets time pass up to its clock.
    pub fn process(
        &mut self,
        environment: Environment<'_>,
        arrivals: &[Indexed<'_>],
        base: u64,
        stretch: Stretch,
    ) -> (Vec<(Due, Match)>, Option<Stop>) {
        if let Self::Pattern(program, matcher) = self {
            return matcher.process(&environment.of_pattern(program), arrivals, base, stretch);
        }
        let mut results = Vec::new();
        let mut events = arrivals
            .iter()
            .map(|&(index, arrival)| {
                (Due { moment: Phase::Events.at(arrival.interval.end), index }, arrival)
            })
            .peekable();
        loop {
            let alarm = self.alarm();
            let (due, outcome) = match events.next_if(|(due, _)| due.moment < alarm) {
                Some((due, arrival)) => {
                    (due, self.take(environment, base + u64::from(due.index), arrival))
                }
                None if alarm <= stretch.clock => (alarm.into(), self.ring(environment, alarm)),
                None => return (results, None),
            };
            if let Err(stop) = outcome.and(environment.limits.check_backlog(results.len())) {
                return (results, Some(stop));
            }
            results.extend(
                std::iter::from_fn(|| self.next_result(environment)).map(|result| (due, result)),
            );
        }
    }

    pub fn take(
        &mut self,
        environment: Environment<'_>,
        position: u64,
        arrival: &Arrival,
    ) -> Result<(), Stop> {
        match self {
            Self::Pattern(program, matcher) => {
                matcher.take(&environment.of_pattern(program), position, arrival)
            }
            Self::Window(program, windows) => {
                windows.take(&environment.of_window(program), arrival)
            }
        }
    }

    /// No later than the next moment at which time alone changes something.
    pub fn alarm(&self) -> Moment {
        match self {
            Self::Pattern(_, matcher) => matcher.alarm(),
            Self::Window(_, windows) => windows.alarm(),
        }
    }

    /// The next alarm that still rings once the input has ended.
    pub fn last_alarm(&mut self) -> Moment {
        match self {
            Self::Pattern(..) => Moment::END,
            Self::Window(program, windows) => windows.last_alarm(program),
        }
    }

    /// Lets a moment pass, or with [`Moment::END`] ends the input.
    pub fn ring(&mut self, environment: Environment<'_>, moment: Moment) -> Result<(), Stop> {
        match self {
            Self::Pattern(program, matcher) => {
                matcher.ring(&environment.of_pattern(program), moment)
            }
            Self::Window(program, windows) => windows.ring(&environment.of_window(program), moment),
        }
    }

    pub fn next_result(&mut self, environment: Environment<'_>) -> Option<Match> {
        match self {
            Self::Pattern(program, matcher) => matcher.next_match(&environment.of_pattern(program)),
            Self::Window(program, windows) => windows.next_result(&environment.of_window(program)),
        }
    }

    /// How many runs are open, or windows hold events.
    pub fn open(&self, now: Time) -> usize {
        match self {
            Self::Pattern(program, matcher) => matcher.open_runs(program, now).count(),
            Self::Window(_, windows) => windows.open(),
        }
    }

    pub fn clear(&mut self) {
        match self {
            Self::Pattern(program, matcher) => *matcher = Matcher::new(program.routing > 0),
            Self::Window(_, windows) => *windows = Windows::default(),
        }
    }

    pub fn save(&self) -> Vec<u8> {
        match self {
            Self::Pattern(_, matcher) => binary::encode(matcher),
            Self::Window(_, windows) => binary::encode(windows),
        }
    }

    /// Gives what [`Self::save`] would give now, whenever it is called. Runs are quick to copy.
    #[cfg(feature = "server")]
    pub fn save_later(&self) -> Box<dyn FnOnce() -> Vec<u8> + Send> {
        match self {
            Self::Pattern(_, matcher) => {
                let matcher = matcher.clone();
                Box::new(move || binary::encode(&matcher))
            }
            Self::Window(..) => {
                let bytes = self.save();
                Box::new(move || bytes)
            }
        }
    }

    pub fn load(&mut self, bytes: &[u8]) -> Result<(), binary::DecodeError> {
        match self {
            Self::Pattern(program, matcher) => *matcher = Matcher::load(program, bytes)?,
            Self::Window(_, windows) => *windows = postcard::from_bytes(bytes)?,
        }
        Ok(())
    }
}
