//! `fyke run --archive`, `fyke replay` and `fyke archive`, as users call them.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use super::*;

const RISE: &str = "SELECT ?a ?b WITHIN 5 SECONDS WHERE {
    SEQ(A, B) DEFINE A { [] :value ?a } DEFINE B { [] :value ?b FILTER(?b = ?a + 2) } }";

/// A folder to work in, with the query `rise.fyke`.
struct Desk(tempfile::TempDir);

/// Events numbered by their second, which is also their value. Those of odd seconds are `:Odd`.
fn trig(seconds: impl IntoIterator<Item = i64>) -> String {
    let event = |n: i64| {
        let class = if n % 2 == 1 { "Odd" } else { "Even" };
        format!(
            ":e{n} prov:generatedAtTime {} . :e{n} {{ :o{n} a :{class} ; :value {n} }}\n",
            Term::from(second(n))
        )
    };
    format!("{PROLOGUE}\n{}", seconds.into_iter().map(event).collect::<String>())
}

impl Desk {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap()).with("rise.fyke", RISE)
    }

    fn with(self, file: &str, text: &str) -> Self {
        let prologue = if file.ends_with(".trig") { "" } else { PROLOGUE };
        fs::write(self.0.path().join(file), format!("{prologue}{text}")).unwrap();
        self
    }

    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_fyke"));
        command.args(line.split(' ')).current_dir(&self.0);
        command
    }

    /// The rows of CSV without their heading, and standard error.
    fn call(&self, line: &str, status: i32) -> (String, String) {
        let done = self.command(line).output().unwrap();
        let [out, said] = [done.stdout, done.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(done.status.code(), Some(status), "{line}: {said}");
        (out.lines().skip(1).collect::<Vec<_>>().join(" "), said)
    }

    fn rows(&self, line: &str) -> String {
        self.call(&format!("{line} --format csv"), 0).0
    }

    fn ask(&self, text: &str) -> String {
        ask(self.0.path().join("a"), text)
    }

    fn values(&self) -> String {
        self.ask("SELECT ?v { GRAPH ?e { [] :value ?v } }")
    }

    fn matches(&self) -> String {
        self.ask("SELECT ?a ?b { GRAPH ?m { [] fyke:a ?a ; fyke:b ?b } }")
    }
}

#[test]
fn a_match_links_to_its_query_its_events_and_their_steps() {
    let desk = Desk::new().with("in.trig", &trig([2, 0, 1]));
    for _ in 0..2 {
        assert_eq!(desk.rows("run rise.fyke -i in.trig --archive a"), "0,2");
        let links = "SELECT ?q ?a ?b { ?m a fyke:Match ; fyke:query ?q ; fyke:step:A ?a ; fyke:step:B ?b ; prov:wasDerivedFrom ?a, ?b }";
        assert_eq!(desk.ask(links), "urn:fyke:query:rise :e0 :e2");
        assert_eq!(desk.values(), "0, 2");
    }
    assert!(desk.call("replay a rise.fyke", 0).1.contains("does not have every event"));
}

#[test]
fn what_is_kept_can_depend_on_stream_and_class() {
    for (keep, values, matches) in [
        ("none", "", ""),
        ("all --keep urn:x:Even=none", "1, 3, 9", "1 3, 4 6"),
        ("none --keep urn:x:late=all", "8, 9", ""),
        ("urn:x:late=all --keep urn:x:Odd=matches", "1, 3, 4, 6, 8", "1 3, 4 6"),
    ] {
        let desk =
            Desk::new().with("early.trig", &trig([1, 3, 4, 6])).with("late.trig", &trig([8, 9]));
        let desk = desk.with("rise.fyke", &RISE.replace("?b = ?a + 2", "?b = ?a + 2 && ?b < 8"));
        desk.rows(&format!(
            "run rise.fyke -i early.trig -i urn:x:late=late.trig --archive a --keep {keep}"
        ));
        assert_eq!((&*desk.values(), &*desk.matches()), (values, matches), "{keep}");
    }
}

#[test]
fn open_runs_carry_over_files_that_follow_repeat_or_grow() {
    let desk = Desk::new()
        .with("1.trig", &trig([1, 0]))
        .with("2.trig", &trig(2..4))
        .with("old.trig", &trig([-5]));
    let next = "run rise.fyke --archive a --keep-open -i";
    assert_eq!(desk.rows(&format!("{next} 1.trig")), "");
    assert_eq!(desk.rows(&format!("{next} 2.trig")), "0,2 1,3");
    assert_eq!(desk.rows(&format!("{next} 1.trig")), "");
    let desk = desk.with("2.trig", &trig(2..5));
    assert_eq!(desk.rows(&format!("{next} 2.trig")), "2,4");
    assert!(desk.call(&format!("{next} old.trig"), 1).1.contains("--drop-open"));

    let desk =
        desk.with("rise.fyke", &RISE.replace("5 SECONDS", "6 SECONDS")).with("3.trig", &trig(5..8));
    let (rows, said) = desk.call(&format!("{next} 3.trig --format csv"), 0);
    assert!(
        rows == "5,7" && said.contains("has changed, so its 2 open run(s) are dropped"),
        "{said}"
    );
    assert_eq!(desk.matches(), "0 2, 1 3, 2 4, 5 7");
}

