//! Opens a document: counts its bytes, unpacks them, and drops a byte order mark.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::input::{Origin, Place};
use crate::read::limits::{FREELY_UNPACKED_BYTES, Limit, UNPACKING_RATIO};

type Reader = Box<dyn Read + Send>;

/// How far reading has come, in bytes as they are stored. Clones watch the same count.
#[derive(Clone, Debug, Default)]
pub struct Progress {
    done: Arc<AtomicU64>,
    total: Option<u64>,
}

impl Progress {
    pub(crate) fn new(total: Option<u64>) -> Self {
        Self { done: Arc::default(), total }
    }

    /// Counts bytes that are not read through [`open`].
    #[cfg(feature = "cluster")]
    pub(crate) fn add(&self, bytes: u64) {
        self.done.fetch_add(bytes, Relaxed);
    }

    /// The bytes read so far.
    pub fn done(&self) -> u64 {
        self.done.load(Relaxed).min(self.total.unwrap_or(u64::MAX))
    }

    /// The size of all inputs, unless one is a pipe.
    pub fn total(&self) -> Option<u64> {
        self.total
    }
}

pub(super) fn open(origin: &Origin, progress: &Progress) -> io::Result<Reader> {
    let stored: Reader = match &origin.place {
        Place::Path(path) => Box::new(File::open(path)?),
        #[cfg(feature = "fetch")]
        Place::Url(download) => Box::new(download.reader()),
        #[cfg(feature = "kafka")]
        Place::Topic(_) => {
            return Err(io::Error::other("a topic is no one document; save a message in a file"));
        }
        Place::Stdin => Box::new(io::stdin()),
        Place::Memory { bytes, .. } => Box::new(Cursor::new(bytes.clone())),
    };
    let packed = Arc::<AtomicU64>::default();
    let counts = [progress.done.clone(), packed.clone()];
    let (magic, stored) = peek(Box::new(Counted { reader: stored, counts }))?;
    let limited = |reader| Box::new(Unpacked { reader, packed, unpacked: 0 });
    let unpacked: Reader = match magic[..] {
        [0x1f, 0x8b, ..] => limited(Box::new(flate2::read::MultiGzDecoder::new(stored))),
        [0x28, 0xb5, 0x2f, 0xfd] => limited(Box::new(zstd::Decoder::new(stored)?)),
        _ => stored,
    };
    // Without a mark, bytes pass through as they are.
    let mut decoder = encoding_rs_io::DecodeReaderBytesBuilder::new();
    Ok(Box::new(decoder.utf8_passthru(true).strip_bom(true).build(unpacked)))
}

/// The first four bytes, and a reader that still starts with them.
fn peek(mut reader: Reader) -> io::Result<(Vec<u8>, Reader)> {
    let mut start = Vec::new();
    (&mut reader).take(4).read_to_end(&mut start)?;
    Ok((start.clone(), Box::new(Cursor::new(start).chain(reader))))
}

struct Counted {
    reader: Reader,
    counts: [Arc<AtomicU64>; 2],
}

impl Read for Counted {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.reader.read(buffer)?;
        self.counts.iter().for_each(|count| _ = count.fetch_add(length as u64, Relaxed));
        Ok(length)
    }
}

/// Fails with [`Limit::Unpacking`] on a decompression bomb.
struct Unpacked {
    reader: Reader,
    packed: Arc<AtomicU64>,
    unpacked: u64,
}

impl Read for Unpacked {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.reader.read(buffer)?;
        self.unpacked += length as u64;
        if self.unpacked > FREELY_UNPACKED_BYTES.max(self.packed.load(Relaxed) * UNPACKING_RATIO) {
            return Err(io::Error::other(Limit::Unpacking));
        }
        Ok(length)
    }
}
