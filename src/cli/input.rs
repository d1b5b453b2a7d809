//! The options that say what to read, and the account of what was set aside.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::PathBuf;

use fyke::model::Duration;
use fyke::order::Sources;
use fyke::read::{DateOrder, Format, Input, Options, RejectWriter, SetAside, TimePath, Zone};
use miette::{IntoDiagnostic, WrapErr};

/// Further rejects are only counted, and kept by `--rejects`.
const MOST_SHOWN: usize = 10;

/// How to get events out of bytes.
#[derive(clap::Args)]
#[command(next_help_heading = "Input")]
pub struct ReadArgs {
    /// The format of the input, if its name and contents do not tell
    #[arg(long, value_name = "FORMAT")]
    input_format: Option<Format>,
    /// A SPARQL property path to each event's time, if that is in no usual place
    #[arg(long, value_name = "PATH")]
    time_property: Option<TimePath>,
    /// The zone of times that name none, such as Europe/Copenhagen or +01:00 [default: UTC]
    #[arg(long, value_name = "ZONE", allow_hyphen_values = true)]
    timezone: Option<Zone>,
    /// Whether 01/02/2026 has the day first (dmy) or the month first (mdy)
    #[arg(long, value_name = "ORDER")]
    date_order: Option<DateOrder>,
}

impl ReadArgs {
    pub fn options(&self) -> miette::Result<Options> {
        Ok(Options {
            format: self.input_format,
            time_property: self.time_property.clone(),
            timezone: self.timezone.unwrap_or_default(),
            date_order: self.date_order,
        })
    }
}

/// The inputs of a run.
#[derive(clap::Args)]
#[command(next_help_heading = "Input")]
pub struct InputArgs {
    /// A file, a folder or - for standard input, on a stream of its own if one is named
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
        if let Some(rejects) = self.rejects.as_ref().and_then(|path| path.canonicalize().ok()) {
            let files = self.inputs.iter().flat_map(|input| input.files().unwrap_or_default());
            if files.filter_map(|file| file.canonicalize().ok()).any(|file| file == rejects) {
                miette::bail!(
                    "--rejects would overwrite the input {}; name another file",
                    rejects.display()
                );
            }
        }
        Ok(Sources {
            inputs: self.inputs.clone(),
            options: self.reading.options()?,
            sorted: self.sorted,
            max_delay: self.max_delay,
            strict: self.strict,
        })
    }

    /// An empty account, for one pass over the inputs.
    pub fn ledger(&self) -> Ledger {
        let is_live = self.sorted || self.inputs.iter().any(Input::is_pipe);
        Ledger { path: self.rejects.clone(), is_live, ..Ledger::default() }
    }
}

/// The account of the input that gave no events.
#[derive(Default)]
pub struct Ledger {
    path: Option<PathBuf>,
    /// Whether this pass is sure to be the last, so that rejects can be shown as they come.
    is_live: bool,
    writer: Option<RejectWriter<BufWriter<File>>>,
    unshown: Vec<String>,
    count: u64,
    rest: SetAside,
}

impl Ledger {
    pub fn record(&mut self, mut set_aside: SetAside) -> miette::Result<()> {
        let rejects = std::mem::take(&mut set_aside.rejects);
        self.rest.extend(set_aside);
        let room = MOST_SHOWN.saturating_sub(self.count as usize);
        self.unshown.extend(rejects.iter().take(room).map(|reject| printable(&reject.to_string())));
        self.count += rejects.len() as u64;
        if self.is_live {
            self.show();
        }
        let Some(path) = &self.path else { return Ok(()) };
        let mut write = || {
            let writer = match &mut self.writer {
                Some(writer) => writer,
                none => none.insert(RejectWriter::new(BufWriter::new(File::create(path)?))),
            };
            rejects.iter().try_for_each(|reject| writer.write(reject))?;
            writer.get_mut().flush()
        };
        write().into_diagnostic().wrap_err_with(|| format!("cannot write {}", path.display()))
    }

    /// Reports what was set aside, and returns the number of records.
    pub fn finish(mut self) -> miette::Result<u64> {
        self.record(SetAside::default())?;
        self.show();
        if self.count > MOST_SHOWN as u64 {
            eprintln!("set aside: {} more", self.count - MOST_SHOWN as u64);
        }
        match &self.path {
            _ if self.count == 0 => {}
            Some(path) => {
                eprintln!("note: {} holds the records that were set aside", path.display())
            }
            None => eprintln!(
                "note: --rejects FILE keeps such records, to mend them and read them again"
            ),
        }
        if let Some(unused) = &self.rest.unused {
            eprintln!("warning: {}", printable(&unused.to_string()));
        }
        Ok(self.count)
    }

    fn show(&mut self) {
        self.unshown.drain(..).for_each(|reject| eprintln!("set aside: {reject}"));
    }
}

/// One line of moderate length, with nothing in it that a terminal would act on.
pub fn printable(text: &str) -> String {
    const LONGEST: usize = 600;
    let mut line: String =
        text.chars().take(LONGEST).map(|c| if c.is_control() { '\u{fffd}' } else { c }).collect();
    line.extend(text.chars().nth(LONGEST).map(|_| '…'));
    line
}
