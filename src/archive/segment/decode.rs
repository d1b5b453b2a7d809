//! Turns the column chunks of a row group back into records.

use std::sync::Arc;

use bytes::Bytes;
use hashbrown::HashSet;
use parquet::column::page::PageReader;
use parquet::column::reader::ColumnReaderImpl;
use parquet::data_type::{BoolType, DataType, Int32Type, Int64Type};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::RowGroupMetaData;
use parquet::file::reader::{ChunkReader, Length};
use parquet::file::serialized_reader::SerializedPageReader;
use parquet::schema::types::ColumnDescPtr;

use xxhash_rust::xxh3::xxh3_64;

use super::dictionary::{Indexes, of_indexes, plain};
use super::filter::Place;
use super::schema::Column;
use crate::archive::record::{Kind, Link, Record};
use crate::archive::text::{join, resource};
use crate::model::{Event, Interval, Term, Time, Triple};

/// Which triples of each record to decode.
#[derive(Clone, Default)]
pub(in crate::archive) enum Projection {
    #[default]
    All,
    /// Those with one of these predicates.
    Only(Arc<HashSet<Term>>),
}

impl Projection {
    pub(in crate::archive) fn no_triples() -> Self {
        Self::Only(Arc::default())
    }

    fn admits(&self, predicate: &Term) -> bool {
        match self {
            Self::All => true,
            Self::Only(predicates) => predicates.contains(predicate),
        }
    }
}

/// The part of a file that begins at `offset`.
#[derive(Clone)]
pub(super) struct Window {
    pub offset: u64,
    pub bytes: Bytes,
}

impl Length for Window {
    fn len(&self) -> u64 {
        self.offset + self.bytes.len() as u64
    }
}

impl ChunkReader for Window {
    type T = <Bytes as ChunkReader>::T;

    fn get_read(&self, start: u64) -> Result<Self::T> {
        self.bytes.get_read(start.wrapping_sub(self.offset))
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes> {
        self.bytes.get_bytes(start.wrapping_sub(self.offset), length)
    }
}

pub(super) struct Decoder<'a> {
    pub group: &'a RowGroupMetaData,
    pub data: Arc<Window>,
}

/// The values of a column, and how many of them each row has if that can be other than one.
struct Values<T> {
    values: Vec<T>,
    counts: Vec<u32>,
}

/// A text column.
struct Texts {
    indexes: Values<i32>,
    dictionary: Bytes,
}

impl Texts {
    fn distinct(&self) -> Result<Vec<&str>> {
        Ok(plain(&self.dictionary).map(str::from_utf8).collect::<Result<_, _>>()?)
    }

    /// Where the value at this position is in the dictionary.
    #[inline]
    fn index(&self, at: usize) -> usize {
        self.indexes.values[at] as usize
    }
}

