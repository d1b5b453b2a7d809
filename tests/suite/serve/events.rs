//! Events and the clock.

use std::io::Write;

use serde_json::json;

use super::*;

#[test]
fn a_posted_match_is_streamed_and_archived() {
    let server = Server::start(STEADY);
    server.put("rise", RISE).json(201);
    let mut results = server.get("/queries/rise/results").events();
    assert_eq!(server.post(&[(2, 4), (0, 5), (1, 3)])["accepted"], 3);
    let (id, found) = results.next().unwrap();
    assert_eq!((id, &found["rows"]), (1, &json!([{ "from": 3, "to": 4 }])));
    assert_eq!(server.rises(), ["3,4"]);
    let timeline = server.get("/queries/rise/results/1").json(200);
    assert_eq!([&timeline[1]["step"], &timeline[1]["event"]], ["B", "<urn:e2>"]);
    assert_eq!(server.rows("SELECT (COUNT(*) AS ?n) { [] :value [] }"), ["3"]);
    let metrics = server.get("/metrics").text(200);
    assert!(metrics.contains("fyke_query_matches_total{query=\"rise\"} 1\n"), "{metrics}");
}

#[test]
fn a_bad_body_is_refused_whole() {
    let server = Server::start(&format!("{STEADY} --max-body 4KiB"));
    let post =
        |media_type, body: &str| server.send("POST /events", &[("Content-Type", media_type)], body);
    let refusal = post("application/trig", &(trig(&[(0, 1)]) + ":e { :a :b }")).json(400);
    assert_eq!(refusal["line"], 3, "{refusal}");
    assert_eq!(post("application/x-www-form-urlencoded", &trig(&[(0, 1)])).status, 415);
    assert_eq!(post("application/trig", &" ".repeat(5000)).status, 413);

    let packed = |text: String, encoding| {
        let mut gzip = flate2::write::GzEncoder::new(Vec::new(), Default::default());
        gzip.write_all(text.as_bytes()).unwrap();
        let headers = [("Content-Type", "application/trig"), ("Content-Encoding", encoding)];
        server.send("POST /events", &headers, gzip.finish().unwrap()).status
    };
    assert_eq!(packed(" ".repeat(100_000), "gzip"), 413);
    assert_eq!(packed(" ".repeat(100_000), "identity"), 415);
    assert_eq!(server.get("/clock").json(200)["accepted"], 0);
    assert_eq!(packed(trig(&[(0, 1)]), "gzip"), 200);
}

#[test]
fn a_wrong_method_id_or_encoding_is_told_in_json() {
    let server = Server::start(STEADY);
    let error = |reply: Reply, status| reply.json(status)["error"].as_str().unwrap().to_owned();
    assert!(error(server.get("/events"), 405).contains("method"));
    assert!(error(server.get("/queries/rise/results/first"), 404).contains("match"));
    let headers = [("Content-Type", "application/trig"), ("Content-Encoding", "br")];
    assert!(error(server.send("POST /events", &headers, "x"), 415).contains("`br`"));
}

#[test]
fn a_repeated_key_adds_nothing_even_after_a_crash() {
    let mut server = Server::start(STEADY);
    let headers = [("Content-Type", "application/trig"), ("Idempotency-Key", "first")];
    assert_eq!(server.send("POST /events", &headers, trig(&[(0, 1)])).json(200)["repeated"], false);
    server.restart();
    let receipt = server.send("POST /events", &headers, trig(&[(0, 1)])).json(200);
    assert_eq!((&receipt["repeated"], &receipt["accepted"]), (&json!(true), &json!(1)));
    assert_eq!(server.send("POST /events", &headers, trig(&[(1, 2)])).status, 422);
    assert_eq!(server.get("/clock").json(200)["accepted"], 1);
}

#[test]
fn stragglers_take_their_place_and_late_events_are_kept() {
    let mut server = Server::start("--max-delay 5s --idle 1h");
    server.put("rise", RISE).json(201);
    server.post(&[(4, 2)]);
    server.restart();
    server.post(&[(3, 1), (20, 0)]);
    assert_eq!(server.rises(), ["1,2"]);
    assert_eq!(server.post(&[(14, 7), (15, 8)])["late"], 1);
    let kept = std::fs::read_to_string(server.folder.path().join("data/set-aside.nq")).unwrap();
    assert!(kept.contains("<urn:e14>") && !kept.contains("<urn:e15>"), "{kept}");
}

#[test]
fn an_event_far_ahead_makes_none_late() {
    let server = Server::start(STEADY);
    server.put("rise", RISE).json(201);
    server.post(&[(0, 1)]);
    assert_eq!(server.post(&[(9_000_000_000, 0)])["early"], 1);
    assert_eq!(server.post(&[(86_400, 0)])["accepted"], 1);
    assert_eq!(server.post(&[(1, 2)])["late"], 0);
    assert_eq!(server.rises(), ["1,2"]);
}

#[test]
fn absences_fire_in_a_silence_or_when_the_clock_is_moved() {
    let silent = |limit| {
        format!(
            "SELECT ?v WHERE {{ SEQ(A, !B WITHIN {limit}) DEFINE A {{ [] :value ?v }} DEFINE B {{ [] :value [] }} }}"
        )
    };
    let server = Server::start("--max-delay 0s --idle 100ms");
    server.put("soon", &silent("100 MILLISECONDS")).json(201);
    server.put("later", &silent("1 DAY")).json(201);
    server.post(&[(0, 7)]);
    let first =
        |name| server.get(&format!("/queries/{name}/results?after=0")).events().next().unwrap();
    assert_eq!(first("soon").1["rows"], json!([{ "v": 7 }]));
    server.send("POST /clock?until=2026-01-02T00:00:00Z", &[], "").json(200);
    assert_eq!(first("later").0, 2);
}

#[test]
fn a_stream_has_a_mapping_of_its_own() {
    let mapping = format!(
        "{PROLOGUE}CONSTRUCT {{ [] :value ?value ; prov:generatedAtTime ?time }} WHERE {{}}"
    );
    let arguments = format!("{STEADY} --mapping urn:table=rows.rq");
    let server = Server::with_files(&arguments, &[("rows.rq", &mapping)]);
    let table = "time,value\n2026-01-01T00:00:00Z,high\n";
    server.send("POST /events?stream=urn:table", &[("Content-Type", "text/csv")], table).json(200);
    assert_eq!(
        server.rows("SELECT ?s ?v { ?e fyke:stream ?s GRAPH ?e { [] :value ?v } }"),
        ["urn:table,high"]
    );
}
