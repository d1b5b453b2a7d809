//! What the node keeps in the archive's catalog, beside the records.

use std::collections::BTreeMap;
use std::fmt::Display;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::checkpoint::Checkpoint;
use super::{Counts, Setup};
use crate::archive::{Archive, Packing, Span, Unpacking};
use crate::model::{Event, Triple, binary};
use crate::serve::ServeError;
use crate::serve::clock::{self, Clock};

/// The first byte of each value. It changes whenever the layout of one does.
const VERSION: u8 = 1;
const SETUP: &str = "server/setup";
const CHECKPOINT: &str = "server/checkpoint";
/// A checkpoint is due after so many triples or so many entries, whichever comes first.
const MOST_TRIPLES: usize = 4 << 20;
const MOST_ENTRIES: usize = 4096;
/// A checkpoint takes work, so one is put off for a triple per byte of the engine's state. Past
/// this many, recovery would take too long, and the journal grows only with a far larger state.
const LONGEST_RESPITE: usize = 32 << 20;
const RESPITE_BYTES: usize = 16;

/// Each checkpoint begins a round, whose entries overwrite those of the last. Deleting them all at
/// once would hold up events.
fn entry(number: usize) -> String {
    format!("server/journal/{number:08}")
}

/// A checkpoint as it is stored, with the round that it begins.
pub(super) struct Sealed {
    value: Vec<u8>,
    respite: usize,
}

impl Sealed {
    pub fn new(round: u64, checkpoint: &Checkpoint) -> Self {
        let bytes = checkpoint.engine.len();
        let respite =
            bytes.min(LONGEST_RESPITE).max(bytes / RESPITE_BYTES) + 8 * checkpoint.held.weight;
        Self { value: save(&(round, checkpoint)), respite }
    }
}

/// Some events as bytes. Making them is work for the thread that read the events.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Packed {
    #[serde(with = "serde_bytes")]
    bytes: Vec<u8>,
    pub weight: usize,
}

impl Packed {
    pub fn new<'a>(events: impl IntoIterator<Item = &'a Event>) -> Self {
        let (mut packing, mut weight) = (Packing::default(), 0);
        for event in events {
            packing.event(event);
            weight += clock::weight(event);
        }
        Self { bytes: if weight == 0 { Vec::new() } else { packing.finish() }, weight }
    }

    pub fn events(&self) -> Result<Vec<Event>, ServeError> {
        match self.weight {
            0 => Ok(Vec::new()),
            _ => Unpacking::all(&self.bytes, Unpacking::event).map_err(damaged),
        }
    }
}

/// What came, and what was decided about it: recovery does not depend on the options or the time.
#[derive(Serialize, Deserialize)]
pub(super) struct Step {
    /// A request's events, and the ends of those that were not set aside.
    pub posted: Option<(Packed, Span)>,
    pub clock: Clock,
    pub counts: Counts,
    /// What was then deleted from the knowledge, and inserted.
    pub edit: Option<[Vec<Triple>; 2]>,
}

impl Step {
    fn weight(&self) -> usize {
        let edited: usize = self.edit.iter().flatten().map(Vec::len).sum();
        edited + self.posted.as_ref().map_or(0, |(packed, _)| packed.weight)
    }

    pub fn events(&self) -> Result<Vec<Event>, ServeError> {
        let Some((packed, ends)) = &self.posted else { return Ok(Vec::new()) };
        let mut events = packed.events()?;
        events.retain(|event| (ends.first..=ends.last).contains(&event.interval.end));
        Ok(events)
    }
}

/// How far a connector has come, to be committed with the events up to there.
pub(in crate::serve) struct Mark {
    name: String,
    value: Vec<u8>,
}

impl Mark {
    pub fn new(name: &str, value: &impl Serialize) -> Self {
        Self { name: mark_name(name), value: save(value) }
    }
}

pub(super) fn mark_name(name: &str) -> String {
    format!("server/mark/{name}")
}

/// Named values for the next commit to set, or with `None` to remove.
#[derive(Default)]
pub(super) struct Writes(BTreeMap<String, Option<Vec<u8>>>);

impl Writes {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn as_state(&self) -> Vec<(&str, Option<&[u8]>)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_deref())).collect()
    }
}

#[derive(Default)]
pub(super) struct Journal {
    steps: Vec<Step>,
    /// The committed steps that a checkpoint under way is too early for.
    since: Option<Vec<Step>>,
    writes: Writes,
    round: u64,
    /// How many entries this round has, and how many there are of any round.
    entries: usize,
    stored: usize,
    /// Of the events since the checkpoint, in triples, and what that may come to before the next.
    weight: usize,
    respite: usize,
}

impl Journal {
    pub fn add(&mut self, step: Step) {
        self.weight += step.weight();
        self.steps.push(step);
    }

    pub fn set(&mut self, name: String, value: Option<&impl Serialize>) {
        self.writes.0.insert(name, value.map(save));
    }

    pub fn mark(&mut self, Mark { name, value }: Mark) {
        self.writes.0.insert(name, Some(value));
    }

