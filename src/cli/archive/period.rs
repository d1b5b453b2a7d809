//! `--from` and `--to`.

use fyke::archive::Span;
use fyke::model::{Duration, Time};

/// A stretch of an archive's time.
#[derive(clap::Args)]
pub struct Period {
    /// Only what ends at this time or later
    #[arg(long, value_name = "TIME")]
    pub from: Option<Time>,
    /// Only what ends before this time
    #[arg(long, value_name = "TIME")]
    pub to: Option<Time>,
}

impl Period {
    pub fn span(&self) -> miette::Result<Span> {
        let last = self.to.map_or(Time::MAX, |to| to - Duration(1));
        let span = Span { first: self.from.unwrap_or(Time::MIN), last };
        miette::ensure!(span.first <= span.last, "--from must be before --to");
        Ok(span)
    }
}
