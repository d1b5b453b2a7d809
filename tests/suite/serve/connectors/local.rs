//! Followed files, and TCP.

use std::fs::{self, File};
use std::io::{self, Write};
use std::net::{Shutdown, TcpStream};
use std::ops::Range;

use serde_json::json;

use super::*;

const LOG: &str = "[source.log]\ntype = \"file\"\npath = \"events.trig\"";

/// Events whose values are their seconds, without the prefixes.
fn events(seconds: Range<i64>) -> String {
    trig(&Vec::from_iter(seconds.map(|n| (n, n)))).replace(PROLOGUE, "")
}

impl Server {
    fn append(&self, name: &str, text: &str) {
        let file = File::options().create(true).append(true).open(self.folder.path().join(name));
        file.unwrap().write_all(text.as_bytes()).unwrap();
    }

    /// Does something to its folder while it is down.
    fn behind_its_back(&mut self, change: impl FnOnce(&Self)) {
        self.process.kill().and_then(|()| self.process.wait()).unwrap();
        change(self);
        self.restart();
    }
}

#[test]
fn a_file_is_followed_from_where_the_last_server_stopped() {
    let mut server = configured(STEADY, LOG);
    server.await_metric("failures_total", "log", 1);
    server.append("events.trig", &(PROLOGUE.to_owned() + &events(0..2)));
    server.await_values(0..2);

    let line = events(2..3);
    let (written, rest) = line.split_at(line.len() - 4);
    server.append("events.trig", written);
    std::thread::sleep(std::time::Duration::from_millis(600));
    server.behind_its_back(|server| server.append("events.trig", rest));
    server.await_values(0..3);

    server.append("events.trig", &format!("<urn:bad> {{ :no :time 1 }}\n{}", events(3..4)));
    server.await_values(0..4);
    let rejects = server.rejects();
    assert!(rejects.len() == 1 && rejects[0]["text"].as_str().unwrap().contains("urn:bad"));
    assert_eq!((&rejects[0]["source"], server.metric("rejected_total", "log")), (&json!("log"), 1));
}

#[test]
fn a_file_that_is_not_there_holds_up_nothing() {
    let server = configured("--max-delay 1h --idle 100ms", LOG);
    server.post(&[(0, 0)]);
    server.await_values(0..1);
}

#[test]
fn a_file_may_be_renamed_copied_or_truncated() {
    let mut server = configured(STEADY, LOG);
    let path = |name| server.folder.path().join(name);
    let [log, first, second, third] =
        ["events.trig", "events.trig.1", "events.trig.2", "events-copy"].map(path);
    let begin = |seconds| fs::write(&log, PROLOGUE.to_owned() + &events(seconds)).unwrap();
    begin(0..2);
    server.await_values(0..2);

    fs::rename(&log, first).unwrap();
    server.append("events.trig.1", &events(2..3));
    begin(3..5);
    server.await_values(0..5);

    server.behind_its_back(|server| {
        server.append("events.trig", &events(5..6));
        fs::rename(&log, second).unwrap();
        begin(6..7);
    });
    server.await_values(0..7);

    server.behind_its_back(|server| {
        server.append("events.trig", &events(7..8));
        fs::copy(&log, third).unwrap();
        begin(8..11);
    });
    server.await_values(0..11);

    begin(11..16);
    server.await_values(0..16);
    assert_eq!(server.metric("rejected_total", "log"), 0);
}

#[test]
fn sources_with_backlogs_make_none_of_each_others_events_late() {
    let padding = format!("# {}\n", "x".repeat(20_000));
    let log = |first, padding: &str| {
        let lines = (first..400).step_by(2).map(|n| events(n..n + 1) + padding);
        PROLOGUE.to_owned() + &String::from_iter(lines)
    };
    let config = format!("{LOG}\n[source.other]\ntype = \"file\"\npath = \"other.trig\"");
    // One log is read at once, and the other in several stretches.
    let files =
        [("fyke.toml", &*config), ("events.trig", &log(0, "")), ("other.trig", &log(1, &padding))];
    let server = Server::with_files("--max-delay 3s --idle 1h --config fyke.toml", &files);
    until("all have come", || {
        server.metric("passed_total", "log") + server.metric("passed_total", "other") == 400
    });
    server.send(&format!("POST /clock?until={}", second(400)), &[], "").json(200);
    server.await_values(0..400);
}

#[test]
fn tcp_takes_a_stream_and_answers_when_it_is_on_disk() {
    let address = free_address();
    let config =
        format!("[source.port]\ntype = \"tcp\"\nlisten = \"{address}\"\nformat = \"trig\"");
    let mut server = configured(STEADY, &config);
    server.await_metric("up", "port", 1);
    let finish = |mut socket: TcpStream, text: &str| {
        _ = socket.write_all(text.as_bytes()).and_then(|()| socket.shutdown(Shutdown::Write));
        io::read_to_string(socket).unwrap_or_default()
    };
    let mut socket = TcpStream::connect(&address).unwrap();
    write!(socket, "{PROLOGUE}{}", events(0..2)).unwrap();
    server.await_values(0..2);
    let receipt: Value = finish(socket, &(events(2..4) + "nonsense")).parse().unwrap();
    assert_eq!(receipt, json!({ "accepted": 4, "early": 0, "late": 0, "rejected": 1 }));

    let request =
        format!("POST / HTTP/1.1\r\nHost: localhost\r\n\r\n.\n{PROLOGUE}{}", events(4..5));
    assert_eq!(finish(TcpStream::connect(&address).unwrap(), &request), "");
    server.restart();
    server.await_values(0..4);
}