impl Decoder<'_> {
    pub(super) fn records(&self, kind: Kind, projection: &Projection) -> Result<Vec<Record>> {
        let numbers = |column| Ok::<_, ParquetError>(self.column::<Int64Type>(column)?.values);
        let (starts, ends) = (numbers(Column::Start)?, numbers(Column::End)?);
        let sequences = numbers(Column::Sequence)?;
        let digests = self.column::<Int32Type>(Column::Digest)?.values;
        let names = self.texts(Column::Name)?;
        let name_texts = names.distinct()?;
        let streams = self.resources(Column::Stream, Term::pin)?.values;
        let given = self.resources(Column::GivenName, Term::clone)?;
        let steps = self.resources(Column::Step, Term::pin)?;
        let taken = self.resources(Column::Taken, Term::clone)?.values;
        let mut graphs = self.graphs(projection)?.into_iter();

        let mut given_names = given.values.into_iter();
        let mut links =
            steps.values.into_iter().zip(taken).map(|(step, event)| Link { step, event });
        let mut records = Vec::with_capacity(streams.len());
        for (row, stream) in streams.into_iter().enumerate() {
            let name = resource(name_texts[names.index(row)]);
            let given_name = (given.counts[row] > 0).then(|| given_names.next()).flatten();
            let interval = Interval { start: Time(starts[row]), end: Time(ends[row]) };
            let (asserted, inferred) = graphs.next().unwrap_or_default();
            let mut event =
                Event::new(given_name.unwrap_or_else(|| name.clone()), interval, asserted);
            inferred.into_iter().for_each(|triple| event.infer(triple));
            records.push(Record {
                kind,
                sequence: sequences[row] as u64,
                name,
                event: Arc::new(event.on(stream)),
                took: links.by_ref().take(steps.counts[row] as usize).collect(),
                digest: digests[row] as u32,
            });
        }
        Ok(records)
    }

    /// The hash of each text that stands in a place. This reads dictionaries and builds no terms,
    /// so it is many times as fast as decoding the records.
    pub(super) fn hashes(&self, place: Place) -> Result<Vec<u64>> {
        let columns: &[Column] = match place {
            Place::Subject => &[Column::Subject],
            Place::Predicate => &[Column::Predicate],
            Place::Object => &[Column::Object],
            Place::Name => &[Column::Name],
            Place::Description => &[Column::GivenName, Column::Stream, Column::Taken],
        };
        let mut hashes = Vec::new();
        for &column in columns {
            if let Some(page) = self.pages(column)?.next() {
                hashes.extend(plain(page?.buffer()).map(xxh3_64));
            }
        }
        Ok(hashes)
    }

    /// Each row's asserted and inferred triples.
    fn graphs(&self, projection: &Projection) -> Result<Vec<(Vec<Triple>, Vec<Triple>)>> {
        let predicates = self.texts(Column::Predicate)?;
        let wanted = |text| Some(resource(text).pin()).filter(|term| projection.admits(term));
        let predicate_terms: Vec<_> = predicates.distinct()?.into_iter().map(wanted).collect();
        if predicate_terms.iter().all(Option::is_none) {
            return Ok(Vec::new());
        }
        let (subjects, objects) = (self.texts(Column::Subject)?, self.texts(Column::Object)?);
        let (types, inferred) =
            (self.texts(Column::Type)?, self.column::<BoolType>(Column::Inferred)?.values);
        let (subject_texts, object_texts, type_texts) =
            (subjects.distinct()?, objects.distinct()?, types.distinct()?);

        let mut subject_terms = vec![None; subject_texts.len()];
        // One text can have several types, but seldom does.
        let mut object_terms = vec![None; object_texts.len()];
        let mut triple = |at: usize| {
            let predicate = predicate_terms[predicates.index(at)].clone()?;
            let (subject, object, kind) = (subjects.index(at), objects.index(at), types.index(at));
            let subject =
                subject_terms[subject].get_or_insert_with(|| resource(subject_texts[subject]));
            object_terms[object].take_if(|(known, _)| *known != kind);
            let (_, object) = object_terms[object]
                .get_or_insert_with(|| (kind, join(object_texts[object], type_texts[kind])));
            Some(Triple::new(subject.clone(), predicate, object.clone()))
        };
        let (mut graphs, mut next) = (Vec::with_capacity(predicates.indexes.counts.len()), 0);
        for &count in &predicates.indexes.counts {
            let all = next..next + count as usize;
            let size =
                all.clone().filter(|&at| predicate_terms[predicates.index(at)].is_some()).count();
            let mut graph = (Vec::with_capacity(size), Vec::new());
            next = all.end;
            for at in all {
                if inferred[at] { &mut graph.1 } else { &mut graph.0 }.extend(triple(at));
            }
            graphs.push(graph);
        }
        Ok(graphs)
    }

    fn resources(&self, column: Column, finish: fn(&Term) -> Term) -> Result<Values<Term>> {
        let texts = self.texts(column)?;
        let terms: Vec<_> =
            texts.distinct()?.into_iter().map(|text| finish(&resource(text))).collect();
        let values =
            texts.indexes.values.iter().map(|&index| terms[index as usize].clone()).collect();
        Ok(Values { values, counts: texts.indexes.counts })
    }

    fn texts(&self, column: Column) -> Result<Texts> {
        let (pages, dictionary) = Indexes::new(self.pages(column)?)?;
        let descriptor = of_indexes(self.group.column(column as usize).column_descr())?;
        Ok(Texts {
            indexes: self.read::<Int32Type>(column, descriptor, Box::new(pages))?,
            dictionary,
        })
    }

    fn column<T: DataType>(&self, column: Column) -> Result<Values<T::T>> {
        let descriptor = self.group.column(column as usize).column_descr_ptr();
        self.read::<T>(column, descriptor, Box::new(self.pages(column)?))
    }

    fn pages(&self, column: Column) -> Result<SerializedPageReader<Window>> {
        let (chunk, rows) = (self.group.column(column as usize), self.group.num_rows() as usize);
        SerializedPageReader::new(self.data.clone(), chunk, rows, None)
    }

    fn read<T: DataType>(
        &self,
        column: Column,
        descriptor: ColumnDescPtr,
        pages: Box<dyn PageReader>,
    ) -> Result<Values<T::T>> {
        let mut values =
            Vec::with_capacity(self.group.column(column as usize).num_values() as usize);
        let (mut definition, mut repetition) = (Vec::new(), Vec::new());
        ColumnReaderImpl::<T>::new(descriptor, pages).read_records(
            self.group.num_rows() as usize,
            Some(&mut definition),
            Some(&mut repetition),
            &mut values,
        )?;
        let mut counts: Vec<u32> = Vec::new();
        // The columns of one list share their counts, so only one works them out.
        if matches!(column, Column::GivenName | Column::Predicate | Column::Step) {
            for (index, &defined) in definition.iter().enumerate() {
                match (repetition.get(index), counts.last_mut()) {
                    (Some(1), Some(count)) => *count += 1,
                    _ => counts.push(defined as u32),
                }
            }
        }
        Ok(Values { values, counts })
    }
}
