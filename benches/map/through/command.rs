//! Through the command line: a whole process, from a file to a file.

use std::fs;
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use crate::inputs::Inputs;
use crate::job::{Job, Mode, Run, UNTIL};

pub fn run(job: &Job, inputs: &mut Inputs) -> Run {
    let folder = tempfile::tempdir().unwrap();
    let (folder, mut command) = (folder.path(), Command::new(env!("CARGO_BIN_EXE_fyke")));
    let query = |(number, text)| {
        let path = folder.join(format!("q{number}.fyke"));
        fs::write(&path, text).unwrap();
        path
    };
    match job.mode {
        Mode::Sparql => command.arg("query").arg(inputs.archive(job)).arg("--file"),
        Mode::Replay => command.arg("replay").arg(inputs.archive(job)),
        Mode::Run | Mode::Archive(_) => command.args(["run", "--input"]).arg(inputs.path(job)),
    };
    command.args(job.queries.iter().enumerate().map(query)).args(job.options(folder));
    if job.mode != Mode::Sparql {
        command.args(["--until", UNTIL]);
    }
    if let Mode::Archive(keep) = job.mode {
        command.args(["--keep", keep, "--archive"]).arg(folder.join("archive"));
    }
    let output = folder.join(format!("results.{}", job.output.extension()));
    command.arg("--output").arg(&output).stderr(Stdio::piped());

    let began = Instant::now();
    let child = command.spawn().unwrap();
    let (id, (alive, has_ended)) = (child.id(), mpsc::channel::<()>());
    let watcher = std::thread::spawn(move || {
        let mut peak = None;
        while has_ended.recv_timeout(Duration::from_millis(4)) == Err(RecvTimeoutError::Timeout) {
            peak = peak.max(peak_memory(id));
        }
        peak
    });
    let ended = child.wait_with_output().unwrap();
    let (time, summary) = (began.elapsed(), String::from_utf8_lossy(&ended.stderr));
    drop(alive);
    assert!(ended.status.success(), "{summary}");
    let results = match job.mode {
        Mode::Sparql => fs::read_to_string(output).unwrap().lines().count() as u64 - 1,
        _ => summary.lines().filter_map(matches).sum(),
    };
    Run { time, results, memory: watcher.join().unwrap() }
}

/// The count in a line such as `q0: 1,234 matches; events that fitted: ...`.
fn matches(line: &str) -> Option<u64> {
    line.split_once(": ")?.1.split_once(" match")?.0.replace(',', "").parse().ok()
}

/// What `wait4` reports would include the memory of this process, which the child began as.
fn peak_memory(process: u32) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(1024 * line.trim_end_matches("kB").trim().parse::<u64>().ok()?)
}