#[test]
fn a_killed_live_run_goes_on_and_is_read_meanwhile() {
    let desk = Desk::new().with("rest.trig", &trig(3..6));
    let mut live = desk.command(
        "run rise.fyke -i - --input-format trig --max-delay 0 --archive a --keep all --format csv",
    );
    let mut live =
        live.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    live.stdin.as_mut().unwrap().write_all(trig(0..3).as_bytes()).unwrap();
    assert_eq!(
        BufReader::new(live.stdout.as_mut().unwrap()).lines().nth(1).unwrap().unwrap(),
        "0,2"
    );
    let committed = |_| {
        std::thread::sleep(std::time::Duration::from_millis(20));
        desk.values() == "0, 1, 2"
    };
    assert!((0..1000).any(committed));
    assert!(desk.call("run rise.fyke -i rest.trig --archive a", 1).1.contains("one writer"));
    live.kill().and_then(|()| live.wait()).unwrap();

    assert_eq!(desk.rows("run rise.fyke -i rest.trig --archive a --keep all"), "1,3 2,4 3,5");
    assert_eq!(desk.values(), "0, 1, 2, 3, 4, 5");
}

#[test]
fn replay_runs_on_into_input_with_no_gap_or_overlap() {
    let odd = "SELECT ?v WHERE { SEQ(A) DEFINE A { [] a :Wanted ; :value ?v } }";
    let desk = Desk::new()
        .with("old.trig", &trig([0, 1, 3, 4, 5]))
        .with("new.trig", &trig([4, 2, 5, 6, 7]));
    let desk = desk
        .with("odd.fyke", odd)
        .with("k.ttl", ":Odd <http://www.w3.org/2000/01/rdf-schema#subClassOf> :Wanted .");
    desk.rows("run rise.fyke -i old.trig --archive a --keep all --knowledge k.ttl");
    assert_eq!(desk.ask("SELECT ?o { ?o a :Wanted }"), ":o1, :o3, :o5");
    assert_eq!(desk.rows("replay a odd.fyke"), "1 3 5");
    assert_eq!(
        desk.rows("replay a odd.fyke --from 1970-01-01T00:00:03Z --to 1970-01-01T00:00:05Z"),
        "3"
    );
    assert_eq!(desk.rows("replay a rise.fyke -i new.trig"), "0,2 1,3 2,4 3,5 4,6 5,7");

    let desk = desk.with("sum.fyke", "SELECT (?a + ?b AS ?sum) FROM STREAM fyke:query:rise WHERE { SEQ(M) DEFINE M { [] fyke:a ?a ; fyke:b ?b } }");
    assert_eq!(desk.rows("replay a sum.fyke"), "4 8");
}

#[test]
fn a_tail_reads_what_ended_before_its_match_began() {
    let sum = "SELECT ?v ?sum WHERE { SEQ(A) DEFINE A { [] :value ?v }
        { SELECT (SUM(?old) AS ?sum) { GRAPH fyke:archive { [] :value ?old } } } }";
    let desk =
        Desk::new().with("sum.fyke", sum).with("1.trig", &trig(1..4)).with("2.trig", &trig(4..6));
    assert!(desk.call("run sum.fyke -i 1.trig", 1).1.contains("--archive"));
    assert_eq!(desk.rows("run sum.fyke -i 1.trig --archive a"), "1,0 2,1 3,3");
    assert_eq!(desk.rows("run sum.fyke -i 2.trig --archive a"), "4,6 5,10");
    assert_eq!(desk.rows("replay a sum.fyke"), "1,0 2,1 3,3 4,6 5,10");
}

#[test]
fn an_export_reads_back_as_the_same_events() {
    let desk = Desk::new().with("in.trig", &trig(0..4));
    desk.rows("run rise.fyke -i urn:x:s=in.trig --archive a --keep all");
    desk.call("archive export a --only events -o out.nq", 0);
    assert_eq!(desk.rows("run rise.fyke -i out.nq --archive b --keep all"), "0,2 1,3");
    assert_eq!(desk.rows("archive export a"), desk.rows("archive export b"));

    desk.call("archive backup a c", 0);
    assert!(
        desk.call("archive prune c --older-than 500ms", 0)
            .1
            .contains("deleted 2 events and 1 match")
    );
    assert!(desk.call("archive verify c", 0).1.contains("is sound"));
    assert!(desk.rows("archive info c").starts_with("event,urn:x:s,2,1970-01-01T00:00:01Z,"));
}

/// `tests/fixtures/archive-1` was written by the first release of the format, and is never changed.
#[test]
fn an_archive_of_version_1_is_still_read() {
    let desk = Desk::new().with("more.trig", &trig([3, 8]));
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/archive-1");
    assert!(fyke::archive::backup(&fixture, &desk.0.path().join("a")).unwrap().verify().is_empty());
    assert_eq!(desk.matches(), "0 2, 1 3");
    assert_eq!(desk.ask("SELECT ?p ?v { :o3 ?p ?v FILTER(isLiteral(?v)) }"), ":value 3");
    assert_eq!(desk.ask("SELECT ?v { GRAPH ?e { :again :says ?v } ?e fyke:name :e0 }"), "007, hej");
    assert_eq!(
        desk.ask("ASK { GRAPH :e1 { :o1 a :Wanted } GRAPH fyke:knowledge { :Odd ?p :Wanted } }"),
        "true"
    );
    assert!(
        desk.call("run rise.fyke -i more.trig --archive a --keep all", 0)
            .1
            .contains("added 1 event")
    );
}
