//! The names in use, so that each graph of the archive is one event and no event is stored twice.
//!
//! This is scratch: a writer builds it from the segments when it first appends. The newest entries
//! are in memory and the rest in sorted temporary files, so memory hardly grows with the archive.

use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{Builder, JoinHandle};

use hashbrown::HashMap;

use crate::archive::text::hash;
use crate::model::{Term, mix};

/// A name's hash, and the mark of the event that has the name.
type Entry = [u64; 2];
const ENTRY: usize = size_of::<Entry>();
/// How many entries a look-up reads of a file, and a merge at a time.
const PAGE: usize = 128;
const STRETCH: usize = 4096;
/// Just under the load at which the table would double.
pub(super) const IN_MEMORY: usize = 450_000;
/// How many times as many may gather while a long merge is under way.
const SLACK: usize = 4;
/// The words of a filter that spares most look-ups in the files, per entry held in memory.
const FILTER_WORDS: usize = 8;

pub(super) struct Names {
    folder: PathBuf,
    capacity: usize,
    newest: HashMap<u64, u64>,
    spill: Option<Spill>,
    /// Each at least twice as long as the next.
    runs: Vec<Arc<Run>>,
    /// Has the keys of all the runs.
    filter: Arc<Vec<AtomicU64>>,
}

/// Entries that another thread is merging with the last runs, so that no claim waits for that.
struct Spill {
    entries: Arc<HashMap<u64, u64>>,
    /// How many runs it leaves alone.
    kept: usize,
    thread: JoinHandle<io::Result<(Run, Arc<Vec<AtomicU64>>)>>,
}

impl Names {
    pub(super) fn new(folder: PathBuf, capacity: usize) -> Self {
        let (newest, spill, runs, filter) = Default::default();
        Self { folder, capacity, newest, spill, runs, filter }
    }

    /// The mark of the event that has this name. If there is none, the name goes to `mark`.
    pub(super) fn claim(&mut self, name: &Term, mark: u64) -> io::Result<Option<u64>> {
        let key = hash(name);
        let spilling = || self.spill.as_ref()?.entries.get(&key);
        if let Some(&holder) = self.newest.get(&key).or_else(spilling) {
            return Ok(Some(holder));
        }
        if place(&self.filter, key).is_some_and(|(word, bits)| word.load(Relaxed) & bits == bits) {
            for run in self.runs.iter().rev() {
                if let Some(holder) = run.find(key)? {
                    return Ok(Some(holder));
                }
            }
        }
        self.newest.insert(key, mark);
        let is_over = self.newest.len() >= SLACK * self.capacity;
        if let Some(spill) = self.spill.take_if(|spill| is_over || spill.thread.is_finished()) {
            let done = spill.thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            let (run, filter) = done?;
            self.runs.splice(spill.kept.., [Arc::new(run)]);
            self.filter = filter;
        }
        if self.newest.len() >= self.capacity && self.spill.is_none() {
            self.spill = Some(self.start_spill()?);
        }
        Ok(None)
    }

    fn start_spill(&mut self) -> io::Result<Spill> {
        let fresh = HashMap::with_capacity(self.capacity);
        let entries = Arc::new(std::mem::replace(&mut self.newest, fresh));
        let (mut kept, mut length) = (self.runs.len(), entries.len());
        while kept > 0 && self.runs[kept - 1].length < 2 * length {
            (kept, length) = (kept - 1, length + self.runs[kept - 1].length);
        }
        let (newest, runs) = (entries.clone(), self.runs[kept..].to_vec());
        let (mut filter, words) = (self.filter.clone(), self.capacity * FILTER_WORDS);
        let file = tempfile::tempfile_in(&self.folder)?;
        let thread = Builder::new().name("names".into()).spawn(move || {
            let mut sorted = Vec::from_iter(newest.iter().map(|(&key, &mark)| [key, mark]));
            sorted.sort_unstable_by_key(|entry| entry[0]);
            if filter.is_empty() {
                filter = Arc::new((0..words).map(|_| AtomicU64::new(0)).collect());
            }
            for (word, bits) in sorted.iter().filter_map(|entry| place(&filter, entry[0])) {
                word.fetch_or(bits, Relaxed);
            }
            let mut merged: Box<dyn Iterator<Item = _>> = Box::new(sorted.into_iter().map(Ok));
            for run in runs.iter().rev() {
                merged = Box::new(merge(merged, run.entries()));
            }
            Ok((Run::write(file, merged)?, filter))
        })?;
        Ok(Spill { entries, kept, thread })
    }
}

