//! Times clusters of one-thread processes on loopback: `cargo bench --bench cluster -- [speed|shares] [EVENTS]`.
//!
//! Events have five quads, and come one a millisecond with five types and 1,000 keys. CPU times are
//! read from `/proc`, so it needs Linux.

use std::fs::{self, File};
use std::io::{BufWriter, Read, Write};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Instant;

const ROUNDS: usize = 3;
const KEYS: f64 = 1000.;
const BY_SENSOR: &str = "PARTITION BY ?s { ?o sosa:madeBySensor ?s }";
const STEPS: &str = "DEFINE A { ?o a :A } DEFINE B { ?o a :B } DEFINE C { ?o a :C }";
const RISE: &str = "SEQ(A, B, C) DEFINE A { ?o a :A ; sosa:hasSimpleResult ?x }
    DEFINE B { ?o a :B ; sosa:hasSimpleResult ?y FILTER(?y > ?x) } DEFINE C { ?o a :C }";

fn query(last: &str, clauses: &str, body: &str) -> String {
    format!(
        "PREFIX : <http://example.org/> PREFIX sosa: <http://www.w3.org/ns/sosa/>
        SELECT (EVENT(A) AS ?first) (EVENT({last}) AS ?last) WITHIN 10 SECONDS {clauses} WHERE {{ {body} }}"
    )
}

fn workloads() -> [(&'static str, String); 5] {
    let keyed = |last, options, body: &str| query(last, &format!("{BY_SENSOR} {options}"), body);
    [
        ("sequence", keyed("C", "", RISE)),
        ("kleene", keyed("C", "SKIP PAST LAST EVENT", &format!("SEQ(A, B+, C) {STEPS}"))),
        ("negation", keyed("C", "", &format!("SEQ(A, !B, C) {STEPS}"))),
        ("absence", keyed("A", "", "SEQ(A, !B) DEFINE A { ?o a :A } DEFINE B { ?o a :B }")),
        ("any", keyed("C", "MATCH ANY", &format!("SEQ(A, B, C) {STEPS}"))),
    ]
}

/// `key` makes a key of a number between 0 and 1.
fn write_events(path: &Path, count: u64, key: impl Fn(f64) -> f64) -> std::io::Result<()> {
    const EX: &str = "http://example.org/";
    const W3: &str = "http://www.w3.org/";
    let (mut out, mut state) = (BufWriter::with_capacity(1 << 20, File::create(path)?), 1_u64);
    let mut draw = || {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 11) as f64 / (1_u64 << 53) as f64
    };
    for n in 0..count {
        let (hour, minute, second) = (n / 3_600_000, n / 60_000 % 60, n / 1000 % 60);
        let time = format!("2026-01-01T{hour:02}:{minute:02}:{second:02}.{:03}Z", n % 1000);
        let class = ["A", "B", "C", "D", "E"][(draw() * 5.) as usize];
        let (key, value) = (key(draw()) as u64, (draw() * 1000.) as u64);
        let (g, o) = (format!("<{EX}e{n}>"), format!("<{EX}o{n}>"));
        writeln!(
            out,
            "{g} <{W3}ns/prov#generatedAtTime> \"{time}\"^^<{W3}2001/XMLSchema#dateTime> .\n\
             {o} <{W3}1999/02/22-rdf-syntax-ns#type> <{EX}{class}> {g} .\n\
             {o} <{W3}ns/sosa/madeBySensor> <{EX}s{key}> {g} .\n\
             {o} <{W3}ns/sosa/observedProperty> <{EX}temp> {g} .\n\
             {o} <{W3}ns/sosa/hasSimpleResult> \"{value}\"^^<{W3}2001/XMLSchema#integer> {g} ."
        )?;
    }
    out.into_inner()?.sync_all()
}

/// What one process did.
struct Work {
    cpu_seconds: f64,
    said: String,
}

impl Work {
    fn of(mut child: Child) -> Self {
        let mut said = String::new();
        child.stderr.take().unwrap().read_to_string(&mut said).unwrap();
        // Its times are there until it is waited for, in hundredths of a second.
        let stat = fs::read_to_string(format!("/proc/{}/stat", child.id())).unwrap();
        let ticks = stat.split(' ').skip(13).take(2).map(|ticks| ticks.parse::<f64>().unwrap());
        assert!(child.wait().unwrap().success(), "{said}");
        Self { cpu_seconds: ticks.sum::<f64>() / 100., said }
    }

    /// The number after some words of its summary, with its unit if that is one of bytes.
    fn figure(&self, after: &str) -> f64 {
        let mut words = self.said.split_once(after).expect(&self.said).1.split_whitespace();
        let number: f64 = words.next().unwrap().replace([',', ';'], "").parse().unwrap();
        let unit =
            words.next().and_then(|it| ["kB", "MB", "GB"].iter().position(|unit| it == *unit));
        number * unit.map_or(1., |power| 1000_f64.powi(power as i32 + 1))
    }
}

