//! `--format` and `--output`: where results go, and how they are written.

mod sink;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use fyke::model::{Event, Term};
use fyke::output::{Format, Writer};
use fyke::results::{Match, Shape};
use hashbrown::{HashMap, HashSet};

pub use self::sink::{Delivery, Sink};

/// Options of every command that prints results.
#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "Output")]
pub struct OutputArgs {
    /// How to write results [default: by the extension of --output, else table]
    #[arg(long, ignore_case = true, value_parser = format_parser())]
    pub format: Option<Format>,

    /// Write to this file and not to standard output; a folder gets a file for each query
    #[arg(long, short, value_name = "PATH")]
    pub output: Option<PathBuf>,
}

fn format_parser() -> impl TypedValueParser<Value = Format> {
    let names =
        Format::ALL.map(|format| PossibleValue::new(format.name()).alias(format.extension()));
    PossibleValuesParser::new(names).try_map(|name| name.parse::<Format>())
}

/// Results could not be written.
#[derive(Debug, thiserror::Error)]
#[error("cannot write the results to {place}")]
pub struct OutputError {
    place: String,
    source: io::Error,
}

impl miette::Diagnostic for OutputError {}

/// Writes to standard output. Unlike `print!`, it does not panic if the reader has gone.
pub fn print(text: &str) -> Result<(), OutputError> {
    io::stdout().write_all(text.as_bytes()).map_err(|source| OutputArgs::default().error(source))
}

/// Refuses an option whose file would replace one that is read.
pub fn spare_inputs(
    option: &str,
    written: Option<&Path>,
    inputs: impl IntoIterator<Item: AsRef<Path>>,
) -> miette::Result<()> {
    let Some(Ok(written)) = written.filter(|path| path.is_file()).map(Path::canonicalize) else {
        return Ok(());
    };
    miette::ensure!(
        inputs
            .into_iter()
            .all(|input| input.as_ref().canonicalize().ok().as_ref() != Some(&written)),
        "{option} would overwrite the input {}; name another file",
        written.display()
    );
    Ok(())
}

/// Whether the failure is only that the reader of the output has seen enough, as `head` does.
pub fn is_closed_pipe(report: &miette::Report) -> bool {
    (report.chain().filter_map(|cause| cause.downcast_ref::<io::Error>()))
        .any(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

impl OutputArgs {
    /// The format that was asked for, by name or by extension.
    pub fn format_or(&self, default: Format) -> Format {
        self.format.or_else(|| Format::of_path(self.path()?)).unwrap_or(default)
    }

    /// Whether each of so many queries gets a file of its own.
    pub fn is_folder(&self, queries: usize) -> bool {
        self.path().is_some_and(|path| {
            path.is_dir()
                || path.to_string_lossy().ends_with(std::path::is_separator)
                || (queries > 1 && !path.exists() && Format::of_path(path).is_none())
        })
    }

    /// Opens the output for the matches of these queries. Those of others are passed over.
    pub fn open(&self, shapes: &[Arc<Shape>], delivery: Delivery) -> Result<Output, OutputError> {
        let open = || {
            let mut output =
                Output { args: self.clone(), delivery, writers: vec![], routes: HashMap::new() };
            match self.path().filter(|_| self.is_folder(shapes.len())) {
                Some(folder) => {
                    let format = self.format.unwrap_or(Format::Csv);
                    std::fs::create_dir_all(folder)?;
                    for (shape, stem) in shapes.chunks(1).zip(file_stems(shapes)) {
                        let path = folder.join(format!("{stem}.{}", format.extension()));
                        output.add(Sink::open(Some(&path), delivery)?, format, shape)?;
                    }
                }
                None if shapes.is_empty() => {}
                None => {
                    let sink = Sink::open(self.path(), delivery)?;
                    output.add(sink, self.format_or(Format::Table), shapes)?;
                }
            }
            Ok(output)
        };
        open().map_err(|source| self.error(source))
    }

    /// Opens the output for one document. It is complete after [`Sink::finish`].
    pub fn sink(&self) -> Result<Sink, OutputError> {
        Sink::open(self.path(), Delivery::Direct).map_err(|source| self.error(source))
    }

    /// Says where a failed write was going.
    pub fn error(&self, source: io::Error) -> OutputError {
        let place = self.path().map_or("standard output".into(), |path| path.display().to_string());
        OutputError { place, source }
    }

    /// The file or folder, unless results go to standard output.
    pub fn path(&self) -> Option<&Path> {
        self.output.as_deref().filter(|path| *path != Path::new("-"))
    }
}

/// The last part of each query's name, made safe for a file and different from the others.
fn file_stems(shapes: &[Arc<Shape>]) -> impl Iterator<Item = String> {
    let mut used = HashSet::new();
    shapes.iter().map(move |shape| {
        let mut parts = shape.query.as_iri().unwrap_or_default().rsplit(['/', '#', ':']);
        let last = parts.find(|part| !part.is_empty()).unwrap_or("query");
        let safe = last.replace(|c: char| !c.is_alphanumeric() && !"-_.".contains(c), "_");
        let (mut stem, mut copy) = (safe.clone(), 1);
        while !used.insert(stem.to_lowercase()) {
            copy += 1;
            stem = format!("{safe}-{copy}");
        }
        stem
    })
}

/// The open output of a run. Dropping it unfinished discards what was spooled.
pub struct Output {
    args: OutputArgs,
    delivery: Delivery,
    writers: Vec<Writer<Sink>>,
    /// Each query's index in `writers`.
    routes: HashMap<Term, usize>,
}

impl Output {
    fn add(&mut self, sink: Sink, format: Format, shapes: &[Arc<Shape>]) -> io::Result<()> {
        self.routes.extend(shapes.iter().map(|shape| (shape.query.clone(), self.writers.len())));
        self.writers.push(Writer::for_matches(sink, format, shapes)?);
        Ok(())
    }

    /// Writes a match.
    #[inline]
    pub fn write(&mut self, found: &Match) -> Result<(), OutputError> {
        let Some(&index) = self.routes.get(&found.shape().query) else { return Ok(()) };
        self.writers[index].write_match(found).map_err(|source| self.args.error(source))
    }

    /// Writes a match that was archived.
    pub fn write_archived(&mut self, event: &Event) -> Result<(), OutputError> {
        let Some(&index) = self.routes.get(&event.stream) else { return Ok(()) };
        self.writers[index].write_archived(event).map_err(|source| self.args.error(source))
    }

    /// Passes on what is buffered, if a reader may be waiting for it.
    pub fn flush(&mut self) -> Result<(), OutputError> {
        if self.delivery == Delivery::Spooled {
            // A table would size its columns by the rows so far, for nobody's benefit.
            return Ok(());
        }
        self.writers
            .iter_mut()
            .try_for_each(Writer::flush)
            .map_err(|source| self.args.error(source))
    }

    /// Prints what was spooled, and gives files their names.
    pub fn finish(self) -> Result<(), OutputError> {
        (self.writers.into_iter().try_for_each(|writer| writer.finish()?.finish()))
            .map_err(|source| self.args.error(source))
    }
}
