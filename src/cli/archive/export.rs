//! `fyke archive export`.

use std::path::PathBuf;

use fyke::archive::{Kind, Record, Snapshot, Span};
use fyke::model::{Term, Time};
use fyke::output::{Format, Writer};
use miette::IntoDiagnostic;

use crate::output::OutputArgs;

#[derive(clap::Args)]
pub struct Export {
    /// The archive's folder
    #[arg(value_name = "DIR")]
    archive: PathBuf,
    /// Only the events or the matches; or the knowledge, which is otherwise left out
    #[arg(long, value_enum)]
    only: Option<Part>,
    /// Only this stream, or this query's matches
    #[arg(long = "stream", value_name = "IRI", value_parser = super::iri)]
    streams: Vec<Term>,
    #[command(flatten)]
    period: Period,
    /// Add what was inferred to each graph
    #[arg(long)]
    inferred: bool,
    #[command(flatten)]
    output: OutputArgs,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Part {
    Events,
    Matches,
    Knowledge,
}

/// A stretch of an archive's time.
#[derive(clap::Args)]
pub struct Period {
    /// Only what ends at this time or later
    #[arg(long, value_name = "TIME")]
    pub from: Option<Time>,
    /// Only what ends before this time
    #[arg(long, value_name = "TIME")]
    pub to: Option<Time>,
}

impl Period {
    pub fn span(&self) -> miette::Result<Span> {
        let last = self.to.map_or(Time::MAX, |to| to - fyke::model::Duration(1));
        let span = Span { first: self.from.unwrap_or(Time::MIN), last };
        miette::ensure!(span.first <= span.last, "--from must be before --to");
        Ok(span)
    }
}

impl Export {
    pub fn run(self) -> miette::Result<()> {
        let snapshot = Snapshot::open(&self.archive).into_diagnostic()?;
        let (span, failed) = (self.period.span()?, |error| self.output.error(error));
        let format = self.output.format_or(Format::Trig);
        let mut writer = Writer::for_events(self.output.sink()?, format, &[]).map_err(failed)?;
        let mut write = |record: &Record| {
            let graph =
                if self.inferred { record.event.triples() } else { record.event.asserted() };
            writer.write_graph(None, &record.description())?;
            writer.write_graph(Some(&record.name), graph)
        };
        let kinds: &[Kind] = match self.only {
            None => &[Kind::Event, Kind::Match],
            Some(Part::Events) => &[Kind::Event],
            Some(Part::Matches) => &[Kind::Match],
            Some(Part::Knowledge) => {
                snapshot
                    .knowledge()
                    .into_diagnostic()?
                    .iter()
                    .try_for_each(&mut write)
                    .map_err(failed)?;
                &[]
            }
        };
        let is_wanted = |record: &&Record| {
            self.streams.is_empty() || self.streams.contains(&record.event.stream)
        };
        for records in snapshot.records(kinds, span) {
            records
                .into_diagnostic()?
                .iter()
                .filter(is_wanted)
                .try_for_each(&mut write)
                .map_err(failed)?;
        }
        writer.finish().and_then(|sink| sink.finish()).map_err(failed)?;
        if self.only.is_none() && snapshot.info().into_diagnostic()?.knowledge > 0 {
            eprintln!("note: the archive has knowledge too, which --only knowledge exports");
        }
        Ok(())
    }
}
