//! The options that say how to get events out of bytes.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use fyke::model::Term;
use fyke::read::{DateOrder, DecimalMark, Format, Input, Mapping, Options, TimePath, Zone};
use miette::{IntoDiagnostic, WrapErr};

use crate::values::url_and_file;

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

    /// Each stream that has a mapping of its own.
    pub fn stream_mappings(&self) -> miette::Result<Vec<(Term, Mapping)>> {
        let mut mappings = Vec::new();
        for stream in self.mapping_files().filter_map(|(stream, _)| stream) {
            mappings.extend(self.mapping(Some(stream))?.map(|own| (Term::iri(stream), own)));
        }
        Ok(mappings)
    }

    /// Gives each input the mapping of its stream.
    pub fn attach_mappings(&self, inputs: &mut [Input]) -> miette::Result<()> {
        for (stream, mapping) in self.stream_mappings()? {
            let is_fed = |input: &&mut Input| input.stream.as_ref() == Some(&stream);
            let mut fed = inputs.iter_mut().filter(is_fed).peekable();
            miette::ensure!(
                fed.peek().is_some(),
                "no input is on the stream {stream} of a --mapping"
            );
            fed.for_each(|input| input.mapping = Some(mapping.clone()));
        }
        Ok(())
    }

    /// The options and the contents of the files that they name, but no path.
    pub(super) fn fingerprint(&self) -> miette::Result<Vec<u8>> {
        let Self { input_format, time_property, timezone, date_order, decimal_mark, .. } = self;
        let options = (input_format, time_property, timezone, date_order, decimal_mark);
        let mut bytes = format!("{options:?}").into_bytes();
        let contexts = self.contexts.iter().map(|(url, file)| (Some(&**url), &**file));
        for (subject, file) in self.mapping_files().chain(contexts) {
            bytes.extend(subject.unwrap_or_default().bytes().chain(read(file)?));
        }
        Ok(bytes)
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
