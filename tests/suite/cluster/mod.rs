//! Real processes on loopback give what one process gives.

#![cfg(all(feature = "cli", unix))]

mod archive;
mod corpus;
mod failures;
mod inputs;
#[cfg(feature = "kafka")]
mod kafka;
#[cfg(target_os = "linux")]
mod namespaces;
mod recovery;

use std::ffi::{OsStr, OsString};
use std::fmt::Write;
use std::fs::{self, File};
use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU16, Ordering::Relaxed};

use tempfile::TempDir;

const PREFIXES: &str = "PREFIX : <urn:x:> ";
/// Keyed, with an absence that a later event or the clock decides.
const RISES: &str = "SELECT (EVENT(A) AS ?a) (EVENT(B) AS ?b) ?o WITHIN 3 SECONDS PARTITION BY ?k { ?s :key ?k }
    WHERE { SEQ(A, B, !C) DEFINE A { ?o :value ?x } DEFINE B { [] :value ?y FILTER(?y > ?x) } DEFINE C { [] :value 0 } }";

/// Free addresses. On Linux the host is this process's own, so ports are counted off and not tried:
/// a child that another test is starting would hold on to the socket for a moment.
fn addresses(count: usize) -> String {
    static NEXT_PORT: AtomicU16 = AtomicU16::new(20_000);
    if cfg!(target_os = "linux") {
        let [_, high, middle, low] = std::process::id().to_be_bytes();
        let host = Ipv4Addr::new(127, high + 1, middle, low);
        let address = |_| format!("{host}:{}", NEXT_PORT.fetch_add(1, Relaxed));
        return Vec::from_iter((0..count).map(address)).join(",");
    }
    let bind = |_| TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let listeners: Vec<_> = (0..count).map(bind).collect();
    Vec::from_iter(listeners.iter().map(|it| it.local_addr().unwrap().to_string())).join(",")
}

/// Readings in N-Quads, three to an instant and ten instants to a second, with blank subjects.
fn readings(numbers: impl IntoIterator<Item = u64>) -> String {
    let mut text = String::new();
    for number in numbers {
        let (name, noise) = (format!("<urn:x:e{number}>"), fyke::model::mix(1, number));
        let time = fyke::model::Term::from(fyke::model::Time((number / 3 * 100_000) as i64));
        writeln!(text, "{name} <http://www.w3.org/ns/prov#generatedAtTime> {time} .").unwrap();
        for (property, value) in [("key", noise % 11), ("value", noise / 11 % 23)] {
            let value = fyke::model::Term::from(value as i64);
            writeln!(text, "_:o{number} <urn:x:{property}> {value} {name} .").unwrap();
        }
    }
    text
}

/// A folder in which processes run.
struct Site(TempDir);

/// A process that is killed if the test ends first.
struct Process {
    child: Child,
    outputs: [PathBuf; 2],
}

#[derive(Debug)]
struct Ended {
    status: Option<i32>,
    stdout: String,
    stderr: String,
}

impl Site {
    fn new() -> Self {
        let site = Self(tempfile::tempdir().unwrap());
        site.write("rises.fyke", format!("{PREFIXES}{RISES}"));
        site
    }

    fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    fn spawn(&self, mut command: Command) -> Process {
        let file = || tempfile::NamedTempFile::new_in(&self.0).unwrap().keep().unwrap().1;
        let outputs = [file(), file()];
        let [stdout, stderr] = outputs.each_ref().map(|path| File::create(path).unwrap());
        command.current_dir(&self.0).stdin(Stdio::piped()).stdout(stdout).stderr(stderr);
        Process { child: command.spawn().unwrap(), outputs }
    }

