//! `fyke check`, `fyke explain` and `fyke run`, through the program.

use std::process::Command;

const QUERY: &str = "PREFIX : <urn:x:>
    SELECT ?key ?from ?to WITHIN 1 MINUTE PARTITION BY ?key { ?o :key ?key } WHERE {
      SEQ(Low, High)
      DEFINE Low { ?o :value ?from FILTER(?from < 3) }
      DEFINE High { ?o :value ?to OPTIONAL { ?o :note ?note } FILTER(?to > ?from) }
    }";

/// The exit status, standard output and standard error of a command on a query and some events.
fn fyke(arguments: &str, query: &str, events: &str) -> (Option<i32>, String, String) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("q.fyke"), query).unwrap();
    std::fs::write(folder.path().join("in.trig"), events).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_fyke"));
    let output = command.current_dir(&folder).args(arguments.split(' ')).output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    (output.status.code(), out, err)
}

#[test]
fn check_points_at_a_mistake() {
    assert_eq!(fyke("check q.fyke", QUERY, "").0, Some(0));
    let (status, _, message) = fyke("check q.fyke", &QUERY.replace("> ?from", "> ?form"), "");
    assert_eq!(status, Some(1));
    assert!(message.contains("q.fyke:5:") && message.contains("`?from`"), "{message}");
}

#[test]
fn explain_shows_sub_queries_that_are_plain_sparql() {
    let (_, text, _) = fyke("explain q.fyke", QUERY, "");
    let parses = |at: usize| {
        let mut ends = text[at..].match_indices('}').map(|(end, _)| at + end);
        ends.any(|end| {
            let query = format!("PREFIX : <urn:x:> {}", &text[at..=end]);
            spargebra::SparqlParser::new().parse_query(&query).is_ok()
        })
    };
    let verdicts: Vec<_> = text.match_indices("SELECT").map(|(at, _)| parses(at)).collect();
    assert_eq!(verdicts, [true; 2], "{text}");
}

#[test]
fn output_is_the_same_for_any_number_of_threads() {
    let event = |n: i64| {
        let (time, key, value) = (super::text::time(n / 2), n % 50, n % 7);
        format!(
            ":e{n} {{ [] :key {key} ; :value {value} }} :e{n} <http://www.w3.org/ns/prov#atTime> \
             \"{time}\"^^<http://www.w3.org/2001/XMLSchema#dateTime> .\n"
        )
    };
    let events = format!("PREFIX : <urn:x:>\n{}", (0..3000).map(event).collect::<String>());
    let [one, four] = [1, 4].map(|threads| {
        fyke(
            &format!("run q.fyke --input in.trig --format csv --threads {threads}"),
            QUERY,
            &events,
        )
        .1
    });
    assert!(one.lines().count() > 1000);
    assert_eq!(one, four);
}
