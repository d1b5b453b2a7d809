//! `fyke run`.

use std::io::IsTerminal;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Instant;

use fyke::model::{Term, Time, vocab};
use fyke::order::{Feed, FeedError, Pass, Sources};
use fyke::{Engine, Settings};
use miette::IntoDiagnostic;

use crate::engine::{EngineArgs, QueryArgs};
use crate::input::InputArgs;
use crate::output::{Delivery, OutputArgs};
use crate::progress::ProgressBar;
use crate::summary;

/// Runs queries over streams of events, and prints their results.
#[derive(clap::Args)]
pub struct Run {
    #[command(flatten)]
    queries: QueryArgs,
    #[command(flatten)]
    input: InputArgs,
    /// Moves the clock to this time when the input has ended, so that absences up to then are reported.
    #[arg(long, value_name = "TIME")]
    until: Option<Time>,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    engine: EngineArgs,
}

impl Run {
    pub fn run(&self) -> miette::Result<ExitCode> {
        let started = Instant::now();
        let (settings, sources) = (self.engine.settings()?, self.input.sources()?);
        for pass in [Pass::Hopeful, Pass::Sorting] {
            if let Some(status) = self.pass(pass, &settings, &sources, started)? {
                return Ok(status);
            }
        }
        Err(FeedError::Restart).into_diagnostic()
    }

    /// Goes through the input once. `None` if it turned out to need sorting.
    fn pass(
        &self,
        pass: Pass,
        settings: &Settings,
        sources: &Sources,
        started: Instant,
    ) -> miette::Result<Option<ExitCode>> {
        let mut engine = Engine::new(settings.clone());
        self.queries.register(&mut engine, pass == Pass::Hopeful)?;
        let (stream, preparer) = (default_stream(&engine), engine.preparer());
        let feed =
            Feed::open(sources, &stream, pass, Arc::new(move |event| preparer.prepare(event)))
                .into_diagnostic()?;

        let delivery = match feed.is_provisional() {
            true => Delivery::Spooled,
            false if sources.inputs.iter().any(|input| input.is_pipe()) => Delivery::Live,
            false => Delivery::Direct,
        };
        let shapes: Vec<_> = match self.output.is_folder(engine.shapes().count()) {
            true => engine.shapes().cloned().collect(),
            false => engine.final_shapes().cloned().collect(),
        };
        let (mut output, mut ledger) = (self.output.open(&shapes, delivery)?, self.input.ledger());
        let progress = ProgressBar::show(
            feed.progress(),
            feed.is_provisional() || !std::io::stdout().is_terminal(),
        );
        for batch in feed {
            let batch = match batch {
                Err(FeedError::Restart) => return Ok(None),
                batch => batch.into_diagnostic()?,
            };
            ledger.record(batch.set_aside)?;
            engine.push_prepared(batch.events).into_diagnostic()?;
            engine.results().try_for_each(|found| output.write(&found))?;
            output.flush()?;
            if engine.stopped().count() == engine.shapes().count() && delivery != Delivery::Spooled
            {
                break;
            }
        }
        drop(progress);

        self.until.into_iter().for_each(|until| engine.advance(until));
        engine.finish();
        engine.results().try_for_each(|found| output.write(&found))?;
        output.finish()?;
        let set_aside = ledger.finish()?;
        Ok(Some(summary::print(&mut engine, set_aside, started.elapsed())))
    }
}

/// The stream of an input that names none.
fn default_stream(engine: &Engine) -> Term {
    match &engine.input_streams()[..] {
        [only] => only.clone(),
        _ => vocab::fyke::INPUT.clone(),
    }
}
