//! Events and pieces as bytes, for the temporary files of this process.
//!
//! Pinned terms are written as numbers, which is short and brings them back pinned.

use std::cell::RefCell;
use std::io;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use hashbrown::HashMap;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::piece::{Block, Note, Piece};
use crate::model::binary;
use crate::model::{Event, Interval, Term, Triple};

/// A term starts with one of these, or with [`FIRST_PINNED`] plus its number.
const SPELLED: u32 = 0;
const SAME_SUBJECT: u32 = 1;
const FIRST_PINNED: u32 = 2;

/// The numbers of pinned terms. The process has one, and each thread a copy of what it has met.
#[derive(Default)]
struct Numbers {
    by_address: HashMap<u64, u32>,
    terms: Vec<Term>,
}

thread_local! {
    static MET: RefCell<Numbers> = RefCell::default();
}

impl Numbers {
    fn all() -> MutexGuard<'static, Self> {
        static ALL: LazyLock<Mutex<Numbers>> = LazyLock::new(Mutex::default);
        ALL.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn number(&mut self, term: &Term) -> Option<u32> {
        let address = term.pinned_address()?;
        Some(*self.by_address.entry(address).or_insert_with(|| {
            let Self { by_address, terms } = &mut *Self::all();
            *by_address.entry(address).or_insert_with(|| {
                terms.push(term.clone());
                terms.len() as u32 - 1
            })
        }))
    }

    fn term(&mut self, number: usize) -> Option<Term> {
        if number >= self.terms.len() {
            self.terms.extend_from_slice(&Self::all().terms[self.terms.len()..]);
        }
        self.terms.get(number).cloned()
    }
}

/// A value with a form in bytes.
pub(crate) trait Stored: Sized {
    fn write(&self, writer: &mut Writer<'_>);
    fn read(reader: &mut Reader<'_>) -> Option<Self>;

    fn encode(&self, bytes: &mut Vec<u8>) {
        MET.with_borrow_mut(|numbers| self.write(&mut Writer { bytes, numbers }));
    }

    fn decode(bytes: &[u8]) -> io::Result<Self> {
        MET.with_borrow_mut(|numbers| Self::read(&mut Reader { bytes, numbers }))
            .ok_or_else(damaged)
    }
}

pub(crate) fn damaged() -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, "it does not hold what was written to it")
}

pub(crate) struct Writer<'a> {
    bytes: &'a mut Vec<u8>,
    numbers: &'a mut Numbers,
}

pub(crate) struct Reader<'a> {
    bytes: &'a [u8],
    numbers: &'a mut Numbers,
}

impl Writer<'_> {
    fn value(&mut self, value: impl Serialize) {
        binary::append(&value, self.bytes);
    }

    fn term(&mut self, term: &Term) {
        match self.numbers.number(term) {
            Some(number) => self.value(FIRST_PINNED + number),
            None => self.value((SPELLED, term)),
        }
    }

    fn triples(&mut self, triples: &[Triple]) {
        self.value(triples.len());
        let mut previous = None;
        for Triple { subject, predicate, object } in triples {
            if previous.replace(subject) == Some(subject) {
                self.value(SAME_SUBJECT)
            } else {
                self.term(subject)
            }
            self.term(predicate);
            self.term(object);
        }
    }
}

impl Reader<'_> {
    fn value<T: DeserializeOwned>(&mut self) -> Option<T> {
        let value;
        (value, self.bytes) = postcard::take_from_bytes(self.bytes).ok()?;
        Some(value)
    }

    fn term(&mut self, previous: Option<&Triple>) -> Option<Term> {
        match self.value()? {
            SPELLED => self.value(),
            SAME_SUBJECT => Some(previous?.subject.clone()),
            number => self.numbers.term((number - FIRST_PINNED) as usize),
        }
    }

    fn triples(&mut self) -> Option<Vec<Triple>> {
        let count: usize = self.value()?;
        let mut triples = Vec::with_capacity(count.min(self.bytes.len()));
        for _ in 0..count {
            triples.push(Triple::new(
                self.term(triples.last())?,
                self.term(None)?,
                self.term(None)?,
            ));
        }
        Some(triples)
    }
}

impl Stored for Event {
    fn write(&self, writer: &mut Writer<'_>) {
        writer.value(self.interval);
        writer.term(&self.stream);
        writer.term(&self.name);
        writer.triples(self.asserted());
    }

    fn read(reader: &mut Reader<'_>) -> Option<Self> {
        let (interval, stream): (Interval, _) = (reader.value()?, reader.term(None)?);
        Some(Self::new(reader.term(None)?, interval, reader.triples()?).on(stream))
    }
}

impl Stored for Block {
    fn write(&self, writer: &mut Writer<'_>) {
        writer.value((self.line, self.is_delimited, &self.fault));
        writer.term(&self.name);
        writer.triples(&self.triples);
    }

    fn read(reader: &mut Reader<'_>) -> Option<Self> {
        let (line, is_delimited, fault) = reader.value()?;
        Some(Self {
            line,
            is_delimited,
            fault,
            name: reader.term(None)?,
            triples: reader.triples()?,
        })
    }
}

impl Stored for Piece {
    fn write(&self, writer: &mut Writer<'_>) {
        match self {
            Self::Note(Note { line, triple }) => {
                writer.value((0_u8, line));
                triple.terms().into_iter().for_each(|term| writer.term(term));
            }
            Self::Block(block) => {
                writer.value(1_u8);
                block.write(writer);
            }
            // Only statements are ever put aside to be joined later.
            _ => writer.value(2_u8),
        }
    }

    fn read(reader: &mut Reader<'_>) -> Option<Self> {
        Some(match reader.value::<u8>()? {
            0 => Self::Note(Note {
                line: reader.value()?,
                triple: Triple::new(reader.term(None)?, reader.term(None)?, reader.term(None)?),
            }),
            1 => Self::Block(Block::read(reader)?),
            _ => Self::Boundary,
        })
    }
}

impl<T: Stored> Stored for Vec<T> {
    fn write(&self, writer: &mut Writer<'_>) {
        writer.value(self.len());
        self.iter().for_each(|item| item.write(writer));
    }

    fn read(reader: &mut Reader<'_>) -> Option<Self> {
        (0..reader.value::<usize>()?).map(|_| T::read(reader)).collect()
    }
}
