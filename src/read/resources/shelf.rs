//! The descriptions of resources, by subject. Past a size they are kept in a temporary file.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::rc::Rc;

use hashbrown::HashMap;
use xxhash_rust::xxh3::xxh3_128;

use crate::model::Term;
use crate::read::codec::Stored;
use crate::read::piece::Block;

const TRIPLES_IN_MEMORY: usize = 1 << 18;
/// Descriptions are mostly asked for in the order in which they were put.
const PAGE_BYTES: usize = 8 << 10;
/// Sensors and the like are asked for by event after event.
const MOST_DECODED_TRIPLES: usize = 1 << 14;

/// Each description is a [`Block`] named by its subject, and is known by its place on the shelf.
#[derive(Default)]
pub(super) struct Shelf {
    slots: Vec<Slot>,
    /// By a hash too long to collide, which is far smaller than the subject.
    places: HashMap<[u8; 16], u32>,
    held_triples: usize,
    pages: Pages,
    decoded: HashMap<usize, Rc<Block>>,
    decoded_triples: usize,
}

enum Slot {
    Held(Rc<Block>),
    Filed { start: u64, length: u32 },
}

fn key(subject: &Term) -> Option<[u8; 16]> {
    // No label is an IRI, since it has no colon.
    Some(xxh3_128(subject.as_iri().or(subject.as_blank())?.as_bytes()).to_le_bytes())
}

impl Shelf {
    pub(super) fn len(&self) -> usize {
        self.slots.len()
    }

    /// The place of the first description of `subject`.
    pub(super) fn place(&self, subject: &Term) -> Option<usize> {
        self.places.get(&key(subject)?).map(|&place| place as usize)
    }

    pub(super) fn push(&mut self, description: Block) -> io::Result<()> {
        if let Some(key) = key(&description.name) {
            self.places.entry(key).or_insert(self.slots.len() as u32);
        }
        let slot = self.store(description)?;
        self.slots.push(slot);
        Ok(())
    }

    pub(super) fn replace(&mut self, place: usize, description: Block) -> io::Result<()> {
        self.decoded.remove(&place);
        self.slots[place] = self.store(description)?;
        Ok(())
    }

    fn store(&mut self, description: Block) -> io::Result<Slot> {
        if self.held_triples < TRIPLES_IN_MEMORY {
            self.held_triples += description.triples.len();
            return Ok(Slot::Held(description.into()));
        }
        let span = self.pages.append(|bytes| description.encode(bytes))?;
        Ok(Slot::Filed {
            start: span.start,
            length: u32::try_from(span.end - span.start).map_err(io::Error::other)?,
        })
    }

    pub(super) fn get(&mut self, place: usize) -> io::Result<Rc<Block>> {
        let (start, length) = match (&self.slots[place], self.decoded.get(&place)) {
            (Slot::Held(description), _) | (_, Some(description)) => return Ok(description.clone()),
            (&Slot::Filed { start, length }, None) => (start, length as usize),
        };
        let description = Rc::new(Block::decode(self.pages.read(start, length)?)?);
        if self.decoded_triples > MOST_DECODED_TRIPLES {
            self.decoded.clear();
            self.decoded_triples = 0;
        }
        self.decoded_triples += 1 + description.triples.len();
        self.decoded.insert(place, description.clone());
        Ok(description)
    }
}

/// A temporary file with a buffer for appending and one for reading.
#[derive(Default)]
struct Pages {
    file: Option<File>,
    written: u64,
    unwritten: Vec<u8>,
    page: Vec<u8>,
    page_start: u64,
}

impl Pages {
    fn append(&mut self, write: impl FnOnce(&mut Vec<u8>)) -> io::Result<Range<u64>> {
        let start = self.written + self.unwritten.len() as u64;
        write(&mut self.unwritten);
        let end = self.written + self.unwritten.len() as u64;
        if self.unwritten.len() >= 8 * PAGE_BYTES {
            let file = match &mut self.file {
                Some(file) => file,
                none => none.insert(tempfile::tempfile()?),
            };
            file.seek(SeekFrom::Start(self.written))?;
            file.write_all(&self.unwritten)?;
            self.unwritten.clear();
            self.written = end;
        }
        Ok(start..end)
    }

    /// Bytes that begin with the `length` bytes at `start`.
    fn read(&mut self, start: u64, length: usize) -> io::Result<&[u8]> {
        let Some(file) = self.file.as_mut().filter(|_| start < self.written) else {
            return Ok(&self.unwritten[(start - self.written) as usize..]);
        };
        if start < self.page_start
            || start + length as u64 > self.page_start + self.page.len() as u64
        {
            self.page.resize(length.max(PAGE_BYTES).min((self.written - start) as usize), 0);
            self.page_start = start;
            file.seek(SeekFrom::Start(start))?;
            file.read_exact(&mut self.page)?;
        }
        Ok(&self.page[(start - self.page_start) as usize..])
    }
}