    fn start(&self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Process {
        let mut command = Command::new(env!("CARGO_BIN_EXE_fyke"));
        command.args(arguments);
        self.spawn(command)
    }

    /// Starts `fyke run` in so many processes, or for 0 in one with no `--cluster`.
    fn start_run(&self, size: usize, arguments: &[OsString]) -> Vec<Process> {
        let addresses = addresses(size);
        let start = |process: usize| {
            let own = words(&format!("--cluster {addresses} --process {process}"));
            let own = own.iter().filter(|_| size > 0);
            self.start(words("run --threads 1").iter().chain(arguments).chain(own))
        };
        (0..size.max(1)).map(start).collect()
    }

    fn run(&self, size: usize, arguments: &[OsString]) -> Vec<Ended> {
        wait(self.start_run(size, arguments))
    }

    /// Checks that clusters of some sizes give the results, the status and the counts of one process.
    /// Gives the results, and what the processes of the last cluster said.
    fn compare(&self, sizes: &[usize], arguments: &[OsString]) -> (Vec<String>, Vec<Ended>) {
        let run = |size| {
            let folder = tempfile::tempdir().unwrap();
            let output = [words("--format nquads --output"), vec![folder.path().into()]].concat();
            let ended = self.run(size, &[arguments, &output].concat());
            assert!(ended.iter().all(|it| it.stdout.is_empty()), "{ended:?}");
            let files = walkdir::WalkDir::new(&folder).into_iter().map(Result::unwrap);
            let texts = files.filter_map(|file| fs::read_to_string(file.path()).ok());
            (sorted_lines(&texts.collect::<String>()), ended)
        };
        let (expected, alone) = run(0);
        let mut last = Vec::new();
        for &size in sizes {
            let (results, ended) = run(size);
            assert!(ended.iter().all(|it| it.status == alone[0].status), "{alone:?}\n{ended:?}");
            assert_eq!(ended[0].summary(), alone[0].summary(), "in {size} processes");
            assert!(results == expected, "in {size} processes: {results:#?}\n{expected:#?}");
            last = ended;
        }
        (expected, last)
    }
}

impl Ended {
    /// The count of events, and all that is said of the queries.
    fn summary(&self) -> Vec<&str> {
        let mut lines = self.stderr.lines().skip_while(|line| !line.contains(" events/s)"));
        let events = lines.next().unwrap_or_else(|| panic!("no summary: {}", self.stderr));
        let (count, rest) = (events.split(" in ").next(), events.split(')').nth(1));
        // What a stopped query has counted depends on where its last batch ended.
        let lines = lines.filter(|line| self.status != Some(1) || !line.contains("that fitted"));
        count.into_iter().chain(rest).chain(lines).collect()
    }

    #[track_caller]
    fn assert_fails_with(&self, message: &str) {
        assert!(self.status == Some(1) && self.stderr.contains(message), "{self:?}");
        assert!(!self.stderr.contains("panicked"), "{}", self.stderr);
    }
}

impl Process {
    fn wait(mut self) -> Ended {
        until(|| self.child.try_wait().unwrap().is_some());
        let status = self.child.wait().unwrap().code();
        let [stdout, stderr] =
            self.outputs.each_ref().map(|path| fs::read_to_string(path).unwrap());
        Ended { status, stdout, stderr }
    }

    fn feed(&mut self, text: &str) {
        std::io::Write::write_all(self.child.stdin.as_mut().unwrap(), text.as_bytes()).unwrap();
    }

    fn printed(&self) -> String {
        fs::read_to_string(&self.outputs[0]).unwrap()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

/// Closes their standard inputs, and waits for them.
fn wait(mut processes: Vec<Process>) -> Vec<Ended> {
    processes.iter_mut().for_each(|process| process.child.stdin = None);
    processes.into_iter().map(Process::wait).collect()
}

#[track_caller]
fn until(mut holds: impl FnMut() -> bool) {
    let started = std::time::Instant::now();
    while !holds() {
        assert!(started.elapsed().as_secs() < 60, "it never happened");
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
}

fn words(text: &str) -> Vec<OsString> {
    text.split_whitespace().map(OsString::from).collect()
}

fn sorted_lines(text: &str) -> Vec<String> {
    let mut lines: Vec<_> = text.lines().map(String::from).collect();
    lines.sort();
    lines
}
