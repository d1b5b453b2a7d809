//! Segments: immutable Parquet files, with a row group and a Bloom filter for each block of records.

mod columns;
mod decode;
mod dictionary;
mod encode;
mod filter;
mod pages;
mod read;
mod schema;
mod summary;
mod terms;
mod write;

use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::xxh3_64;

pub(super) use self::decode::Projection;
pub(super) use self::encode::{Encoded, encode};
pub(super) use self::filter::{Key, Place};
pub(super) use self::read::Segment;
pub use self::summary::Span;
pub(super) use self::summary::{Streams, Summary, streams};
pub(super) use self::write::write;
use super::record::Kind;

/// The archive's folder of segments.
pub(super) const FOLDER: &str = "segments";

/// Where a segment is, within the archive.
pub(super) fn path(archive: &Path, id: u64) -> PathBuf {
    archive.join(FOLDER).join(format!("{id:08}.parquet"))
}

/// The inverse of [`path`].
pub(super) fn id(path: &Path) -> Option<u64> {
    path.file_name()?.to_str()?.strip_suffix(".parquet")?.parse().ok()
}

/// A stretch of a file, and the checksum of its bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Extent {
    pub offset: u64,
    pub length: u64,
    pub checksum: u64,
}

impl Extent {
    fn of(file: &[u8], range: std::ops::Range<usize>) -> Self {
        Self {
            offset: range.start as u64,
            length: range.len() as u64,
            checksum: xxh3_64(&file[range]),
        }
    }

    pub(super) fn end(self) -> u64 {
        self.offset + self.length
    }
}

/// What the catalog holds about a segment.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct SegmentEntry {
    pub id: u64,
    /// All that follows the last block.
    pub footer: Extent,
    pub blocks: Vec<BlockEntry>,
}

impl SegmentEntry {
    /// The knowledge has a segment to itself.
    pub(super) fn is_knowledge(&self) -> bool {
        self.blocks.iter().any(|block| block.summary.kind == Kind::Knowledge)
    }
}

/// What the catalog holds about a block.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct BlockEntry {
    pub summary: Summary,
    /// [`Streams`] as JSON, which only some readers need to parse.
    pub streams: String,
    pub data: Extent,
    /// It lies right after the data.
    pub filter: Extent,
}
