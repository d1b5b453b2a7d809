//! Turns the column chunks of a row group back into records.

use std::sync::Arc;

use bytes::Bytes;
use hashbrown::{HashMap, HashSet};
use parquet::column::reader::ColumnReaderImpl;
use parquet::data_type::{BoolType, ByteArray, ByteArrayType, DataType, Int32Type, Int64Type};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::RowGroupMetaData;
use parquet::file::reader::{ChunkReader, Length};
use parquet::file::serialized_reader::SerializedPageReader;

use xxhash_rust::xxh3::xxh3_64;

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

impl Decoder<'_> {
    pub(super) fn records(&self, kind: Kind, projection: &Projection) -> Result<Vec<Record>> {
        let numbers = |column| Ok::<_, ParquetError>(self.column::<Int64Type>(column)?.values);
        let (starts, ends) = (numbers(Column::Start)?, numbers(Column::End)?);
        let sequences = numbers(Column::Sequence)?;
        let digests = self.column::<Int32Type>(Column::Digest)?.values;
        let names = self.column::<ByteArrayType>(Column::Name)?.values;
        let streams = self.resources(Column::Stream, Term::pin)?.values;
        let given = self.resources(Column::GivenName, Term::clone)?;
        let steps = self.resources(Column::Step, Term::pin)?;
        let taken = self.resources(Column::Taken, Term::clone)?.values;
        let mut graphs = self.graphs(projection)?.into_iter();

        let mut given_names = given.values.into_iter();
        let mut links =
            steps.values.into_iter().zip(taken).map(|(step, event)| Link { step, event });
        let mut records = Vec::with_capacity(names.len());
        for (row, (name, stream)) in names.iter().zip(streams).enumerate() {
            let name = resource(name.as_utf8()?);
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
    /// so it is some twenty times as fast as decoding the records.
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
            // Names are all different, so their pages are plain lists just as a dictionary is.
            for page in self.pages(column)?.take(if place == Place::Name { usize::MAX } else { 1 })
            {
                let page = page?;
                let mut rest = &page.buffer()[..];
                while let Some((length, tail)) = rest.split_first_chunk()
                    && let Some((text, tail)) =
                        tail.split_at_checked(u32::from_le_bytes(*length) as usize)
                {
                    hashes.push(xxh3_64(text));
                    rest = tail;
                }
            }
        }
        Ok(hashes)
    }

    fn pages(&self, column: Column) -> Result<SerializedPageReader<Window>> {
        let (chunk, rows) = (self.group.column(column as usize), self.group.num_rows() as usize);
        SerializedPageReader::new(self.data.clone(), chunk, rows, None)
    }

    /// Each row's asserted and inferred triples.
    fn graphs(&self, projection: &Projection) -> Result<Vec<(Vec<Triple>, Vec<Triple>)>> {
        if matches!(projection, Projection::Only(predicates) if predicates.is_empty()) {
            return Ok(Vec::new());
        }
        let text = |column| self.column::<ByteArrayType>(column);
        let (predicates, subjects) = (text(Column::Predicate)?, text(Column::Subject)?.values);
        let (objects, types) = (text(Column::Object)?.values, text(Column::Type)?.values);
        let inferred = self.column::<BoolType>(Column::Inferred)?.values;

        let mut known = (Known::default(), Known::default(), Known::default());
        let mut triple = |at: usize| -> Result<Option<Triple>> {
            let wanted =
                |text: &str, _: &str| Some(resource(text).pin()).filter(|p| projection.admits(p));
            let Some(predicate) = known.0.get(&predicates.values[at], None, wanted)? else {
                return Ok(None);
            };
            let subject = known.1.get(&subjects[at], None, |text, _| resource(text))?;
            let object = known.2.get(&objects[at], Some(&types[at]), join)?;
            Ok(Some(Triple::new(subject, predicate, object)))
        };
        let (mut graphs, mut next) = (Vec::with_capacity(predicates.counts.len()), 0);
        let mut row = (Vec::new(), Vec::new());
        for &count in &predicates.counts {
            for (at, &inferred) in inferred.iter().enumerate().skip(next).take(count as usize) {
                if inferred { &mut row.1 } else { &mut row.0 }.extend(triple(at)?);
            }
            next += count as usize;
            let mut asserted = Vec::with_capacity(row.0.len() + row.1.len());
            asserted.append(&mut row.0);
            graphs.push((asserted, std::mem::take(&mut row.1)));
        }
        Ok(graphs)
    }

    fn resources(&self, column: Column, finish: fn(&Term) -> Term) -> Result<Values<Term>> {
        let Values { values, counts } = self.column::<ByteArrayType>(column)?;
        let mut known = Known::default();
        let term = |value| known.get(value, None, |text, _| finish(&resource(text)));
        Ok(Values { values: values.iter().map(term).collect::<Result<_>>()?, counts })
    }

    fn column<T: DataType>(&self, column: Column) -> Result<Values<T::T>> {
        let (chunk, rows) = (self.group.column(column as usize), self.group.num_rows() as usize);
        let pages = self.pages(column)?;
        let mut values = Vec::with_capacity(chunk.num_values() as usize);
        let (mut definition, mut repetition) = (Vec::new(), Vec::new());
        ColumnReaderImpl::<T>::new(chunk.column_descr_ptr(), Box::new(pages)).read_records(
            rows,
            Some(&mut definition),
            Some(&mut repetition),
            &mut values,
        )?;
        let mut counts: Vec<u32> = Vec::new();
        // The columns of one list share their counts, so only the first works them out.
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

/// What has been made of each text so far. Equal values of a column are one slice of its
/// dictionary, so their address tells them apart without reading them.
struct Known<T>(HashMap<[usize; 2], T>);

impl<T> Default for Known<T> {
    fn default() -> Self {
        Self(HashMap::new())
    }
}

impl<T: Clone> Known<T> {
    #[inline]
    fn get(
        &mut self,
        text: &ByteArray,
        kind: Option<&ByteArray>,
        make: impl FnOnce(&str, &str) -> T,
    ) -> Result<T> {
        // An empty slice has no address of its own.
        let address =
            |value: &ByteArray| if value.is_empty() { 0 } else { value.data().as_ptr().addr() };
        Ok(match self.0.entry([address(text), kind.map_or(0, address)]) {
            hashbrown::hash_map::Entry::Occupied(known) => known.get().clone(),
            hashbrown::hash_map::Entry::Vacant(new) => {
                let kind = kind.map_or(Ok(""), ByteArray::as_utf8)?;
                new.insert(make(text.as_utf8()?, kind)).clone()
            }
        })
    }
}
