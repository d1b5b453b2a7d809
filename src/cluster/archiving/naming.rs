//! Gives records the names and numbers that they would have in one archive, while they stay where
//! they were made.
//!
//! Each name has a keeper, chosen by its hash, who knows whether it is in use. So an event that
//! matches in several processes took is stored once, and one whose name another has is renamed.

use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::archive::{ArchiveError, Claim, Draft, Kind, Record, Register, Role};
use crate::cluster::Cluster;
use crate::cluster::error::{ClusterError, Result};
use crate::model::{Event, Term, Time};
use crate::results::Moment;

/// A record's place among all that are archived, which the size of the cluster does not change.
/// Those that tie keep the order in which their process made them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Turn(pub Moment, pub Within);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Within {
    Input { rank: u64 },
    Taken { end: Time, digest: u64 },
    Match,
}

pub(super) struct Naming {
    /// The names that this process keeps.
    register: Register,
    /// The last sequence numbers of events and of matches, in any part.
    pub sequences: [u64; 2],
}

impl Naming {
    /// Tells the keepers of the names in this process's parts. Scratch files go to `folder`.
    pub fn new(
        cluster: &mut Cluster,
        folder: PathBuf,
        sequences: [u64; 2],
        mut records: impl Iterator<Item = std::result::Result<Vec<Record>, ArchiveError>>,
    ) -> Result<Self> {
        let (mut register, of) = (Register::new(folder)?, cluster.seat().of);
        loop {
            let block = records.next().transpose()?;
            let mut told: Vec<_> = (0..of).map(|_| block.as_ref().map(|_| Vec::new())).collect();
            for record in block.into_iter().flatten() {
                let keeper = told[keeper(&record.event, of)].get_or_insert_default();
                keeper.push(Register::entry(&record));
            }
            let heard = cluster.exchange(told)?;
            if heard.iter().all(Option::is_none) {
                break;
            }
            heard.iter().flatten().flatten().try_for_each(|entry| register.enter(entry))?;
        }
        let all = cluster.gather(sequences)?;
        let sequences = [0, 1].map(|kind| all.iter().map(|own| own[kind]).max().unwrap_or(0));
        Ok(Self { register, sequences })
    }

    /// A claim for each draft.
    pub fn claim(
        &mut self,
        cluster: &mut Cluster,
        drafts: &[Draft],
        turns: &[Turn],
    ) -> Result<Vec<Claim>> {
        let of = cluster.seat().of;
        let questions = drafts.iter().zip(turns).map(|(Draft { event, digest, role }, &turn)| {
            let outline =
                Event::new(event.name.clone(), event.interval, Vec::new()).on(event.stream.clone());
            (keeper(event, of), turn, (outline, *digest, matches!(role, Role::Input)))
        });
        let answers = ask(cluster, questions, |(event, digest, is_input): &(Event, u64, bool)| {
            let digest =
                if *is_input { self.register.count(event, *digest) } else { *digest as u32 };
            let Claim { name, is_new, digest } = self.register.claim(event, digest)?;
            Ok(((name != event.name).then_some(name), is_new, digest))
        })?;
        let claim = |(draft, (_, (other, is_new, digest))): (&Draft, (_, (Option<Term>, _, _)))| {
            Claim { name: other.unwrap_or_else(|| draft.event.name.clone()), is_new, digest }
        };
        Ok(drafts.iter().zip(answers).map(claim).collect())
    }

    /// A sequence number for each new record, so that a replay takes the events of one time in the
    /// order in which they came. Each process numbers a slice of the time.
    pub fn number(&mut self, cluster: &mut Cluster, records: &[(Turn, Kind)]) -> Result<Vec<u64>> {
        let times = || records.iter().map(|(turn, _)| i128::from(turn.0.time.0));
        // What falls due at the end of the input has the last of all times.
        let known = || times().filter(|&time| time < Time::MAX.0.into());
        let spans = cluster.gather(known().min().zip(known().max()))?.into_iter().flatten();
        let (first, last) = spans.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or_default();
        let of = cluster.seat().of as i128;
        let slice = |time: i128| ((time.min(last) - first) * of / (last - first + 1)) as usize;

        let questions = times()
            .zip(records)
            .map(|(time, &(turn, kind))| (slice(time), turn, kind == Kind::Match));
        let mut counts = [0_u64; 2];
        let answers = ask(cluster, questions, |&is_match: &bool| {
            counts[usize::from(is_match)] += 1;
            Ok(counts[usize::from(is_match)])
        })?;
        let mut starts = Vec::new();
        for counts in cluster.gather(counts)? {
            starts.push(self.sequences);
            self.sequences = [0, 1].map(|kind| self.sequences[kind] + counts[kind]);
        }
        let number = |((slice, nth), (_, kind)): ((usize, u64), &(_, Kind))| {
            starts[slice][*kind as usize] + nth
        };
        Ok(answers.into_iter().zip(records).map(number).collect())
    }
}

fn keeper(event: &Event, processes: usize) -> usize {
    (event.name.digest() % processes as u64) as usize
}

/// Puts each question to a process, and answers those put to this one in their turns. Gives the
/// answers in the order of the questions, each with who gave it.
fn ask<Q: Serialize + DeserializeOwned, A: Serialize + DeserializeOwned>(
    cluster: &mut Cluster,
    questions: impl Iterator<Item = (usize, Turn, Q)>,
    mut answer: impl FnMut(&Q) -> Result<A>,
) -> Result<Vec<(usize, A)>> {
    let (mut asked, mut lists) =
        (Vec::new(), Vec::from_iter((0..cluster.seat().of).map(|_| Vec::new())));
    for (process, turn, question) in questions {
        asked.push(process);
        lists[process].push((turn, question));
    }
    let heard = cluster.exchange(lists)?;
    let mut order = Vec::new();
    for (asker, list) in heard.iter().enumerate() {
        order.extend(list.iter().enumerate().map(|(at, (turn, _))| (*turn, asker, at)));
    }
    order.sort();
    let mut answers: Vec<Vec<Option<A>>> =
        heard.iter().map(|list| list.iter().map(|_| None).collect()).collect();
    for (_, asker, at) in order {
        answers[asker][at] = Some(answer(&heard[asker][at].1)?);
    }
    let mut answers: Vec<_> = cluster.exchange(answers)?.into_iter().map(Vec::into_iter).collect();
    let next = |process: usize| Some((process, answers[process].next()??));
    asked.into_iter().map(next).collect::<Option<_>>().ok_or(ClusterError::Garbled)
}
