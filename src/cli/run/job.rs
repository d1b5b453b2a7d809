//! Takes the input through the engine to the output, as often as it takes to get its order right.

use std::io::IsTerminal;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Instant;

use fyke::archive::{Found, Pace, Replay, RunError};
use fyke::model::{Event, Time};
use fyke::order::{Batch, Feed, FeedError, Pass, Progress, Sources, Timed};
use fyke::{Engine, Prepared, Preparer, Settings};
use miette::IntoDiagnostic;
use rayon::prelude::*;

use super::JobArgs;
use super::archived::explained;
use super::printer::Printer;
use super::progress::ProgressBar;
use super::summary;
use crate::output::{Delivery, spare_inputs};

/// What stands between the input and the engine.
pub trait Driver {
    /// What the threads that read make of an event.
    type Item: Timed + Send + 'static;

    /// Whether it has use for the input even if nobody has for the results.
    const KEEPS_INPUT: bool;

    fn prepare(preparer: &Preparer, event: Event) -> Self::Item;

    fn push(
        &mut self,
        engine: &mut Engine,
        batch: Vec<Self::Item>,
        printer: &mut Printer,
    ) -> Result<(), RunError>;

    /// Ends the input.
    fn finish(&mut self, engine: &mut Engine, printer: &mut Printer) -> Result<(), RunError>;
}

/// A run with no archive.
struct Plain {
    until: Option<Time>,
}

impl Driver for Plain {
    type Item = Prepared;

    const KEEPS_INPUT: bool = false;

    #[inline]
    fn prepare(preparer: &Preparer, event: Event) -> Prepared {
        preparer.prepare(event)
    }

    fn push(
        &mut self,
        engine: &mut Engine,
        batch: Vec<Prepared>,
        printer: &mut Printer,
    ) -> Result<(), RunError> {
        engine.push_prepared(batch)?;
        engine.results().for_each(|found| printer.print(Found::Now(found)));
        Ok(())
    }

    fn finish(&mut self, engine: &mut Engine, printer: &mut Printer) -> Result<(), RunError> {
        if let Some(until) = self.until {
            engine.advance(until);
        }
        engine.finish();
        self.push(engine, Vec::new(), printer)
    }
}

/// How one pass over the input ended.
pub enum Ending {
    Done(ExitCode),
    /// The input or the archive stopped it. The caller may know a way to go on.
    Stopped {
        error: RunError,
        was_provisional: bool,
    },
}

type Batches<T> = Box<dyn Iterator<Item = Result<Batch<T>, RunError>>>;

/// The events of one pass.
struct Input<T> {
    batches: Batches<T>,
    is_provisional: bool,
    progress: Option<Progress>,
}

/// A run as the command line describes it.
pub struct Job<'a> {
    pub(super) args: &'a JobArgs,
    pub settings: Settings,
    pub replay: Option<Replay>,
    pub sources: Sources,
    pub started: Instant,
    /// Whether the queries' warnings have been printed. Each pass registers them again.
    has_warned: bool,
}

impl<'a> Job<'a> {
    pub(super) fn new(args: &'a JobArgs) -> miette::Result<Self> {
        let started = Instant::now();
        spare_inputs("--output", args.output.path(), args.input.files())?;
        let (settings, sources) = (args.engine.settings()?, args.input.sources()?);
        Ok(Self { args, settings, replay: None, sources, started, has_warned: false })
    }

    pub fn run(mut self) -> miette::Result<ExitCode> {
        if let Some(folder) = &self.args.archive.folder {
            return self.run_into(folder);
        }
        let mut pass = Pass::Hopeful;
        loop {
            let mut engine = self.engine()?;
            let past = self.replay.as_ref().filter(|_| engine.reads_archive()).map(Replay::past);
            miette::ensure!(
                past.is_some() || !engine.reads_archive(),
                "a query reads GRAPH fyke:archive, and there is no archive; add --archive DIR --keep all"
            );
            if let Some(past) = &past {
                engine.set_history(past.clone());
            }
            let ending = self.pass(&mut engine, pass, &mut Plain { until: self.args.until })?;
            past.map_or(Ok(()), |past| past.check()).into_diagnostic()?;
            match ending {
                Ending::Done(status) => return Ok(status),
                Ending::Stopped { error: RunError::Feed(FeedError::Restart), .. } => {
                    pass = Pass::Sorting
                }
                Ending::Stopped { error, .. } => return Err(explained(error)),
            }
        }
    }