    /// A named value, whether or not it has been committed yet.
    pub fn get<T: DeserializeOwned>(
        &self,
        archive: &Archive,
        name: &str,
    ) -> Result<Option<T>, ServeError> {
        match self.writes.0.get(name) {
            Some(value) => value.as_deref().map(parse).transpose(),
            None => load(archive, name),
        }
    }

    /// What to commit: the steps since the last time as one entry, and the named values.
    pub fn take(&mut self) -> Writes {
        let steps = std::mem::take(&mut self.steps);
        if !steps.is_empty() {
            self.set(entry(self.entries), Some(&(self.round, &steps)));
            if let Some(since) = &mut self.since {
                since.extend(steps);
            }
            self.entries += 1;
            self.stored = self.stored.max(self.entries);
        }
        std::mem::take(&mut self.writes)
    }

    /// Whether a checkpoint is due. A large one waits for a long journal, so that its cost is spread.
    pub fn is_long(&self) -> bool {
        let weight = self.weight + self.entries * (MOST_TRIPLES / MOST_ENTRIES);
        weight > MOST_TRIPLES.max(self.respite)
    }

    /// Notes that a checkpoint has all the steps so far, and gives the round that it will begin.
    pub fn mark_checkpoint(&mut self) -> u64 {
        self.steps.clear();
        self.since = Some(Vec::new());
        self.round + 1
    }

    /// Makes the next commit put that checkpoint, and the steps since, in the place of the journal.
    pub fn restart(&mut self, Sealed { value, respite }: Sealed, setup: Option<&Setup>) {
        (self.round, self.entries, self.weight, self.respite) = (self.round + 1, 0, 0, respite);
        let steps = [self.since.take().unwrap_or_default(), std::mem::take(&mut self.steps)];
        steps.into_iter().flatten().for_each(|step| self.add(step));
        self.writes.0.insert(CHECKPOINT.into(), Some(value));
        setup.inspect(|setup| self.set(SETUP.into(), Some(setup)));
    }

    /// Deletes every entry with the next checkpoint, which must come before any other commit.
    pub fn clear(&mut self) {
        let stored = std::mem::take(&mut self.stored);
        self.writes.0.extend((0..stored).map(|number| (entry(number), None)));
    }
}

/// All that the last server left, and the journal that goes on from there.
pub(super) fn recover(
    archive: &Archive,
) -> Result<(Setup, Checkpoint, Vec<Step>, Journal), ServeError> {
    let (round, checkpoint) = load(archive, CHECKPOINT)?.unwrap_or_default();
    let (mut steps, mut journal) = (Vec::new(), Journal { round, ..Journal::default() });
    while let Some((of, more)) = load::<(u64, Vec<Step>)>(archive, &entry(journal.stored))? {
        steps.extend(more.into_iter().filter(|_| of == round));
        journal.stored += 1;
    }
    Ok((load(archive, SETUP)?.unwrap_or_default(), checkpoint, steps, journal))
}

fn save(value: &impl Serialize) -> Vec<u8> {
    binary::encode(&(VERSION, value))
}

fn load<T: DeserializeOwned>(archive: &Archive, name: &str) -> Result<Option<T>, ServeError> {
    archive.state(name)?.as_deref().map(parse).transpose()
}

fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, ServeError> {
    match bytes {
        [VERSION, rest @ ..] => postcard::from_bytes(rest).map_err(damaged),
        _ => Err(ServeError::State("a later release wrote it; upgrade Fyke".into())),
    }
}

fn damaged(error: impl Display) -> ServeError {
    ServeError::State(format!("it is damaged ({error}); restore it from a backup"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_steps_during_a_checkpoint_are_recovered_before_and_after_its_commit() {
        let folder = tempfile::tempdir().unwrap();
        let (mut archive, mut journal) = (Archive::create(&folder).unwrap(), Journal::default());
        let counts = |accepted| Counts { accepted, ..Counts::default() };
        // What recovery then finds: the number of the checkpoint's last step, and of those after it.
        let mut commit = |journal: &mut Journal, step: u64| {
            journal.add(Step {
                posted: None,
                clock: Clock::default(),
                counts: counts(step),
                edit: None,
            });
            archive.commit(&journal.take().as_state()).unwrap();
            let (_, checkpoint, steps, _) = recover(&archive).unwrap();
            (checkpoint.counts.accepted, Vec::from_iter(steps.iter().map(|it| it.counts.accepted)))
        };
        (1..=3).for_each(|step| _ = commit(&mut journal, step));
        let checkpoint = Checkpoint { counts: counts(3), ..Checkpoint::default() };
        let sealed = Sealed::new(journal.mark_checkpoint(), &checkpoint);
        assert_eq!(commit(&mut journal, 4), (0, vec![1, 2, 3, 4]));
        journal.restart(sealed, None);
        assert_eq!(commit(&mut journal, 5), (3, vec![4, 5]));
        assert_eq!(commit(&mut journal, 6), (3, vec![4, 5, 6]));
    }
}
