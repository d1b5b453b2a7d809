//! Writes rejects as a file that can be mended and read again.

use std::io::{self, Write};
use std::sync::Arc;

use super::{Format, Reject};

/// The start of the line above each record. It is a comment in RDF, and tables skip it too.
pub(super) const REMARK: &str = "# set aside: ";

/// Writes records as they stood, each below its place and reason where the format has room for it.
pub struct RejectWriter<W> {
    writer: W,
    first: Option<(Format, Arc<str>)>,
    header: Arc<str>,
}

/// Formats whose records can share a file have the same family.
fn family(format: Format) -> Format {
    match format {
        Format::NTriples => Format::NQuads,
        Format::Turtle => Format::TriG,
        Format::JsonLines => Format::Json,
        format => format,
    }
}

impl<W: Write> RejectWriter<W> {
    /// Starts an empty file.
    pub fn new(writer: W) -> Self {
        Self { writer, first: None, header: Arc::default() }
    }

    /// Whether the file could still be read with `reject` in it.
    pub fn takes(&self, reject: &Reject) -> bool {
        self.first.as_ref().is_none_or(|(format, header)| {
            family(*format) == family(reject.format)
                && (family(*format) == Format::TriG || *header == reject.header)
        })
    }

    /// Adds a record.
    pub fn write(&mut self, reject: &Reject) -> io::Result<()> {
        self.first.get_or_insert_with(|| (reject.format, reject.header.clone()));
        if !reject.header.is_empty() && reject.header != self.header {
            self.header = reject.header.clone();
            writeln!(self.writer, "{}", reject.header.trim_end_matches('\n'))?;
        }
        let one_line = |text: &str| text.replace(['\n', '\r'], " ");
        match reject.format {
            Format::Json | Format::JsonLines | Format::JsonLd => {
                writeln!(self.writer, "{}", one_line(&reject.text))
            }
            Format::RdfXml => writeln!(self.writer, "{}", reject.text),
            format => {
                let mut remark = one_line(&reject.to_string());
                if matches!(format, Format::Csv | Format::Tsv) {
                    // In a spreadsheet the remark stays one cell of text.
                    remark = remark.replace([',', ';', '\t', '|'], " ").replace('"', "'");
                }
                writeln!(self.writer, "{REMARK}{remark}\n{}", reject.text)
            }
        }
    }

    /// The writer underneath, to flush it.
    pub fn get_mut(&mut self) -> &mut W {
        &mut self.writer
    }
}
