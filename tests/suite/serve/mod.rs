//! `fyke serve`, as a program on a port of its own.

mod access;
mod client;
mod connectors;
mod events;
mod knowledge;
mod limits;
mod queries;
mod recovery;

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use fyke::model::{Duration, Term, Time};
use serde_json::Value;
use tempfile::TempDir;

use self::client::{Client, Reply};

const PROLOGUE: &str = "PREFIX : <http://example.org/> PREFIX prov: <http://www.w3.org/ns/prov#> \
                        PREFIX rdfs: <http://www.w3.org/2000/01/rdf-schema#>\n";
const RISE: &str = "SELECT ?from ?to WITHIN 10 SECONDS WHERE { SEQ(A, B)
    DEFINE A { [] :value ?from } DEFINE B { [] :value ?to FILTER(?to > ?from) } }";
/// A clock that only events move.
const STEADY: &str = "--max-delay 0s --idle 1h --entailment rdfs";

struct Server {
    process: Child,
    client: Client,
    folder: TempDir,
    arguments: String,
}

fn second(n: i64) -> Time {
    "2026-01-01T00:00:00Z".parse::<Time>().unwrap() + Duration::seconds(n)
}

/// Events as their seconds and their values.
fn trig(events: &[(i64, i64)]) -> String {
    let event = |&(at, value): &(i64, i64)| {
        let time = Term::from(second(at));
        format!(
            "<urn:e{at}> prov:generatedAtTime {time} . <urn:e{at}> {{ <urn:o{at}> a :Probe ; :value {value} }}\n"
        )
    };
    format!("{PROLOGUE}{}", events.iter().map(event).collect::<String>())
}

#[track_caller]
fn until(what: &str, mut holds: impl FnMut() -> bool) {
    let began = std::time::Instant::now();
    while !holds() {
        assert!(began.elapsed().as_secs() < 90, "waited in vain until {what}");
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
}

fn command(folder: &Path, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_fyke"));
    command.args(["serve", "data"]).args(arguments.split(' ')).current_dir(folder);
    command
}

fn launch(folder: &Path, arguments: &str) -> (Child, Client) {
    let mut command = command(folder, &format!("--listen 127.0.0.1:0 {arguments}"));
    let mut process = command.stderr(Stdio::piped()).spawn().unwrap();
    let mut said = Vec::new();
    // What follows that line is left for the test to read.
    let log = BufReader::with_capacity(1, process.stderr.as_mut().unwrap());
    for line in log.lines().map(Result::unwrap) {
        match line.strip_prefix("listening on ").and_then(|url| url.split_once("://")) {
            Some((_, address)) => return (process, Client::new(address)),
            None => said.push(line),
        }
    }
    panic!("the server ended with {:?}: {said:?}", process.wait());
}

impl Server {
    fn start(arguments: &str) -> Self {
        Self::with_files(arguments, &[])
    }

    fn with_files(arguments: &str, files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        files
            .iter()
            .for_each(|(name, text)| std::fs::write(folder.path().join(name), text).unwrap());
        let (process, client) = launch(folder.path(), arguments);
        Self { process, client, folder, arguments: arguments.into() }
    }

    #[cfg(unix)]
    fn terminate(&self) {
        let signal = format!("kill -TERM {}", self.process.id());
        Command::new("sh").args(["-c", &signal]).status().unwrap();
    }

    /// Kills it, unless it has ended, and starts it again.
    fn restart(&mut self) {
        _ = self.process.kill();
        self.process.wait().unwrap();
        (self.process, self.client) = launch(self.folder.path(), &self.arguments);
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

impl std::ops::Deref for Server {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

impl Client {
    fn get(&self, path: &str) -> Reply {
        self.send(&format!("GET {path}"), &[], "")
    }

    /// Sends text that uses the prefixes.
    fn text(&self, line: &str, media_type: &str, text: &str) -> Reply {
        self.send(line, &[("Content-Type", media_type)], format!("{PROLOGUE}{text}"))
    }

    fn put(&self, name: &str, query: &str) -> Reply {
        self.text(&format!("PUT /queries/{name}"), "text/plain", query)
    }

    fn post(&self, events: &[(i64, i64)]) -> Value {
        self.text("POST /events", "application/trig", &trig(events)).json(200)
    }

    fn update(&self, update: &str) -> Reply {
        self.text("POST /sparql", "application/sparql-update", update)
    }

    /// The rows of a SPARQL query, as CSV.
    fn rows(&self, query: &str) -> Vec<String> {
        let headers = [("Content-Type", "application/sparql-query"), ("Accept", "text/csv")];
        let reply = self.send("POST /sparql", &headers, format!("{PROLOGUE}{query}"));
        reply.text(200).lines().skip(1).map(String::from).collect()
    }

    /// The archived matches of [`RISE`].
    fn rises(&self) -> Vec<String> {
        self.rows("SELECT ?from ?to { [] fyke:from ?from ; fyke:to ?to } ORDER BY ?from ?to")
    }
}
