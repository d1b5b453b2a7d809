//! An external sort of byte strings by key.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::vec;

use rayon::prelude::*;

use crate::model::binary;
use crate::read::codec::damaged;

/// The memory of all inputs' sorters, each of which has at least the second size.
const MEMORY_BYTES: usize = 48 << 20;
const LEAST_MEMORY_BYTES: usize = 1 << 20;
/// While runs are merged, each has one block in memory.
const BLOCK_BYTES: usize = 32 << 10;
/// zstd's fast levels are negative. The folder for temporary files may itself be in memory.
const COMPRESSION: i32 = -1;

/// Keys are unique, or the order of their records does not matter.
pub(super) type Key = (i64, u64, u64);

/// Records in memory.
#[derive(Default)]
pub(super) struct Records {
    bytes: Vec<u8>,
    index: Vec<(Key, Range<usize>)>,
}

impl Records {
    pub(super) fn push(&mut self, key: Key, write: impl FnOnce(&mut Vec<u8>)) {
        let start = self.bytes.len();
        write(&mut self.bytes);
        self.index.push((key, start..self.bytes.len()));
    }

    pub(super) fn iter(&self) -> impl ExactSizeIterator<Item = (Key, &[u8])> {
        self.index.iter().map(|(key, span)| (*key, &self.bytes[span.clone()]))
    }

    fn size(&self) -> usize {
        self.bytes.len() + size_of_val(&self.index[..])
    }
}

/// Takes records in any order. Whenever its memory is full, it writes them out as a sorted run.
pub(super) struct Sorter {
    memory: usize,
    records: Records,
    file: Option<File>,
    written: u64,
    /// The places of each run's blocks in the file.
    runs: Vec<Vec<Range<u64>>>,
}

impl Sorter {
    /// One of as many sorters as there are `peers`.
    pub(super) fn new(peers: usize) -> Self {
        Self::with_memory((MEMORY_BYTES / peers).max(LEAST_MEMORY_BYTES))
    }

    fn with_memory(memory: usize) -> Self {
        Self { memory, records: Records::default(), file: None, written: 0, runs: Vec::new() }
    }

    pub(super) fn push(&mut self, key: Key, write: impl FnOnce(&mut Vec<u8>)) -> io::Result<()> {
        self.records.push(key, write);
        if self.records.size() >= self.memory { self.spill() } else { Ok(()) }
    }

    fn spill(&mut self) -> io::Result<()> {
        let Records { bytes, index } = &mut self.records;
        index.par_sort_unstable_by_key(|record| record.0);
        let per_block = (BLOCK_BYTES * index.len() / bytes.len().max(1)).clamp(1, BLOCK_BYTES);
        let pack = |(plain, compressor): &mut (Vec<u8>, zstd::bulk::Compressor<'_>),
                    records: &[(Key, Range<usize>)]| {
            plain.clear();
            for (key, span) in records {
                binary::append(&(key, span.len()), plain);
                plain.extend_from_slice(&bytes[span.clone()]);
            }
            compressor.set_compression_level(COMPRESSION)?;
            compressor.compress(plain).map(Vec::into_boxed_slice)
        };
        let blocks = index
            .par_chunks(per_block)
            .map_init(Default::default, pack)
            .collect::<io::Result<Vec<_>>>()?;
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(tempfile::tempfile()?),
        };
        let mut run = Vec::with_capacity(blocks.len());
        for block in blocks {
            file.write_all(&block)?;
            run.push(self.written..self.written + block.len() as u64);
            self.written += block.len() as u64;
        }
        self.runs.push(run);
        bytes.clear();
        index.clear();
        Ok(())
    }

