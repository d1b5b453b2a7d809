//! Writes rejects as a file that can be mended and read again.

use std::io::{self, Write};
use std::sync::Arc;

use super::Reject;

/// Writes each record as it stood, with its place and the reason in a comment.
pub struct RejectWriter<W> {
    writer: W,
    header: Arc<str>,
}

impl<W: Write> RejectWriter<W> {
    /// Starts an empty file.
    pub fn new(writer: W) -> Self {
        Self { writer, header: Arc::default() }
    }

    /// Adds a record.
    pub fn write(&mut self, reject: &Reject) -> io::Result<()> {
        if !reject.header.is_empty() && reject.header != self.header {
            self.header = reject.header.clone();
            writeln!(self.writer, "{}", reject.header.trim_end())?;
        }
        writeln!(
            self.writer,
            "# {}\n{}",
            reject.to_string().replace(['\n', '\r'], " "),
            reject.text
        )
    }

    /// The writer underneath, to flush it.
    pub fn get_mut(&mut self) -> &mut W {
        &mut self.writer
    }
}
