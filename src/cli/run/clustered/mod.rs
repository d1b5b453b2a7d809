//! A run with `--cluster`.

mod outputs;

use std::io::IsTerminal;
use std::process::ExitCode;
use std::time::Duration;

use bytesize::ByteSize;
use fyke::Engine;
use fyke::archive::Pace;
use fyke::cluster::{
    ArchiveOptions, Cluster, ClusterError, Members, Outcome, Recovery, Run, SharedPass, Terms,
    Trust,
};
use indicatif::HumanCount;
use miette::miette;

use self::outputs::{numbered, own_output, warn_of_leftovers};
use super::job::Job;
use super::printer::Printer;
use super::progress::ProgressBar;
use super::{archived, summary};
use crate::input::Ledger;
use crate::text::{counted, printable};
use crate::values::wall_time;

#[derive(clap::Args)]
#[command(next_help_heading = "Cluster")]
pub struct ClusterArgs {
    /// Share the work among processes at these addresses, each started with the same command
    #[arg(
        long = "cluster",
        value_name = "HOST:PORT,...",
        value_delimiter = ',',
        requires = "process"
    )]
    #[arg(conflicts_with = "keep_open")]
    addresses: Vec<String>,
    /// Which of the addresses is this process's, counted from 0
    #[arg(long, value_name = "I", requires = "addresses")]
    process: Option<usize>,
    /// Allow addresses other than loopback, though the links are neither authenticated nor encrypted
    #[arg(long, requires = "addresses")]
    trust_network: bool,
    /// How long to wait for a process to join, or for its host to answer
    #[arg(long, value_name = "DURATION", default_value = "30s", requires = "addresses")]
    #[arg(value_parser = wall_time)]
    peer_timeout: Duration,
    /// With --archive, the time between snapshots [default: 10s, or 1s for pipes]
    #[arg(long, value_name = "DURATION", requires = "addresses", requires = "folder")]
    #[arg(value_parser = wall_time)]
    snapshot_interval: Option<Duration>,
}

impl ClusterArgs {
    /// `None` for a run in one process.
    pub fn members(&self) -> miette::Result<Option<Members>> {
        let trust = if self.trust_network { Trust::Network } else { Trust::Loopback };
        let members =
            |process| Members::new(self.addresses.clone(), process, trust, self.peer_timeout);
        self.process.map(members).transpose().map_err(explained)
    }
}

/// Why a pass did not finish.
enum Halt {
    Again(SharedPass),
    Failed(miette::Report),
}

impl From<ClusterError> for Halt {
    fn from(error: ClusterError) -> Self {
        match error {
            ClusterError::Again(pass) => Self::Again(pass),
            ClusterError::OtherInput => {
                archived::note_other_input();
                Self::Again(SharedPass::Hopeful)
            }
            error => Self::Failed(explained(error)),
        }
    }
}

impl From<miette::Report> for Halt {
    fn from(report: miette::Report) -> Self {
        Self::Failed(report)
    }
}

/// What is left to print when the processes no longer need each other.
struct Finished {
    printer: Printer,
    ledger: Ledger,
    outcome: Outcome,
}

/// A job as one process of a cluster does it.
pub struct Member<'a> {
    job: Job<'a>,
    process: usize,
    archive: Option<ArchiveOptions>,
}

impl<'a> Member<'a> {
    pub fn new(mut job: Job<'a>, args: &ClusterArgs) -> Self {
        let (given, pace) = (&job.args.archive, job.pace());
        let usual = Duration::from_secs(if pace == Pace::Live { 1 } else { 10 });
        let archive = given.folder.clone().map(|folder| ArchiveOptions {
            folder,
            policy: given.policy(),
            pace,
            interval: args.snapshot_interval.unwrap_or(usual),
            drops_open: given.drop_open,
        });
        if let Some(archive) = &archive {
            job.settings.keep = archive.policy.keep();
        }
        Self { job, process: args.process.unwrap_or_default(), archive }
    }

    pub fn run(mut self, members: Members) -> miette::Result<ExitCode> {
        let (mut engine, args) = (self.job.engine()?, self.job.args);
        let keeping = self.archive.as_ref().map(|it| (&it.policy, it.pace, it.drops_open));
        let terms = (Terms::new(&mut engine, &self.job.sources).map_err(explained)?)
            .with("input options", args.input.fingerprint()?)
            .with("archive options", format!("{keeping:?}"))
            .with("--until", format!("{:?}", args.until));
        let mut cluster = Cluster::join(members, terms).map_err(explained)?;
        let finished = self.passes(&mut cluster, &mut engine);
        let bytes_sent = cluster.bytes_sent();
        cluster.leave(finished.as_ref().err().map(|report| format!("{report:#}")));

        let Finished { printer, ledger, outcome } = finished?;
        printer.finish()?;
        ledger.finish()?;
        Ok(self.sum_up(&mut engine, &outcome, bytes_sent))
    }

