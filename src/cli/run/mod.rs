//! `fyke run` and `fyke replay`.

mod archived;
mod clustered;
mod job;
mod printer;
mod progress;
mod summary;

use std::path::PathBuf;
use std::process::ExitCode;

use fyke::archive::{Caveat, Replay};
use fyke::model::Time;
use miette::IntoDiagnostic;

use self::archived::ArchiveArgs;
use self::clustered::{ClusterArgs, Member};
use self::job::Job;
use crate::archive::Period;
use crate::engine::{EngineArgs, QueryArgs};
use crate::input::InputArgs;
use crate::output::OutputArgs;

/// Run queries over streams of events, and print their results
#[derive(clap::Args)]
pub struct Run {
    #[command(flatten)]
    job: JobArgs,
    #[command(flatten)]
    cluster: ClusterArgs,
}

#[derive(clap::Args)]
struct JobArgs {
    #[command(flatten)]
    queries: QueryArgs,
    /// Move the clock to this time when the input has ended, so that absences up to then are reported
    #[arg(long, value_name = "TIME")]
    until: Option<Time>,
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    archive: ArchiveArgs,
    #[command(flatten)]
    engine: EngineArgs,
}

impl Run {
    pub fn run(&self) -> miette::Result<ExitCode> {
        let (members, job) = (self.cluster.members()?, Job::new(&self.job)?);
        match members {
            Some(members) => Member::new(job, &self.cluster).run(members),
            None => job.run(),
        }
    }
}

/// Run queries over an archive's events, and with --input go on from there into new ones
#[derive(clap::Args)]
#[command(mut_arg("inputs", |inputs| inputs.required(false)))]
pub struct Rerun {
    /// The archive's folder
    #[arg(value_name = "DIR")]
    history: PathBuf,
    #[command(flatten)]
    period: Period,
    #[command(flatten)]
    job: JobArgs,
}

impl Rerun {
    pub fn run(&self) -> miette::Result<ExitCode> {
        let replay = Replay::open(&self.history, self.period.span()?).into_diagnostic()?;
        let mut job = Job::new(&self.job)?;
        for caveat in replay.supply(&mut job.settings.knowledge).into_diagnostic()? {
            eprintln!("warning: {}", describe(caveat));
        }
        job.replay = Some(replay);
        job.run()
    }
}

fn describe(caveat: Caveat) -> &'static str {
    match caveat {
        Caveat::Partial => {
            "the archive does not have every event, since it was not always written with --keep all"
        }
        Caveat::OtherRules => {
            "the archive was written with other --rules or --entailment; give them again to infer \
             the same"
        }
    }
}
