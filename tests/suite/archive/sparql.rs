//! What SPARQL sees in an archive, and what it has to read.

use fyke::archive::{Kind, Span};

use super::*;

const T: [&str; 2] =
    ["'1970-01-01T00:00:42Z'^^xsd:dateTime", "'1970-01-01T00:00:45Z'^^xsd:dateTime"];

#[test]
fn terms_come_back_exactly() {
    let turtle = r#":o :v "007"^^xsd:int, 007, 1.50, 1e0, "", "_:b", "a"@en, "a"@ar--rtl, "a"^^:type, "a\u0000\"",
        _:b, <<( _:b :p "x"@en )>>, "2026-01-01T00:00:00.500+00:00"^^xsd:dateTime, "1"^^xsd:boolean . _:b :v :o ."#;
    let (folder, event) = (tempfile::tempdir().unwrap(), event("e", [0, 1], turtle));
    let mut archive = Archive::create(&folder).unwrap();
    archive.add_event(event.clone()).unwrap();
    // First from the catalog, then from a segment.
    for _ in 0..2 {
        archive.commit(&[]).unwrap();
        let mut records = archive.snapshot().unwrap().records(&[Kind::Event], Span::ALL);
        assert_eq!(records.next().unwrap().unwrap()[0].event, event);
        archive.seal().unwrap();
    }
}

#[test]
fn records_of_every_shape_come_back_exactly() {
    // Columns of many widths, with runs on either side of the length at which they are packed.
    let shaped = |n: i64| {
        let subject = |at: i64| match n % 3 {
            0 => Term::blank(&format!("s{}", n + at / 9)),
            _ => name(&format!("s{}", n + at / 17)),
        };
        let triple = |at| Triple::new(subject(at), name(&format!("p{}", at / 8)), (n * at).into());
        let asserted = (0..n % 40).map(triple).collect();
        let mut event = Event::new(name(&format!("e{}", n % 500)), second(n), asserted);
        (40..40 + n % 4).for_each(|at| event.infer(triple(at)));
        Arc::new(event.on(name(&format!("stream{}", n / 11 % 3))))
    };
    let (folder, events) = (tempfile::tempdir().unwrap(), Vec::from_iter((1..700).map(shaped)));
    let mut archive = Archive::create(&folder).unwrap().with_block_size(9000);
    for (index, event) in events.iter().enumerate() {
        archive.add_event(event.clone()).unwrap();
        if index % 100 == 0 {
            archive.commit(&[]).unwrap();
        }
    }
    // First partly from the catalog, then from segments alone.
    for _ in 0..2 {
        archive.commit(&[]).unwrap();
        let snapshot = archive.snapshot().unwrap();
        let records = snapshot.records(&[Kind::Event], Span::ALL).flat_map(Result::unwrap);
        assert!(records.map(|record| record.event).eq(events.iter().cloned()));
        assert!(snapshot.verify().is_empty());
        archive.seal().unwrap();
    }
}

#[test]
fn events_that_share_a_name_stay_apart_and_are_stored_once() {
    let folder = tempfile::tempdir().unwrap();
    for _ in 0..2 {
        let mut archive = Archive::create(&folder).unwrap();
        for (second, value) in [(1, 10), (2, 20), (2, 20), (2, 21)] {
            archive.add_event(event("e", [second; 2], &format!(":o :value {value} ."))).unwrap();
        }
        archive.close().unwrap();
        let pairs = "SELECT ?t ?v ?n { GRAPH ?e { ?o :value ?v } ?e fyke:end ?t OPTIONAL { ?e fyke:name ?n } }";
        assert_eq!(ask(&folder, pairs), "00:01Z 10 -, 00:02Z 20 :e, 00:02Z 20 :e, 00:02Z 21 :e");
        assert_eq!(ask(&folder, "SELECT ?v { ?o :value ?v }"), "10, 20, 21");
    }
}

