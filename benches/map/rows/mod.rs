//! The rows of the map. Each is a name and a job.

mod aarhus;
pub mod data;
pub mod many;
pub mod patterns;
mod reasoning;
mod windows;

use std::path::Path;

use crate::job::{Job, Mode, ask};

pub type Rows = Vec<(&'static str, Job)>;

const READING: &str = "?o sosa:madeBySensor ?s ; sosa:hasSimpleResult ?v";

pub fn all(data: Option<&Path>) -> Vec<(&'static str, Rows)> {
    vec![
        ("Input", data::inputs()),
        ("Output", data::outputs()),
        ("Events", data::events()),
        ("Limits", patterns::limits()),
        ("Operators", patterns::operators()),
        ("Steps", patterns::steps()),
        ("Functions", patterns::functions()),
        ("Rules", reasoning::rules()),
        ("Windows", windows::windows()),
        ("Updates", reasoning::updates()),
        ("1,000 queries", many::KINDS.map(|(name, job)| (name, job(1000))).into()),
        ("Archive", archive()),
        ("Aarhus", data.map(aarhus::rows).unwrap_or_default()),
    ]
}

/// The plain sequence: `A, B, C` by sensor, with B's value above A's.
pub fn plain() -> Job {
    ask(rise("WITHIN 10 SECONDS", ""))
}

/// The plain sequence with other clauses, and with more in each step.
pub fn rise(clauses: &str, more: &str) -> String {
    let (a, b) = ("; sosa:hasSimpleResult ?x", "; sosa:hasSimpleResult ?y FILTER(?y > ?x)");
    // A variable that two steps bind would join them.
    let step =
        |name: &str, own: &str| format!("{own} . {}", more.replace('$', &format!("?{name}")));
    by_sensor(clauses, "A, B, C", [&step("a", a), &step("b", b), &step("c", "")])
}

/// A sequence whose steps A, B and C take the events of those types, and whatever `more` says.
pub fn by_sensor(clauses: &str, sequence: &str, more: [&str; 3]) -> String {
    let used = ["A", "B", "C"].into_iter().zip(more).filter(|(step, _)| sequence.contains(step));
    let steps: String =
        used.map(|(step, more)| format!("DEFINE {step} {{ ?o a :{step} {more} }} ")).collect();
    let last = if sequence.contains('C') { "C" } else { "A" };
    format!(
        "SELECT (EVENT(A) AS ?first) (EVENT({last}) AS ?last) {clauses}
         PARTITION BY ?s {{ ?o sosa:madeBySensor ?s }} WHERE {{ SEQ({sequence}) {steps} }}"
    )
}

/// A thousand sensors, each with a limit and in one of a hundred rooms on ten floors.
fn plant() -> String {
    let sensors =
        (0..1000).map(|n| format!(":s{n} :limit {} ; :in :room{} .\n", 100 + n % 50, n / 10));
    let rooms = (0..100).map(|n| format!(":room{n} :in :floor{} .\n", n / 10));
    let floors = (0..10).map(|n| format!(":floor{n} :in :plant .\n"));
    sensors.chain(rooms).chain(floors).collect()
}

fn archive() -> Rows {
    let sparql = |query| ask(query).in_mode(Mode::Sparql);
    vec![
        ("--keep matches", plain().in_mode(Mode::Archive("matches"))),
        ("--keep all", plain().in_mode(Mode::Archive("all"))),
        ("replay", plain().in_mode(Mode::Replay)),
        (
            "SPARQL, mean by sensor",
            sparql(
                "SELECT ?s (AVG(?v) AS ?mean)
                 { GRAPH ?e { ?o sosa:madeBySensor ?s ; sosa:hasSimpleResult ?v } } GROUP BY ?s",
            ),
        ),
    ]
}
