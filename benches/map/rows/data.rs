//! Formats, and the shapes of events and keys.

use fyke::output::Format;

use super::{Rows, plain, rise};
use crate::job::{Job, ask};
use crate::syntax::Syntax;
use crate::workload::{Names, PLAIN, Packing, Workload};

/// The plain sequence in a format. The slow formats get fewer events.
pub fn plain_in(syntax: Syntax) -> Job {
    let is_slow = matches!(syntax, Syntax::RdfXml | Syntax::JsonLd | Syntax::JsonLdLines);
    plain().on(Workload { syntax, events: PLAIN.events / if is_slow { 5 } else { 1 }, ..PLAIN })
}

pub fn inputs() -> Rows {
    let packed = |packing| plain().on(Workload { packing, ..PLAIN });
    vec![
        ("N-Quads", plain()),
        ("N-Quads, gzip", packed(Packing::Gzip)),
        ("N-Quads, zstd", packed(Packing::Zstd)),
        ("N-Quads, shuffled", packed(Packing::Shuffled)),
        ("TriG", plain_in(Syntax::TriG)),
        ("N-Triples", plain_in(Syntax::NTriples)),
        ("Turtle", plain_in(Syntax::Turtle)),
        ("RDF/XML", plain_in(Syntax::RdfXml)),
        ("JSON-LD", plain_in(Syntax::JsonLd)),
        ("JSON-LD lines", plain_in(Syntax::JsonLdLines)),
        ("CSV", plain_in(Syntax::Csv)),
        ("TSV", plain_in(Syntax::Tsv)),
        ("JSON", plain_in(Syntax::Json)),
        ("JSON Lines", plain_in(Syntax::JsonLines)),
    ]
}

/// One event in five is a result.
pub fn outputs() -> Rows {
    let job = ask("SELECT ?o ?s ?v (END(A) AS ?at)
         WHERE { SEQ(A) DEFINE A { ?o a :A ; sosa:madeBySensor ?s ; sosa:hasSimpleResult ?v } }");
    Format::ALL.map(|output| (output.name(), Job { output, ..job.clone() })).into()
}

pub fn events() -> Rows {
    vec![
        ("50 triples", plain().on(PLAIN.of_size(50))),
        ("500 triples", plain().on(PLAIN.of_size(500))),
        (
            "500 triples, joined",
            ask(rise(
                "WITHIN 10 SECONDS",
                "?o :part $p . $p :low $l ; :high $h FILTER($l > $h + 800)",
            ))
            .on(PLAIN.of_size(500)),
        ),
        ("blank nodes", plain().on(Workload { names: Names::Blank, ..PLAIN })),
        ("UUID names", plain().on(Workload { names: Names::Uuid, ..PLAIN })),
        ("a literal of 1 kB", plain().on(Workload { note: 1000, events: 100_000, ..PLAIN })),
        ("one key", plain().on(Workload { keys: 1, ..PLAIN })),
        ("skewed keys", plain().on(Workload { is_skewed: true, ..PLAIN })),
        (
            "a million keys",
            ask(rise("WITHIN 1 HOUR", "")).on(Workload {
                keys: 1_000_000,
                events: 1_000_000,
                ..PLAIN
            }),
        ),
    ]
}