/// A folder with the events.
struct Site {
    folder: PathBuf,
    events: u64,
}

impl Site {
    /// Runs so many processes, or for 0 one with no `--cluster`. Also gives the wall time.
    fn run(&self, size: usize, query: &str, options: &[&str]) -> (f64, Vec<Work>) {
        fs::write(self.folder.join("q.fyke"), query).unwrap();
        _ = fs::remove_dir_all(self.folder.join("archive"));
        let ports = Vec::from_iter((0..size).map(|_| TcpListener::bind("127.0.0.1:0").unwrap()));
        let addresses = ports.into_iter().map(|port| port.local_addr().unwrap().to_string());
        let addresses = Vec::from_iter(addresses).join(",");
        let start = |process: usize| {
            let mut command = Command::new(env!("CARGO_BIN_EXE_fyke"));
            command.args(["run", "q.fyke", "--input", "events.nq", "--format", "csv"]);
            command.args(["--threads", "1", "--until", "2030-01-01T00:00:00Z"]).args(options);
            if size > 0 {
                command.args(["--cluster", &addresses, "--process", &process.to_string()]);
            }
            let output = File::create(self.folder.join(format!("{process}.csv"))).unwrap();
            command.current_dir(&self.folder).stdout(output).stderr(Stdio::piped()).spawn().unwrap()
        };
        let began = Instant::now();
        let children = Vec::from_iter((0..size.max(1)).map(start));
        let work = children.into_iter().map(Work::of).collect();
        (began.elapsed().as_secs_f64(), work)
    }

    /// Takes turns between one process and two, since the speed of a machine drifts.
    fn speed(&self) {
        println!(
            "| Workload | One process, events/s | Two processes, events/s | Ratio |\n|---|--:|--:|--:|"
        );
        for (name, query) in workloads() {
            let mut best = [f64::MAX; 2];
            for _ in 0..ROUNDS {
                let [one, two] = [0, 2].map(|size| self.run(size, &query, &[]));
                assert_eq!(one.1[0].figure("\nq: "), two.1[0].figure("\nq: "));
                best = [best[0].min(one.0), best[1].min(two.0)];
            }
            let [one, two] = best.map(|seconds| self.events as f64 / seconds);
            println!("| {name} | {one:.0} | {two:.0} | {:.2} |", two / one);
        }
    }

    fn shares(&self, name: &str, sizes: &[usize], query: &str, options: &[&str]) {
        for &size in sizes {
            let alone = self.run(0, query, options).1.remove(0);
            let (_, work) = self.run(size, query, options);
            assert_eq!(work[0].figure("\nq: "), alone.figure("\nq: "));
            let total = |of: &dyn Fn(&Work) -> f64| work.iter().map(of).sum::<f64>();
            let range = |of: &dyn Fn(&Work) -> f64| {
                let shares = || work.iter().map(|own| 100. * of(own) / total(of));
                format!("{:.1}–{:.1}%", shares().fold(100., f64::min), shares().fold(0., f64::max))
            };
            println!(
                "| {name} | {size} | {:.0} | {} | {} | {} | {:.2} |",
                total(&|it| it.figure("sent ")) / self.events as f64,
                range(&|it| it.figure("read ")),
                range(&|it| it.figure("taken ")),
                range(&|it| it.cpu_seconds),
                total(&|it| it.cpu_seconds) / alone.cpu_seconds,
            );
        }
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        _ = fs::remove_dir_all(&self.folder);
    }
}

fn main() -> std::io::Result<()> {
    let is_left_out = |other: &str| std::env::args().any(|argument| argument == other);
    let events = std::env::args().find_map(|argument| argument.parse().ok()).unwrap_or(2_000_000);
    let folder = std::env::temp_dir().join(format!("fyke-cluster-{}", std::process::id()));
    fs::create_dir(&folder)?;
    let (input, site) = (folder.join("events.nq"), Site { folder, events });
    write_events(&input, events, |draw| draw * KEYS)?;
    if !is_left_out("shares") {
        site.speed();
    }
    if !is_left_out("speed") {
        println!(
            "\n| Case | Workers | Bytes an event | Read | Taken | CPU | All CPU, against one |"
        );
        println!("|---|--:|--:|--:|--:|--:|--:|");
        let [(_, sequence), (_, kleene), ..] = workloads();
        site.shares("sequence", &[2, 4, 8, 16], &sequence, &[]);
        site.shares("sequence, `--archive`", &[2, 4, 8], &sequence, &["--archive", "archive"]);
        let keyless = query("C", "", &format!("SEQ(A, B, C) {}", STEPS.replace("?o", "[]")));
        site.shares("no key", &[2, 4, 8], &keyless, &[]);
        write_events(&input, events, |draw| KEYS.powf(draw))?;
        site.shares("kleene, keys by Zipf's law", &[2, 4, 8], &kleene, &[]);
    }
    Ok(())
}
