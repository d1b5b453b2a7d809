//! The pattern language, and SPARQL inside steps.

use super::{Rows, by_sensor, plant, rise};
use crate::job::{Job, ask};

const WITHIN: &str = "WITHIN 10 SECONDS";

/// A and B by sensor within a day, where B seldom fits.
fn seldom(sequence: &str, condition: &str) -> Job {
    let b = format!("; sosa:hasSimpleResult ?y FILTER({condition})");
    ask(by_sensor("WITHIN 1 DAY", sequence, ["; sosa:hasSimpleResult ?x", &b, ""]))
}

pub fn limits() -> Rows {
    let within = |limit| ask(rise(&format!("WITHIN {limit}"), ""));
    vec![
        ("a second", within("1 SECOND")),
        ("a minute", within("1 MINUTE")),
        ("a day", within("1 DAY")),
        ("a day, and a step that seldom fits", seldom("A, B", "?y - ?x > 950")),
        ("a day, and a jump either way", seldom("A, B", "ABS(?y - ?x) > 950")),
        ("a day, and a value close by", seldom("A, B", "ABS(?y - ?x) < 2")),
        ("a day, and an absence", ask(by_sensor("WITHIN 1 DAY", "A, !B", [""; 3]))),
        ("a day, and the absence of a jump", seldom("A, !B", "ABS(?y - ?x) > 950")),
        ("10 events", within("1 DAY WITHIN 10 EVENTS")),
    ]
}

pub fn operators() -> Rows {
    let sequence = |items, clauses| ask(by_sensor(&format!("{WITHIN} {clauses}"), items, [""; 3]));
    let skip = "SKIP PAST LAST EVENT";
    let rising = "; sosa:hasSimpleResult ?v FILTER(?v > PREV(?v)) RETURN (AVG(?v) AS ?mean)";
    vec![
        ("A, B+, C", sequence("A, B+, C", "")),
        ("A, B+, C with SKIP", sequence("A, B+, C", skip)),
        ("A, B{2,3}, C", sequence("A, B{2,3}, C", "")),
        ("A, B?, C", sequence("A, B?, C", "")),
        ("A, B+, held", sequence("A, B+", "")),
        ("A, B+ with REPORT EACH", sequence("A, B+", "REPORT EACH")),
        ("A AND B, C", sequence("A AND B, C", "")),
        ("A OR B, C", sequence("A OR B, C", "")),
        ("A, !B, C", sequence("A, !B, C", "")),
        ("!B, A, C", sequence("!B, A, C", "")),
        ("A, !B", sequence("A, !B", "")),
        ("MATCH STRICT", sequence("A, B, C", "MATCH STRICT")),
        ("MATCH ANY", sequence("A, B, C", "MATCH ANY")),
        ("PREV and RETURN", ask(by_sensor(&format!("{WITHIN} {skip}"), "A, B+, C", ["", rising, ""]))),
        ("ACTIVE WHEN", sequence("A, B, C", "ACTIVE WHEN { ?s :limit ?l }").knowing(plant())),
        ("equality with no key", equality(WITHIN, "?y = ?x")),
        ("computed equality with no key", equality(WITHIN, "UCASE(STR(?y)) = UCASE(STR(?x))")),
        (
            "a Tail and CONSTRUCT",
            ask("CONSTRUCT { ?room :alarm ?s } WITHIN 10 SECONDS WHERE { SEQ(A, B)
                   DEFINE A { [] a :A ; sosa:madeBySensor ?s } DEFINE B { [] a :B ; sosa:madeBySensor ?s }
                   ?s :in ?room FILTER(END(B) - END(A) > 1 SECOND) }")
            .knowing(plant()),
        ),
    ]
}

pub fn equality(limit: &str, condition: &str) -> Job {
    ask(format!(
        "SELECT ?y {limit} WHERE {{ SEQ(A, B) DEFINE A {{ [] a :A ; sosa:madeBySensor ?x }}
         DEFINE B {{ [] a :B ; sosa:madeBySensor ?y FILTER({condition}) }} }}"
    ))
}

/// The plain sequence with more in all three steps. `$` marks a variable of the step's own.
fn with(more: &str) -> Job {
    ask(rise(WITHIN, more))
}

pub fn steps() -> Rows {
    let known = |more| with(&format!("GRAPH fyke:knowledge {{ {more} }}")).knowing(plant());
    let sensors: String = (0..500).map(|n| format!(":s{n} ")).collect();
    vec![
        ("OPTIONAL", with("OPTIONAL { ?o :note $n } OPTIONAL { ?o sosa:observedProperty $p }")),
        ("UNION", with("{ ?o :note $n } UNION { ?o sosa:observedProperty $n }")),
        ("NOT EXISTS", with("FILTER NOT EXISTS { ?o :note [] }")),
        ("MINUS", with("MINUS { ?o sosa:hasSimpleResult 0 }")),
        ("a path", with("?o (sosa:observedProperty|:kindOf)+ $p")),
        ("a subselect", with("{ SELECT (MAX($v) AS $top) { [] sosa:hasSimpleResult $v } }")),
        ("VALUES of 500", with(&format!("VALUES ?s {{ {sensors} }}"))),
        ("IN of 500", with(&format!("FILTER(?s IN ({}))", sensors.trim().replace(' ', ",")))),
        ("a knowledge join", known("?s :limit $l ; :in $room")),
        ("a knowledge path", known("?s :in+ :plant")),
    ]
}

pub fn functions() -> Rows {
    let test = |condition: &str| with(&format!("?o sosa:hasSimpleResult $v FILTER({condition})"));
    vec![
        ("REGEX", test("REGEX(STR(?s), '/s[0-8]+')")),
        (
            "REGEX from the knowledge",
            with("GRAPH fyke:knowledge { :policy :names $r } FILTER(REGEX(STR(?s), $r))")
                .knowing(":policy :names 's[0-8]' ."),
        ),
        (
            "strings",
            test("STRLEN(CONCAT(UCASE(SUBSTR(STR(?s), 20)), REPLACE(STR($v), '0', ''))) > 3"),
        ),
        (
            "languages and datatypes",
            test(
                "DATATYPE($v) = xsd:integer && LANGMATCHES(LANG(STRLANG('a', 'en')), 'en') && STRDT(STR($v), xsd:int) > 5",
            ),
        ),
        (
            "rounding and casts",
            test("ROUND($v / 7) + FLOOR(xsd:double($v) * 1.5e0) + xsd:integer(CEIL($v * 0.3)) > 9"),
        ),
        (
            "times",
            test(
                "SECONDS(NOW()) < 59 && TZ(NOW()) = 'Z' && xsd:date(NOW()) >= '2025-06-01'^^xsd:date",
            ),
        ),
        (
            "time zones",
            test("HOURS(fyke:local(NOW(), 'Europe/Copenhagen')) < 9 && fyke:weekday(NOW()) < 6"),
        ),
        ("hashes", test("MD5(STR(?o)) > '1'")),
    ]
}
