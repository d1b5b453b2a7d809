//! The SQLite database that says what the archive holds. One transaction here is one commit.

use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::types::{FromSql, FromSqlError, FromSqlResult, ValueRef};
use rusqlite::{Connection, OpenFlags, Row, params, params_from_iter};
use xxhash_rust::xxh3::xxh3_64;

use super::error::{ArchiveError, Doing, Result};
use super::record::{Kind, Record};
use super::segment::{BlockEntry, Extent, SegmentEntry, Span, Summary};
use super::{disk, recent, state};
use crate::model::Time;

/// The version of the format, kept as SQLite's `user_version`.
pub const VERSION: u32 = 1;
pub(super) const FILE: &str = "catalog.sqlite";
/// A blob holds 1 GB at most, so a larger value of `state` is cut into parts.
const PART: usize = 1 << 26;

const TABLES: &str = "
    CREATE TABLE counters (staged INTEGER PRIMARY KEY, segment INTEGER, event INTEGER, match INTEGER) STRICT;
    INSERT INTO counters VALUES (0, 0, 0, 0), (1, 0, 0, 0);
    CREATE TABLE segments (
        id INTEGER PRIMARY KEY,
        footer_offset INTEGER, footer_length INTEGER, footer_checksum INTEGER
    ) STRICT;
    CREATE TABLE blocks (
        segment INTEGER, row_group INTEGER, records INTEGER, triples INTEGER, last_sequence INTEGER,
        first_start INTEGER, last_start INTEGER, first_end INTEGER, last_end INTEGER,
        first_time INTEGER, last_time INTEGER,
        data_offset INTEGER, data_length INTEGER, data_checksum INTEGER,
        filter_offset INTEGER, filter_length INTEGER, filter_checksum INTEGER,
        kind TEXT, streams TEXT,
        PRIMARY KEY (segment, row_group)
    ) STRICT, WITHOUT ROWID;
    CREATE TABLE recent (
        id INTEGER PRIMARY KEY, kind TEXT, last_sequence INTEGER, checksum INTEGER, records BLOB
    ) STRICT;
    CREATE TABLE state (
        name TEXT, part INTEGER, checksum INTEGER, value BLOB, PRIMARY KEY (name, part)
    ) STRICT;";

/// The last numbers that were given out. None is given twice, even after pruning.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Counters {
    pub segment: u64,
    /// Of events and of matches.
    pub sequences: [u64; 2],
}

/// The archive as of one commit.
#[derive(PartialEq, Eq)]
pub(super) struct Listing {
    pub counters: Counters,
    /// The counters of the last commit that readers may see. Later segments are only staged.
    pub published: Counters,
    pub segments: Vec<SegmentEntry>,
    /// The events and the matches that are in no segment yet.
    pub recent: [Vec<Record>; 2],
}

/// What one commit does.
pub(super) struct Change<'a> {
    pub counters: Counters,
    pub published: Counters,
    /// These take the place of the recent records that they hold.
    pub added: &'a [SegmentEntry],
    pub removed: &'a [u64],
    /// New recent records, each list of one kind.
    pub recent: &'a [&'a [Record]],
    pub state: &'a state::Values<'a>,
}

pub(super) struct Catalog {
    connection: Connection,
    path: PathBuf,
}

impl Catalog {
    /// Opens an existing catalog.
    pub(super) fn open(folder: &Path) -> Result<Self> {
        if !folder.join(FILE).is_file() {
            return Err(ArchiveError::NotFound(folder.into()));
        }
        // A reader may have to roll back what a killed writer left, so it asks to write too.
        match Self::connect(folder, OpenFlags::SQLITE_OPEN_READ_WRITE)? {
            (_, 0) => Err(ArchiveError::NotFound(folder.into())),
            (catalog, _) => Ok(catalog),
        }
    }

    /// Opens the catalog for the one writer, and makes it if need be.
    pub(super) fn create(folder: &Path) -> Result<Self> {
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE;
        let (catalog, version) = Self::connect(folder, flags)?;
        let connection = &catalog.connection;
        // The commit that folds the log into the database waits for that, so the log is kept short.
        connection.execute_batch(
            "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA wal_autocheckpoint = 256;",
        )?;
        if version == 0 {
            connection.execute_batch(&format!(
                "PRAGMA auto_vacuum = INCREMENTAL; BEGIN; {TABLES} PRAGMA user_version = {VERSION}; COMMIT;"
            ))?;
            disk::sync_name(&catalog.path).doing("write", &catalog.path)?;
        }
        connection.pragma_update(None, "journal_mode", "WAL")?;
        Ok(catalog)
    }

