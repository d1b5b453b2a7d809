//! Queries that come and go, and their results.

use serde_json::json;

use super::*;

#[test]
fn replacing_a_query_leaves_the_others_alone() {
    let mut server = Server::start(STEADY);
    server.put("rise", RISE).json(201);
    server.put("other", &RISE.replace("?from", "?low")).json(201);
    server.post(&[(0, 5), (1, 3)]);
    let runs = server.get("/queries/rise/runs?limit=1").json(200);
    assert_eq!((runs.as_array().unwrap().len(), &runs[0]["waits_for"]), (1, &json!(["B"])));

    let refusal = server.put("rise", &RISE.replace("SEQ(A, B)", "SEQ(A, C)")).json(400);
    assert_eq!(refusal["line"], 2, "{refusal}");
    assert_eq!(server.put("rise", RISE).json(200)["dropped_runs"], 0);
    assert_eq!(server.put("other", &RISE.replace("?from", "?was")).json(200)["dropped_runs"], 2);
    server.restart();
    server.post(&[(2, 4)]);
    assert_eq!(server.rises(), ["3,4"]);

    let results = server.get("/queries/other/results").events();
    assert_eq!(server.send("DELETE /queries/other", &[], "").json(200)["dropped_runs"], 1);
    assert_eq!(results.count(), 0);
    assert_eq!(server.get("/queries/other").status, 404);
}

#[test]
fn a_paused_query_sees_nothing() {
    let mut server = Server::start(STEADY);
    server.put("rise", RISE).json(201);
    server.post(&[(0, 1)]);
    assert_eq!(server.send("POST /queries/rise/pause", &[], "").json(200)["dropped_runs"], 1);
    server.restart();
    assert_eq!(server.get("/queries").json(200)[0]["state"], "paused");
    server.post(&[(1, 2), (2, 3)]);
    server.send("POST /queries/rise/resume", &[], "").json(200);
    server.post(&[(3, 4), (4, 5)]);
    assert_eq!(server.rises(), ["4,5"]);
}

#[test]
fn a_query_may_start_in_the_past() {
    let server = Server::start(STEADY);
    server.post(&[(0, 1), (1, 2), (2, 3), (3, 0)]);
    server.put(&format!("rise?from={}", second(1)), RISE).json(201);
    assert_eq!(server.rises(), ["2,3"]);
    server.post(&[(4, 9)]);
    assert_eq!(server.rises(), ["0,9", "2,3", "3,9"]);
}

#[test]
fn a_reader_that_falls_behind_or_comes_back_misses_nothing() {
    let server = Server::start(STEADY);
    let padded = format!(
        "SELECT ?v (\"{}\" AS ?padding) WHERE {{ SEQ(A) DEFINE A {{ [] :value ?v }} }}",
        "x".repeat(60_000)
    );
    server.put("each", &padded).json(201);
    let sleeper = server.get("/queries/each/results").events();
    (0..200).for_each(|n| _ = server.post(&[(n, n)]));
    let value = |(_, found): (u64, Value)| found["rows"][0]["v"].as_i64().unwrap();
    assert!(sleeper.take(200).map(value).eq(0..200));

    let resumed =
        server.send("GET /queries/each/results", &[("Last-Event-ID", "198")], "").events();
    server.post(&[(200, 200)]);
    assert!(resumed.take(3).map(value).eq(198..201));
    assert_eq!(server.get("/queries/each/results?after=999").status, 409);
}

#[test]
fn every_documented_operation_is_served() {
    let server = Server::start(STEADY);
    for (path, operations) in server.get("/openapi.json").json(200)["paths"].as_object().unwrap() {
        for method in operations.as_object().unwrap().keys().filter(|key| *key != "parameters") {
            let line = format!("{} {}", method.to_uppercase(), path.replace("{name}", "none"));
            let reply = server.send(&line, &[], "");
            let status = reply.status;
            assert!(status != 405 && !reply.text(status).contains("no such path"), "{line}");
        }
    }
}
