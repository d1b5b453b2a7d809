//! Loads `fyke serve` over loopback: `cargo bench --bench serve -- [SECONDS] [all|matches] [throughput|latency]`.
//!
//! Events have five quads. Each two share a key that never comes again, so half of them start a run,
//! and one in 250 finishes a match.

use core::fmt::NumBuffer;
use std::io::{BufRead, BufReader, IoSlice, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread::{scope, sleep};
use std::time::{Duration, Instant};

const QUERY: &str = "SELECT ?n WITHIN 1 SECOND WHERE { SEQ(A, B)
    DEFINE A { [] a <urn:Opened> ; <urn:key> ?key }
    DEFINE B { [] a <urn:Closed> ; <urn:key> ?key ; <urn:value> 249 ; <urn:number> ?n } }";
/// The time from one event to the next, which makes 50,000 a second.
const STEP_MICROS: u64 = 20;

struct Server {
    process: Child,
    address: String,
    folder: std::path::PathBuf,
}

struct Connection(BufReader<TcpStream>);

impl Server {
    fn start(keep: &str, max_delay: &str) -> Self {
        let folder = std::env::temp_dir().join(format!("fyke-load-{}", std::process::id()));
        let mut command = Command::new(env!("CARGO_BIN_EXE_fyke"));
        command.arg("serve").arg(&folder).args(["--listen", "127.0.0.1:0", "--idle", "1m"]);
        command.args(["--keep", keep, "--max-delay", max_delay]).stderr(Stdio::piped());
        let (mut process, mut line) = (command.spawn().unwrap(), String::new());
        BufReader::new(process.stderr.as_mut().unwrap()).read_line(&mut line).unwrap();
        let address = line.trim().split_once("://").expect(&line).1.into();
        let server = Self { process, address, folder };
        server.connect().call("PUT /queries/pairs", QUERY);
        server
    }

    fn connect(&self) -> Connection {
        let socket = TcpStream::connect(&self.address).unwrap();
        socket.set_nodelay(true).unwrap();
        Connection(BufReader::new(socket))
    }

    /// Its resident megabytes after each tenth of some time.
    fn watch_memory(&self, length: Duration) -> Vec<u64> {
        (0..10).inspect(|_| sleep(length / 10)).map(|_| self.megabytes()).collect()
    }

    fn megabytes(&self) -> u64 {
        let metrics = self.connect().call("GET /metrics", "");
        let bytes =
            metrics.lines().find_map(|line| line.strip_prefix("process_resident_memory_bytes "));
        bytes.unwrap().parse::<u64>().unwrap() / 1_000_000
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.process.kill().and_then(|()| self.process.wait());
        _ = std::fs::remove_dir_all(&self.folder);
    }
}

impl Connection {
    /// Sends a request, and reads the head of the answer for its length.
    fn send(&mut self, line: &str, body: &str) -> usize {
        let head = format!(
            "{line} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/n-quads\r\nContent-Length: {}\r\n\r\n",
            body.len()
        );
        let mut parts = [head.as_bytes(), body.as_bytes()].map(IoSlice::new);
        let mut parts = &mut parts[..];
        while !parts.is_empty() {
            let written = self.0.get_mut().write_vectored(parts).unwrap();
            IoSlice::advance_slices(&mut parts, written);
        }
        let head = (&mut self.0).lines().map(Result::unwrap).take_while(|line| !line.is_empty());
        head.filter_map(|line| line.strip_prefix("content-length: ")?.parse().ok())
            .last()
            .unwrap_or(0)
    }

    fn call(&mut self, line: &str, body: &str) -> String {
        let mut answer = vec![0; self.send(line, body)];
        self.0.read_exact(&mut answer).unwrap();
        String::from_utf8(answer).unwrap()
    }

    /// `text` is kept between calls, since the server shares the machine with what is done here.
    fn post(&mut self, batch: u64, size: u64, text: &mut String) {
        text.clear();
        (batch * size..(batch + 1) * size).for_each(|number| write_event(number, text));
        let answer = self.call("POST /events", text);
        assert!(answer.contains(&format!("\"accepted\":{size},")), "{answer}");
    }
}

