//! Overload, and work that takes too long.

use std::io::Write;
use std::net::TcpStream;

use serde_json::json;

use super::*;

/// A join that has a thousand million solutions to try, and keeps none.
const ENDLESS: &str = "{ ?a :value ?x . ?b :value ?y . ?c :value ?z FILTER(?x + ?y + ?z < 0) }";

fn values() -> String {
    (0..1000).map(|n| format!(":s{n} :value {n} .\n")).collect()
}

fn impatient() -> Server {
    let arguments = format!("{STEADY} --timeout 300ms --knowledge values.ttl");
    Server::with_files(&arguments, &[("values.ttl", &(PROLOGUE.to_owned() + &values()))])
}

#[track_caller]
fn assert_busy(reply: Reply) {
    assert!(reply.head.contains("retry-after: 1"), "{}", reply.head);
    reply.json(429);
}

#[test]
fn bodies_past_the_budget_are_told_to_come_back() {
    let server = impatient();
    let stall = |_| {
        let mut socket = TcpStream::connect(&server.address).unwrap();
        let head = "POST /events HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\n";
        write!(socket, "{head}Content-Length: {}\r\n\r\n", 32 << 20).unwrap();
        // The server asks for the body once it has made room for it.
        socket.peek(&mut [0]).unwrap();
        socket
    };
    let stalled = [0, 1].map(stall);
    assert_busy(server.send("POST /events", &[("Content-Type", "application/trig")], ""));
    drop(stalled);
    let post = || server.text("POST /events", "application/trig", &trig(&[(0, 1)])).status;
    until("there is room again", || post() == 200);
    assert_eq!(server.get("/clock").json(200)["accepted"], 1);
}

#[test]
fn readers_past_the_limit_are_told_to_come_back() {
    let server = Server::start(STEADY);
    server.put("rise", RISE).json(201);
    let mut readers = Vec::from_iter((0..256).map(|_| server.get("/queries/rise/results")));
    assert!(readers.iter().all(|reader| reader.status == 200));
    assert_busy(server.get("/queries/rise/results"));
    readers.pop();
    until("the place is free", || server.get("/queries/rise/results").status == 200);
}

#[test]
fn slow_queries_are_stopped_and_a_crowd_of_them_is_told_to_come_back() {
    let server = impatient();
    let ask = || server.text("POST /sparql", "application/sparql-query", &format!("ASK {ENDLESS}"));
    let replies = std::thread::scope(|threads| {
        [(); 16].map(|()| threads.spawn(ask)).map(|thread| thread.join().unwrap())
    });
    let (stopped, others): (Vec<_>, Vec<_>) = replies.into_iter().partition(|it| it.status == 422);
    assert!(stopped.len() >= 4 && !others.is_empty());
    others.into_iter().for_each(assert_busy);
}

#[test]
fn slow_rules_and_updates_are_stopped_and_change_nothing() {
    let server = impatient();
    let rule = format!("CONSTRUCT {{ ?a :near ?b }} WHERE {ENDLESS}");
    let [data, rules] = [&values(), &rule].map(|text| format!("{PROLOGUE}{text}"));
    let trial = json!({ "data": data, "rules": rules, "syntax": "sparql" }).to_string();
    for reply in [
        server.send("POST /infer", &[], trial),
        server.text("PUT /rules/slow.rq", "text/plain", &rule),
        server.update(&format!("INSERT {{ ?a :near ?b }} WHERE {ENDLESS}")),
    ] {
        assert!(reply.text(422).contains("limit of 300ms"));
    }
    assert_eq!(server.get("/rules").json(200), json!([]));
}

#[test]
fn a_slow_start_in_the_past_is_stopped_and_changes_nothing() {
    let server = Server::start(&format!("{STEADY} --timeout 0s"));
    server.post(&[(0, 1), (1, 2), (2, 3)]);
    assert!(server.put(&format!("rise?from={}", second(0)), RISE).text(422).contains("`from`"));
    assert_eq!(server.get("/queries").json(200), json!([]));
    assert!(!server.get("/metrics").text(200).contains("rise"));
}
