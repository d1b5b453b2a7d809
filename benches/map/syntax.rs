//! Writes a workload's events in each input format.

use std::fmt::Write;

use fyke::model::{Event, Term, Triple};
use fyke::output::{Format, Writer};

use crate::workload::{CLASSES, EX, Reading, SOSA, Workload};

/// Makes of a row the same triples that the other formats state.
pub const MAPPING: &str = "CONSTRUCT {
    [] a ?class ; sosa:madeBySensor ?s ; sosa:observedProperty :temperature ;
       sosa:hasSimpleResult ?v ; sosa:resultTime ?time
  } WHERE {
    BIND(IRI(CONCAT(STR(:), ?type)) AS ?class)
    BIND(IRI(CONCAT(STR(:), ?sensor)) AS ?s)
    BIND(xsd:integer(?value) AS ?v)
  }";

pub const PREFIXES: [(&str, &str); 6] = [
    ("", EX),
    ("sosa", SOSA),
    ("prov", "http://www.w3.org/ns/prov#"),
    ("xsd", "http://www.w3.org/2001/XMLSchema#"),
    ("rdfs", "http://www.w3.org/2000/01/rdf-schema#"),
    ("owl", "http://www.w3.org/2002/07/owl#"),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Syntax {
    NQuads,
    TriG,
    NTriples,
    Turtle,
    RdfXml,
    JsonLd,
    JsonLdLines,
    Csv,
    Tsv,
    Json,
    JsonLines,
}

impl Syntax {
    /// The extension and the media type.
    pub fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::NQuads => ("nq", "application/n-quads"),
            Self::TriG => ("trig", "application/trig"),
            Self::NTriples => ("nt", "application/n-triples"),
            Self::Turtle => ("ttl", "text/turtle"),
            Self::RdfXml => ("rdf", "application/rdf+xml"),
            Self::JsonLd => ("jsonld", "application/ld+json"),
            Self::JsonLdLines | Self::JsonLines => ("jsonl", "application/jsonl"),
            Self::Csv => ("csv", "text/csv"),
            Self::Tsv => ("tsv", "text/tab-separated-values"),
            Self::Json => ("json", "application/json"),
        }
    }

    pub fn is_table(self) -> bool {
        matches!(self, Self::Csv | Self::Tsv | Self::Json | Self::JsonLines)
    }
}

/// A whole document with the events of these numbers.
pub fn document(workload: &Workload, numbers: impl Iterator<Item = u64>) -> Vec<u8> {
    let format = match workload.syntax {
        Syntax::NQuads => Format::Nquads,
        Syntax::TriG => Format::Trig,
        Syntax::NTriples => Format::Ntriples,
        Syntax::Turtle => Format::Turtle,
        Syntax::RdfXml => Format::RdfXml,
        _ => return records(workload, numbers).into_bytes(),
    };
    rdf(format, numbers.map(|number| workload.event(number)))
}

/// Events as named graphs with a time, or as resources with one if the format has no graphs.
pub fn rdf(format: Format, events: impl Iterator<Item = Event>) -> Vec<u8> {
    let prefixes = PREFIXES.map(|(name, iri)| (name.into(), iri.into()));
    let mut writer = Writer::for_events(Vec::new(), format, &prefixes).unwrap();
    let generated_at = Term::iri("http://www.w3.org/ns/prov#generatedAtTime");
    let result_time = Term::iri(&format!("{SOSA}resultTime"));
    for event in events {
        let dated = |subject: &Term, property: &Term| {
            [Triple::new(subject.clone(), property.clone(), event.interval.end.into())]
        };
        if matches!(format, Format::Nquads | Format::Trig) {
            writer.write_graph(None, &dated(&event.name, &generated_at)).unwrap();
            writer.write_graph(Some(&event.name), event.triples()).unwrap();
        } else {
            let time = dated(&event.triples()[0].subject, &result_time);
            writer.write_graph(None, &[event.triples(), &time].concat()).unwrap();
        }
    }
    writer.finish().unwrap()
}

fn records(workload: &Workload, numbers: impl Iterator<Item = u64>) -> String {
    let context = format!(
        r#""@context":{{"@base":"{EX}","@vocab":"{SOSA}","madeBySensor":{{"@type":"@id"}},"observedProperty":{{"@type":"@id"}},"resultTime":{{"@type":"http://www.w3.org/2001/XMLSchema#dateTime"}}}}"#
    );
    let (mut text, separator, end) = match workload.syntax {
        Syntax::Csv => ("time,sensor,type,value\n".into(), "\n", "\n"),
        Syntax::Tsv => ("time\tsensor\ttype\tvalue\n".into(), "\n", "\n"),
        Syntax::Json => ("[\n".into(), ",\n", "\n]\n"),
        Syntax::JsonLd => (format!("{{{context},\"@graph\":[\n"), ",\n", "\n]}\n"),
        _ => (String::new(), "\n", "\n"),
    };
    for (nth, number) in numbers.enumerate() {
        let Reading { time, class, key, value } = workload.reading(number);
        let class = CLASSES[class];
        let node = format_args!(
            r#""@id":"o{number}","@type":"{EX}{class}","madeBySensor":"s{key}","observedProperty":"temperature","hasSimpleResult":{value},"resultTime":"{time}""#
        );
        text.push_str(if nth == 0 { "" } else { separator });
        _ = match workload.syntax {
            Syntax::Csv => write!(text, "{time},s{key},{class},{value}"),
            Syntax::Tsv => write!(text, "{time}\ts{key}\t{class}\t{value}"),
            Syntax::JsonLd => write!(text, r#"{{"@id":"e{number}","@graph":[{{{node}}}]}}"#),
            Syntax::JsonLdLines => write!(text, "{{{context},{node}}}"),
            _ => write!(
                text,
                r#"{{"time":"{time}","sensor":"s{key}","type":"{class}","value":{value}}}"#
            ),
        };
    }
    text + end
}
