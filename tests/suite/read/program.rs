//! Pipes, rejects, limits and `fyke inspect`, through the program.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use super::{PREFIXES, expand};

const QUERY: &str =
    "SELECT ?v WHERE { SEQ(A) DEFINE A { ?s <http://example.org/v>|<http://e.org/v> ?v } }";

fn folder() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("q.fyke"), QUERY).unwrap();
    folder
}

fn start(folder: &Path, arguments: &str) -> Child {
    let mut command = Command::new(env!("CARGO_BIN_EXE_fyke"));
    command
        .current_dir(folder)
        .args(arguments.replace("run", "run q.fyke --format csv").split(' '));
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

/// The exit status, standard output with its lines joined by spaces, and standard error.
fn run(folder: &Path, arguments: &str, input: &str) -> (i32, String, String) {
    let mut child = start(folder, arguments);
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (
        output.status.code().unwrap(),
        text(output.stdout).lines().collect::<Vec<_>>().join(" "),
        text(output.stderr),
    )
}

fn events(seconds: &[u8]) -> String {
    let event =
        |second| expand(&format!(":e{second} AT @{second} . :e{second} {{ :s :v {second} }}\n"));
    format!("{PREFIXES}\n{}", seconds.iter().map(event).collect::<String>())
}

#[test]
fn a_pipe_waits_for_stragglers_and_keeps_late_ones() {
    let folder = folder();
    let (status, rows, errors) = run(
        folder.path(),
        "run --input - --max-delay 2s --rejects late.trig",
        &events(&[3, 1, 8, 6, 5, 9]),
    );
    assert_eq!((status, rows.as_str()), (3, "v 1 3 6 8 9"));
    assert!(errors.contains("standard input:6: the event <http://e.org/e5> is late"), "{errors}");
    let (status, rows, _) = run(folder.path(), "run --input - --input late.trig", &events(&[4, 6]));
    assert_eq!((status, rows.as_str()), (0, "v 4 5 6"));
}

#[test]
fn a_pipe_that_falls_silent_gives_up_its_events() {
    let line = r#"{"@context": {"@vocab": "http://e.org/"}, "time": "2026-01-01", "v": 1}"#;
    for (arguments, text) in [
        ("", events(&[1])),
        ("", format!("{PREFIXES}\n{}\n", expand(":o :v 1 ; AT @1 ."))),
        ("", format!("{line}\n")),
        (" --mapping m.rq", "time,v\n2026-01-01,1\n".into()),
        (" --mapping m.rq", "{\"time\": \"2026-01-01\", \"v\": 1}\n".into()),
    ] {
        let folder = folder();
        fs::write(
            folder.path().join("m.rq"),
            format!("{PREFIXES} CONSTRUCT {{ [] :time ?time ; :v ?v }} {{}}"),
        )
        .unwrap();
        let mut child = start(folder.path(), &format!("run --input - --max-delay 0{arguments}"));
        child.stdin.as_mut().unwrap().write_all(text.as_bytes()).unwrap();
        let rows = BufReader::new(child.stdout.as_mut().unwrap()).lines().take(2);
        assert_eq!(rows.map(Result::unwrap).collect::<Vec<_>>(), ["v", "1"], "{text}");
        assert!(child.wait().unwrap().success());
    }
}

#[test]
fn strict_stops_at_a_bad_record_and_nothing_overwrites_an_input() {
    let folder = folder();
    let text = events(&[1]) + ":undated { :s :v 2 }";
    fs::write(folder.path().join("in.trig"), &text).unwrap();
    let (status, _, errors) = run(folder.path(), "run --input in.trig --strict", "");
    assert!(status == 1 && errors.contains("in.trig:3"), "{errors}");
    for command in ["run -i in.trig --rejects", "run -i in.trig --output", "infer in.trig --output"]
    {
        let (status, _, errors) = run(folder.path(), &format!("{command} ./in.trig"), "");
        assert!(status == 1 && errors.contains("would overwrite the input"), "{errors}");
    }
    assert_eq!(fs::read_to_string(folder.path().join("in.trig")).unwrap(), text);
}

#[test]
fn what_inspect_prints_for_a_table_is_a_mapping() {
    let folder = folder();
    fs::write(folder.path().join("in.csv"), "When;V\n2026-01-02;2,5\n2026-01-01;1\n").unwrap();
    let output = start(folder.path(), "inspect in.csv").wait_with_output().unwrap().stdout;
    assert!(String::from_utf8_lossy(&output).contains("by up to P1D"));
    fs::write(folder.path().join("in.rq"), output).unwrap();
    assert_eq!(run(folder.path(), "run --input x:s=in.csv --mapping x:s=in.rq", "").1, "v 1 2.5");
    let (status, report, _) = run(folder.path(), "inspect x:s=in.csv --mapping x:s=in.rq", "");
    assert!(status == 0 && !report.contains("CONSTRUCT"), "{report}");
}

#[test]
fn a_table_of_results_from_a_file_is_sized_by_all_its_rows() {
    let folder = folder();
    let text = events(&[1, 2, 3]).replace(":v 3", ":v 33333");
    fs::write(folder.path().join("in.trig"), text).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_fyke"));
    let output = command.current_dir(&folder).args(["run", "q.fyke", "-i", "in.trig"]).output();
    assert_eq!(String::from_utf8(output.unwrap().stdout).unwrap(), "v\n-----\n1\n2\n33333\n");
}

#[test]
fn an_endless_line_is_refused() {
    let folder = folder();
    let line =
        std::io::Read::take(std::io::repeat(b'<'), fyke::read::limits::RECORD_BYTES as u64 + 9);
    fs::write(folder.path().join("in.nq.zst"), zstd::encode_all(line, 1).unwrap()).unwrap();
    let (status, _, errors) = run(folder.path(), "run --input in.nq.zst", "");
    assert!(status == 1 && errors.contains("in.nq.zst:1") && errors.contains("64"), "{errors}");
}
