//! Reads a segment's blocks, and trusts no byte that it has not checked.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use bytes::Bytes;
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader, RowGroupMetaData};
use xxhash_rust::xxh3::xxh3_64;

use super::decode::{Decoder, Window};
use super::filter::LINE;
use super::{Encoded, Extent, Key, Place, Projection, SegmentEntry, Streams, pages};
use crate::archive::error::{ArchiveError, Doing, Result};
use crate::archive::record::Record;

const MAGIC: &[u8] = b"PAR1";

pub(in crate::archive) struct Segment {
    pub entry: SegmentEntry,
    pub path: PathBuf,
    /// Once it is open, it stays readable even if the writer deletes it.
    file: Option<Mutex<File>>,
    footer: OnceLock<ParquetMetaData>,
}

impl Segment {
    /// A segment that is opened anew for each read.
    pub(in crate::archive) fn new(archive: &Path, entry: SegmentEntry) -> Self {
        Self { path: super::path(archive, entry.id), entry, file: None, footer: OnceLock::new() }
    }

    /// Keeps the file open, and says whether it could.
    pub(in crate::archive) fn hold(&mut self) -> bool {
        self.file = File::open(&self.path).ok().map(Mutex::new);
        self.file.is_some()
    }

    pub(in crate::archive) fn records(
        &self,
        block: usize,
        projection: &Projection,
    ) -> Result<Vec<Record>> {
        self.decode(block, |decoder| {
            decoder.records(self.entry.blocks[block].summary.kind, projection)
        })
    }

    /// The [`hash`](crate::archive::text::hash) of each term that stands in a place.
    pub(in crate::archive) fn hashes(&self, block: usize, place: Place) -> Result<Vec<u64>> {
        self.decode(block, |decoder| decoder.hashes(place))
    }

    fn decode<T>(
        &self,
        block: usize,
        read: impl FnOnce(Decoder<'_>) -> parquet::errors::Result<T>,
    ) -> Result<T> {
        read(Decoder { group: self.group(block)?, data: Arc::new(self.data(block)?) })
            .map_err(|error| ArchiveError::damaged(&self.path, error))
    }

    /// A block as it is, to be copied into another segment.
    pub(in crate::archive) fn encoded(&self, block: usize) -> Result<Encoded> {
        let (entry, group) = (&self.entry.blocks[block], self.group(block)?);
        let rows = group.num_rows() as u64;
        let columns = group.columns().iter().map(|chunk| pages::written(chunk.clone(), rows));
        Ok(Encoded {
            summary: entry.summary,
            streams: self.streams(block)?,
            data: self.data(block)?,
            columns: columns.collect(),
            filter: self.checked(entry.filter)?,
        })
    }

    pub(in crate::archive) fn streams(&self, block: usize) -> Result<Streams> {
        serde_json::from_str(&self.entry.blocks[block].streams)
            .map_err(|error| ArchiveError::damaged(&self.path, error))
    }

    /// False if the block surely lacks the key.
    pub(in crate::archive) fn may_hold(&self, block: usize, key: Key) -> Result<bool> {
        let Extent { offset, length, .. } = self.entry.blocks[block].filter;
        let mut line = [0; LINE];
        self.read(offset + key.line(length / LINE as u64) * LINE as u64, &mut line)?;
        key.is_in(&line)
            .ok_or_else(|| ArchiveError::damaged(&self.path, "a filter fails its checksum"))
    }

    /// The whole file, once every byte of it has been checked.
    pub(in crate::archive) fn contents(&self) -> Result<Vec<u8>> {
        let mut bytes = vec![0; MAGIC.len()];
        self.read(0, &mut bytes)?;
        let size = self.with_file(|file| Ok(file.metadata()?.len()))?;
        if bytes != MAGIC || size != self.entry.footer.end() {
            return Err(ArchiveError::damaged(&self.path, "it has the wrong size or first bytes"));
        }
        let blocks = self.entry.blocks.iter().flat_map(|block| [block.data, block.filter]);
        for extent in blocks.chain([self.entry.footer]) {
            bytes.extend_from_slice(&self.checked(extent)?);
        }
        Ok(bytes)
    }

    fn data(&self, block: usize) -> Result<Window> {
        let extent = self.entry.blocks[block].data;
        Ok(Window { offset: extent.offset, bytes: self.checked(extent)? })
    }

    fn group(&self, block: usize) -> Result<&RowGroupMetaData> {
        let footer = match self.footer.get() {
            Some(footer) => footer,
            None => {
                let footer = ParquetMetaDataReader::new()
                    .parse_and_finish(&self.checked(self.entry.footer)?)
                    .map_err(|error| ArchiveError::damaged(&self.path, error))?;
                self.footer.get_or_init(|| footer)
            }
        };
        (footer.row_groups().get(block))
            .ok_or_else(|| ArchiveError::damaged(&self.path, "a row group is missing"))
    }

    fn checked(&self, extent: Extent) -> Result<Bytes> {
        let mut bytes = vec![0; extent.length.min(self.entry.footer.end()) as usize];
        self.read(extent.offset, &mut bytes)?;
        if xxh3_64(&bytes) != extent.checksum {
            let fault = format!("bytes {} to {} fail their checksum", extent.offset, extent.end());
            return Err(ArchiveError::damaged(&self.path, fault));
        }
        Ok(bytes.into())
    }

    fn read(&self, offset: u64, bytes: &mut [u8]) -> Result<()> {
        self.with_file(|file| {
            file.seek(SeekFrom::Start(offset)).and_then(|_| file.read_exact(bytes))
        })
    }

    fn with_file<T>(&self, action: impl FnOnce(&mut File) -> io::Result<T>) -> Result<T> {
        let outcome = match &self.file {
            Some(file) => action(&mut file.lock().unwrap_or_else(PoisonError::into_inner)),
            None => File::open(&self.path).and_then(|mut file| action(&mut file)),
        };
        match outcome.as_ref().map_err(io::Error::kind) {
            Err(io::ErrorKind::NotFound) => {
                Err(ArchiveError::Damaged { path: self.path.clone(), fault: "missing".into() })
            }
            Err(io::ErrorKind::UnexpectedEof) => {
                Err(ArchiveError::damaged(&self.path, "it is cut short"))
            }
            _ => outcome.doing("read", &self.path),
        }
    }
}
