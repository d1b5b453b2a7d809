//! `fyke archive export`.

use std::path::PathBuf;

use fyke::archive::{Kind, Record, Snapshot};
use fyke::model::Term;
use fyke::output::{Format, Writer};
use miette::IntoDiagnostic;

use super::Period;
use crate::output::OutputArgs;
use crate::values::iri;

#[derive(clap::Args)]
pub struct Export {
    /// The archive's folder
    #[arg(value_name = "DIR")]
    archive: PathBuf,
    /// Only the events or the matches; or the knowledge, which is otherwise left out
    #[arg(long, value_enum)]
    only: Option<Part>,
    /// Only this stream, or this query's matches
    #[arg(long = "stream", value_name = "IRI", value_parser = iri)]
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