    fn connect(folder: &Path, flags: OpenFlags) -> Result<(Self, u32)> {
        let path = folder.join(FILE);
        let connection = Connection::open_with_flags(&path, flags)?;
        connection.busy_timeout(Duration::from_secs(30))?;
        match connection.pragma_query_value(None, "user_version", |row| row.get(0))? {
            version if version > VERSION => {
                Err(ArchiveError::Newer { folder: folder.into(), version })
            }
            version => Ok((Self { connection, path }, version)),
        }
    }

    /// Gives back free pages and folds the write-ahead log into the database, so that the archive
    /// can be read from a read-only place. Nothing is lost if a reader is in the way.
    pub(super) fn rest(&self) {
        _ = self.connection.busy_timeout(Duration::from_millis(100));
        _ = self.all("PRAGMA incremental_vacuum", [], |_| Ok(()));
        _ = self.connection.pragma_update(None, "journal_mode", "DELETE");
    }

    pub(super) fn has_recent(&self) -> Result<bool> {
        Ok(self.connection.prepare("SELECT id FROM recent")?.exists([])?)
    }

    pub(super) fn listing(&self) -> Result<Listing> {
        let _snapshot = self.connection.unchecked_transaction()?;
        let counters = |staged: bool| {
            self.connection.query_one("SELECT * FROM counters WHERE staged = ?", [staged], |row| {
                let [segment, events, matches] = numbers(row, 1)?;
                Ok(Counters { segment, sequences: [events, matches] })
            })
        };
        let mut segments = self.all("SELECT * FROM segments ORDER BY id", [], |row| {
            Ok(SegmentEntry {
                id: numbers::<1>(row, 0)?[0],
                footer: extent(row, 1)?,
                blocks: vec![],
            })
        })?;
        for (id, block) in
            self.all("SELECT * FROM blocks ORDER BY segment, row_group", [], block)?
        {
            let index = (segments.binary_search_by_key(&id, |segment| segment.id))
                .map_err(|_| ArchiveError::damaged(&self.path, "a block has no segment"))?;
            segments[index].blocks.push(block);
        }
        let mut recent = [Vec::new(), Vec::new()];
        for (kind, records) in Kind::ALL.into_iter().zip(&mut recent) {
            let query = "SELECT checksum, records FROM recent WHERE kind = ? ORDER BY id";
            for bytes in self.blobs(query, kind.name())? {
                let decoded = recent::decode(kind, &bytes);
                records.extend(decoded.map_err(|error| ArchiveError::damaged(&self.path, error))?);
            }
        }
        Ok(Listing { counters: counters(true)?, published: counters(false)?, segments, recent })
    }

    pub(super) fn state(&self, name: &str) -> Result<Option<Vec<u8>>> {
        let parts =
            self.blobs("SELECT checksum, value FROM state WHERE name = ? ORDER BY part", name)?;
        Ok((!parts.is_empty()).then(|| parts.concat()))
    }

    pub(super) fn commit(&mut self, change: &Change<'_>) -> Result<()> {
        let transaction = self.connection.transaction()?;
        let run = |sql: &str, values: &[&dyn rusqlite::ToSql]| {
            transaction.prepare_cached(sql)?.execute(values).map(drop)
        };
        for (staged, counters) in [(false, change.published), (true, change.counters)] {
            let Counters { segment, sequences: [events, matches] } = counters;
            let [segment, events, matches] = [segment, events, matches].map(u64::cast_signed);
            run(
                "REPLACE INTO counters VALUES (?, ?, ?, ?)",
                params![staged, segment, events, matches],
            )?;
        }
        for id in change.removed {
            run("DELETE FROM segments WHERE id = ?", params![id.cast_signed()])?;
            run("DELETE FROM blocks WHERE segment = ?", params![id.cast_signed()])?;
        }
        for segment in change.added {
            insert(&transaction, segment)?;
            for BlockEntry { summary, .. } in &segment.blocks {
                let values = params![summary.kind.name(), summary.last_sequence.cast_signed()];
                run("DELETE FROM recent WHERE kind = ? AND last_sequence <= ?", values)?;
            }
        }
        for records in change.recent {
            let Some(Record { kind, sequence, .. }) = records.last() else { continue };
            let bytes = recent::encode(records);
            let values = params![kind.name(), sequence.cast_signed(), sum(&bytes), bytes];
            run("INSERT INTO recent VALUES (NULL, ?, ?, ?, ?)", values)?;
        }
        for &(name, value) in change.state {
            run("DELETE FROM state WHERE name = ?", params![name])?;
            let Some(value) = value else { continue };
            for (part, bytes) in
                (0..).zip(value.chunks(PART).chain(value.is_empty().then_some(value)))
            {
                run(
                    "INSERT INTO state VALUES (?, ?, ?, ?)",
                    params![name, part, sum(bytes), bytes],
                )?;
            }
        }
        disk::may_fail().doing("write", &self.path)?;
        transaction.commit()?;
        // A sync can report failure for a commit that did reach the disk.
        disk::may_fail().doing("write", &self.path)
    }

