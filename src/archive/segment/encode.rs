//! Turns records into the column chunks of a row group. This does no I/O, so it runs on any thread.

use std::borrow::Cow;
use std::hash::Hash;

use bytes::Bytes;
use hashbrown::HashMap;
use parquet::column::page::PageWriter;
use parquet::column::writer::{ColumnCloseResult, get_column_writer, get_typed_column_writer};
use parquet::data_type::{BoolType, DataType, Int32Type, Int64Type};
use parquet::errors::Result;
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};
use parquet::schema::types::ColumnDescPtr;

use super::dictionary::{Spelled, of_indexes, of_texts};
use super::filter::{self, Key, Place};
use super::schema::{Column, PROPERTIES, SCHEMA};
use super::summary::{Streams, Summary, streams};
use crate::archive::record::{Kind, Record};
use crate::archive::text::split;
use crate::model::{Term, Triple};

/// A block that is ready to be copied into a segment.
pub(in crate::archive) struct Encoded {
    pub summary: Summary,
    pub streams: Streams,
    /// Where the offsets in `columns` count from, and the bytes from there on.
    pub(super) data: super::decode::Window,
    pub(super) columns: Vec<ColumnCloseResult>,
    pub(super) filter: Bytes,
}

pub(in crate::archive) fn encode(kind: Kind, records: &[Record]) -> Result<Encoded> {
    let mut out = Encoder { data: TrackedWrite::new(Vec::new()), columns: vec![], keys: vec![] };
    out.records(kind, records)?;
    out.triples(records)?;
    out.links(records)?;
    Ok(Encoded {
        summary: Summary::of(kind, records),
        streams: streams(records),
        data: super::decode::Window { offset: 0, bytes: out.data.into_inner()?.into() },
        columns: out.columns,
        filter: filter::build(&out.keys).into(),
    })
}

/// Parquet's way to say which rows the values of a column belong to.
#[derive(Default)]
struct Levels {
    definition: Option<Vec<i16>>,
    repetition: Option<Vec<i16>>,
}

impl Levels {
    fn of_lists(lengths: impl Iterator<Item = usize>) -> Self {
        let (mut definition, mut repetition) = (Vec::new(), Vec::new());
        for length in lengths {
            definition.resize(definition.len() + length.max(1), (length > 0).into());
            repetition.push(0);
            repetition.resize(definition.len(), 1);
        }
        Self { definition: Some(definition), repetition: Some(repetition) }
    }
}

/// Columns must be written in the order of the schema.
struct Encoder {
    data: TrackedWrite<Vec<u8>>,
    columns: Vec<ColumnCloseResult>,
    keys: Vec<Key>,
}

impl Encoder {
    fn records(&mut self, kind: Kind, records: &[Record]) -> Result<()> {
        let flat = &Levels::default();
        let each = || records.iter();
        let numbers = |of: fn(&Record) -> i64| each().map(of).collect::<Vec<_>>();
        self.texts(Column::Kind, &[kind.name().into()], &vec![0; records.len()], flat)?;
        self.column::<Int64Type>(Column::Sequence, &numbers(|r| r.sequence as i64), flat)?;
        self.terms(Column::Name, Place::Name, each().map(|record| &record.name), flat)?;

        let renamed = each().map(|record| record.given_name().is_some().into()).collect();
        let renamed = &Levels { definition: Some(renamed), repetition: None };
        let given_names = each().filter_map(Record::given_name);
        self.terms(Column::GivenName, Place::Description, given_names, renamed)?;
        self.terms(Column::Stream, Place::Description, each().map(|r| &r.event.stream), flat)?;
        self.column::<Int64Type>(Column::Start, &numbers(|r| r.event.interval.start.0), flat)?;
        self.column::<Int64Type>(Column::End, &numbers(|r| r.event.interval.end.0), flat)?;
        let digests: Vec<_> = each().map(|record| record.digest as i32).collect();
        self.column::<Int32Type>(Column::Digest, &digests, flat)
    }

    fn triples(&mut self, records: &[Record]) -> Result<()> {
        let levels = &Levels::of_lists(records.iter().map(|record| record.event.triples().len()));
        let triples: Vec<&Triple> = records.iter().flat_map(|r| r.event.triples()).collect();
        let each = || triples.iter();
        self.terms(Column::Subject, Place::Subject, each().map(|t| &t.subject), levels)?;
        self.terms(Column::Predicate, Place::Predicate, each().map(|t| &t.predicate), levels)?;
        let (types, objects) =
            self.terms(Column::Object, Place::Object, each().map(|t| &t.object), levels)?;
        let (types, type_of) = numbered(types.iter().map(|kind| &**kind));
        let indexes: Vec<i32> = objects.iter().map(|&object| type_of[object as usize]).collect();
        self.texts(
            Column::Type,
            &types.into_iter().map(Cow::from).collect::<Vec<_>>(),
            &indexes,
            levels,
        )?;
        let inferred = records.iter().flat_map(|Record { event, .. }| {
            (0..event.triples().len()).map(|index| index >= event.asserted().len())
        });
        self.column::<BoolType>(Column::Inferred, &inferred.collect::<Vec<_>>(), levels)
    }

    fn links(&mut self, records: &[Record]) -> Result<()> {
        let levels = &Levels::of_lists(records.iter().map(|record| record.took.len()));
        let each = || records.iter().flat_map(|record| &record.took);
        self.terms(Column::Step, Place::Description, each().map(|link| &link.step), levels)?;
        self.terms(Column::Taken, Place::Description, each().map(|link| &link.event), levels)?;
        Ok(())
    }

    /// Writes the terms' text, and adds them to the filter. Gives the type of each distinct
    /// one, and the index of each among those.
    fn terms<'a>(
        &mut self,
        column: Column,
        place: Place,
        terms: impl Iterator<Item = &'a Term>,
        levels: &Levels,
    ) -> Result<(Vec<Cow<'a, str>>, Vec<i32>)> {
        let (distinct, indexes) = numbered(terms);
        self.keys.extend(distinct.iter().map(|term| Key::new(place, term)));
        let (texts, types): (Vec<_>, _) = distinct.into_iter().map(split).unzip();
        self.texts(column, &texts, &indexes, levels)?;
        Ok((types, indexes))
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
    writer.write_batch(values, levels.definition.as_deref(), levels.repetition.as_deref())?;
    writer.close()
}

/// The distinct values of a sequence, and the sequence as indexes into them.
fn numbered<T: Copy + Eq + Hash>(values: impl Iterator<Item = T>) -> (Vec<T>, Vec<i32>) {
    let (mut distinct, mut numbers, mut last) = (Vec::new(), HashMap::new(), None);
    let number = |value: T| match last {
        Some((same, number)) if same == value => number,
        _ => {
            let number = *numbers.entry(value).or_insert_with(|| {
                distinct.push(value);
                distinct.len() as i32 - 1
            });
            last.insert((value, number)).1
        }
    };
    let indexes = values.map(number).collect();
    (distinct, indexes)
}
