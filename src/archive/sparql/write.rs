//! Writes a query's answer in a format.

use std::io::{self, Write};
use std::ops::ControlFlow;

use super::{Answer, Form, Limits, Query, QueryError, Statistics};
use crate::archive::Snapshot;
use crate::output::{Format, Writer, write_boolean};

impl Query {
    /// Writes the whole answer as it is found, and gives back the writer. The outer error is the
    /// writer's, and the inner one the query's.
    pub fn write<W: Write>(
        &self,
        snapshot: &Snapshot,
        limits: Limits,
        format: Format,
        out: W,
    ) -> io::Result<Result<(W, Statistics), QueryError>> {
        let mut writer = match &self.form {
            Form::Select(columns) => Writer::for_rows(out, format, columns, &self.prefixes)?,
            Form::Graph => Writer::for_triples(out, format, &self.prefixes)?,
            Form::Ask => {
                let mut holds = false;
                let outcome = self.run(snapshot, limits, |answer| {
                    holds = matches!(answer, Answer::Boolean(true));
                    ControlFlow::Continue(())
                });
                return finish(outcome, || write_boolean(out, format, holds));
            }
        };
        let mut written = Ok(());
        let outcome = self.run(snapshot, limits, |answer| {
            written = match answer {
                Answer::Row(row) => writer.write_row(row),
                Answer::Triples(triples) => writer.write_triples(triples),
                Answer::Boolean(_) => Ok(()),
            };
            if written.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
        written.and_then(|()| finish(outcome, || writer.finish()))
    }
}

/// An answer that broke off is left unfinished, so that nobody takes it for the whole.
fn finish<W>(
    outcome: Result<Statistics, QueryError>,
    close: impl FnOnce() -> io::Result<W>,
) -> io::Result<Result<(W, Statistics), QueryError>> {
    match outcome {
        Ok(statistics) => Ok(Ok((close()?, statistics))),
        Err(error) => Ok(Err(error)),
    }
}