#[test]
fn bounds_and_constants_skip_blocks_wherever_they_stand() {
    let folder = tempfile::tempdir().unwrap();
    let mut archive = readings(folder.path(), 100);
    archive.add_event(event("alarm", [40, 100], &format!(":a :since {} .", T[0]))).unwrap();
    archive.close().unwrap();
    let (snapshot, [from, to]) = (Snapshot::open(&folder).unwrap(), T);
    let slice = format!("FILTER(?t >= {from} && ?t < {to})");
    let values = "GRAPH ?e { ?o :value ?v }";
    for (pattern, rows, blocks) in [
        (format!("{values} ?e fyke:end ?t {slice}"), 3, 1),
        (format!("{slice} ?e fyke:end ?t . {values} OPTIONAL {{ ?o :sensor ?s }}"), 3, 1),
        (format!("{{ SELECT ?v ?t {{ {values} ?e fyke:end ?u BIND(?u AS ?t) }} }} {slice}"), 3, 1),
        (format!("{values} {{ ?e fyke:end ?t {slice} }}"), 3, 1),
        (format!("{{ ?e fyke:end ?t }} UNION {{ ?x :since ?t }} {slice}"), 4, 2),
        (format!("FILTER EXISTS {{ ?e fyke:end ?t {slice} }}"), 1, 1),
        ("?e fyke:end ?t FILTER(?t > NOW() - 'P1D'^^xsd:duration)".into(), 0, 0),
        (format!("?e fyke:start ?s ; fyke:end ?t FILTER(?s <= {from} && {from} <= ?t)"), 2, 2),
        (":o42 ?p ?v".into(), 2, 1),
        ("GRAPH ?e { ?o :sensor ?s ; :value 42 }".into(), 1, 1),
        ("?o :value ?v FILTER(?o IN (:o1, :o99))".into(), 2, 2),
        ("?o :value ?v VALUES ?o { :o1 :o2 }".into(), 2, 1),
        ("GRAPH :e7 { ?s ?p ?o }".into(), 2, 1),
        ("?x :since ?t".into(), 1, 1),
        ("?m a fyke:Match".into(), 0, 0),
    ] {
        let (found, read) =
            run(&query(&format!("SELECT * {{ {pattern} }}")), &snapshot, Limits::default())
                .unwrap();
        assert_eq!((found.len(), read.blocks_read), (rows, blocks), "{pattern}");
    }
}

#[test]
fn a_large_join_on_the_default_graph_gives_each_triple_once() {
    let folder = tempfile::tempdir().unwrap();
    let mut archive = Archive::create(&folder).unwrap().with_block_size(8000);
    let [value, sensor] = ["value", "sensor"].map(name);
    for n in 0..3000 {
        // Each event repeats a triple of its neighbour, and one from far away.
        let numbers = (n * 20..n * 20 + 21).chain([(n * 7919) % 60_000]);
        let graph =
            numbers.map(|n| Triple::new(name(&format!("o{n}")), value.clone(), (n % 2).into()));
        let link = Triple::new(name(&format!("o{}", (n * 13) % 3000)), sensor.clone(), name("s"));
        archive
            .add_event(Arc::new(Event::new(
                name(&format!("e{n}")),
                second(n),
                graph.chain([link]).collect(),
            )))
            .unwrap();
    }
    archive.close().unwrap();
    assert_eq!(ask(&folder, "SELECT (COUNT(*) AS ?n) { ?o :value ?v }"), "60001");
    assert_eq!(ask(&folder, "SELECT (SUM(?v) AS ?n) { ?o :sensor ?s ; :value ?v }"), "1500");
}

#[test]
fn every_form_of_query() {
    let folder = tempfile::tempdir().unwrap();
    readings(folder.path(), 4).close().unwrap();
    assert_eq!(ask(&folder, "ASK { ?o :value 3 }"), "true");
    assert_eq!(ask(&folder, "ASK { ?o :value 4 }"), "false");
    assert_eq!(ask(&folder, "DESCRIBE ?o { ?o :value 3 }"), ":o3 :sensor :s0, :o3 :value 3");
    assert_eq!(
        ask(&folder, "CONSTRUCT { ?s :is 1 } { ?o :sensor ?s }"),
        ":s0 :is 1, :s1 :is 1, :s2 :is 1"
    );
    assert_eq!(ask(&folder, "SELECT DISTINCT ?s { ?o :sensor ?s } OFFSET 1 LIMIT 5"), ":s1, :s2");
    assert_eq!(ask(&folder, "SELECT ?v FROM :e1 FROM :e2 { ?o :value ?v }"), "1, 2");
    assert_eq!(ask(&folder, "SELECT (fyke:median(?v) AS ?m) { ?o :value ?v }"), "1.5");
}

#[test]
fn a_runaway_query_is_stopped() {
    let folder = tempfile::tempdir().unwrap();
    readings(folder.path(), 100).close().unwrap();
    let snapshot = Snapshot::open(&folder).unwrap();
    let numbers = |name| {
        format!("VALUES ?{name} {{ {} }}", (0..99).map(|n| format!("{n} ")).collect::<String>())
    };
    let quick = Limits { time: std::time::Duration::from_millis(20), ..Limits::default() };
    for pattern in [
        "?a ?b ?c . ?d ?e ?f . ?g ?h ?i . ?j ?k ?l".into(),
        ["a", "b", "c", "d", "e", "f"].map(numbers).concat(),
    ] {
        let count = query(&format!("SELECT (COUNT(*) AS ?n) {{ {pattern} }}"));
        assert!(matches!(run(&count, &snapshot, quick), Err(QueryError::Time(_))));
    }
    let sorted = query("SELECT * { ?a ?b ?c . ?d ?e ?f . ?g ?h ?i . ?j ?k ?l } ORDER BY ?a");
    let small = Limits { memory: 20_000_000, ..Limits::default() };
    assert!(matches!(run(&sorted, &snapshot, small), Err(QueryError::Memory(_))));
}
