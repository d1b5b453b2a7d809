//! Retention: drops old records, but never an event that a remaining match took.

use hashbrown::HashSet;

use super::Archive;
use crate::archive::Snapshot;
use crate::archive::block::{self, Block};
use crate::archive::error::Result;
use crate::archive::record::{Kind, Record};
use crate::archive::segment::{Place, Projection};
use crate::archive::state::FINISHED;
use crate::archive::text::hash;
use crate::model::{Duration, Term, Time};

/// Which records to drop. With no time and no size, that is all on the streams.
#[derive(Clone, Debug, Default)]
pub struct Retention {
    /// Those that end before this.
    pub before: Option<Time>,
    /// The oldest, until the segments take no more than this many bytes.
    pub most_bytes: Option<u64>,
    /// Only those on these streams, if any are named. A query's matches are on its name.
    pub streams: Vec<Term>,
}

/// What pruning did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Pruned {
    /// Events that were dropped.
    pub events: u64,
    /// Matches that were dropped.
    pub matches: u64,
    /// Records that were due, but stay because a remaining match took them.
    pub spared: u64,
}

/// The records that are due to be dropped.
struct Due<'a> {
    before: Time,
    streams: &'a [Term],
}

impl Due<'_> {
    fn record(&self, Record { event, .. }: &Record) -> bool {
        event.interval.end < self.before
            && (self.streams.is_empty() || self.streams.contains(&event.stream))
    }

    /// Whether any of a block's records is due, and whether all are.
    fn block(&self, block: &Block) -> Result<(bool, bool)> {
        if block.summary.kind == Kind::Knowledge {
            return Ok((false, false));
        }
        let (mut any, mut all) = (false, true);
        for (iri, (_, ends)) in block.streams()? {
            let named = self.streams.is_empty() || self.streams.contains(&Term::iri(&iri));
            any |= named && ends.first < self.before;
            all &= named && ends.last < self.before;
        }
        Ok((any, all))
    }

    /// The hashes of the names that remaining matches link to.
    fn needed(&self, snapshot: &Snapshot) -> Result<HashSet<u64>> {
        // A match spans what it took, and comes after any match that it took.
        let matches = snapshot.blocks_of(Kind::Match).rev();
        let blocks =
            matches.filter(|block| block.summary.starts.first < self.before).cloned().collect();
        let mut needed = HashSet::new();
        for records in block::read(blocks, Projection::no_triples()) {
            for record in records?.iter().rev() {
                if !self.record(record) || needed.contains(&hash(&record.name)) {
                    needed.extend(record.took.iter().map(|link| hash(&link.event)));
                }
            }
        }
        Ok(needed)
    }
}

impl Archive {
    /// Drops records for good. The knowledge and open runs stay.
    pub fn prune(&mut self, retention: &Retention) -> Result<Pruned> {
        self.flush()?;
        let mut pruned = Pruned::default();
        let mut due = Due { before: Time::MIN, streams: &retention.streams };
        if let Some(before) =
            retention.before.or(retention.most_bytes.is_none().then_some(Time::MAX))
        {
            due.before = before;
            self.drop_due(&due, &mut pruned)?;
        }
        while let Some(before) = self.next_cut(retention, due.before)? {
            due.before = before;
            self.drop_due(&due, &mut pruned)?;
        }
        Ok(pruned)
    }

    /// A time after `last` such that dropping what ends before it would about meet the size limit.
    fn next_cut(&self, retention: &Retention, last: Time) -> Result<Option<Time>> {
        let size: u64 = self.segments.iter().map(|segment| segment.footer.end()).sum();
        let Some(excess) = retention.most_bytes.filter(|&most| most < size).map(|most| size - most)
        else {
            return Ok(None);
        };
        let snapshot = self.snapshot()?;
        let later = || snapshot.timed_blocks().filter(|block| block.summary.ends.last >= last);
        let Some(end) =
            later().map(|block| block.summary.ends.last).max().filter(|_| last < Time::MAX)
        else {
            return Ok(None);
        };
        // Records are taken to be spread evenly over their block's time.
        let freed = |cut: i128| -> f64 {
            let share = |block: &Block| {
                let first = i128::from(block.summary.ends.first.max(last).0);
                let length = i128::from(block.summary.ends.last.0) + 1 - first;
                (cut - first).clamp(0, length) as f64 / length as f64 * block.bytes() as f64
            };
            later().map(share).sum()
        };
        let (mut low, mut high) = (i128::from(last.0), i128::from((end + Duration(1)).0));
        while high - low > 1 {
            let middle = low.midpoint(high);
            // Aiming a little past the limit saves rounds.
            if freed(middle) < (excess + size / 100) as f64 {
                low = middle;
            } else {
                high = middle;
            }
        }
        Ok(Some(Time(high as i64)))
    }

    fn drop_due(&mut self, due: &Due<'_>, pruned: &mut Pruned) -> Result<()> {
        let snapshot = self.snapshot()?;
        let needed = due.needed(&self.with_other_parts()?)?;
        let mut touched = Vec::new();
        for block in &snapshot.blocks {
            touched.extend(due.block(block)?.0.then(|| block.segment()).flatten());
        }
        touched.sort_unstable();
        touched.dedup();
        if touched.is_empty() {
            return Ok(());
        }
        // Input whose records are gone may be archived again.
        self.guarded(|this| this.publish(Vec::new(), &[], &[(FINISHED, None)]))?;
        self.register = None;
        pruned.spared = 0;
        self.rewrite_blocks(&touched, |rewrite, block| {
            let kind = block.summary.kind;
            let dropped =
                if kind == Kind::Match { &mut pruned.matches } else { &mut pruned.events };
            let names = || block.hashes(Place::Name);
            match due.block(block)? {
                (false, _) => rewrite.carry(block),
                (_, true) if !names()?.iter().any(|name| needed.contains(name)) => {
                    *dropped += block.summary.records;
                    Ok(())
                }
                _ => rewrite.carry_if(block, |record| {
                    let (is_due, is_needed) =
                        (due.record(record), needed.contains(&hash(&record.name)));
                    pruned.spared += u64::from(is_due && is_needed);
                    *dropped += u64::from(is_due && !is_needed);
                    !is_due || is_needed
                }),
            }
        })
    }
}
