//! Writes the pages of a text column whose dictionary and indexes are at hand.
//!
//! Parquet's column writer takes only values, and would hash each to find those again. Its encoder
//! of indexes is not public, so that is here too.

use parquet::basic::{Compression, Encoding, ZstdLevel};
use parquet::column::page::{CompressedPage, Page, PageWriter};
use parquet::column::writer::ColumnCloseResult;
use parquet::errors::Result;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::schema::types::ColumnDescPtr;

use crate::model::binary;

/// Values are packed so many at a time, and fewer equal ones are not worth a run.
const GROUP: usize = 8;

/// Parquet's way to say which rows the values of a column belong to.
#[derive(Default)]
pub(super) struct Levels {
    rows: usize,
    /// Empty if each row has one value.
    pub definition: Vec<i16>,
    /// Empty if no row may have several.
    pub repetition: Vec<i16>,
    /// Both, as they stand at the start of a page.
    encoded: Vec<u8>,
}

impl Levels {
    pub fn of_required(rows: usize) -> Self {
        Self { rows, ..Self::default() }
    }

    pub fn of_optional(has_value: impl ExactSizeIterator<Item = bool>) -> Self {
        Self::new(has_value.len(), has_value.map(i16::from).collect(), Vec::new())
    }

    pub fn of_lists(lengths: impl ExactSizeIterator<Item = usize>) -> Self {
        let (rows, mut definition, mut repetition) = (lengths.len(), Vec::new(), Vec::new());
        for length in lengths {
            definition.resize(definition.len() + length.max(1), (length > 0).into());
            repetition.push(0);
            repetition.resize(definition.len(), 1);
        }
        Self::new(rows, definition, repetition)
    }

    fn new(rows: usize, definition: Vec<i16>, repetition: Vec<i16>) -> Self {
        let mut encoded = Vec::new();
        for levels in [&repetition, &definition].into_iter().filter(|levels| !levels.is_empty()) {
            let mut bytes = Vec::new();
            append_runs(levels, 1, &mut bytes);
            append_with_length(&bytes, &mut encoded);
        }
        Self { rows, definition, repetition, encoded }
    }
}

/// Writes a column chunk: a page of distinct texts, and one of indexes into them.
pub(super) fn write_texts(
    column: ColumnDescPtr,
    distinct: impl Iterator<Item = impl AsRef<str>>,
    indexes: &[u32],
    levels: &Levels,
    mut out: impl PageWriter,
) -> Result<ColumnCloseResult> {
    let (mut plain, mut count) = (Vec::new(), 0_u32);
    for text in distinct {
        append_with_length(text.as_ref().as_bytes(), &mut plain);
        count += 1;
    }
    let page = Page::DictionaryPage {
        buf: compress(&plain)?,
        num_values: count,
        encoding: Encoding::PLAIN,
        is_sorted: false,
    };
    let dictionary = out.write_page(CompressedPage::new(page, plain.len()))?;

    let width = count.saturating_sub(1).bit_width();
    let mut bytes = [&levels.encoded[..], &[width as u8]].concat();
    append_runs(indexes, width, &mut bytes);
    let page = Page::DataPage {
        buf: compress(&bytes)?,
        num_values: levels.rows.max(levels.definition.len()) as u32,
        encoding: Encoding::RLE_DICTIONARY,
        def_level_encoding: Encoding::RLE,
        rep_level_encoding: Encoding::RLE,
        statistics: None,
    };
    let data = out.write_page(CompressedPage::new(page, bytes.len()))?;

    let metadata = ColumnChunkMetaData::builder(column)
        .set_encodings(vec![Encoding::PLAIN, Encoding::RLE, Encoding::RLE_DICTIONARY])
        .set_compression(Compression::ZSTD(ZstdLevel::default()))
        .set_num_values(data.num_values.into())
        .set_total_compressed_size((dictionary.compressed_size + data.compressed_size) as i64)
        .set_total_uncompressed_size((dictionary.uncompressed_size + data.uncompressed_size) as i64)
        .set_dictionary_page_offset(Some(dictionary.offset as i64))
        .set_data_page_offset(data.offset as i64)
        .build()?;
    Ok(written(metadata, levels.rows as u64))
}

/// Describes a column chunk, so that it can be appended to a row group.
pub(super) fn written(metadata: ColumnChunkMetaData, rows: u64) -> ColumnCloseResult {
    ColumnCloseResult {
        bytes_written: metadata.compressed_size() as u64,
        rows_written: rows,
        metadata,
        bloom_filter: None,
        column_index: None,
        offset_index: None,
    }
}

fn compress(bytes: &[u8]) -> Result<bytes::Bytes> {
    Ok(zstd::bulk::compress(bytes, ZstdLevel::default().compression_level())?.into())
}

fn append_with_length(bytes: &[u8], out: &mut Vec<u8>) {
    out.extend((bytes.len() as u32).to_le_bytes());
    out.extend_from_slice(bytes);
}

/// Parquet's hybrid of run lengths and bit packing, for values of `width` bits.
fn append_runs<T: Copy + Eq + Into<i64>>(mut values: &[T], width: u32, out: &mut Vec<u8>) {
    let equal = |values: &[T]| values.iter().take_while(|&&value| value == values[0]).count();
    while let Some(&first) = values.first() {
        // Each run begins with a varint, which postcard writes as Parquet does.
        let length = match equal(values) {
            length @ GROUP.. => {
                binary::append(&(length << 1), out);
                out.extend(&first.into().to_le_bytes()[..width.div_ceil(8) as usize]);
                length
            }
            _ => {
                let groups = values.chunks(GROUP).take_while(|group| equal(group) < GROUP).count();
                let length = values.len().min(groups * GROUP);
                binary::append(&(groups << 1 | 1), out);
                let end = out.len() + groups * width as usize;
                append_packed(&values[..length], width, out);
                out.resize(end, 0);
                length
            }
        };
        values = &values[length..];
    }
}

/// The lowest bits first. Some zeros follow.
fn append_packed<T: Copy + Into<i64>>(values: &[T], width: u32, out: &mut Vec<u8>) {
    let (mut bits, mut used) = (0_u64, 0);
    for &value in values {
        bits |= (value.into() as u64) << used;
        used += width;
        if used >= u32::BITS {
            out.extend((bits as u32).to_le_bytes());
            (bits, used) = (bits >> u32::BITS, used - u32::BITS);
        }
    }
    out.extend((bits as u32).to_le_bytes());
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_are_encoded_as_the_specification_shows() {
        let values = Vec::from_iter((0..8_u32).chain([5; 100]).chain([7, 1]));
        let mut bytes = Vec::new();
        append_runs(&values, 3, &mut bytes);
        let packed = [3, 0b1000_1000, 0b1100_0110, 0b1111_1010];
        assert_eq!(bytes, [&packed[..], &[200, 1, 5], &[3, 0b1111, 0, 0]].concat());
    }
}