    /// A new engine with the queries.
    pub fn engine(&mut self) -> miette::Result<Engine> {
        let mut engine = Engine::new(self.settings.clone());
        self.args.queries.register(&mut engine, !std::mem::replace(&mut self.has_warned, true))?;
        // In a replay, the archive may have a stream that no query here produces.
        if self.replay.is_none() {
            engine.check_streams()?;
        }
        Ok(engine)
    }

    pub fn pace(&self) -> Pace {
        match self.sources.inputs.iter().any(|input| input.is_pipe()) {
            true => Pace::Live,
            false if self.sources.sorted => Pace::Stepwise,
            false => Pace::AllAtOnce,
        }
    }

    pub fn delivery(&self, is_provisional: bool) -> Delivery {
        match self.pace() {
            _ if is_provisional => Delivery::Spooled,
            Pace::Live => Delivery::Live,
            _ => Delivery::Direct,
        }
    }

    /// Goes through the input once.
    pub fn pass<D: Driver>(
        &self,
        engine: &mut Engine,
        pass: Pass,
        driver: &mut D,
    ) -> miette::Result<Ending> {
        let Input { batches, is_provisional, progress } =
            self.open::<D>(engine, pass).map_err(explained)?;
        let stopped = |error| Ok(Ending::Stopped { error, was_provisional: is_provisional });
        let delivery = self.delivery(is_provisional);
        let mut printer = Printer::open(&self.args.output, engine, delivery, D::KEEPS_INPUT)?;
        let mut ledger = self.args.input.ledger();
        let is_quiet = is_provisional || !std::io::stdout().is_terminal();
        let progress = progress.map(|progress| ProgressBar::show(progress, is_quiet));
        for batch in batches {
            let Batch { events, set_aside } = match batch {
                Ok(batch) => batch,
                Err(error) => return stopped(error),
            };
            ledger.record(set_aside)?;
            if let Err(error) = driver.push(engine, events, &mut printer) {
                return stopped(error);
            }
            printer.flush()?;
            let are_all_stopped = engine.stopped().count() == engine.shapes().count();
            if are_all_stopped && !is_provisional && !D::KEEPS_INPUT {
                break;
            }
        }
        drop(progress);
        if let Err(error) = driver.finish(engine, &mut printer) {
            return stopped(error);
        }
        printer.finish()?;
        Ok(Ending::Done(summary::print(engine, ledger.finish()?, self.started.elapsed())))
    }

    fn open<D: Driver>(&self, engine: &mut Engine, pass: Pass) -> Result<Input<D::Item>, RunError> {
        let (streams, preparer) = (engine.input_streams(), engine.preparer());
        let stream = &engine.default_stream();
        let prepare = move |event| D::prepare(&preparer, event);
        let Some(replay) = &self.replay else {
            let feed = Feed::open(&self.sources, stream, pass, Arc::new(prepare))?;
            let (is_provisional, progress) = (feed.is_provisional(), Some(feed.progress()));
            return Ok(Input {
                batches: Box::new(feed.map(|batch| Ok(batch?))),
                is_provisional,
                progress,
            });
        };
        let open = || Feed::open(&self.sources, stream, pass, Arc::new(|event| event));
        let feed = (!self.sources.inputs.is_empty()).then(open).transpose()?;
        let (is_provisional, progress) =
            (feed.as_ref().is_some_and(Feed::is_provisional), feed.as_ref().map(Feed::progress));
        let batches = replay.events(&streams, feed)?.map(move |batch| {
            let Batch { events, set_aside } = batch?;
            Ok(Batch {
                events: events.into_par_iter().with_min_len(256).map(&prepare).collect(),
                set_aside,
            })
        });
        Ok(Input { batches: Box::new(batches), is_provisional, progress })
    }
}
