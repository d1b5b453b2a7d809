//! Puts encoded blocks together into a segment.

use std::path::Path;

use parquet::file::writer::SerializedFileWriter;

use super::schema::{PROPERTIES, SCHEMA};
use super::{BlockEntry, Encoded, Extent, SegmentEntry};
use crate::archive::disk;
use crate::archive::error::Result;

/// Writes a segment durably. It counts for nothing until its entry is in the catalog.
pub(in crate::archive) fn write(
    archive: &Path,
    id: u64,
    blocks: Vec<Encoded>,
) -> Result<SegmentEntry> {
    let mut file =
        SerializedFileWriter::new(Vec::new(), SCHEMA.root_schema_ptr(), PROPERTIES.clone())?;
    let mut placed = Vec::new();
    for Encoded { summary, streams, data, columns, filter } in blocks {
        let start = file.bytes_written();
        let mut group = file.next_row_group()?;
        columns.into_iter().try_for_each(|column| group.append_column(&data, column))?;
        group.close()?;
        let middle = file.bytes_written();
        // Parquet readers go by the footer's offsets, so they never see these bytes.
        file.write_all(&filter).map_err(parquet::errors::ParquetError::from)?;
        placed.push((summary, streams, start..middle, middle..file.bytes_written()));
    }
    let footer = file.bytes_written();
    let bytes = file.into_inner()?;
    disk::create(&super::path(archive, id), &bytes)?;

    let blocks = placed.into_iter().map(|(summary, streams, data, filter)| BlockEntry {
        summary,
        streams: serde_json::json!(streams).to_string(),
        data: Extent::of(&bytes, data),
        filter: Extent::of(&bytes, filter),
    });
    Ok(SegmentEntry {
        id,
        blocks: blocks.collect(),
        footer: Extent::of(&bytes, footer..bytes.len()),
    })
}
