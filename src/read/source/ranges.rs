//! Reads any stripe of a file of N-Quads without reading what comes before it.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use super::cutter::Cutter;
use super::input::Place;
use super::unread::SPARE;
use super::{Chunk, Ending, Origin, stripes};
use crate::read::limits::{Limit, RECORD_BYTES};
use crate::read::syntax::Layout;
use crate::read::{Document, ReadError};

const CHUNKS_PER_STRIPE: u64 = 3;
/// In place of a line's number, a chunk gives its own number, and the line's within it in these bits.
const LINE_BITS: u32 = 32;

/// A file, divided into chunks by size alone. A line belongs to the chunk in which it starts.
pub(crate) struct Ranges {
    document: Arc<Document>,
    path: PathBuf,
    size: u64,
    stripe_bytes: u64,
    /// An offset, and how many lines end before it.
    counted: Mutex<(u64, u64)>,
}

impl Ranges {
    /// `None` unless the file's bytes are lines that each stand alone, neither packed nor encoded.
    pub(super) fn new(cutter: &Cutter, origin: &Origin, stripe_bytes: u64) -> Option<Self> {
        let (Place::Path(path), (document, head)) = (&origin.place, cutter.as_lines()?) else {
            return None;
        };
        let mut stored = vec![0; head.len()];
        File::open(path).and_then(|mut file| file.read_exact(&mut stored)).ok()?;
        (stored == head && head.contains(&b'\n')).then_some(Self {
            document: Arc::clone(document),
            path: path.clone(),
            size: origin.size?,
            stripe_bytes,
            counted: Mutex::default(),
        })
    }

    pub(super) fn stripes(&self) -> u64 {
        self.size.div_ceil(self.stripe_bytes)
    }

    pub(super) fn bytes(&self, stripes: Range<u64>) -> u64 {
        self.bound(stripes.end * CHUNKS_PER_STRIPE) - self.bound(stripes.start * CHUNKS_PER_STRIPE)
    }

    pub(super) fn chunks(
        self: Arc<Self>,
        stripes: Range<u64>,
    ) -> impl Iterator<Item = Result<Chunk, ReadError>> {
        (stripes.start * CHUNKS_PER_STRIPE..stripes.end * CHUNKS_PER_STRIPE)
            .map(move |number| self.chunk(number))
    }

    /// The true number of a line that a chunk gave. Lines are counted only when a message needs one.
    pub(crate) fn line(&self, given: u64) -> Result<u64, ReadError> {
        let first = File::open(&self.path).and_then(|mut file| {
            let start = self.line_start(&mut file, self.bound(given >> LINE_BITS), self.size)?;
            self.line_at(&mut file, start.unwrap_or(self.size))
        });
        Ok(first.map_err(|cause| self.unreadable(cause))? + given % (1 << LINE_BITS))
    }

    fn bound(&self, chunk: u64) -> u64 {
        let within = stripes::bounds(self.stripe_bytes)[(chunk % CHUNKS_PER_STRIPE) as usize];
        (chunk / CHUNKS_PER_STRIPE * self.stripe_bytes + within).min(self.size)
    }

    fn chunk(&self, number: u64) -> Result<Chunk, ReadError> {
        let (from, to) = (self.bound(number), self.bound(number + 1));
        let mut chunk = Chunk {
            document: Arc::clone(&self.document),
            bytes: SPARE.take(),
            layout: Layout::NQuads,
            line: number << LINE_BITS,
            offset: from,
            ending: match number + 1 == self.stripes() * CHUNKS_PER_STRIPE {
                true => Ending::End,
                false => Ending::MidRecord,
            },
        };
        chunk.bytes.clear();
        let mut read = || {
            let mut file = File::open(&self.path)?;
            let Some(start) = self.line_start(&mut file, from, to)?.filter(|&start| start < to)
            else {
                return Ok(None);
            };
            let Some(end) = self.line_start(&mut file, to, to + RECORD_BYTES as u64)? else {
                return self.line_at(&mut file, to).map(Some);
            };
            chunk.offset = file.seek(SeekFrom::Start(start))?;
            chunk.bytes.reserve((end - start) as usize);
            match file.take(end - start).read_to_end(&mut chunk.bytes)? as u64 == end - start {
                true => Ok(None),
                false => Err(io::Error::other("it became shorter while it was read")),
            }
        };
        match read().map_err(|cause| self.unreadable(cause))? {
            Some(long_line) => Err(self.document.refuse(long_line, Limit::Record)),
            None => Ok(chunk),
        }
    }

    /// The first start of a line, or the file's end, from `from` up to and including `until`.
    fn line_start(&self, file: &mut File, from: u64, until: u64) -> io::Result<Option<u64>> {
        if from == 0 || from == self.size {
            return Ok(Some(from));
        }
        let before = file.seek(SeekFrom::Start(from - 1))?;
        let mut ahead = BufReader::with_capacity(512, file.take(self.size.min(until + 1) - before));
        let start = before + ahead.skip_until(b'\n')? as u64;
        Ok((start <= until).then_some(start))
    }

    /// The number of the line that has the byte at `offset`.
    fn line_at(&self, file: &mut File, offset: u64) -> io::Result<u64> {
        let mut counted = self.counted.lock().unwrap_or_else(PoisonError::into_inner);
        let (known, lines) = *counted;
        file.seek(SeekFrom::Start(known.min(offset)))?;
        let mut between = BufReader::with_capacity(1 << 16, file.take(known.abs_diff(offset)));
        let mut count = 0;
        while let bytes @ [_, ..] = between.fill_buf()? {
            count += memchr::memchr_iter(b'\n', bytes).count() as u64;
            let length = bytes.len();
            between.consume(length);
        }
        *counted =
            (offset, if offset < known { lines.saturating_sub(count) } else { lines + count });
        Ok(counted.1 + 1)
    }

    fn unreadable(&self, cause: io::Error) -> ReadError {
        ReadError::Io { file: self.document.name.clone(), cause }
    }
}
