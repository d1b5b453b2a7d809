//! A run with `--cluster`.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use bytesize::ByteSize;
use fyke::Engine;
use fyke::archive::Pace;
use fyke::cluster::{Cluster, ClusterError, Members, Outcome, Run, SharedPass, Terms, Trust};
use fyke::model::Duration;
use indicatif::HumanCount;
use miette::miette;

use super::job::Job;
use super::printer::Printer;
use crate::input::{Ledger, printable};
use crate::output::{Delivery, OutputArgs};
use crate::progress::ProgressBar;
use crate::summary;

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
    #[arg(conflicts_with_all = ["folder"])]
    addresses: Vec<String>,
    /// Which of the addresses is this process's, counted from 0
    #[arg(long, value_name = "I", requires = "addresses")]
    process: Option<usize>,
    /// Allow addresses other than loopback, though the links are neither authenticated nor encrypted
    #[arg(long, requires = "addresses")]
    trust_network: bool,
    /// How long to wait for a process to join, or for its host to answer
    #[arg(long, value_name = "DURATION", default_value = "30s", requires = "addresses")]
    peer_timeout: Duration,
}

impl ClusterArgs {
    /// `None` for a run in one process.
    pub fn members(&self) -> miette::Result<Option<Members>> {
        let trust = if self.trust_network { Trust::Network } else { Trust::Loopback };
        let patience = std::time::Duration::from_micros(self.peer_timeout.0.unsigned_abs());
        let members = |process| Members::new(self.addresses.clone(), process, trust, patience);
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

impl Job<'_> {
    pub(super) fn run_among(
        mut self,
        members: Members,
        args: &ClusterArgs,
    ) -> miette::Result<ExitCode> {
        let (mut engine, process) = (self.engine()?, args.process.unwrap_or_default());
        let terms = Terms::new(&mut engine, &self.sources).map_err(explained)?;
        let terms = terms.with("input options", self.args.input.settings()?);
        let terms = terms.with("--until", format!("{:?}", self.args.until));
        let mut cluster = Cluster::join(members, terms).map_err(explained)?;
        let finished = self.passes(&mut cluster, &mut engine, process);
        let bytes_sent = cluster.bytes_sent();
        cluster.leave(finished.as_ref().err().map(|report| format!("{report:#}")));

        let Finished { printer, ledger, outcome: Outcome { work } } = finished?;
        printer.finish()?;
        ledger.finish()?;
        let (own, set_aside) = (work[process], work.iter().map(|work| work.set_aside).sum());
        let [read, taken, results] = [own.read, own.taken, own.results].map(HumanCount);
        let sent = ByteSize(bytes_sent).display().si();
        eprintln!(
            "process {process}: events read {read}, taken {taken}; results {results}; sent {sent}"
        );
        if process == 0 {
            return Ok(summary::print(&mut engine, set_aside, self.started.elapsed()));
        }
        summary::print_notices(&mut engine);
        let has_stopped = work.iter().any(|work| work.has_stopped_a_query);
        if has_stopped {
            eprintln!(
                "error: a query was stopped, so its results are incomplete; process 0 says why"
            );
        }
        Ok(summary::status(has_stopped, set_aside))
    }

    /// Goes through the input as often as it takes to get its order right.
    fn passes(
        &mut self,
        cluster: &mut Cluster,
        engine: &mut Engine,
        process: usize,
    ) -> miette::Result<Finished> {
        let mut pass = SharedPass::Hopeful;
        loop {
            match self.shared_pass(cluster, engine, process, pass) {
                Ok(finished) => return Ok(finished),
                Err(Halt::Failed(report)) => return Err(report),
                Err(Halt::Again(next)) => pass = cluster.agree_on(next).map_err(explained)?,
            }
            *engine = self.engine()?;
        }
    }

    fn shared_pass(
        &self,
        cluster: &mut Cluster,
        engine: &mut Engine,
        process: usize,
        pass: SharedPass,
    ) -> Result<Finished, Halt> {
        let mut run = Run::begin(cluster, engine, &self.sources, pass)?;
        let delivery = match self.pace() {
            _ if run.is_provisional() => Delivery::Spooled,
            Pace::Live => Delivery::Live,
            _ => Delivery::Direct,
        };
        let output = own_output(&self.args.output, run.engine(), process);
        let mut printer = Printer::open(&output, run.engine(), delivery, false)?;
        let mut ledger = self.args.input.ledger().renamed(|path| numbered(path, process));
        let is_quiet = run.is_provisional() || !std::io::stdout().is_terminal();
        let _bar = ProgressBar::show(run.progress(), is_quiet && process == 0);
        while let Some(set_aside) = run.step(&mut |found| printer.print(found))? {
            ledger.record(set_aside)?;
            printer.flush()?;
        }
        let outcome = run.finish(self.args.until, &mut |found| printer.print(found))?;
        Ok(Finished { printer, ledger, outcome })
    }
}

/// Processes may share a disk, so each writes under a name of its own.
fn own_output(args: &OutputArgs, engine: &Engine, process: usize) -> OutputArgs {
    let own = |path: &PathBuf| match args.is_folder(engine.shapes().count()) {
        true => path.join(format!("part-{process}")).join(""),
        false if path == Path::new("-") || path.exists() && !path.is_file() => path.clone(),
        false => numbered(path, process),
    };
    OutputArgs { output: args.output.as_ref().map(own), ..args.clone() }
}

/// `out.csv` becomes `out.part-1.csv`.
fn numbered(path: &Path, process: usize) -> PathBuf {
    let mut extension = std::ffi::OsString::from(format!("part-{process}"));
    extension.extend(path.extension().into_iter().flat_map(|last| [".".as_ref(), last]));
    path.with_extension(extension)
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
