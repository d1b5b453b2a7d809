//! The buffer between a document's reader and its chunks.

use std::cell::Cell;
use std::io::{self, Read};
use std::mem;
use std::sync::Arc;

use super::{CHUNK_BYTES, Chunk, Origin, Source, bytes};
use crate::read::ReadError;
use crate::read::limits::{Limit, RECORD_BYTES};

/// What a full pipe holds on Linux.
const PIPE_BYTES: usize = 64 << 10;

thread_local! {
    /// The buffer of the thread's last chunk: it is still in the cache, and needs no clearing.
    pub(super) static SPARE: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
}

impl Drop for Chunk {
    fn drop(&mut self) {
        if self.bytes.capacity() <= 2 * CHUNK_BYTES {
            SPARE.set(mem::take(&mut self.bytes));
        }
    }
}

/// The bytes of a document that are not in a chunk yet.
pub(super) struct Unread {
    name: Arc<str>,
    reader: Box<dyn Read + Send>,
    pub(super) is_pipe: bool,
    pub(super) bytes: Vec<u8>,
    pub(super) is_all: bool,
    pub(super) line: u64,
    pub(super) offset: u64,
    /// The most bytes that one record may have.
    pub(super) limit: (usize, Limit),
}

impl Unread {
    pub(super) fn open(origin: &Origin, source: &Source) -> Result<Self, ReadError> {
        let name = origin.name.clone();
        let reader = bytes::open(origin, &source.progress)
            .map_err(|cause| ReadError::Io { file: name.clone(), cause })?;
        let (is_pipe, limit) = (origin.size.is_none(), (RECORD_BYTES, Limit::Record));
        Ok(Self {
            name,
            reader,
            is_pipe,
            bytes: Vec::new(),
            is_all: false,
            line: 1,
            offset: 0,
            limit,
        })
    }

    /// Reads until `wanted` bytes are at hand, or a pipe has no more for now.
    pub(super) fn fill(&mut self, wanted: usize) -> Result<(), ReadError> {
        self.try_fill(wanted).map_err(|cause| match cause.downcast::<Limit>() {
            Ok(limit) => self.refuse(limit),
            Err(cause) => ReadError::Io { file: self.name.clone(), cause },
        })
    }

    fn try_fill(&mut self, wanted: usize) -> io::Result<()> {
        let mut held = self.bytes.len();
        if self.is_all || held >= wanted {
            return Ok(());
        }
        if self.is_pipe {
            // Its bytes may trickle in, so the room for them is made a little at a time.
            loop {
                self.bytes.resize(held + PIPE_BYTES, 0);
                let count = self.reader.read(&mut self.bytes[held..])?;
                (held, self.is_all) = (held + count, count == 0);
                if count < PIPE_BYTES || held <= PIPE_BYTES || held >= wanted {
                    break;
                }
            }
        } else {
            let mut buffer = SPARE.take();
            buffer.resize(wanted, 0);
            buffer[..held].copy_from_slice(&self.bytes);
            self.bytes = buffer;
            while held < wanted && !self.is_all {
                let count = self.reader.read(&mut self.bytes[held..])?;
                (held, self.is_all) = (held + count, count == 0);
            }
        }
        self.bytes.truncate(held);
        Ok(())
    }

    /// Reads on because the bytes at hand are not enough. Doubling keeps all rescans linear.
    pub(super) fn grow(&mut self) -> Result<(), ReadError> {
        let (most, limit) = self.limit;
        if self.bytes.len() > most {
            return Err(self.refuse(limit));
        }
        self.fill((2 * self.bytes.len()).clamp(1, most + 1))
    }

    fn refuse(&self, limit: Limit) -> ReadError {
        ReadError::Limit { file: self.name.clone(), line: self.line, limit }
    }
}
