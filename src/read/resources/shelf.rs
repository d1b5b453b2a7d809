//! The descriptions of resources, by subject. Past a size they are kept in a temporary file.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::rc::Rc;

use hashbrown::HashMap;
use tempfile::SpooledTempFile;
use xxhash_rust::xxh3::xxh3_128;

use crate::model::Term;
use crate::read::codec::Stored;
use crate::read::piece::Block;

const BYTES_IN_MEMORY: usize = 64 << 20;
const BYTES_PER_WRITE: usize = 1 << 16;
/// Sensors and the like are asked for by event after event.
const MOST_DECODED_TRIPLES: usize = 1 << 16;

/// Each description is a [`Block`] named by its subject, and is known by its place on the shelf.
pub(super) struct Shelf {
    file: SpooledTempFile,
    written: u64,
    unwritten: Vec<u8>,
    spans: Vec<Range<u64>>,
    /// By a hash too long to collide, which is far smaller than the subject.
    places: HashMap<[u8; 16], u32>,
    decoded: HashMap<usize, Rc<Block>>,
    decoded_triples: usize,
}

fn key(subject: &Term) -> Option<[u8; 16]> {
    // No label is an IRI, since it has no colon.
    Some(xxh3_128(subject.as_iri().or(subject.as_blank())?.as_bytes()).to_le_bytes())
}

impl Shelf {
    pub(super) fn new() -> Self {
        Self {
            file: tempfile::spooled_tempfile(BYTES_IN_MEMORY),
            written: 0,
            unwritten: Vec::new(),
            spans: Vec::new(),
            places: HashMap::new(),
            decoded: HashMap::new(),
            decoded_triples: 0,
        }
    }

    pub(super) fn len(&self) -> usize {
        self.spans.len()
    }

    pub(super) fn place(&self, subject: &Term) -> Option<usize> {
        self.places.get(&key(subject)?).map(|&place| place as usize)
    }

    /// Adds a description, or replaces the one of the same subject.
    pub(super) fn put(&mut self, description: &Block) -> io::Result<()> {
        let start = self.written + self.unwritten.len() as u64;
        description.encode(&mut self.unwritten);
        let span = start..self.written + self.unwritten.len() as u64;
        if let Some(place) = self.place(&description.name) {
            self.decoded.remove(&place);
            self.spans[place] = span;
        } else {
            self.places.extend(key(&description.name).map(|key| (key, self.spans.len() as u32)));
            self.spans.push(span);
        }
        if self.unwritten.len() >= BYTES_PER_WRITE {
            self.file.seek(SeekFrom::Start(self.written))?;
            self.file.write_all(&self.unwritten)?;
            self.written += self.unwritten.len() as u64;
            self.unwritten.clear();
        }
        Ok(())
    }

    pub(super) fn get(&mut self, place: usize) -> io::Result<Rc<Block>> {
        if let Some(description) = self.decoded.get(&place) {
            return Ok(description.clone());
        }
        let Range { start, end } = self.spans[place];
        let description = Rc::new(match start.checked_sub(self.written) {
            Some(start) => Block::decode(&self.unwritten[start as usize..])?,
            None => {
                let mut bytes = vec![0; (end - start) as usize];
                self.file.seek(SeekFrom::Start(start))?;
                self.file.read_exact(&mut bytes)?;
                Block::decode(&bytes)?
            }
        });
        if self.decoded_triples > MOST_DECODED_TRIPLES {
            self.decoded.clear();
            self.decoded_triples = 0;
        }
        self.decoded_triples += 1 + description.triples.len();
        self.decoded.insert(place, description.clone());
        Ok(description)
    }
}
