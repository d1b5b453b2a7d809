//! Reads a text column as a dictionary and indexes into it, so that each term is built once.
//!
//! Parquet's column readers deal in values. But a column of texts and a column of their indexes
//! differ only in their dictionary page, so it is enough to exchange that page on the way.

use std::sync::Arc;

use bytes::Bytes;
use parquet::basic::{Encoding, Type as Physical};
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::errors::Result;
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
