//! The names in use, so that each graph of the archive is one event and no event is stored twice.
//!
//! This is scratch: a writer builds it from the segments when it first appends. The newest entries
//! are in memory and the rest in sorted temporary files, so memory hardly grows with the archive.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;

use hashbrown::HashMap;

use super::text::hash;
use crate::model::{Term, mix};

/// A name's hash, and the mark of the event that has the name.
type Entry = [u64; 2];
const ENTRY: usize = size_of::<Entry>();
/// How many entries one look-up in a file reads.
const PAGE: usize = 128;
/// Just under the load at which the table would double.
pub(super) const IN_MEMORY: usize = 1_800_000;
/// The words of a filter that spares most look-ups in the files, per entry held in memory.
const FILTER_WORDS: usize = 2;

pub(super) struct Names {
    folder: PathBuf,
    capacity: usize,
    newest: HashMap<u64, u64>,
    /// Each at least twice as long as the next.
    runs: Vec<Run>,
    filter: Vec<u64>,
}

impl Names {
    pub(super) fn new(folder: PathBuf, capacity: usize) -> Self {
        Self { folder, capacity, newest: HashMap::new(), runs: Vec::new(), filter: Vec::new() }
    }

    /// The mark of the event that has this name. If there is none, the name goes to `mark`.
    pub(super) fn claim(&mut self, name: &Term, mark: u64) -> io::Result<Option<u64>> {
        let key = hash(name);
        if let Some(&holder) = self.newest.get(&key) {
            return Ok(Some(holder));
        }
        if let Some((word, bits)) = self.filter_bits(key)
            && self.filter[word] & bits == bits
        {
            for run in self.runs.iter_mut().rev() {
                if let Some(holder) = run.find(key)? {
                    return Ok(Some(holder));
                }
            }
        }
        self.newest.insert(key, mark);
        if self.newest.len() >= self.capacity {
            self.spill()?;
        }
        Ok(None)
    }

    fn filter_bits(&self, key: u64) -> Option<(usize, u64)> {
        let bits =
            mix(0, key).to_le_bytes()[..4].iter().fold(0, |bits, byte| bits | 1 << (byte % 64));
        let word = ((key >> 32) * self.filter.len() as u64) >> 32;
        (!self.filter.is_empty()).then_some((word as usize, bits))
    }

    fn spill(&mut self) -> io::Result<()> {
        let mut entries: Vec<Entry> = self.newest.drain().map(Entry::from).collect();
        entries.sort_unstable_by_key(|entry| entry[0]);
        self.filter.resize(self.capacity * FILTER_WORDS, 0);
        for &[key, _] in &entries {
            if let Some((word, bits)) = self.filter_bits(key) {
                self.filter[word] |= bits;
            }
        }
        let mut length = entries.len();
        let mut merged: Box<dyn Iterator<Item = _>> = Box::new(entries.into_iter().map(Ok));
        while let Some(run) = self.runs.pop_if(|run| run.length < 2 * length) {
            length += run.length;
            merged = Box::new(merge(merged, run.entries()?));
        }
        self.runs.push(Run::write(tempfile::tempfile_in(&self.folder)?, merged)?);
        Ok(())
    }
}

/// A file of entries in the order of their keys.
struct Run {
    file: File,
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
        Ok(Self { file: out.into_inner()?, length, fences })
    }

    fn find(&mut self, key: u64) -> io::Result<Option<u64>> {
        let Some(page) = self.fences.partition_point(|&first| first <= key).checked_sub(1) else {
            return Ok(None);
        };
        let entries = &mut [[[0; 8]; 2]; PAGE][..PAGE.min(self.length - page * PAGE)];
        self.file.seek(SeekFrom::Start((page * PAGE * ENTRY) as u64))?;
        self.file.read_exact(entries.as_flattened_mut().as_flattened_mut())?;
        let found = entries.iter().find(|[bytes, _]| *bytes == key.to_ne_bytes());
        Ok(found.map(|&[_, mark]| u64::from_ne_bytes(mark)))
    }

    fn entries(mut self) -> io::Result<impl Iterator<Item = io::Result<Entry>>> {
        self.file.rewind()?;
        let mut file = BufReader::with_capacity(1 << 16, self.file);
        Ok((0..self.length).map(move |_| {
            let mut entry = [[0; 8]; 2];
            file.read_exact(entry.as_flattened_mut()).map(|()| entry.map(u64::from_ne_bytes))
        }))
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
        for number in 0..2345 {
            assert_eq!(names.claim(&name(number), number).unwrap(), None);
        }
        assert!(names.runs.len() > 1);
        for number in 0..2345 {
            assert_eq!(names.claim(&name(number), u64::MAX).unwrap(), Some(number));
        }
    }
}
