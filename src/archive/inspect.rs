//! Describes, checks and copies an archive. None of this needs the writer's lock.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use super::block::Block;
use super::catalog::{self, Catalog};
use super::error::{ArchiveError, Doing, Result};
use super::record::Kind;
use super::segment::{self, Projection, Segment, Span, Summary};
use super::{Snapshot, disk, job};

/// What an archive holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Info {
    /// The events of each stream, then the matches of each query.
    pub streams: Vec<StreamInfo>,
    /// The triples of events and matches, inferences included.
    pub triples: u64,
    /// The triples of the knowledge.
    pub knowledge: u64,
    /// The segments, each with its size in bytes.
    pub segments: Vec<(PathBuf, u64)>,
    /// The events and matches that are in the catalog, and in no segment yet.
    pub recent: u64,
    /// The events and matches of an unfinished run over files, which show once it has finished.
    pub staged: u64,
}

/// The records on one stream.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StreamInfo {
    /// Events or matches.
    pub kind: Kind,
    /// The stream's IRI.
    pub iri: String,
    /// How many there are.
    pub records: u64,
    /// When they end.
    pub ends: Span,
}

impl Snapshot {
    /// Counts from the catalog alone.
    pub fn info(&self) -> Result<Info> {
        let mut streams = BTreeMap::new();
        for block in self.timed_blocks() {
            for (iri, (records, ends)) in block.streams()? {
                let sum = streams.entry((block.summary.kind, iri)).or_insert((0, Span::NONE));
                *sum = (sum.0 + records, sum.1.hull(ends));
            }
        }
        let stream = |((kind, iri), (records, ends))| StreamInfo { kind, iri, records, ends };
        let triples = |kind| self.blocks_of(kind).map(|block| block.summary.triples).sum::<u64>();
        let recent = self.blocks.iter().filter(|block| block.segment().is_none());
        Ok(Info {
            streams: streams.into_iter().map(stream).collect(),
            triples: triples(Kind::Event) + triples(Kind::Match),
            knowledge: triples(Kind::Knowledge),
            segments: self
                .segments
                .iter()
                .map(|s| (s.path.clone(), s.entry.footer.end()))
                .collect(),
            staged: self.staged,
            recent: recent.map(|block: &Block| block.summary.records).sum(),
        })
    }

    /// Checks every byte of every segment, decodes every record, and checks the catalog. Gives one
    /// error for each file that is damaged or missing.
    pub fn verify(&self) -> Vec<ArchiveError> {
        let catalogs = self.folders.iter().map(|folder| Catalog::open(folder)?.verify());
        let checks = self.segments.clone().into_iter().map(|segment| move || verify(&segment));
        job::ahead(checks).chain(catalogs).filter_map(Result::err).collect()
    }
}

fn verify(segment: &Segment) -> Result<()> {
    segment.contents()?;
    for (group, block) in segment.entry.blocks.iter().enumerate() {
        if Summary::of(block.summary.kind, &segment.records(group, &Projection::All)?)
            != block.summary
        {
            return Err(ArchiveError::damaged(&segment.path, "it is not what the catalog says"));
        }
    }
    Ok(())
}

/// Copies an archive as of one commit, open runs included, into a new folder, checking it on the
/// way. A writer may be at work. The copy is an archive only once it is complete.
pub fn backup(folder: &Path, to: &Path) -> Result<Snapshot> {
    let parts = super::parts(folder)?;
    if fs::read_dir(to).is_ok_and(|mut entries| entries.next().is_some()) {
        return Err(ArchiveError::NotEmpty(to.into()));
    }
    for part in &parts {
        copy(part, &to.join(part.strip_prefix(folder).unwrap_or(part)))?;
    }
    Snapshot::open(to)
}

fn copy(folder: &Path, to: &Path) -> Result<()> {
    let source = Catalog::open(folder)?;
    fs::create_dir_all(to.join(segment::FOLDER)).doing("create", to)?;
    let staging = tempfile::tempdir_in(to).doing("create", to)?;
    let staged = staging.path().join(catalog::FILE);
    let snapshot = loop {
        source.copy_to(&staged)?;
        let snapshot = Snapshot::of(folder, &Catalog::open(staging.path())?, true)?;
        // The writer may have merged a segment away between the two.
        let listed = source.listing()?.segments;
        if snapshot.segments.iter().all(|segment| listed.contains(&segment.entry)) {
            break snapshot;
        }
        fs::remove_file(&staged).doing("delete", &staged)?;
    };
    for segment in &snapshot.segments {
        disk::create(&segment::path(to, segment.entry.id), &segment.contents()?)?;
    }
    let catalog = to.join(catalog::FILE);
    (File::options().write(true).open(&staged).and_then(|file| file.sync_all()))
        .and_then(|()| fs::rename(&staged, &catalog))
        .and_then(|()| disk::sync_name(&catalog))
        .and_then(|()| disk::sync_name(to))
        .doing("write", &catalog)
}
