//! `fyke archive info`.

use std::path::PathBuf;

use fyke::archive::{Info, Kind, VERSION};
use fyke::model::Term;
use fyke::output::{Format, Writer};

use super::{info, size};
use crate::output::OutputArgs;
use crate::text::counted;

#[derive(clap::Args)]
pub struct Describe {
    /// The archive's folder
    #[arg(value_name = "DIR")]
    archive: PathBuf,
    /// List the segment files, and not the streams
    #[arg(long)]
    segments: bool,
    #[command(flatten)]
    output: OutputArgs,
}

impl Describe {
    pub fn run(self) -> miette::Result<()> {
        let info = info(&self.archive)?;
        let number = |count: u64| Term::from(count as i64);
        let (columns, rows): (&[&str], Vec<Vec<Term>>) = if self.segments {
            let rows = (info.segments.iter())
                .map(|(path, bytes)| vec![Term::string(&path.to_string_lossy()), number(*bytes)]);
            (&["segment", "bytes"], rows.collect())
        } else {
            let rows = info.streams.iter().map(|stream| {
                let (kind, iri) = (Term::string(stream.kind.name()), Term::iri(&stream.iri));
                vec![
                    kind,
                    iri,
                    number(stream.records),
                    stream.ends.first.into(),
                    stream.ends.last.into(),
                ]
            });
            (&["kind", "stream", "count", "first", "last"], rows.collect())
        };
        let (sink, format) = (self.output.sink()?, self.output.format_or(Format::Table));
        let write = || {
            let columns: Vec<String> = columns.iter().map(|&name| name.into()).collect();
            let mut writer = Writer::for_rows(sink, format, &columns, &[])?;
            for row in rows {
                writer.write_row(&row.into_iter().map(Some).collect::<Vec<_>>())?;
            }
            writer.finish()?.finish()
        };
        write().map_err(|error| self.output.error(error))?;
        print_totals(&info);
        Ok(())
    }
}

fn print_totals(info: &Info) {
    let total = |kind| info.streams.iter().filter(|s| s.kind == kind).map(|s| s.records).sum();
    eprintln!(
        "{} and {} with {}, and {} of knowledge",
        counted(total(Kind::Event), "event"),
        counted(total(Kind::Match), "match"),
        counted(info.triples, "triple"),
        counted(info.knowledge, "triple"),
    );
    eprintln!("format version {VERSION}; {}", size(info));
    if info.staged > 0 {
        eprintln!(
            "an unfinished run has {} more, which show when it is done",
            counted(info.staged, "record")
        );
    }
    if info.recent > 0 {
        eprintln!("the catalog has {} in no segment yet", counted(info.recent, "record"));
    }
}
