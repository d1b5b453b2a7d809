//! Each bad query is refused at registration, with a message that names the cause.

use super::{PREFIXES, engine, try_engine};

fn refusal(queries: &[&str]) -> String {
    try_engine("", queries, Default::default())
        .err()
        .map(|error| error.to_string())
        .unwrap_or_default()
}

#[test]
fn bad_extents_are_refused() {
    for (extent, message) in [
        ("RANGE PT0S", "no range"),
        ("RANGE 0", "no range"),
        ("ELEMENTS 0", "no range"),
        ("SESSION 0s", "no range"),
        ("FROM NOW-PT1M TO NOW-PT5M", "no range"),
        ("RANGE PT1M STEP PT0S", "step of zero"),
        ("ELEMENTS 5 STEP 0", "step of zero"),
        ("RANGE PT1S STEP PT0.0001S", "less than a millisecond"),
        ("RANGE P30D STEP 1", "more than a million closes"),
        ("RANGE 9223372036854775807", "longer than time"),
        ("RANGE 5 PARSECS", "expected a duration"),
        ("ELEMENTS 2.5", "a whole number"),
        ("NOW", "expected RANGE"),
        ("RANGE PT1M STEP PT1S STEP PT1S", "expected `]`"),
    ] {
        let query = format!(
            "SELECT * FROM NAMED WINDOW :w ON :s [{extent}] WHERE {{ WINDOW :w {{ ?s ?p ?o }} }}"
        );
        let refusal = refusal(&[&query]);
        assert!(refusal.contains(message), "{extent}: {refusal}");
    }
}

#[test]
fn bad_names_and_clauses_are_refused() {
    for (query, message) in [
        ("SELECT * $ WHERE { WINDOW :ww { ?s ?p ?o } }", "there is no window :ww"),
        ("SELECT (END(:v) AS ?t) $ WHERE { WINDOW :w { ?s ?p ?o } }", "there is no window :v"),
        ("SELECT * $ $ WHERE { WINDOW :w { ?s ?p ?o } }", "already has this name"),
        ("SELECT * WHERE { WINDOW :w { ?s ?p ?o } }", "neither a window nor a sequence"),
        ("SELECT * FROM :s [RANGE 1s] WHERE { ?s ?p ?o }", "only a stream can have a window"),
        ("SELECT * FROM STREAM fyke:change [RANGE 1s] WHERE { ?s ?p ?o }", "no stream fyke:change"),
        ("SELECT * FROM STREAM fyke:query:q7 [RANGE 1s] WHERE { ?s ?p ?o }", "no query is called"),
        ("SELECT * FROM STREAM :s [RANGE 1s] WHERE { WINDOW ?w { ?s ?p ?o } }", "no named window"),
        ("SELECT * $ WHERE { WINDOW ?w { WINDOW ?v { ?s ?p ?o } } }", "holds no other windows"),
        ("SELECT ?typo $ WHERE { WINDOW :w { ?s ?p ?o } }", "?typo"),
        ("SELECT ?s $ WHERE { WINDOW :w { ?s ?p ?o FILTER(?o > PREV(?o)) } }", "only in a pattern"),
        ("SELECT * $ WHERE { GRAPH fyke:archive { ?s ?p ?o } }", "fyke:archive"),
        ("SELECT * $ PARTITION BY ?s WHERE { WINDOW :w { ?s ?p ?o } }", "no partition pattern"),
        ("REGISTER QUERY q COMPUTED EVERY 90s AS SELECT * $ WHERE { }", "close this often"),
        ("INSERT { ?s rdfs:subClassOf ?o } $ WHERE { WINDOW :w { ?s ?p ?o } }", "the schema"),
    ] {
        let refusal = refusal(&[&query.replace('$', "FROM NAMED WINDOW :w ON :s [RANGE PT1M]")]);
        assert!(refusal.contains(message), "{query}: {refusal}");
    }
}

#[test]
fn a_cycle_is_named() {
    let link = |name: &str, head: &str, stream: &str| {
        format!(
            "REGISTER <urn:{name}> AS {head} FROM STREAM {stream} WHERE {{ SEQ(A) DEFINE A {{ ?s ?p ?o }} }}"
        )
    };
    let (select, insert) = ("SELECT ?s", "INSERT { ?s :seen true }");
    let window = "REGISTER <urn:c> AS SELECT ?s FROM STREAM <urn:b> [RANGE 1s] WHERE { ?s ?p ?o }";
    for (queries, cycle) in [
        (vec![link("a", select, "<urn:a>")], "<urn:a> -> <urn:a>"),
        (
            vec![link("a", select, "<urn:c>"), link("b", select, "<urn:a>"), window.into()],
            "<urn:c> -> <urn:a> -> <urn:b> -> <urn:c>",
        ),
        (
            vec![link("a", select, "fyke:changes"), link("b", insert, "<urn:a>")],
            "<urn:b> -> <urn:a> -> <urn:b>",
        ),
    ] {
        let refusal = refusal(&Vec::from_iter(queries.iter().map(String::as_str)));
        assert!(refusal.contains(cycle), "{refusal}");
    }
}

#[test]
fn patterns_that_miss_the_window_get_a_warning() {
    let warnings = |body: &str| {
        let text =
            format!("{PREFIXES} SELECT * FROM NAMED WINDOW :w ON :s [RANGE 1s] WHERE {{ {body} }}");
        engine("", &[]).register(&fyke::QueryText::new("q.fyke", text)).unwrap().1
    };
    assert!(warnings("?s ?p ?o")[0].to_string().contains("no pattern reads a window"));
    assert!(warnings("WINDOW :w { ?s ?p ?o }").is_empty());
}
