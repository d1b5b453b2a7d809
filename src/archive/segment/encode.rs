//! Turns records into the column chunks of a row group. This does no I/O, so it runs on any thread.

use std::borrow::Cow;

use bytes::Bytes;
use parquet::column::page::PageWriter;
use parquet::column::writer::{ColumnCloseResult, get_column_writer, get_typed_column_writer};
use parquet::data_type::{BoolType, DataType, Int32Type, Int64Type};
use parquet::errors::Result;
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};
use parquet::schema::types::ColumnDescPtr;

use super::columns::{Columns, Levels, Numbered};
use super::dictionary::{Spelled, of_indexes, of_texts};
use super::filter::{self, Key, Place};
use super::schema::{Column, PROPERTIES, SCHEMA};
use super::summary::{Streams, Summary, streams};
use crate::archive::record::{Kind, Record};
use crate::archive::text::split;
use crate::model::Term;

/// A block that is ready to be copied into a segment.
pub(in crate::archive) struct Encoded {
    pub summary: Summary,
    pub streams: Streams,
    /// Where the offsets in `columns` count from, and the bytes from there on.
    pub(super) data: super::decode::Window,
    pub(super) columns: Vec<ColumnCloseResult>,
    pub(super) filter: Bytes,
}

pub(in crate::archive) fn encode(kind: Kind, records: Vec<Record>) -> Result<Encoded> {
    let (mut columns, mut summary, streams) =
        (Columns::for_records(records.len()), Summary::empty(kind), streams(&records));
    // A block is larger than a core's cache, so each record is visited once and freed at once.
    for record in records {
        summary.add_record(&record);
        columns.add(&record);
    }
    summary.add_objects(&columns.objects.distinct);
    let mut out = Encoder { data: TrackedWrite::new(Vec::new()), columns: vec![], keys: vec![] };
    out.all(kind, &columns)?;
    Ok(Encoded {
        summary,
        streams,
        data: super::decode::Window { offset: 0, bytes: out.data.into_inner()?.into() },
        columns: out.columns,
        filter: filter::build(&out.keys).into(),
    })
}

/// Columns must be written in the order of the schema.
struct Encoder {
    data: TrackedWrite<Vec<u8>>,
    columns: Vec<ColumnCloseResult>,
    keys: Vec<Key>,
}

impl Encoder {
    fn all(&mut self, kind: Kind, all: &Columns) -> Result<()> {
        let flat = &Levels::default();
        self.texts(Column::Kind, &[kind.name().into()], &vec![0; all.sequences.len()], flat)?;
        self.column::<Int64Type>(Column::Sequence, &all.sequences, flat)?;
        self.terms(Column::Name, Place::Name, &all.names, flat)?;
        self.terms(Column::GivenName, Place::Description, &all.given_names, &all.renamed)?;
        self.terms(Column::Stream, Place::Description, &all.streams, flat)?;
        self.column::<Int64Type>(Column::Start, &all.starts, flat)?;
        self.column::<Int64Type>(Column::End, &all.ends, flat)?;
        self.column::<Int32Type>(Column::Digest, &all.digests, flat)?;

        self.terms(Column::Subject, Place::Subject, &all.subjects, &all.triples)?;
        self.terms(Column::Predicate, Place::Predicate, &all.predicates, &all.triples)?;
        let mut types = Numbered::default();
        for kind in self.terms(Column::Object, Place::Object, &all.objects, &all.triples)? {
            types.add(&kind);
        }
        let indexes = all.objects.indexes.iter().map(|&object| types.indexes[object as usize]);
        self.texts(Column::Type, &types.distinct, &indexes.collect::<Vec<_>>(), &all.triples)?;
        self.column::<BoolType>(Column::Inferred, &all.inferred, &all.triples)?;

        self.terms(Column::Step, Place::Description, &all.steps, &all.links)?;
        self.terms(Column::Taken, Place::Description, &all.taken, &all.links).map(drop)
    }

    /// Writes the terms' text, and adds them to the filter. Gives the type of each distinct one.
    fn terms<'a>(
        &mut self,
        column: Column,
        place: Place,
        terms: &'a Numbered<Term>,
        levels: &Levels,
    ) -> Result<Vec<Cow<'a, str>>> {
        self.keys.extend(terms.distinct.iter().map(|term| Key::new(place, term)));
        let (texts, types): (Vec<_>, _) = terms.distinct.iter().map(split).unzip();
        self.texts(column, &texts, &terms.indexes, levels)?;
        Ok(types)
    }

    fn texts(
        &mut self,
        column: Column,
        texts: &[Cow<'_, str>],
        indexes: &[i32],
        levels: &Levels,
    ) -> Result<()> {
        let column = SCHEMA.column(column as usize);
        let pages = Box::new(Spelled { texts, pages: SerializedPageWriter::new(&mut self.data) });
        let written = write::<Int32Type>(of_indexes(&column)?, pages, indexes, levels)?;
        self.columns
            .push(ColumnCloseResult { metadata: of_texts(&written.metadata, column)?, ..written });
        Ok(())
    }

    fn column<T: DataType>(
        &mut self,
        column: Column,
        values: &[T::T],
        levels: &Levels,
    ) -> Result<()> {
        let pages = Box::new(SerializedPageWriter::new(&mut self.data));
        let written = write::<T>(SCHEMA.column(column as usize), pages, values, levels)?;
        self.columns.push(written);
        Ok(())
    }
}

fn write<T: DataType>(
    column: ColumnDescPtr,
    pages: Box<dyn PageWriter + '_>,
    values: &[T::T],
    levels: &Levels,
) -> Result<ColumnCloseResult> {
    let mut writer =
        get_typed_column_writer::<T>(get_column_writer(column, PROPERTIES.clone(), pages));
    let [definition, repetition] = [&levels.definition, &levels.repetition]
        .map(|all| Some(&all[..]).filter(|all| !all.is_empty()));
    writer.write_batch(values, definition, repetition)?;
    writer.close()
}
