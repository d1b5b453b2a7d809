//! Window queries.

use super::{READING, Rows};
use crate::job::{Job, ask};

fn over(extent: &str, head: &str, body: &str, modifiers: &str) -> Job {
    ask(format!(
        "{head} FROM NAMED WINDOW :w ON fyke:input [{extent}]
         WHERE {{ WINDOW :w {{ {body} }} }} {modifiers}"
    ))
}

fn by_sensor(extent: &str, aggregate: &str, body: &str) -> Job {
    over(extent, &format!("SELECT ?s ({aggregate} AS ?value)"), body, "GROUP BY ?s")
}

pub fn windows() -> Rows {
    let high = format!("{READING} FILTER(?v > 900)");
    let optional = format!("{READING} OPTIONAL {{ ?o :note ?note }}");
    let pairs = "?a a :A ; sosa:madeBySensor ?s . ?b a :B ; sosa:madeBySensor ?s";
    let rare_pairs = "?a sosa:madeBySensor ?s ; sosa:hasSimpleResult 999 .
        ?b sosa:madeBySensor ?s ; sosa:hasSimpleResult 0";
    let one_to_many = "?a a :A ; sosa:observedProperty ?s ; sosa:hasSimpleResult 999 .
        ?b a :B ; sosa:observedProperty ?s";
    // Each event is in a hundred closes.
    let long = |head, body, modifiers| over("RANGE 100s STEP 1s", head, body, modifiers);
    vec![
        ("tumbling, a filter", over("RANGE 1s", "SELECT ?o ?s ?v", &high, "")),
        ("tumbling, a mean", by_sensor("RANGE 10s", "AVG(?v)", READING)),
        ("tumbling, OPTIONAL", by_sensor("RANGE 10s", "AVG(?v)", &optional)),
        ("sliding, a mean", by_sensor("RANGE 100s STEP 10s", "AVG(?v)", READING)),
        ("sliding, a median", by_sensor("RANGE 100s STEP 10s", "MEDIAN(?v)", READING)),
        ("sliding, a join of events", by_sensor("RANGE 10s STEP 2s", "COUNT(*)", pairs)),
        ("sliding, a rare event with many", by_sensor("RANGE 10s STEP 2s", "COUNT(*)", one_to_many)),
        ("sliding, ISTREAM", over("RANGE 10s STEP 2s", "REGISTER ISTREAM :new AS SELECT ?o ?v", &high, "")),
        ("sliding, DISTINCT", long("SELECT DISTINCT ?s", &format!("{READING} FILTER(?v < 2)"), "")),
        ("sliding, the top ten", long("SELECT ?o ?v", READING, "ORDER BY DESC(?v) LIMIT 10")),
        ("sliding, the rows of a join", long("SELECT ?a ?b", rare_pairs, "")),
        ("the last 1,000 events", over("ELEMENTS 1000 STEP 10", "SELECT (MAX(?v) AS ?top)", READING, "")),
        (
            "sessions by sensor",
            ask("SELECT ?s (COUNT(*) AS ?n) FROM NAMED WINDOW :w ON fyke:input [SESSION 2s]
                 PARTITION BY ?s { [] sosa:madeBySensor ?s }
                 WHERE { WINDOW :w { ?o sosa:madeBySensor ?s } } GROUP BY ?s"),
        ),
        (
            "two windows",
            ask("SELECT ?a ?b FROM NAMED WINDOW :v ON fyke:input [RANGE 1s]
                 FROM NAMED WINDOW :w ON fyke:input [RANGE 2s STEP 1s] WHERE {
                   WINDOW :v { ?a a :A ; sosa:madeBySensor ?s } WINDOW :w { ?b a :B ; sosa:madeBySensor ?s } }"),
        ),
    ]
}
