//! Stops and crashes.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread::{scope, sleep};
use std::time::Duration;

use fyke::model::mix;

use super::*;

const BATCH: i64 = 20;
pub const ARGUMENTS: &str = "--max-delay 3s --idle 1h --entailment none";

/// Events of which the last is overtaken by the next batch. `FYKE_PADDING` adds so many bytes.
pub fn batch(number: i64) -> String {
    let event = |n: i64| {
        let shift = i64::from(n % BATCH == BATCH - 1) - i64::from(n % BATCH == 0);
        (n + shift, (mix(1, n as u64) % 100) as i64)
    };
    let text = trig(&Vec::from_iter((number * BATCH..(number + 1) * BATCH).map(event)));
    padded(&text, std::env::var("FYKE_PADDING").map_or(0, |bytes| bytes.parse().unwrap()))
}

/// With a long string in the first event, which weighs as much as many events do.
fn padded(events: &str, bytes: usize) -> String {
    events.replacen(":value", &format!(":note \"{}\" ; :value", "x".repeat(bytes)), 1)
}

/// Says whether the batch was acknowledged.
pub fn post(client: &Client, number: i64) -> bool {
    let body = batch(number);
    let headers = [("Content-Type", "application/trig"), ("Idempotency-Key", &number.to_string())];
    client.attempt("POST /events", &headers, body.as_bytes()).is_ok_and(|reply| reply.status == 200)
}

pub fn archived(server: &Server) -> Vec<String> {
    server.rows("SELECT ?graph ?end { ?graph fyke:end ?end } ORDER BY ?graph")
}

/// `FYKE_KILLS` asks for more.
#[test]
fn killed_at_random_it_gives_what_an_unbroken_run_does() {
    let kills = std::env::var("FYKE_KILLS").map_or(8, |kills| kills.parse().unwrap());
    let mut server = Server::start(ARGUMENTS);
    server.put("rise", RISE).json(201);
    let (mut acknowledged, seen) = (0, Mutex::new(Vec::<(u64, Value)>::new()));
    let follow = |client: &Client| {
        let last = seen.lock().unwrap().last().map_or(0, |last| last.0).to_string();
        client.send("GET /queries/rise/results", &[("Last-Event-ID", &last)], "").events()
    };
    for kill in 0..kills {
        let (client, is_killed) = (server.client.clone(), AtomicBool::new(false));
        let results = follow(&client);
        scope(|threads| {
            threads.spawn(|| results.for_each(|found| seen.lock().unwrap().push(found)));
            threads.spawn(|| {
                while !is_killed.load(SeqCst) && post(&client, acknowledged) {
                    acknowledged += 1;
                }
            });
            sleep(Duration::from_micros(mix(2, kill) % 80_000));
            is_killed.store(true, SeqCst);
            server.restart();
        });
    }
    assert!(post(&server, acknowledged));

    let unbroken = Server::start(ARGUMENTS);
    unbroken.put("rise", RISE).json(201);
    assert!((0..=acknowledged).all(|number| post(&unbroken, number)));
    let count = unbroken.get("/queries/rise").json(200)["matches"].as_u64().unwrap() as usize;
    let expected: Vec<_> =
        unbroken.get("/queries/rise/results?after=0").events().take(count).collect();
    let rest = follow(&server);
    let seen = seen.into_inner().unwrap().into_iter().chain(rest).take(count);
    assert!(count > 0 && seen.eq(expected));
    assert_eq!(archived(&server), archived(&unbroken));
    assert_eq!(server.get("/clock").json(200), unbroken.get("/clock").json(200));
    println!("{kills} kills, {acknowledged} batches, {count} matches");
}

#[test]
fn what_came_before_a_checkpoint_is_not_run_again() {
    let mut server = Server::start(STEADY);
    server.put("rise", RISE).json(201);
    (0..3).for_each(|n| _ = server.post(&[(n, 9 - n)]));
    server.put("other", RISE).json(201);
    server.post(&[(3, 0)]);
    let before = [server.get("/clock").json(200), server.get("/queries/rise/runs").json(200)];
    server.restart();
    assert_eq!(
        [server.get("/clock").json(200), server.get("/queries/rise/runs").json(200)],
        before
    );
}

#[test]
fn under_heavy_load_the_archive_lacks_nothing_when_it_is_asked_or_after_a_crash() {
    let mut server = Server::start(STEADY);
    server.put("rise", RISE).json(201);
    let post = |server: &Server, events: &[(i64, i64)]| {
        server.text("POST /events", "application/trig", &padded(&trig(events), 3 << 20)).json(200)
    };
    let taken = "SELECT ?v { [] prov:wasDerivedFrom ?e GRAPH ?e { [] :value ?v } } ORDER BY ?v";
    post(&server, &[(0, 1), (1, 2)]);
    assert_eq!(server.rows(taken), ["1", "2"]);
    post(&server, &[(20, 3), (21, 4)]);
    server.restart();
    assert_eq!(server.rows(taken), ["1", "2", "3", "4"]);
    assert_eq!(archived(&server).len(), 6);
}

#[cfg(unix)]
#[test]
fn sigterm_ends_readers_and_keeps_open_runs() {
    let mut server = Server::start(STEADY);
    server.put("rise", RISE).json(201);
    server.post(&[(0, 1)]);
    let results = server.get("/queries/rise/results").events();
    server.terminate();
    assert_eq!(results.count(), 0);
    assert!(server.process.wait().unwrap().success());
    server.restart();
    server.post(&[(1, 2)]);
    assert_eq!(server.rises(), ["1,2"]);
}
