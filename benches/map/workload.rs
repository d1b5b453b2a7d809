//! Made-up sensor readings: one a millisecond, with five types, keys and values drawn from a seed.

use std::sync::LazyLock;

use fyke::model::{Event, Term, Time, Triple, mix, vocab};

use crate::syntax::Syntax;

pub const EX: &str = "http://example.org/";
pub const SOSA: &str = "http://www.w3.org/ns/sosa/";

const SEED: u64 = 1;
/// The start of 2026.
const START: i64 = 1_767_225_600_000_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Workload {
    pub events: u64,
    pub keys: u64,
    /// Whether a key's share falls with its rank, as in Zipf's law.
    pub is_skewed: bool,
    /// The statements of an event, the one of its time included.
    pub triples: u64,
    pub names: Names,
    /// The length of a string that stands in the place of the observed property.
    pub note: usize,
    pub types: Types,
    pub syntax: Syntax,
    pub packing: Packing,
}

pub const PLAIN: Workload = Workload {
    events: 250_000,
    keys: 1000,
    is_skewed: false,
    triples: 5,
    names: Names::Numbered,
    note: 0,
    types: Types::Uniform,
    syntax: Syntax::NQuads,
    packing: Packing::None,
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Names {
    Numbered,
    Blank,
    Uuid,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Types {
    Uniform,
    /// An A, so many Bs and a C, over and over.
    Episodes(u64),
}

/// What is done to the file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Packing {
    None,
    Gzip,
    Zstd,
    Shuffled,
}

/// The values of one event.
pub struct Reading {
    pub time: Time,
    pub class: usize,
    pub key: u64,
    pub value: i64,
}

pub const CLASSES: [&str; 5] = ["A", "B", "C", "D", "E"];

struct Vocabulary {
    classes: [Term; 5],
    sosa: [Term; 3],
    temperature: Term,
    part: Term,
    details: [Term; 4],
}

static VOCABULARY: LazyLock<Vocabulary> = LazyLock::new(|| Vocabulary {
    classes: CLASSES.map(|class| iri(class).pin()),
    sosa: ["madeBySensor", "observedProperty", "hasSimpleResult"]
        .map(|name| Term::iri(&format!("{SOSA}{name}")).pin()),
    temperature: iri("temperature").pin(),
    part: iri("part").pin(),
    details: ["low", "high", "mean", "count"].map(|name| iri(name).pin()),
});

pub fn iri(local: impl std::fmt::Display) -> Term {
    Term::iri(&format!("{EX}{local}"))
}

fn draw(salt: u64, index: u64) -> u64 {
    mix(mix(mix(SEED, salt), index), index)
}

impl Workload {
    /// Events of so many statements, and as many statements in all as before.
    pub const fn of_size(self, triples: u64) -> Self {
        let times = triples / self.triples;
        Self { events: self.events / times, keys: self.keys / times, triples, ..self }
    }

    pub fn reading(&self, index: u64) -> Reading {
        let key = match self.is_skewed {
            true => (self.keys as f64).powf(draw(2, index) as f64 / u64::MAX as f64) as u64 - 1,
            false => draw(2, index) % self.keys,
        };
        let class = match self.types {
            Types::Uniform => draw(1, index) % 5,
            Types::Episodes(length) => (index % (length + 2)).div_ceil(length),
        };
        let (time, value) = (Time(START + index as i64 * 1000), (draw(3, index) % 1000) as i64);
        Reading { time, class: class as usize, key, value }
    }

    pub fn event(&self, index: u64) -> Event {
        let Reading { time, class, key, value } = self.reading(index);
        let Vocabulary { classes, sosa: [sensor, property, result], temperature, part, details } =
            &*VOCABULARY;
        let observation = self.name('o', index);
        let observed = match self.note {
            0 => temperature.clone(),
            length => Term::string(&format!("{:016x} ", draw(4, index)).repeat(length / 17)),
        };
        let facts = [
            (&*vocab::rdf::TYPE, classes[class].clone()),
            (sensor, iri(format_args!("s{key}")).pin()),
            (property, observed),
            (result, value.into()),
        ];
        let about = |(predicate, object): (&Term, _)| {
            Triple::new(observation.clone(), predicate.clone(), object)
        };
        let mut graph = Vec::from(facts.map(about));
        for number in (1..self.triples / 5).map(|nth| index * self.triples + nth) {
            let node = self.name('p', number);
            graph.push(about((part, node.clone())));
            graph.extend((5..).zip(details).map(|(salt, detail)| {
                let value = (draw(salt, number) % 1000) as i64;
                Triple::new(node.clone(), detail.clone(), value.into())
            }));
        }
        Event::new(self.name('e', index), time, graph)
    }

    fn name(&self, kind: char, number: u64) -> Term {
        match self.names {
            Names::Numbered => iri(format_args!("{kind}{number}")),
            Names::Blank => Term::blank(&format!("{kind}{number}")),
            Names::Uuid => {
                let [high, low] = [0, 1000].map(|salt| draw(salt + u64::from(kind), number));
                let (a, b, c) = (high >> 32, high >> 16 & 0xffff, high & 0xffff);
                let (d, e) = (low >> 48, low << 16 >> 16);
                Term::iri(&format!("urn:uuid:{a:08x}-{b:04x}-{c:04x}-{d:04x}-{e:012x}"))
            }
        }
    }
}
