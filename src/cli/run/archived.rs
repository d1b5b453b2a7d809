//! A run with `--archive`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use fyke::archive::{
    Added, Archive, Beginning, Marked, Pace, Policy, RunError, Session, SessionOptions,
};
use fyke::model::{Event, Term};
use fyke::order::{FeedError, Pass};
use fyke::{Engine, Preparer};
use miette::{IntoDiagnostic, miette};

use super::job::{Driver, Ending, Job};
use super::printer::Printer;
use crate::text::counted;

#[derive(clap::Args)]
#[command(next_help_heading = "Archive")]
pub struct ArchiveArgs {
    /// Keep matches and events in this folder, and go on from where a stopped run was
    #[arg(long = "archive", value_name = "DIR")]
    pub folder: Option<PathBuf>,
    /// What to keep: matches (with the events that they took), all or none; after an IRI, of that
    /// stream or class of events [default: matches]
    #[arg(long, value_name = "[IRI=]WHAT", requires = "folder")]
    keep: Vec<Policy>,
    /// Save the runs that are open when the input ends, for the next input to continue
    #[arg(long, requires = "folder")]
    keep_open: bool,
    /// Do not go on from runs that an earlier command left open
    #[arg(long, requires = "folder")]
    pub drop_open: bool,
}

impl ArchiveArgs {
    pub fn policy(&self) -> Policy {
        self.keep.iter().cloned().fold(Policy::default(), Policy::then)
    }
}

struct Archived {
    session: Session,
    added: Added,
    /// Whether the user has been told what the run goes on from.
    has_announced: bool,
}

impl Driver for Archived {
    type Item = Marked;

    const KEEPS_INPUT: bool = true;

    #[inline]
    fn prepare(preparer: &Preparer, event: Event) -> Marked {
        Marked::new(preparer, event)
    }

    fn push(
        &mut self,
        engine: &mut Engine,
        batch: Vec<Marked>,
        printer: &mut Printer,
    ) -> Result<(), RunError> {
        self.session.push(engine, batch, &mut |found| printer.print(found))?;
        self.announce();
        Ok(())
    }

    fn finish(&mut self, engine: &mut Engine, printer: &mut Printer) -> Result<(), RunError> {
        self.added = self.session.finish(engine, &mut |found| printer.print(found))?;
        self.announce();
        Ok(())
    }
}

impl Archived {
    /// Says what the run goes on from, once the input has borne that out.
    fn announce(&mut self) {
        let Some(skipped) = self.session.skipped().filter(|_| !self.has_announced) else { return };
        self.has_announced = true;
        match self.session.beginning() {
            Beginning::Fresh => {}
            Beginning::Resumed(events) => {
                eprintln!(
                    "note: resuming a run that was stopped after {}",
                    counted(*events, "event")
                );
            }
            Beginning::Carried(changes) => {
                eprintln!(
                    "note: going on from the archive's open runs; the counts below include what they have seen"
                );
                changes.iter().for_each(|change| eprintln!("note: {change}"));
                if skipped > 0 {
                    eprintln!(
                        "note: passing over {} that they have seen already",
                        counted(skipped, "event")
                    );
                }
            }
        }
    }
}

impl Job<'_> {
    /// Like [`Job::run`], with the archive in `folder`.
    pub(super) fn run_into(mut self, folder: &Path) -> miette::Result<ExitCode> {
        let args = &self.args.archive;
        let policy = args.policy();
        self.settings.keep = policy.keep();
        let options = SessionOptions {
            until: self.args.until,
            keeps_open: args.keep_open,
            drops_open: args.drop_open,
            ..SessionOptions::new(policy, self.pace())
        };
        // A mistake in a query should not leave an empty archive behind.
        let mut engine = self.engine()?;
        let (mut archive, mut pass) = (Archive::create(folder).into_diagnostic()?, Pass::Hopeful);
        loop {
            let session =
                Session::begin(archive, &mut engine, options.clone(), pass).map_err(explained)?;
            if session.has_dropped_a_run() {
                eprintln!(
                    "note: a run with other queries, knowledge or options was stopped; its open runs are dropped, and this run reads its input from the start"
                );
            }
            let mut driver = Archived { session, added: Added::default(), has_announced: false };
            let ending = self.pass(&mut engine, driver.session.pass(), &mut driver);
            // If the fault is not the archive's, save what a pipe has given, which cannot be had again.
            if options.pace == Pace::Live
                && matches!(ending, Err(_) | Ok(Ending::Stopped { error: RunError::Feed(_), .. }))
            {
                driver.session.save(&mut engine).map_err(explained)?;
            }
            match ending? {
                Ending::Done(status) => {
                    let is_fresh = matches!(driver.session.beginning(), Beginning::Fresh);
                    let idle_rules = driver.session.recorder().idle_rules().filter(|_| is_fresh);
                    report(driver.added, idle_rules, folder);
                    return Ok(status);
                }
                Ending::Stopped { error: RunError::OtherInput, .. } => note_other_input(),
                // Once it is sorted, the input may turn out to be what the open runs have seen.
                Ending::Stopped {
                    error:
                        RunError::Feed(FeedError::Restart) | RunError::Late { .. } | RunError::Diverged,
                    was_provisional: true,
                } => pass = Pass::Sorting,
                Ending::Stopped { error, .. } => return Err(explained(error)),
            }
            archive = driver.session.abandon().map_err(explained)?;
            engine = self.engine()?;
        }
    }
}

pub fn note_other_input() {
    eprintln!("note: a run over other input was stopped; this run reads its input from the start");
}

/// Says what a run has added, and which IRIs of its policy applied to nothing.
pub fn report<'a>(added: Added, idle_rules: impl Iterator<Item = &'a Term>, folder: &Path) {
    let (events, matches) = (counted(added.events, "event"), counted(added.matches, "match"));
    eprintln!("added {events} and {matches} to {}", folder.display());
    for iri in idle_rules {
        eprintln!(
            "warning: --keep names {iri}, and nothing that could be kept was on that stream or of that class"
        );
    }
}

/// Adds the option that would mend an error.
pub fn explained(error: RunError) -> miette::Report {
    match error {
        RunError::Late { .. } | RunError::Diverged | RunError::Restore(_) => miette!(
            help = "give input that follows on from the last, or add --drop-open to start afresh; what is archived stays",
            "{:#}",
            miette::Report::from_err(error)
        ),
        error => miette::Report::from_err(error),
    }
}
