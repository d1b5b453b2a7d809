//! Text columns as a dictionary and indexes into it, so that each term is spelled or built once.
//!
//! Parquet's column readers and writers deal in values. But a column of texts and a column of their
//! indexes differ only in their dictionary page, so it is enough to exchange that page on the way.

use std::borrow::Cow;
use std::sync::Arc;

use bytes::Bytes;
use parquet::basic::{Encoding, Type as Physical};
use parquet::column::page::{
    CompressedPage, Page, PageMetadata, PageReader, PageWriteSpec, PageWriter,
};
use parquet::errors::Result;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::schema::types::{ColumnDescPtr, ColumnDescriptor, Type};

/// The texts of a page in the plain encoding, where each follows its length.
pub(super) fn plain(mut page: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let (length, rest) = page.split_first_chunk()?;
        let (text, rest) = rest.split_at_checked(u32::from_le_bytes(*length) as usize)?;
        page = rest;
        Some(text)
    })
}

/// A column like the given one, but of integers.
pub(super) fn of_indexes(column: &ColumnDescriptor) -> Result<ColumnDescPtr> {
    let integer = Type::primitive_type_builder(column.name(), Physical::INT32).build()?;
    let (definition, repetition) = (column.max_def_level(), column.max_rep_level());
    Ok(Arc::new(ColumnDescriptor::new(
        integer.into(),
        definition,
        repetition,
        column.path().clone(),
    )))
}

/// The pages of a text column, as those of a column of indexes.
pub(super) struct Indexes(std::vec::IntoIter<Page>);

impl Indexes {
    /// Also gives the real dictionary, in the plain encoding.
    pub(super) fn new(pages: impl Iterator<Item = Result<Page>>) -> Result<(Self, Bytes)> {
        let (mut pages, mut dictionary) = (pages.collect::<Result<Vec<_>>>()?, Bytes::new());
        if let Some(Page::DictionaryPage { buf, num_values, encoding, .. }) = pages.first_mut() {
            let counting: Vec<u8> = (0..*num_values).flat_map(u32::to_le_bytes).collect();
            (dictionary, *encoding) = (std::mem::replace(buf, counting.into()), Encoding::PLAIN);
        }
        Ok((Self(pages.into_iter()), dictionary))
    }
}

impl Iterator for Indexes {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Result<Page>> {
        self.0.next().map(Ok)
    }
}

impl PageReader for Indexes {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        Ok(self.0.next())
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        Ok(self.0.as_slice().first().map(|page| PageMetadata {
            num_rows: None,
            num_levels: Some(page.num_values() as usize),
            is_dict: page.is_dictionary_page(),
        }))
    }

    fn skip_next_page(&mut self) -> Result<()> {
        self.0.next();
        Ok(())
    }
}

/// Takes the pages of a column of indexes into `texts`, and writes those of a text column.
pub(super) struct Spelled<'a, W> {
    pub texts: &'a [Cow<'a, str>],
    pub pages: W,
}

impl<W: PageWriter> PageWriter for Spelled<'_, W> {
    fn write_page(&mut self, page: CompressedPage) -> Result<PageWriteSpec> {
        let &Page::DictionaryPage { num_values, encoding, .. } = page.compressed_page() else {
            return self.pages.write_page(page);
        };
        let (indexes, mut plain) =
            (zstd::bulk::decompress(page.data(), page.uncompressed_size())?, Vec::new());
        for &index in indexes.as_chunks().0 {
            let text = self.texts[u32::from_le_bytes(index) as usize].as_bytes();
            plain.extend((text.len() as u32).to_le_bytes());
            plain.extend_from_slice(text);
        }
        let buf = zstd::bulk::compress(&plain, 1)?.into();
        let page = Page::DictionaryPage { buf, num_values, encoding, is_sorted: false };
        self.pages.write_page(CompressedPage::new(page, plain.len()))
    }

    fn close(&mut self) -> Result<()> {
        self.pages.close()
    }
}

/// Describes what [`Spelled`] wrote as the text column that it is.
pub(super) fn of_texts(
    written: &ColumnChunkMetaData,
    column: ColumnDescPtr,
) -> Result<ColumnChunkMetaData> {
    ColumnChunkMetaData::builder(column)
        .set_encodings_mask(*written.encodings_mask())
        .set_compression_codec(written.compression_codec())
        .set_num_values(written.num_values())
        .set_total_compressed_size(written.compressed_size())
        .set_total_uncompressed_size(written.uncompressed_size())
        .set_dictionary_page_offset(written.dictionary_page_offset())
        .set_data_page_offset(written.data_page_offset())
        .build()
}