    pub(super) fn finish(mut self) -> io::Result<Sorted> {
        if self.file.is_some() {
            self.spill()?;
        }
        let Some(file) = self.file else {
            self.records.index.sort_unstable_by_key(|record| record.0);
            let Records { bytes, index } = self.records;
            return Ok(Sorted::InMemory(bytes, index.into_iter()));
        };
        let mut disk = Disk { file, decompressor: zstd::bulk::Decompressor::new()? };
        let mut runs: Vec<_> = (self.runs.into_iter())
            .map(|blocks| Run { blocks: blocks.into_iter(), block: Vec::new(), record: 0..0 })
            .collect();
        let mut heads = BinaryHeap::new();
        for (number, run) in runs.iter_mut().enumerate() {
            heads.extend(run.advance(&mut disk)?.map(|key| Reverse((key, number))));
        }
        Ok(Sorted::InRuns { disk, runs, heads })
    }
}

pub(super) struct Disk {
    file: File,
    decompressor: zstd::bulk::Decompressor<'static>,
}

pub(super) struct Run {
    blocks: vec::IntoIter<Range<u64>>,
    block: Vec<u8>,
    /// The place in `block` of the run's first record that has not been given out.
    record: Range<usize>,
}

impl Run {
    /// Moves to the next record, and returns its key.
    fn advance(&mut self, disk: &mut Disk) -> io::Result<Option<Key>> {
        if self.record.end == self.block.len() {
            let Some(place) = self.blocks.next() else { return Ok(None) };
            let mut packed = vec![0; (place.end - place.start) as usize];
            disk.file.seek(SeekFrom::Start(place.start))?;
            disk.file.read_exact(&mut packed)?;
            let size = zstd::zstd_safe::get_frame_content_size(&packed)
                .ok()
                .flatten()
                .ok_or_else(damaged)?;
            self.block = disk.decompressor.decompress(&packed, size as usize)?;
            self.record = 0..0;
        }
        let ((key, length), rest): ((Key, usize), _) =
            postcard::take_from_bytes(&self.block[self.record.end..]).map_err(|_| damaged())?;
        let start = self.block.len() - rest.len();
        self.record = start..start + rest.get(..length).ok_or_else(damaged)?.len();
        Ok(Some(key))
    }
}

/// The records of a [`Sorter`], by key.
pub(super) enum Sorted {
    InMemory(Vec<u8>, vec::IntoIter<(Key, Range<usize>)>),
    InRuns { disk: Disk, runs: Vec<Run>, heads: BinaryHeap<Reverse<(Key, usize)>> },
}

impl Sorted {
    /// What `read` makes of the next record.
    pub(super) fn next<R>(&mut self, read: impl FnOnce(Key, &[u8]) -> R) -> io::Result<Option<R>> {
        match self {
            Self::InMemory(bytes, index) => {
                Ok(index.next().map(|(key, span)| read(key, &bytes[span])))
            }
            Self::InRuns { disk, runs, heads } => {
                let Some(mut head) = heads.peek_mut() else { return Ok(None) };
                let Reverse((key, number)) = &mut *head;
                let run = &mut runs[*number];
                let result = read(*key, &run.block[run.record.clone()]);
                match run.advance(disk)? {
                    Some(next) => *key = next,
                    None => _ = PeekMut::pop(head),
                }
                Ok(Some(result))
            }
        }
    }

    /// The next records, of about `size` bytes in all.
    pub(super) fn take(&mut self, size: usize) -> io::Result<Option<Records>> {
        let mut records = Records::default();
        while records.size() < size
            && self
                .next(|key, record| records.push(key, |bytes| bytes.extend_from_slice(record)))?
                .is_some()
        {}
        Ok((!records.index.is_empty()).then_some(records))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(48))]

        #[test]
        fn sorts_as_in_memory(
            records in prop::collection::vec((-20..20_i64, prop::collection::vec(any::<u8>(), 0..40)), 0..200),
            memory in 1..8000_usize,
        ) {
            let mut records: Vec<_> = (0..).zip(records).map(|(at, (time, bytes))| ((time, 0, at), bytes)).collect();
            let mut sorter = Sorter::with_memory(memory);
            for (key, record) in &records {
                sorter.push(*key, |bytes| bytes.extend(record))?;
            }
            let mut sorted = sorter.finish()?;
            let result: Vec<_> = std::iter::from_fn(|| sorted.next(|key, bytes| (key, bytes.to_vec())).unwrap()).collect();
            records.sort();
            prop_assert_eq!(result, records);
        }
    }
}