#[rustfmt::skip]
fn write_event(n: u64, text: &mut String) {
    let (seconds, micros) = (n * STEP_MICROS / 1_000_000, n * STEP_MICROS % 1_000_000);
    // A leading 1 keeps the zeros, and is left out.
    let clock = ((100 + seconds / 3600) * 100 + seconds / 60 % 60) * 100 + seconds % 60;
    let [mut a, mut b, mut c, mut d] = std::array::from_fn(|_| NumBuffer::new());
    let (class, time) = (["Opened", "Closed"][n as usize % 2], (clock * 1_000_000 + micros).format_into(&mut a));
    let (key, value, n) = ((n / 2).format_into(&mut b), (n % 250).format_into(&mut c), n.format_into(&mut d));
    text.extend([
        "<urn:e", n, "> <http://www.w3.org/ns/prov#generatedAtTime> \"2026-01-01T",
        &time[1..3], ":", &time[3..5], ":", &time[5..7], ".", &time[7..], "Z\"^^<http://www.w3.org/2001/XMLSchema#dateTime> .\n",
        "<urn:o", n, "> <http://www.w3.org/1999/02/22-rdf-syntax-ns#type> <urn:", class, "> <urn:e", n, "> .\n",
        "<urn:o", n, "> <urn:key> <urn:k", key, "> <urn:e", n, "> .\n",
        "<urn:o", n, "> <urn:value> \"", value, "\"^^<http://www.w3.org/2001/XMLSchema#integer> <urn:e", n, "> .\n",
        "<urn:o", n, "> <urn:number> \"", n, "\"^^<http://www.w3.org/2001/XMLSchema#integer> <urn:e", n, "> .\n",
    ]);
}

/// As fast as eight connections can send batches of 2,000.
fn throughput(keep: &str, length: Duration) {
    const BATCH: u64 = 2000;
    let (server, batches, began) = (Server::start(keep, "5s"), AtomicU64::new(0), Instant::now());
    let memory: Vec<u64> = scope(|threads| {
        for _ in 0..8 {
            threads.spawn(|| {
                let (mut connection, mut text) = (server.connect(), String::new());
                while began.elapsed() < length {
                    connection.post(batches.fetch_add(1, Relaxed), BATCH, &mut text);
                }
            });
        }
        server.watch_memory(length)
    });
    let rate = (batches.into_inner() * BATCH) as f64 / began.elapsed().as_secs_f64();
    println!("{rate:.0} events/s; resident MB {memory:?}");
}

/// From when a batch of 250 is due to be made and sent, to its match on the stream of results.
fn latency(keep: &str, length: Duration) {
    const BATCH: u64 = 250;
    let server = Server::start(keep, "0s");
    let (mut sender, mut reader) = (server.connect(), server.connect());
    reader.send("GET /queries/pairs/results", "");
    let (period, began) = (Duration::from_micros(BATCH * STEP_MICROS), Instant::now());
    let due = || (0..).map(|batch| began + period * batch).take_while(|&at| at < began + length);
    let mut memory = Vec::new();
    let mut delays: Vec<Duration> = scope(|threads| {
        threads.spawn(|| memory = server.watch_memory(length));
        threads.spawn(|| {
            let mut text = String::new();
            for (batch, at) in (0..).zip(due()) {
                sleep(at.saturating_duration_since(Instant::now()));
                sender.post(batch, BATCH, &mut text);
            }
        });
        let matches = reader.0.lines().filter(|line| line.as_ref().unwrap().starts_with("data:"));
        due().zip(matches).map(|(at, _)| at.elapsed()).collect()
    });
    delays.sort();
    let [median, p90, p99] = [50, 90, 99].map(|share| delays[delays.len() * share / 100]);
    println!(
        "at 50,000 events/s: median {median:.1?}, p90 {p90:.1?}, p99 {p99:.1?}; resident MB {memory:?}"
    );
}

fn main() {
    let mut arguments = std::env::args().skip(1).filter(|argument| argument != "--bench");
    let length =
        Duration::from_secs(arguments.next().map_or(10, |seconds| seconds.parse().unwrap()));
    let keep = arguments.next().unwrap_or("all".into());
    let only = arguments.next();
    if only.as_deref() != Some("latency") {
        throughput(&keep, length);
    }
    if only.as_deref() != Some("throughput") {
        latency(&keep, length);
    }
}