/// A key's word in a filter, and its bits there.
fn place(filter: &[AtomicU64], key: u64) -> Option<(&AtomicU64, u64)> {
    let bits = mix(0, key).to_le_bytes()[..4].iter().fold(0, |bits, byte| bits | 1 << (byte % 64));
    Some((filter.get((((key >> 32) * filter.len() as u64) >> 32) as usize)?, bits))
}

/// A file of entries in the order of their keys.
struct Run {
    file: Mutex<File>,
    length: usize,
    /// The first key of each page.
    fences: Vec<u64>,
}

impl Run {
    fn write(file: File, entries: impl Iterator<Item = io::Result<Entry>>) -> io::Result<Self> {
        let (mut out, mut length, mut fences) =
            (BufWriter::with_capacity(1 << 16, file), 0, vec![]);
        for entry in entries {
            let entry = entry?;
            fences.extend((length % PAGE == 0).then_some(entry[0]));
            out.write_all(entry.map(u64::to_ne_bytes).as_flattened())?;
            length += 1;
        }
        Ok(Self { file: out.into_inner()?.into(), length, fences })
    }

    fn find(&self, key: u64) -> io::Result<Option<u64>> {
        let Some(page) = self.fences.partition_point(|&first| first <= key).checked_sub(1) else {
            return Ok(None);
        };
        Ok(self.read(page * PAGE, PAGE)?.find(|entry| entry[0] == key).map(|entry| entry[1]))
    }

    fn entries(&self) -> impl Iterator<Item = io::Result<Entry>> {
        (0..self.length).step_by(STRETCH).flat_map(|first| {
            let (entries, failure) = match self.read(first, STRETCH) {
                Ok(entries) => (Some(entries), None),
                Err(error) => (None, Some(Err(error))),
            };
            entries.into_iter().flatten().map(Ok).chain(failure)
        })
    }

    fn read(&self, first: usize, most: usize) -> io::Result<impl Iterator<Item = Entry> + use<>> {
        let mut entries = vec![[[0; 8]; 2]; most.min(self.length - first)];
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start((first * ENTRY) as u64))?;
        file.read_exact(entries.as_flattened_mut().as_flattened_mut())?;
        Ok(entries.into_iter().map(|entry| entry.map(u64::from_ne_bytes)))
    }
}

fn merge(
    left: impl Iterator<Item = io::Result<Entry>>,
    right: impl Iterator<Item = io::Result<Entry>>,
) -> impl Iterator<Item = io::Result<Entry>> {
    let (mut left, mut right) = (left.peekable(), right.peekable());
    std::iter::from_fn(move || match (left.peek(), right.peek()) {
        (Some(Ok(a)), Some(Ok(b))) if b < a => right.next(),
        (None, _) | (_, Some(Err(_))) => right.next(),
        _ => left.next(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_stays_with_its_first_holder_across_spills() {
        let folder = tempfile::tempdir().unwrap();
        let mut names = Names::new(folder.path().into(), 100);
        let name = |number: u64| Term::iri(&format!("urn:e:{number}"));
        for number in 0..23_456 {
            assert_eq!(names.claim(&name(number), number).unwrap(), None);
        }
        assert!(!names.runs.is_empty() && names.newest.len() < SLACK * 100);
        for number in 0..23_456 {
            assert_eq!(names.claim(&name(number), u64::MAX).unwrap(), Some(number));
        }
    }
}
