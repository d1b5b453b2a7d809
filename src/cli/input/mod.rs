//! The options that say what to read.

mod ledger;
mod streams;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use fyke::model::{Duration, Term};
use fyke::order::Sources;
use fyke::read::{DateOrder, DecimalMark, Format, Input, Mapping, Options, TimePath, Zone};
use miette::{IntoDiagnostic, WrapErr};

pub use self::ledger::{Ledger, printable};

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
    /// Whether 1,234 in a table is a fraction (comma) or over a thousand (point)
    #[arg(long, value_name = "MARK")]
    decimal_mark: Option<DecimalMark>,
    /// A SPARQL CONSTRUCT that makes an event of each row of CSV, TSV or JSON; one for all inputs, or one a stream
    #[arg(long = "mapping", value_name = "[STREAM_IRI=]FILE")]
    mappings: Vec<String>,
    /// A saved copy of a remote JSON-LD context
    #[arg(long = "context", value_name = "URL=FILE", value_parser = url_and_file)]
    contexts: Vec<(String, PathBuf)>,
}

fn url_and_file(text: &str) -> Result<(String, PathBuf), &'static str> {
    text.rsplit_once('=').map(|(url, file)| (url.into(), file.into())).ok_or("write it as URL=FILE")
}

fn read(path: &Path) -> miette::Result<Vec<u8>> {
    fs::read(path).into_diagnostic().wrap_err_with(|| format!("cannot read {}", path.display()))
}

impl ReadArgs {
    /// The file of each mapping, and the stream that it is for.
    fn mapping_files(&self) -> impl Iterator<Item = (Option<&str>, &Path)> {
        self.mappings.iter().map(|text| match text.rsplit_once('=') {
            Some((stream, file)) if !Path::new(text).exists() => {
                (Some(stream.trim_matches(['<', '>'])), Path::new(file))
            }
            _ => (None, Path::new(text)),
        })
    }

    fn mapping(&self, stream: Option<&str>) -> miette::Result<Option<Mapping>> {
        let mut files = self.mapping_files().filter(|mapping| mapping.0 == stream);
        let Some((_, path)) = files.next() else { return Ok(None) };
        miette::ensure!(
            files.next().is_none(),
            "give each further mapping a stream: --mapping STREAM_IRI=FILE"
        );
        let mapping = String::from_utf8_lossy(&read(path)?).parse::<Mapping>();
        mapping
            .map(Some)
            .into_diagnostic()
            .wrap_err_with(|| format!("{} is not a mapping", path.display()))
    }

    pub fn options(&self) -> miette::Result<Options> {
        let contexts = self.contexts.iter().map(|(url, path)| Ok((url.clone(), read(path)?)));
        Ok(Options {
            format: self.input_format,
            time_property: self.time_property.clone(),
            timezone: self.timezone.unwrap_or_default(),
            date_order: self.date_order,
            decimal_mark: self.decimal_mark,
            mapping: self.mapping(None)?,
            contexts: Arc::new(contexts.collect::<miette::Result<_>>()?),
        })
    }
}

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
        if let Some(rejects) = self.rejects.as_ref().and_then(|path| path.canonicalize().ok()) {
            let files = self.inputs.iter().flat_map(|input| input.files().unwrap_or_default());
            if files.filter_map(|file| file.canonicalize().ok()).any(|file| file == rejects) {
                miette::bail!(
                    "--rejects would overwrite the input {}; name another file",
                    rejects.display()
                );
            }
        }
        let mut inputs = self.inputs.clone();
        for stream in self.reading.mapping_files().filter_map(|(stream, _)| stream) {
            let mapping = self.reading.mapping(Some(stream))?;
            let mut fed = inputs
                .iter_mut()
                .filter(|input| input.stream == Some(Term::iri(stream)))
                .peekable();
            miette::ensure!(
                fed.peek().is_some(),
                "no input is on the stream <{stream}> of a --mapping"
            );
            fed.for_each(|input| input.mapping.clone_from(&mapping));
        }
        Ok(Sources {
            inputs,
            options: self.reading.options()?,
            sorted: self.sorted,
            max_delay: self.max_delay,
            strict: self.strict,
        })
    }

    /// The options and the files of options that decide which events the inputs give, but no path.
    pub fn settings(&self) -> miette::Result<Vec<u8>> {
        let ReadArgs { input_format, time_property, timezone, date_order, decimal_mark, .. } =
            &self.reading;
        let options = (input_format, time_property, timezone, date_order, decimal_mark);
        let mut bytes = format!("{options:?} {:?}", (self.sorted, self.max_delay)).into_bytes();
        let contexts = self.reading.contexts.iter().map(|(url, file)| (Some(&**url), &**file));
        for (subject, file) in self.reading.mapping_files().chain(contexts) {
            bytes.extend(subject.unwrap_or_default().bytes().chain(read(file)?));
        }
        Ok(bytes)
    }

    /// An empty account, for one pass over the inputs.
    pub fn ledger(&self) -> Ledger {
        let is_live = self.sorted || self.inputs.iter().any(Input::is_pipe);
        Ledger::new(self.rejects.clone(), is_live)
    }
}
