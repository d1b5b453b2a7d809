//! Some events as compressed bytes, in which a term is seldom spelled twice.
//!
//! A server makes these for every event that it takes, so they must be cheap to make and to sync.

use std::io;

use super::text::{join, split};
use crate::model::{Event, Interval, Term, Time, Triple, binary, mix};

/// The quickest level that still finds the common beginnings of IRIs.
const LEVEL: i32 = -1;
/// How many terms are remembered. A table of them all would not stay in the cache.
const SLOTS: usize = 1024;

/// Numbers and terms, to be taken by an [`Unpacking`] in the order in which they were put.
pub(crate) struct Packing<'a> {
    /// The terms that have been spelled, and their spellings.
    terms: Vec<&'a Term>,
    texts: Vec<u8>,
    /// By digest, the index of the last term that was spelled.
    slots: [u32; SLOTS],
    /// The numbers as bytes, and how many they are.
    numbers: Vec<u8>,
    count: usize,
    time: i64,
}

impl Default for Packing<'_> {
    fn default() -> Self {
        let (terms, texts, numbers) = Default::default();
        Self { terms, texts, slots: [0; SLOTS], numbers, count: 0, time: 0 }
    }
}

impl<'a> Packing<'a> {
    #[inline]
    pub fn number(&mut self, number: i64) {
        binary::append(&number, &mut self.numbers);
        self.count += 1;
    }

    /// A term that is spelled is 0, which compresses better than a number that has never come.
    #[inline]
    pub fn term(&mut self, term: &'a Term) {
        let slot = &mut self.slots[mix(0, term.digest()) as usize % SLOTS];
        if self.terms.get(*slot as usize) == Some(&term) {
            let known = i64::from(*slot);
            self.number(known + 1);
        } else {
            *slot = self.terms.len() as u32;
            self.terms.push(term);
            binary::append(&split(term), &mut self.texts);
            self.number(0);
        }
    }

    pub fn event(&mut self, event: &'a Event) {
        self.term(&event.name);
        self.term(&event.stream);
        for Time(time) in [event.interval.start, event.interval.end] {
            self.number(time.wrapping_sub(self.time));
            self.time = time;
        }
        for triples in [event.asserted(), event.inferred()] {
            self.number(triples.len() as i64);
            triples.iter().flat_map(Triple::terms).for_each(|term| self.term(term));
        }
    }

    pub fn finish(self) -> Vec<u8> {
        let lengths = [self.count, self.terms.len()].map(|length| binary::encode(&length));
        let bytes = [&lengths[0][..], &self.numbers, &lengths[1], &self.texts].concat();
        zstd::bulk::compress(&bytes, LEVEL).expect("any bytes can be compressed")
    }
}

pub(crate) struct Unpacking {
    terms: Vec<Term>,
    /// How many of the terms have been used.
    known: usize,
    numbers: std::vec::IntoIter<i64>,
    time: i64,
}

impl Unpacking {
    /// Takes one item after another until the bytes are used up.
    pub fn all<T>(bytes: &[u8], item: impl Fn(&mut Self) -> Option<T>) -> io::Result<Vec<T>> {
        let bytes = zstd::decode_all(bytes)?;
        let (numbers, texts): (Vec<i64>, Vec<(&str, &str)>) =
            postcard::from_bytes(&bytes).map_err(|_| io::ErrorKind::InvalidData)?;
        let terms = texts.iter().map(|(text, kind)| join(text, kind)).collect();
        let (mut this, mut items) =
            (Self { terms, known: 0, numbers: numbers.into_iter(), time: 0 }, Vec::new());
        while this.numbers.len() > 0 {
            items.push(item(&mut this).ok_or(io::ErrorKind::InvalidData)?);
        }
        Ok(items)
    }

    pub fn number(&mut self) -> Option<i64> {
        self.numbers.next()
    }

    pub fn term(&mut self) -> Option<Term> {
        let number = usize::try_from(self.number()?).ok()?;
        self.known += usize::from(number == 0);
        self.terms.get(if number == 0 { self.known } else { number } - 1).cloned()
    }

    pub fn event(&mut self) -> Option<Event> {
        let (name, stream) = (self.term()?, self.term()?);
        let interval = Interval { start: self.time()?, end: self.time()? };
        let mut event = Event::new(name, interval, self.triples()?).on(stream);
        self.triples()?.into_iter().for_each(|triple| event.infer(triple));
        Some(event)
    }

    fn time(&mut self) -> Option<Time> {
        self.time = self.time.wrapping_add(self.number()?);
        Some(Time(self.time))
    }

    fn triples(&mut self) -> Option<Vec<Triple>> {
        let count = self.number()?;
        (0..count).map(|_| Some(Triple::new(self.term()?, self.term()?, self.term()?))).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn events_come_back_exactly() {
        let (iri, integer) = (Term::iri("urn:a"), "http://www.w3.org/2001/XMLSchema#integer");
        let objects = [
            Term::typed("007", integer),
            Term::typed("7", integer),
            Term::tagged("urn:a", "da"),
            Term::blank("b"),
            Term::from(Time(1)),
            iri.clone(),
        ];
        let triples = objects.map(|object| Triple::new(iri.clone(), iri.clone(), object));
        let whole = Interval { start: Time::MIN, end: Time::MAX };
        let mut first = Event::new(Term::blank("b"), whole, triples[..4].to_vec());
        first.infer(triples[4].clone());
        let events = [first, Event::new(iri.clone(), Time(-5), triples.to_vec()).on(iri.clone())];

        let mut packing = Packing::default();
        events.iter().for_each(|event| packing.event(event));
        let bytes = packing.finish();
        assert_eq!(Unpacking::all(&bytes, Unpacking::event).unwrap(), events);
        assert!(Unpacking::all(&bytes[..bytes.len() - 1], Unpacking::event).is_err());
    }
}
