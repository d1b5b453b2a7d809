//! A cluster that was stopped goes on at another size, and its archive is that of an unbroken run.

use std::fs;
use std::io::Read;

use fyke::archive::{Kind, Snapshot};

use super::archive::ALL;
use super::{Process, Site, readings, until, wait, words};

impl Site {
    /// The time, in seconds, of the latest match that readers see.
    pub fn archived_until(&self, archive: &str) -> i64 {
        let info = Snapshot::open(self.path(archive)).and_then(|snapshot| snapshot.info());
        let matches =
            info.into_iter().flat_map(|info| info.streams).filter(|it| it.kind == Kind::Match);
        matches.map(|stream| stream.ends.last.0 / 1_000_000).max().unwrap_or(0)
    }
}

/// A pipe's blank nodes are its own, so these have none.
pub fn named_readings(numbers: impl Iterator<Item = u64>) -> String {
    let named =
        |number| readings([number]).replace(&format!("_:o{number}"), &format!("<urn:o{number}>"));
    numbers.map(named).collect()
}

/// Kills the last process, and checks that the others notice.
pub fn kill(mut processes: Vec<Process>) {
    drop(processes.pop());
    for mut process in processes {
        let _pipe = process.child.stdin.take();
        process.wait().assert_fails_with("lost process");
    }
}

#[test]
fn pipes_go_on_from_their_snapshot_at_any_size() {
    let site = Site::with_all_queries();
    let options = format!("{ALL} -i - --input-format nquads --sorted --archive");
    let events = |count, size: usize, process: usize| {
        named_readings((0..count).filter(|number| number / 3 % size as u64 == process as u64))
    };
    let start = |size: usize, count, archive: &str| {
        let mut processes = site.start_run(size, &words(&format!("{options} {archive}")));
        (0..)
            .zip(&mut processes)
            .for_each(|(number, it)| it.feed(&events(count, size.max(1), number)));
        processes
    };
    wait(start(0, 600, "whole"));

    // Five processes have more key groups than a run of two would begin with.
    for (size, count) in [(5, 180), (2, 390)] {
        let processes = start(size, count, "parts --snapshot-interval 500ms");
        // The pipes are silent now, and what they gave must still get to the archive.
        until(|| site.archived_until("parts") == count as i64 / 30 - 1);
        kill(processes);
    }
    let ended = wait(start(3, 600, "parts"));
    assert!(
        ended.iter().all(|it| it.status == Some(0) && it.stderr.contains("resuming")),
        "{ended:?}"
    );
    site.assert_same_contents("parts", &site.contents("whole"));
}

/// Runs three processes until they have a snapshot, and kills them. Their results go to a pipe that
/// is read only until then, so they cannot finish first.
fn interrupt(site: &Site, options: &str) {
    let output = site.path("results");
    assert!(std::process::Command::new("mkfifo").arg(&output).status().unwrap().success());
    let _processes =
        site.start_run(3, &words(&format!("{options} --snapshot-interval 0s --output results")));
    let mut results = fs::File::open(&output).unwrap();
    while site.archived_until("parts") == 0 {
        results.read_exact(&mut [0; 1 << 14]).unwrap();
    }
}

#[test]
fn files_go_on_from_their_snapshot_and_all_results_are_printed() {
    let site = Site::new();
    site.write("in.nq", readings(0..7000));
    let options = "rises.fyke --entailment none -i in.nq --sorted --format jsonl --archive";
    let (expected, _) = site.complete(0, &format!("{options} whole"));
    interrupt(&site, &format!("{options} parts"));

    site.fyke("archive backup parts copy");
    let (printed, said) = site.complete(5, &format!("{options} parts"));
    assert!(said.contains("resuming a stopped run"), "{said}");
    assert!(printed == expected);
    site.assert_same_contents("parts", &site.contents("whole"));

    site.write("in.nq", readings(1..900));
    let (_, said) = site.complete(2, &format!("{options} copy"));
    assert!(said.contains("a run over other input was stopped"), "{said}");
}
