//! A file that grows, as `tail -F` follows it.

use std::fs::{self, File, Metadata};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tokio::task::block_in_place;
use xxhash_rust::xxh3::xxh3_64;

use super::{Batch, Inlet, Message, QUIET, STRETCH};
use crate::read::source::Ending;
use crate::read::{Format, Framer};
use crate::serve::connect::Session;

/// A file is known by so many bytes before the position.
const TAIL: u64 = 1024;

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Followed {
    pub path: PathBuf,
}

#[derive(Default, Serialize, Deserialize)]
struct Position {
    inode: u64,
    offset: u64,
    /// A hash of the last bytes that were taken.
    tail: u64,
    framer: Framer,
}

impl Followed {
    pub async fn follow(&self, inlet: &Inlet) -> Session {
        let (format, path) = (inlet.format.ok_or("no format")?, self.path.as_path());
        let failed = |error| format!("cannot read {}: {error}", path.display());
        let position = inlet.connector.recall("file").await?.unwrap_or_default();
        let mut tail = block_in_place(|| Tail::open(path, position, inlet)).map_err(failed)?;
        let mut was_behind = true;
        loop {
            let before = tail.position.offset;
            let mut batch = block_in_place(|| tail.read(format)).map_err(failed)?;
            let has_moved = tail.position.offset != before || !batch.messages.is_empty();
            batch.mark = has_moved.then(|| inlet.connector.mark("file", &tail.position));
            let is_behind = batch.is_behind;
            if has_moved || was_behind && !is_behind {
                inlet.take(batch).await?;
            }
            was_behind = is_behind;
            if !is_behind {
                tokio::time::sleep(QUIET).await;
            }
        }
    }
}

struct Tail<'a> {
    path: &'a Path,
    inlet: &'a Inlet,
    /// The file that the position is in, which after a rotation is not at the path.
    file: File,
    position: Position,
    /// The file's length at the last look, unless that left more to read.
    length_seen: Option<u64>,
    /// Whether there was nothing to take even after a pause.
    is_spent: bool,
}

/// The next whole events of a file.
struct Cut {
    /// How many bytes they take there.
    taken: usize,
    document: Option<Vec<u8>>,
    /// Whether the end of the file was seen.
    is_all: bool,
}

impl<'a> Tail<'a> {
    /// Finds the position again: at the path, or in a file beside it that was renamed or copied.
    fn open(path: &'a Path, mut position: Position, inlet: &'a Inlet) -> io::Result<Self> {
        let folder = path.parent().filter(|it| *it != Path::new("")).unwrap_or(Path::new("."));
        let stem = path.file_prefix().unwrap_or_default().as_encoded_bytes();
        let mut paths = vec![path.to_owned()];
        for entry in fs::read_dir(folder)?.filter(|_| position.offset > 0) {
            let entry = entry?;
            let is_related = entry.file_name().as_encoded_bytes().starts_with(stem);
            paths.extend(is_related.then(|| entry.path()));
        }
        let fitting = paths.iter().filter_map(|path| open(path).ok());
        let fitting = fitting.filter(|(file, _)| position.offset > 0 && position.is_in(file));
        let (file, inode) = match fitting.min_by_key(|(_, inode)| *inode != position.inode) {
            Some(found) => found,
            None => {
                let fresh = open(path)?;
                if std::mem::take(&mut position).offset > 0 {
                    let warning =
                        "the file was truncated or replaced, so it is read from its start";
                    inlet.status().warn(warning);
                }
                fresh
            }
        };
        let position = Position { inode, ..position };
        Ok(Self { path, inlet, file, position, length_seen: Some(0), is_spent: false })
    }

    /// The next whole events.
    fn read(&mut self, format: Format) -> io::Result<Batch> {
        if !self.position.is_in(&self.file) {
            *self = Self::open(self.path, std::mem::take(&mut self.position), self.inlet)?;
        }
        let (start, length) = (self.position.offset, self.file.metadata()?.len());
        // Until something is written to the new file, the writer may still have the old one.
        let is_rotated = fs::metadata(self.path)
            .is_ok_and(|it| inode(&it) != self.position.inode && it.len() > 0);
        let last = if self.length_seen != Some(length) {
            Ending::MidRecord
        } else if is_rotated {
            Ending::End
        } else if self.is_spent {
            return Ok(Batch::default());
        } else {
            Ending::Pause
        };
        let Cut { taken, document, is_all } = self.cut(format, length, last)?;
        self.position.offset += taken as u64;
        self.position.tail = self.position.tail_in(&self.file)?;
        let is_behind =
            !is_all || is_rotated && last == Ending::End || taken > 0 && document.is_none();
        self.length_seen = (!is_behind).then_some(length);
        self.is_spent = last == Ending::Pause && taken == 0;
        if last == Ending::End && self.position.offset >= length {
            *self = Self::open(self.path, Position::default(), self.inlet)?;
        }
        let place = format!("{} after byte {start}", self.path.display());
        let messages = Vec::from_iter(document.map(|document| Message::new(place, document)));
        Ok(Batch { messages, is_behind, ..Batch::default() })
    }

    /// Reads longer and longer stretches, until one has a whole event. The file is `length` long, and
    /// ends as `last` says.
    fn cut(&mut self, format: Format, length: u64, last: Ending) -> io::Result<Cut> {
        let (start, limit) = (self.position.offset, self.inlet.connector.options.max_body as usize);
        let mut size = STRETCH.min(limit + 1);
        loop {
            let text = bytes(&self.file, start..length.min(start + size as u64))?;
            let is_all = text.len() < size || start + text.len() as u64 == length;
            let ending = if is_all { last } else { Ending::MidRecord };
            return Ok(match self.position.framer.cut(format, &text, ending) {
                Some(frame) => Cut { taken: frame.length, document: frame.document, is_all },
                // The inlet sets this aside.
                None if text.len() > limit => {
                    Cut { taken: text.len(), document: Some(text), is_all: false }
                }
                None if is_all => Cut { taken: 0, document: None, is_all },
                None => {
                    size = (2 * size).min(limit + 1);
                    continue;
                }
            });
        }
    }
}

impl Position {
    fn is_in(&self, file: &File) -> bool {
        self.offset == 0 || self.tail_in(file).is_ok_and(|tail| tail == self.tail)
    }

    fn tail_in(&self, file: &File) -> io::Result<u64> {
        bytes(file, self.offset.saturating_sub(TAIL)..self.offset).map(|tail| xxh3_64(&tail))
    }
}

/// A regular file and its inode. Opening a pipe would wait for a writer.
fn open(path: &Path) -> io::Result<(File, u64)> {
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let file = File::open(path)?;
    let inode = inode(&file.metadata()?);
    Ok((file, inode))
}

fn bytes(mut file: &File, range: std::ops::Range<u64>) -> io::Result<Vec<u8>> {
    let length = range.end.saturating_sub(range.start);
    let mut bytes = Vec::with_capacity(length as usize);
    file.seek(SeekFrom::Start(range.start))?;
    file.take(length).read_to_end(&mut bytes).map(|_| bytes)
}

#[cfg(unix)]
fn inode(metadata: &Metadata) -> u64 {
    std::os::unix::fs::MetadataExt::ino(metadata)
}

#[cfg(not(unix))]
fn inode(metadata: &Metadata) -> u64 {
    let age = metadata.created().ok().and_then(|at| at.duration_since(std::time::UNIX_EPOCH).ok());
    age.unwrap_or_default().as_nanos() as u64
}
