//! Turns records into the column chunks of a row group. This does no I/O, so it runs on any thread.

use bytes::Bytes;
use hashbrown::DefaultHashBuilder;
use indexmap::IndexSet;
use parquet::column::writer::{ColumnCloseResult, get_column_writer, get_typed_column_writer};
use parquet::data_type::{BoolType, DataType, Int32Type, Int64Type};
use parquet::errors::Result;
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};

use super::columns::{Columns, Row};
use super::decode::Window;
use super::filter::{self, Key, Place};
use super::pages::{Levels, write_texts};
use super::schema::{Column, PROPERTIES, SCHEMA};
use super::summary::{Streams, Summary, streams};
use super::terms::Terms;
use crate::archive::record::{Kind, Record};

/// A block that is ready to be copied into a segment.
pub(in crate::archive) struct Encoded {
    pub summary: Summary,
    pub streams: Streams,
    /// Where the offsets in `columns` count from, and the bytes from there on.
    pub(super) data: Window,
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
    summary.add_objects(columns.objects.literals());
    let mut out = Encoder { data: TrackedWrite::new(Vec::new()), columns: vec![], keys: vec![] };
    out.records(kind, &columns)?;
    out.triples(&columns)?;
    out.links(&columns)?;
    Ok(Encoded {
        summary,
        streams,
        data: Window { offset: 0, bytes: out.data.into_inner()?.into() },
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
    fn records(&mut self, kind: Kind, all: &Columns) -> Result<()> {
        let (rows, flat) = (&all.rows, &Levels::of_required(all.rows.len()));
        let renamed = &Levels::of_optional(rows.iter().map(|row| row.is_renamed));
        let numbers = |number: fn(&Row) -> i64| Vec::from_iter(rows.iter().map(number));
        let digests = Vec::from_iter(rows.iter().map(|row| row.digest as i32));
        self.texts(Column::Kind, [kind.name()].iter(), &vec![0; rows.len()], flat)?;
        self.values::<Int64Type>(Column::Sequence, &numbers(|row| row.sequence as i64), flat)?;
        self.terms(Column::Name, Place::Name, &all.names, flat)?;
        self.terms(Column::GivenName, Place::Description, &all.given_names, renamed)?;
        self.terms(Column::Stream, Place::Description, &all.streams, flat)?;
        self.values::<Int64Type>(Column::Start, &numbers(|row| row.interval.start.0), flat)?;
        self.values::<Int64Type>(Column::End, &numbers(|row| row.interval.end.0), flat)?;
        self.values::<Int32Type>(Column::Digest, &digests, flat)
    }

    fn triples(&mut self, all: &Columns) -> Result<()> {
        let lists = &Levels::of_lists(all.rows.iter().map(|row| row.triples));
        self.terms(Column::Subject, Place::Subject, &all.subjects, lists)?;
        self.terms(Column::Predicate, Place::Predicate, &all.predicates, lists)?;

        // A number or a time takes work to spell, so one pass gives both its text and its type.
        let (mut types, mut type_of) = (IndexSet::<_, DefaultHashBuilder>::default(), Vec::new());
        let texts = all.objects.spellings().map(|(text, kind)| {
            type_of.push(types.insert_full(kind).0 as u32);
            text
        });
        self.note_keys(Place::Object, &all.objects);
        self.texts(Column::Object, texts, &all.objects.indexes, lists)?;
        let indexes = Vec::from_iter(all.objects.indexes.iter().map(|&at| type_of[at as usize]));
        self.texts(Column::Type, types.iter(), &indexes, lists)?;
        self.values::<BoolType>(Column::Inferred, &all.inferred, lists)
    }

    fn links(&mut self, all: &Columns) -> Result<()> {
        let lists = &Levels::of_lists(all.rows.iter().map(|row| row.links));
        self.terms(Column::Step, Place::Description, &all.steps, lists)?;
        self.terms(Column::Taken, Place::Description, &all.taken, lists)
    }

    /// Writes the terms' text, and adds them to the filter.
    fn terms(
        &mut self,
        column: Column,
        place: Place,
        terms: &Terms,
        levels: &Levels,
    ) -> Result<()> {
        self.note_keys(place, terms);
        self.texts(column, terms.spellings().map(|(text, _)| text), &terms.indexes, levels)
    }

    fn note_keys(&mut self, place: Place, terms: &Terms) {
        self.keys.extend(terms.digests().map(|digest| Key::of_digest(place, digest)));
    }

    fn texts(
        &mut self,
        column: Column,
        distinct: impl Iterator<Item = impl AsRef<str>>,
        indexes: &[u32],
        levels: &Levels,
    ) -> Result<()> {
        let pages = SerializedPageWriter::new(&mut self.data);
        let column = SCHEMA.column(column as usize);
        self.columns.push(write_texts(column, distinct, indexes, levels, pages)?);
        Ok(())
    }

    fn values<T: DataType>(
        &mut self,
        column: Column,
        values: &[T::T],
        levels: &Levels,
    ) -> Result<()> {
        let pages = Box::new(SerializedPageWriter::new(&mut self.data));
        let writer = get_column_writer(SCHEMA.column(column as usize), PROPERTIES.clone(), pages);
        let mut writer = get_typed_column_writer::<T>(writer);
        let [definition, repetition] = [&levels.definition, &levels.repetition]
            .map(|all| Some(&all[..]).filter(|all| !all.is_empty()));
        writer.write_batch(values, definition, repetition)?;
        self.columns.push(writer.close()?);
        Ok(())
    }
}
