//! Processes that do not belong together refuse each other, and when one goes the rest stop.

use std::io::Write;
use std::net::TcpStream;

use super::{Ended, PREFIXES, RISES, Site, addresses, readings, until, wait, words};

/// Runs one process for each command line.
fn run_each(site: &Site, commands: &[&str]) -> Vec<Ended> {
    let addresses = addresses(commands.len());
    let start = |(process, command)| {
        site.start(words(&format!("run {command} --cluster {addresses} --process {process}")))
    };
    wait(commands.iter().enumerate().map(start).collect())
}

#[test]
fn processes_that_differ_refuse_each_other() {
    let site = Site::new();
    site.write("in.nq", readings(0..9));
    site.write("other.nq", readings(1..10));
    site.write("other/rises.fyke", format!("{PREFIXES}{}", RISES.replace("3 SEC", "4 SEC")));
    site.write("known.ttl", "<urn:a> <urn:b> <urn:c> .");
    let usual = "rises.fyke --input in.nq --entailment none";
    for (odd, what) in [
        (format!("other/{usual}"), "queries"),
        (format!("{usual} --knowledge known.ttl"), "knowledge or rules"),
        (usual.replace("none", "rdfs"), "knowledge or rules"),
        (usual.replace("in.nq", "other.nq"), "input files"),
        (format!("{usual} --timezone +01:00"), "input options"),
        (format!("{usual} --max-runs 5"), "limits"),
    ] {
        for ended in run_each(&site, &[usual, &odd, usual]) {
            ended.assert_fails_with(&format!("differs from this one in its {what}"));
            assert_eq!(ended.stdout, "");
        }
    }
}

#[test]
fn bad_addresses_are_refused_before_any_is_used() {
    let site = Site::new();
    // Process 0 calls nobody, so even without these checks nothing would leave the host.
    for (cluster, message) in [
        ("192.0.2.1:7000,127.0.0.1:7000 --process 0", "add --trust-network"),
        ("0.0.0.0:7000 --process 0 --trust-network", "name the host and the port"),
        ("127.0.0.1 --process 0", "write HOST:PORT"),
        ("127.0.0.1:7000,127.0.0.1:7000 --process 0", "a port of its own"),
        ("127.0.0.1:7000 --process 1", "there is no process 1"),
    ] {
        let command = format!("run rises.fyke --input absent.nq --cluster {cluster}");
        site.start(words(&command)).wait().assert_fails_with(message);
    }
}

#[test]
fn a_process_that_never_comes_is_named() {
    let (site, addresses) = (Site::new(), addresses(2));
    site.write("in.nq", readings(0..9));
    for (own, other) in [(0, 1), (1, 0)] {
        let command = format!(
            "run rises.fyke -i in.nq --peer-timeout 200ms --cluster {addresses} --process {own}"
        );
        let address = addresses.split(',').nth(other).unwrap();
        let ended = site.start(words(&command)).wait();
        ended.assert_fails_with(&format!("process {other} at {address} did not join"));
        assert_eq!(ended.stdout, "");
    }
}

#[test]
fn a_caller_that_is_no_process_is_ignored() {
    let (site, addresses) = (Site::new(), addresses(2));
    site.write("in.nq", readings(0..9));
    let start = |process| {
        site.start(words(&format!(
            "run rises.fyke -i in.nq --cluster {addresses} --process {process}"
        )))
    };
    let (first, address) = (start(0), addresses.split(',').next().unwrap());
    until(|| {
        TcpStream::connect(address)
            .and_then(|mut it| it.write_all(b"GET / HTTP/1.1\r\n\r\n"))
            .is_ok()
    });
    assert!(wait(vec![first, start(1)]).iter().all(|ended| ended.status == Some(0)));
}

#[test]
fn when_one_is_killed_the_rest_say_which() {
    let site = Site::new();
    let mut processes =
        site.start_run(3, &words("rises.fyke -i - --input-format nquads --format jsonl --sorted"));
    processes.iter_mut().for_each(|process| process.feed(&readings(0..200)));
    until(|| processes.iter().any(|process| !process.printed().is_empty()));
    drop(processes.remove(1));
    for mut process in processes {
        // Its pipe stays open, and silent.
        let _pipe = process.child.stdin.take();
        let ended = process.wait();
        ended.assert_fails_with("lost process 1 at ");
        assert!(ended.stdout.lines().all(|line| line.starts_with('{')), "{}", ended.stdout);
    }
}

#[test]
fn a_query_that_passes_a_limit_in_one_process_stops_in_all() {
    let site = Site::new();
    site.write("piles.fyke", format!("{PREFIXES} SELECT ?v WITHIN 1 HOUR WHERE {{ SEQ(A, B) DEFINE A {{ [] :value ?v }} DEFINE B {{ [] :value 99 }} }}"));
    let mut processes =
        site.start_run(2, &words("piles.fyke -i - --input-format nquads --sorted --max-runs 20"));
    processes.iter_mut().for_each(|process| process.feed(&readings(0..200)));
    // With no query left they end, though their pipes are open.
    let _pipes = Vec::from_iter(processes.iter_mut().map(|it| it.child.stdin.take()));
    let ended = wait(processes);
    ended[0].assert_fails_with("more than 20 open runs");
    ended[1].assert_fails_with("a query was stopped");
}
