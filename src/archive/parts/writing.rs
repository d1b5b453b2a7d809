//! The parts that one process of a cluster looks after.

use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{COUNT, part_folder, present};
use crate::Engine;
use crate::archive::error::{ArchiveError, Result};
use crate::archive::segment::Projection;
use crate::archive::state::{self, INTERRUPTED};
use crate::archive::writer::Mark;
use crate::archive::{Archive, Policy, Record, Recorder, RunError, Snapshot, block, catalog};
use crate::model::binary;
use crate::read::source::Seat;

/// The names in `state` for the engine's state at the last two snapshots.
const HELD: [&str; 2] = ["held-0", "held-1"];

/// What a part knows of a snapshot.
#[derive(Serialize, Deserialize)]
struct Entry<P> {
    snapshot: P,
    /// How far the part had got.
    mark: Mark,
    /// Which of [`HELD`] goes with it.
    slot: Option<usize>,
}

/// The snapshots that a part has staged, the latest last.
fn staged<P: DeserializeOwned>(archive: &Archive) -> Result<Vec<Entry<P>>> {
    Ok(state::decode(archive.state(INTERRUPTED)?)?.unwrap_or_default())
}

/// What a process has found in one part.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Stock<P> {
    pub number: usize,
    /// How many parts it knows of.
    pub count: usize,
    /// The snapshots that it could go back to, the latest last.
    pub snapshots: Vec<P>,
}

struct Part<P> {
    archive: Archive,
    log: Vec<Entry<P>>,
}

/// The part that a process adds to, and those of a larger cluster's processes that fall to it. A `P`
/// describes a snapshot.
pub(crate) struct Parts<P> {
    pub recorder: Recorder,
    log: Vec<Entry<P>>,
    adopted: Vec<Part<P>>,
    /// How many parts the archive has.
    count: usize,
    is_first: bool,
}

impl<P: Clone + PartialEq + Serialize + DeserializeOwned> Part<P> {
    fn open(folder: &Path) -> Result<Self> {
        let mut archive = Archive::create(folder)?;
        let log = staged(&archive)?;
        if log.is_empty() {
            archive.clear_up()?;
        }
        Ok(Self { archive, log })
    }

    /// Drops what came after a snapshot, or all that is staged. Gives the engine's state then.
    fn rewind(&mut self, snapshot: Option<&P>) -> Result<Option<Vec<u8>>> {
        self.log.retain(|entry| Some(&entry.snapshot) == snapshot);
        let (mark, slot) = self.log.first().map(|entry| (entry.mark, entry.slot)).unzip();
        let (slot, log) = (slot.flatten(), mark.map(|_| binary::encode(&self.log)));
        let unused = (0..2).filter(|&other| Some(other) != slot).map(|other| (HELD[other], None));
        self.archive
            .rewind(mark, &Vec::from_iter(unused.chain([(INTERRUPTED, log.as_deref())])))?;
        slot.map_or(Ok(None), |slot| self.archive.state(HELD[slot]))
    }
}

impl<P: Clone + PartialEq + Serialize + DeserializeOwned> Parts<P> {
    /// Looks into the parts that fall to a process, and changes nothing.
    pub fn take_stock(folder: &Path, seat: Seat) -> Result<Vec<Stock<P>>> {
        if folder.join(catalog::FILE).exists() {
            return Err(ArchiveError::NotInParts(folder.into()));
        }
        let stock = |number| {
            let archive = Archive::create(part_folder(folder, number))?;
            let snapshots = staged(&archive)?.into_iter().map(|entry| entry.snapshot).collect();
            let count = state::decode(archive.state(COUNT)?)?.unwrap_or(0);
            Ok(Stock { number, count, snapshots })
        };
        present(folder).into_iter().filter(|&number| seat.gets(number as u64)).map(stock).collect()
    }

