//! The output of one pass. A failed write is remembered, and reported when the batch is done.

use fyke::Engine;
use fyke::archive::Found;

use crate::output::{Delivery, Output, OutputArgs, OutputError, is_closed_pipe};

pub struct Printer {
    /// `None` once its reader has gone.
    output: Option<Output>,
    failure: Option<OutputError>,
    /// Whether anything has been written since the last flush.
    has_news: bool,
    /// Whether the run goes on when nobody reads its results.
    outlives_reader: bool,
}

impl Printer {
    pub fn open(
        args: &OutputArgs,
        engine: &Engine,
        delivery: Delivery,
        outlives_reader: bool,
    ) -> miette::Result<Self> {
        let shapes: Vec<_> = match args.is_folder(engine.shapes().count()) {
            true => engine.shapes().cloned().collect(),
            false => engine.final_shapes().cloned().collect(),
        };
        Ok(Self {
            output: Some(args.open(&shapes, delivery)?),
            failure: None,
            has_news: false,
            outlives_reader,
        })
    }

    #[inline]
    pub fn print(&mut self, found: Found) {
        let (Some(output), None) = (&mut self.output, &self.failure) else { return };
        self.has_news = true;
        self.failure = match &found {
            Found::Now(found) => output.write(found).err(),
            Found::Before(event) => output.write_archived(event).err(),
        };
    }

    pub fn flush(&mut self) -> miette::Result<()> {
        let output = self.output.as_mut().filter(|_| std::mem::take(&mut self.has_news));
        let Some(failure) = self.failure.take().or_else(|| output?.flush().err()) else {
            return Ok(());
        };
        let report = miette::Report::new(failure);
        self.output = None;
        if self.outlives_reader && is_closed_pipe(&report) { Ok(()) } else { Err(report) }
    }

    pub fn finish(mut self) -> miette::Result<()> {
        self.flush()?;
        Ok(self.output.map_or(Ok(()), Output::finish)?)
    }
}
