//! The options that say what to read.

mod ledger;
mod reading;

use std::path::PathBuf;

use fyke::model::Duration;
use fyke::order::Sources;
use fyke::read::Input;

pub use self::ledger::Ledger;
pub use self::reading::ReadArgs;
use crate::output::spare_inputs;

/// The inputs of a run.
#[derive(clap::Args)]
#[command(next_help_heading = "Input")]
pub struct InputArgs {
    /// A file, a folder, a URL, kafka://HOST:PORT/TOPIC or - for standard input, on a stream of its own if one is named
    #[arg(long = "input", short, value_name = "[STREAM_IRI=]PATH", required = true)]
    inputs: Vec<Input>,
    #[command(flatten)]
    reading: ReadArgs,
    /// Print results as they come, and fail if the input is not in order of time
    #[arg(long)]
    sorted: bool,
    /// How long to wait for stragglers from a pipe
    #[arg(long, value_name = "DURATION", default_value = "5s", conflicts_with = "sorted")]
    max_delay: Duration,
    /// Keep the records that are set aside in this file, to mend them and read them again
    #[arg(long, value_name = "FILE")]
    rejects: Option<PathBuf>,
    /// Stop at the first bad record instead of setting it aside
    #[arg(long)]
    strict: bool,
}

impl InputArgs {
    pub fn sources(&self) -> miette::Result<Sources> {
        spare_inputs("--rejects", self.rejects.as_deref(), self.files())?;
        let mut inputs = self.inputs.clone();
        self.reading.attach_mappings(&mut inputs)?;
        Ok(Sources {
            inputs,
            options: self.reading.options()?,
            sorted: self.sorted,
            max_delay: self.max_delay,
            strict: self.strict,
        })
    }

    /// The files that the inputs name or hold.
    pub fn files(&self) -> impl Iterator<Item = PathBuf> {
        self.inputs.iter().flat_map(|input| input.files().unwrap_or_default())
    }

    /// All that decides which events the inputs give, for the processes of a cluster to compare.
    pub fn fingerprint(&self) -> miette::Result<Vec<u8>> {
        let order = format!("{:?}", (self.sorted, self.max_delay));
        Ok([order.into_bytes(), self.reading.fingerprint()?].concat())
    }

    /// An empty account, for one pass over the inputs.
    pub fn ledger(&self) -> Ledger {
        let is_live = self.sorted || self.inputs.iter().any(Input::is_pipe);
        Ledger::new(self.rejects.clone(), is_live)
    }
}
