//! `fyke archive`: looks after an archive.

mod export;
mod info;
mod period;
mod shrink;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use bytesize::ByteSize;
use fyke::archive::{Info, Snapshot};
use miette::IntoDiagnostic;

pub use self::period::Period;
use crate::text::counted;

/// Describe, export, shrink, check or copy an archive
#[derive(clap::Subcommand)]
pub enum Maintain {
    /// Show what an archive holds
    Info(info::Describe),
    /// Write the events and matches as RDF that Fyke can read again
    Export(export::Export),
    /// Merge small segments, and with --summarise events that say the same
    Compact(shrink::Compact),
    /// Delete old events and matches, but no event that a remaining match took
    Prune(shrink::Prune),
    /// Check every file, and name those that are damaged or missing
    Verify {
        /// The archive's folder
        #[arg(value_name = "DIR")]
        archive: PathBuf,
    },
    /// Copy an archive as of one moment, even while a run is writing to it
    Backup {
        /// The archive's folder
        #[arg(value_name = "DIR")]
        archive: PathBuf,
        /// A new or empty folder
        to: PathBuf,
    },
}

impl Maintain {
    pub fn run(self) -> miette::Result<ExitCode> {
        match self {
            Self::Info(command) => command.run()?,
            Self::Export(command) => command.run()?,
            Self::Compact(command) => command.run()?,
            Self::Prune(command) => command.run()?,
            Self::Verify { archive } => {
                let snapshot = Snapshot::open(&archive).into_diagnostic()?;
                let faults: Vec<_> =
                    snapshot.verify().into_iter().map(miette::Report::from_err).collect();
                faults.iter().for_each(|fault| eprintln!("{fault:#}"));
                if !faults.is_empty() {
                    return Ok(ExitCode::FAILURE);
                }
                eprintln!(
                    "{} is sound: {}",
                    archive.display(),
                    size(&snapshot.info().into_diagnostic()?)
                );
            }
            Self::Backup { archive, to } => {
                let copy = fyke::archive::backup(&archive, &to).and_then(|copy| copy.info());
                eprintln!("copied {} to {}", size(&copy.into_diagnostic()?), to.display());
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn info(folder: &Path) -> miette::Result<Info> {
    Snapshot::open(folder).and_then(|snapshot| snapshot.info()).into_diagnostic()
}

fn bytes(info: &Info) -> u64 {
    info.segments.iter().map(|(_, bytes)| bytes).sum()
}

/// Such as `1.2 MB in 3 segments`.
fn size(info: &Info) -> String {
    let bytes = ByteSize(bytes(info));
    format!("{} in {}", bytes.display().si(), counted(info.segments.len() as u64, "segment"))
}