    /// Has SQLite check its own pages, then checks the state's checksums.
    pub(super) fn verify(&self) -> Result<()> {
        let faults: Vec<String> = self.all("PRAGMA integrity_check", [], |row| row.get(0))?;
        if faults != ["ok"] {
            return Err(ArchiveError::damaged(&self.path, faults.join("; ")));
        }
        let names: Vec<String> =
            self.all("SELECT DISTINCT name FROM state", [], |row| row.get(0))?;
        names.iter().try_for_each(|name| self.state(name).map(drop))
    }

    /// Copies the catalog, as of one commit, to a new file.
    pub(super) fn copy_to(&self, path: &Path) -> Result<()> {
        let name = path.as_os_str().as_encoded_bytes();
        Ok(self.connection.execute("VACUUM INTO CAST(? AS TEXT)", [name]).map(drop)?)
    }

    fn blobs(&self, query: &str, key: &str) -> Result<Vec<Vec<u8>>> {
        let rows: Vec<(i64, Vec<u8>)> =
            self.all(query, [key], |row| Ok((row.get(0)?, row.get(1)?)))?;
        if rows.iter().any(|(checksum, bytes)| *checksum != sum(bytes)) {
            return Err(ArchiveError::damaged(&self.path, format!("`{key}` fails its checksum")));
        }
        Ok(rows.into_iter().map(|(_, bytes)| bytes).collect())
    }

    fn all<T>(
        &self,
        query: &str,
        values: impl rusqlite::Params,
        read: impl FnMut(&Row<'_>) -> rusqlite::Result<T>,
    ) -> rusqlite::Result<Vec<T>> {
        self.connection.prepare_cached(query)?.query_map(values, read)?.collect()
    }
}

fn sum(bytes: &[u8]) -> i64 {
    xxh3_64(bytes).cast_signed()
}

fn insert(connection: &Connection, segment: &SegmentEntry) -> rusqlite::Result<()> {
    let extent = |at: Extent| [at.offset, at.length, at.checksum].map(u64::cast_signed);
    let id = segment.id.cast_signed();
    let values = [id].into_iter().chain(extent(segment.footer));
    connection.execute("INSERT INTO segments VALUES (?, ?, ?, ?)", params_from_iter(values))?;
    let mut statement =
        connection.prepare(&format!("INSERT INTO blocks VALUES (?{})", ", ?".repeat(18)))?;
    for (group, BlockEntry { summary, streams, data, filter }) in (0..).zip(&segment.blocks) {
        let Summary { kind, records, triples, last_sequence, starts, ends, times } = *summary;
        let numbers = ([id, group].into_iter())
            .chain([records, triples, last_sequence].map(u64::cast_signed))
            .chain([starts, ends, times].into_iter().flat_map(|span| [span.first.0, span.last.0]))
            .chain([*data, *filter].into_iter().flat_map(extent));
        let texts = [kind.name().to_owned(), streams.clone()].map(rusqlite::types::Value::from);
        statement.execute(params_from_iter(numbers.map(Into::into).chain(texts)))?;
    }
    Ok(())
}

/// A row of `blocks`, and the segment that it belongs to.
fn block(row: &Row<'_>) -> rusqlite::Result<(u64, BlockEntry)> {
    let [segment, _, records, triples, last_sequence] = numbers(row, 0)?;
    let span = |at| {
        Ok::<_, rusqlite::Error>(Span { first: Time(row.get(at)?), last: Time(row.get(at + 1)?) })
    };
    let (starts, ends, times) = (span(5)?, span(7)?, span(9)?);
    let summary =
        Summary { kind: row.get(17)?, records, triples, last_sequence, starts, ends, times };
    let (data, filter) = (extent(row, 11)?, extent(row, 14)?);
    Ok((segment, BlockEntry { summary, streams: row.get(18)?, data, filter }))
}

fn extent(row: &Row<'_>, from: usize) -> rusqlite::Result<Extent> {
    numbers(row, from).map(|[offset, length, checksum]| Extent { offset, length, checksum })
}

fn numbers<const N: usize>(row: &Row<'_>, from: usize) -> rusqlite::Result<[u64; N]> {
    let mut numbers = [0; N];
    for (at, number) in (from..).zip(&mut numbers) {
        *number = row.get::<_, i64>(at)?.cast_unsigned();
    }
    Ok(numbers)
}

impl FromSql for Kind {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        let name = value.as_str()?;
        Self::ALL.into_iter().find(|kind| kind.name() == name).ok_or(FromSqlError::InvalidType)
    }
}
