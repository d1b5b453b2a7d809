//! `fyke archive compact` and `fyke archive prune`.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use bytesize::ByteSize;
use fyke::archive::{Archive, Pruned, Retention, SummaryRule};
use fyke::model::{Duration, Term, Time};
use miette::IntoDiagnostic;

use super::{bytes, info, size};
use crate::text::counted;
use crate::values::iri;

#[derive(clap::Args)]
pub struct Compact {
    /// The archive's folder
    #[arg(value_name = "DIR")]
    archive: PathBuf,
    /// Merge consecutive events of a key that say the same into one that spans them, for good
    #[arg(long, alias = "summarize", requires = "gap")]
    summarise: bool,
    /// The longest silence between two events that are merged
    #[arg(long, value_name = "DURATION", requires = "summarise")]
    gap: Option<Duration>,
    /// A property whose value is the key [default: the subjects that events share]
    #[arg(long = "key", value_name = "IRI", value_parser = iri, requires = "summarise")]
    keys: Vec<Term>,
    /// A property that may differ between merged events; the first one's value stays
    #[arg(long = "ignore", value_name = "IRI", value_parser = iri, requires = "summarise")]
    ignored: Vec<Term>,
    /// Merge only events that end before this time
    #[arg(long, value_name = "TIME", requires = "summarise")]
    before: Option<Time>,
}

impl Compact {
    pub fn run(self) -> miette::Result<()> {
        let mut parts = open(&self.archive)?;
        let was = info(&self.archive)?;
        if let Some(gap) = self.gap {
            let before = self.before.unwrap_or(Time::MAX);
            let rule = SummaryRule { keys: self.keys, ignored: self.ignored, gap, before };
            let outcome = parts[0].summarise(&rule).into_diagnostic()?;
            eprintln!("merged {} into earlier ones", counted(outcome.merged, "event"));
            if outcome.keyless > 0 {
                let keyless = counted(outcome.keyless, "event");
                eprintln!("note: {keyless} had no key; --key names the property that gives one");
            }
        }
        parts.iter_mut().try_for_each(Archive::compact).into_diagnostic()?;
        eprintln!("{}, from {}", size(&info(&self.archive)?), size(&was));
        Ok(())
    }
}

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("rule").required(true).multiple(true))]
pub struct Prune {
    /// The archive's folder
    #[arg(value_name = "DIR")]
    archive: PathBuf,
    /// Delete what ends before this time
    #[arg(long, value_name = "TIME", group = "rule")]
    before: Option<Time>,
    /// Delete what is this much older than the newest record
    #[arg(long, value_name = "DURATION", group = "rule", conflicts_with = "before")]
    older_than: Option<Duration>,
    /// Delete the oldest until the segments fit in this size, such as 10GB
    #[arg(long, value_name = "SIZE", group = "rule")]
    max_size: Option<ByteSize>,
    /// Delete only from this stream or this query's matches; with no other rule, all of it
    #[arg(long = "stream", value_name = "IRI", value_parser = iri, group = "rule")]
    streams: Vec<Term>,
}

impl Prune {
    pub fn run(self) -> miette::Result<()> {
        let mut parts = open(&self.archive)?;
        let was = info(&self.archive)?;
        for stream in &self.streams {
            if was.streams.iter().all(|known| stream.as_iri() != Some(&known.iri)) {
                eprintln!(
                    "warning: the archive has nothing on {stream}; `fyke archive info` lists its streams"
                );
            }
        }
        // One event that is dated in the future must not make all others old.
        let now = Time(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros() as i64);
        let newest =
            was.streams.iter().map(|stream| stream.ends.last).max().unwrap_or(now).min(now);
        let retention = Retention {
            before: self.before.or(self.older_than.map(|age| newest - age)),
            most_bytes: self.max_size.map(|size| size.as_u64()),
            streams: self.streams,
        };
        let pruned = prune(&mut parts, &retention, bytes(&was))?;
        eprintln!(
            "deleted {} and {}",
            counted(pruned.events, "event"),
            counted(pruned.matches, "match")
        );
        if pruned.spared > 0 {
            eprintln!("kept {} that remaining matches took", counted(pruned.spared, "event"));
        }
        let left = info(&self.archive)?;
        eprintln!("{}, from {}", size(&left), size(&was));
        miette::ensure!(
            retention.most_bytes.is_none_or(|most| bytes(&left) <= most),
            "the archive is still over --max-size; what is left is the knowledge, other streams, or events that their matches took"
        );
        Ok(())
    }
}

/// Each part of a cluster's archive keeps its share of the size, which is now `all_bytes`.
fn prune(parts: &mut [Archive], retention: &Retention, all_bytes: u64) -> miette::Result<Pruned> {
    if let [only] = parts {
        return only.prune(retention).into_diagnostic();
    }
    let mut total = Pruned::default();
    for part in parts {
        let own_bytes = bytes(&part.snapshot().and_then(|it| it.info()).into_diagnostic()?);
        let share =
            |most| (u128::from(most) * u128::from(own_bytes) / u128::from(all_bytes.max(1))) as u64;
        let own = Retention { most_bytes: retention.most_bytes.map(share), ..retention.clone() };
        let Pruned { events, matches, spared } = part.prune(&own).into_diagnostic()?;
        total.events += events;
        total.matches += matches;
        total.spared += spared;
    }
    Ok(total)
}

/// The archive, or each of its parts.
fn open(folder: &Path) -> miette::Result<Vec<Archive>> {
    let parts = fyke::archive::parts(folder).into_diagnostic()?;
    parts.iter().map(|part| Archive::open(part).into_diagnostic()).collect()
}
