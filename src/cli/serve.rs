//! `fyke serve`: queries over live streams, behind HTTP.

use std::io::{self, Write};
use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::ExitCode;

use bytesize::ByteSize;
use fyke::archive::Limits;
use fyke::model::Duration;
use fyke::serve::{Config, Options, Timing};
use miette::IntoDiagnostic;

use crate::engine::EngineArgs;
use crate::input::ReadArgs;
use crate::text::printable;
use crate::values::wall_time;

/// Run queries over live streams, with an HTTP API, a SPARQL endpoint and a console
#[derive(clap::Args)]
pub struct Serve {
    /// The folder for the archive, the queries and the open runs; it is made if need be
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// Where to listen; an address other than loopback needs tokens in --config
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:7878")]
    listen: SocketAddr,
    /// A TOML file with tokens, TLS, host names and connectors
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// What to archive
    #[arg(long, value_enum, default_value = "all", ignore_case = true)]
    keep: Kept,
    /// Add the queries and knowledge of a made-up plant, and play its sensors
    #[arg(long)]
    example: bool,
    /// How long to wait for stragglers
    #[arg(long, value_name = "DURATION", default_value = "5s", help_heading = "Clock")]
    max_delay: Duration,
    /// After this long a silence the clock follows the wall clock [default: --max-delay, at least 1s]
    #[arg(long, value_name = "DURATION", help_heading = "Clock")]
    idle: Option<Duration>,
    /// An event that is further ahead than this moves the clock only if the next one agrees
    #[arg(long, value_name = "DURATION", default_value = "1h", help_heading = "Clock")]
    max_leap: Duration,
    /// Let event time run ahead of the wall clock, as in a simulation
    #[arg(long, help_heading = "Clock")]
    simulated: bool,
    /// The largest body of a request
    #[arg(long, value_name = "SIZE", default_value = "32MiB", help_heading = "Limits")]
    max_body: ByteSize,
    /// Stop a SPARQL query or update, a change of rules or a run over the archive after this long
    #[arg(long, value_name = "DURATION", default_value = "1m", help_heading = "Limits")]
    #[arg(value_parser = wall_time)]
    timeout: std::time::Duration,
    #[command(flatten)]
    engine: EngineArgs,
    #[command(flatten)]
    reading: ReadArgs,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Kept {
    /// Every event, and matches
    All,
    /// Matches, and the events that they took
    Matches,
}

impl Serve {
    pub fn run(self) -> miette::Result<ExitCode> {
        let config = self.config.as_deref().map(Config::read).transpose().into_diagnostic()?;
        let options = Options {
            folder: self.folder,
            listen: self.listen,
            config: config.unwrap_or_default(),
            limits: self.engine.settings()?.limits,
            knowledge: self.engine.knowledge.gather()?,
            keeps_all: self.keep == Kept::All,
            timing: Timing {
                max_delay: self.max_delay,
                idle: self.idle.unwrap_or(self.max_delay.max(Duration::seconds(1))),
                max_leap: self.max_leap,
                is_simulated: self.simulated,
            },
            reading: self.reading.options()?,
            mappings: self.reading.stream_mappings()?,
            max_body: u32::try_from(self.max_body.as_u64()).unwrap_or(u32::MAX),
            sparql: Limits { time: self.timeout, ..Limits::default() },
            plays_example: self.example,
            // In one write, and a closed standard error does not stop a server.
            log: |line| _ = io::stderr().write_all((printable(line) + "\n").as_bytes()),
        };
        fyke::serve::run(options).into_diagnostic()?;
        Ok(ExitCode::SUCCESS)
    }
}