    /// Goes through the input as often as it takes to get its order right.
    fn passes(&mut self, cluster: &mut Cluster, engine: &mut Engine) -> miette::Result<Finished> {
        let mut pass = SharedPass::Hopeful;
        loop {
            match self.pass(cluster, engine, pass) {
                Ok(finished) => return Ok(finished),
                Err(Halt::Failed(report)) => return Err(report),
                Err(Halt::Again(next)) => pass = cluster.agree_on(next).map_err(explained)?,
            }
            *engine = self.job.engine()?;
        }
    }

    fn pass(
        &self,
        cluster: &mut Cluster,
        engine: &mut Engine,
        pass: SharedPass,
    ) -> Result<Finished, Halt> {
        let Self { job, process, archive } = self;
        let mut run = Run::begin(cluster, engine, &job.sources, pass, archive.clone())?;
        let output = own_output(&job.args.output, run.engine(), *process);
        let delivery = job.delivery(run.is_provisional());
        let mut printer = Printer::open(&output, run.engine(), delivery, archive.is_some())?;
        let mut ledger = job.args.input.ledger().renamed(|path| numbered(path, *process));
        let is_quiet = run.is_provisional() || !std::io::stdout().is_terminal();
        let _bar = ProgressBar::show(run.progress(), is_quiet && *process == 0);
        while let Some(set_aside) = run.step(&mut |found| printer.print(found))? {
            run.recovery().into_iter().for_each(note);
            ledger.record(set_aside)?;
            printer.flush()?;
        }
        run.recovery().into_iter().for_each(note);
        let outcome = run.finish(job.args.until, &mut |found| printer.print(found))?;
        Ok(Finished { printer, ledger, outcome })
    }

    /// Each process speaks of its own work, and the first of the whole run.
    fn sum_up(&self, engine: &mut Engine, outcome: &Outcome, bytes_sent: u64) -> ExitCode {
        let (process, Outcome { work, added, idle_rules }) = (self.process, outcome);
        let (own, set_aside) = (work[process], work.iter().map(|work| work.set_aside).sum());
        let [read, taken, results] = [own.read, own.taken, own.results].map(HumanCount);
        let sent = ByteSize(bytes_sent).display().si();
        // In one write, since the processes may share a terminal and all end at once.
        let line = format!(
            "process {process}: events read {read}, taken {taken}; results {results}; sent {sent}\n"
        );
        eprint!("{line}");
        if process == 0 {
            warn_of_leftovers(&self.job.args.output, engine, work.len());
            let status = summary::print(engine, set_aside, self.job.started.elapsed());
            if let Some(archive) = &self.archive {
                archived::report(*added, idle_rules.iter(), &archive.folder);
            }
            return status;
        }
        summary::print_notices(engine);
        let has_stopped = work.iter().any(|work| work.has_stopped_a_query);
        if has_stopped {
            eprintln!(
                "error: a query was stopped, so its results are incomplete; process 0 says why"
            );
        }
        summary::status(has_stopped, set_aside)
    }
}

fn note(recovery: Recovery) {
    match recovery {
        Recovery::Dropped => eprintln!(
            "note: a stopped run cannot be resumed; this run reads its input from the start"
        ),
        Recovery::Resumed { from, passed_over } => {
            let earlier = counted(passed_over, "earlier event");
            eprintln!(
                "note: resuming a stopped run at {from}, and passing over {earlier}; --drop-open starts afresh"
            );
        }
    }
}

/// Adds what would mend an error.
fn explained(error: ClusterError) -> miette::Report {
    let help = match error {
        ClusterError::Untrusted(_) => {
            "add --trust-network if nobody else can reach these addresses"
        }
        ClusterError::Absent { .. } => "start it with the same command, or raise --peer-timeout",
        ClusterError::Mismatch { .. } => "give every process the same command and the same files",
        ClusterError::Lost { .. } | ClusterError::Stopped { .. } => {
            "start all processes again; with --archive they go on from their last snapshot"
        }
        error => return miette::Report::from_err(error),
    };
    miette!(help = help, "{}", printable(&error.to_string()))
}