    /// Opens those of `count` parts that fall to a process, as they were at a snapshot or else at
    /// their last commit. Also gives the engines' states that they had with the snapshot.
    pub fn open(
        folder: &Path,
        seat: Seat,
        count: usize,
        snapshot: Option<&P>,
        policy: Policy,
        engine: &mut Engine,
    ) -> Result<(Self, Vec<Vec<u8>>), RunError> {
        let (mut adopted, mut states) = (Vec::new(), Vec::new());
        for number in (seat.index..count).step_by(seat.of) {
            let mut part = Part::open(&part_folder(folder, number))?;
            states.extend(part.rewind(snapshot)?);
            adopted.push(part);
        }
        let Part { archive, log } = adopted.remove(0);
        let recorder = Recorder::new(archive, policy, engine)?;
        Ok((Self { recorder, log, adopted, count, is_first: seat.index == 0 }, states))
    }

    /// The highest sequence numbers of events and of matches.
    pub fn sequences(&self) -> [u64; 2] {
        [0, 1].map(|kind| self.archives().map(|it| it.sequences()[kind]).max().unwrap_or(0))
    }

    /// Every record, committed or staged, without its triples.
    pub fn outlines(&self) -> Result<impl Iterator<Item = Result<Vec<Record>>> + use<P>> {
        let blocks = self.readers()?.into_iter().flat_map(|snapshot| snapshot.blocks).collect();
        Ok(block::read(blocks, Projection::no_triples()))
    }

    /// The matches above a sequence number, committed or staged.
    pub fn matches_after(
        &self,
        after: u64,
    ) -> Result<impl Iterator<Item = Result<Vec<Record>>> + use<P>> {
        Ok(self
            .readers()?
            .into_iter()
            .flat_map(move |snapshot| snapshot.matches_after(after, None)))
    }

    /// Makes what was added durable, together with the engine's state. All processes must have staged
    /// the snapshot before, which is kept in case some never stage this one.
    pub fn stage(&mut self, snapshot: &P, state: &[u8]) -> Result<()> {
        let count = binary::encode(&self.count);
        let own = (&mut self.recorder.archive, &mut self.log, Some(state));
        let adopted = self.adopted.iter_mut().map(|part| (&mut part.archive, &mut part.log, None));
        for (archive, log, state) in adopted.chain([own]) {
            log.drain(..log.len().saturating_sub(1));
            let slot = usize::from(log.first().is_some_and(|last| last.slot == Some(0)));
            archive.stage_marked(|mark| {
                log.push(Entry { snapshot: snapshot.clone(), mark, slot: state.map(|_| slot) });
                [
                    (INTERRUPTED, Some(binary::encode(log))),
                    (COUNT, Some(count.clone())),
                    (HELD[slot], state.map(Vec::from)),
                ]
            })?;
        }
        Ok(())
    }

    /// Shows readers what is staged. All processes must have staged it.
    pub fn publish(&mut self, engine: &mut Engine) -> Result<(), RunError> {
        self.adopted.iter_mut().try_for_each(|part| part.archive.commit(&[]))?;
        match self.is_first {
            true => self.recorder.commit(engine, &[]),
            false => Ok(self.recorder.archive.commit(&[])?),
        }
    }

    /// Forgets the snapshots. All processes must have published the last.
    pub fn forget(&mut self) -> Result<()> {
        self.log.clear();
        self.adopted.iter_mut().for_each(|part| part.log.clear());
        let adopted = self.adopted.iter_mut().map(|part| &mut part.archive);
        let state = [INTERRUPTED, HELD[0], HELD[1]].map(|name| (name, None));
        adopted
            .chain([&mut self.recorder.archive])
            .try_for_each(|archive| archive.rewind(None, &state))
    }

    fn readers(&self) -> Result<Vec<Snapshot>> {
        self.archives().map(Archive::snapshot).collect()
    }

    fn archives(&self) -> impl Iterator<Item = &Archive> {
        self.adopted.iter().map(|part| &part.archive).chain([self.recorder.archive()])
    }
}
