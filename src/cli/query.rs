//! `fyke query`: SPARQL over an archive.

use std::io::{self, Read};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use bytesize::ByteSize;
use fyke::archive::{Form, Limits, Query, QueryError, Snapshot};
use fyke::output::Format;
use fyke::{Functions, QueryText};
use miette::{IntoDiagnostic, WrapErr, miette};

use crate::output::OutputArgs;
use crate::values::wall_time;

/// Answer a SPARQL query from an archive, even while a run is writing to it
#[derive(clap::Args)]
pub struct Ask {
    /// The archive's folder
    #[arg(value_name = "DIR")]
    archive: PathBuf,
    /// The query's text
    #[arg(required_unless_present = "file", conflicts_with = "file")]
    sparql: Option<String>,
    /// Read the query from this file, or - for standard input
    #[arg(long, short, value_name = "PATH")]
    file: Option<PathBuf>,
    /// Stop the query after this long
    #[arg(long, value_name = "DURATION", default_value = "10m", value_parser = wall_time)]
    timeout: Duration,
    /// Stop the query if it needs more memory than this
    #[arg(long, value_name = "SIZE", default_value = "2GB")]
    max_memory: ByteSize,
    /// Say how long it took and how much of the archive it read
    #[arg(long)]
    stats: bool,
    #[command(flatten)]
    output: OutputArgs,
}

impl Ask {
    pub fn run(self) -> miette::Result<ExitCode> {
        let started = Instant::now();
        let query = Query::parse(&self.text()?, &Functions::default()).map_err(explained)?;
        let snapshot = Snapshot::open(&self.archive).into_diagnostic()?;
        let limits = Limits { memory: self.max_memory.as_u64(), time: self.timeout };
        let failed = |error| self.output.error(error);
        let written = query.write(&snapshot, limits, self.format(&query), self.output.sink()?);
        let (sink, statistics) = written.map_err(failed)?.map_err(explained)?;
        sink.finish().map_err(failed)?;
        if self.stats {
            let (read, all) = (statistics.blocks_read, statistics.blocks);
            eprintln!("read {read} of {all} blocks in {:.1?}", started.elapsed());
        }
        Ok(ExitCode::SUCCESS)
    }

    fn format(&self, query: &Query) -> Format {
        self.output.format_or(if *query.form() == Form::Graph {
            Format::Turtle
        } else {
            Format::Table
        })
    }

    fn text(&self) -> miette::Result<QueryText> {
        let Some(path) = &self.file else {
            let text = self.sparql.clone().unwrap_or_default();
            if std::path::Path::new(&text).is_file() {
                miette::bail!("{text} is a file and not a query; write --file {text}");
            }
            return Ok(QueryText::new("query", text));
        };
        let read = || {
            let file: Box<dyn Read> = if path.as_os_str() == "-" {
                Box::new(io::stdin())
            } else {
                Box::new(std::fs::File::open(path)?)
            };
            // Anything longer is refused as too long.
            io::read_to_string(file.take(1 << 22))
                .map(|text| QueryText::new(path.to_string_lossy(), text))
        };
        read().into_diagnostic().wrap_err_with(|| format!("cannot read {}", path.display()))
    }
}

fn explained(error: QueryError) -> miette::Report {
    let option = match error {
        QueryError::Time(_) => "--timeout",
        QueryError::Memory(_) => "--max-memory",
        QueryError::Syntax(mistake) => return mistake.into(),
        _ => return miette::Report::from_err(error),
    };
    miette!(help = format!("narrow the query, for instance by time, or raise {option}"), "{error}")
}
