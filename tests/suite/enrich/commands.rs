//! `fyke infer`, `fyke why` and `fyke test`, as a user runs them.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use tempfile::TempDir;

const PLANT: &str =
    "PREFIX : <http://example.org/> PREFIX rdfs: <http://www.w3.org/2000/01/rdf-schema#>
:Hot rdfs:subClassOf :Alarm . :boiler :limit 80 .";
const RULES: &str = "PREFIX : <http://example.org/>
# hot
CONSTRUCT { ?o a :Hot } WHERE { ?o :of ?m ; :value ?v . ?m :limit ?l FILTER(?v > ?l) }
# cold
CONSTRUCT { ?o a :Cold } WHERE { ?o :value ?v FILTER(?v < 0) }";
const HEADER: &str =
    "PREFIX : <http://example.org/>\nKNOWLEDGE plant.ttl\nRULES \"my rules.rq\"  # of the plant\n";

fn folder(name: &str, text: &str) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in [("plant.ttl", PLANT), ("my rules.rq", RULES), (name, text)] {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    folder
}

fn command(folder: &TempDir, arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_fyke"));
    command.current_dir(folder).args(arguments);
    command
}

/// The exit status, standard output and standard error.
fn fyke(folder: &TempDir, arguments: &[&str]) -> (i32, String, String) {
    let output = command(folder, arguments).output().unwrap();
    let [out, error] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    (output.status.code().unwrap(), out, error)
}

fn test(text: &str) -> (i32, String) {
    let (status, out, _) =
        fyke(&folder("a.fyketest", &format!("{HEADER}{text}")), &["test", "a.fyketest"]);
    (status, out)
}

#[test]
fn infer_and_why_agree() {
    let folder = folder("data.ttl", "PREFIX : <http://example.org/> :o :of :boiler ; :value 95 .");
    let files = ["data.ttl", "--knowledge", "plant.ttl", "--rules", "my rules.rq"];
    let (status, out, error) =
        fyke(&folder, &[&["infer", "--format", "ntriples"], &files[..]].concat());
    assert_eq!((status, out.lines().count()), (0, 2));
    assert!(
        error.contains("cold (my rules.rq:5), which never fired\n2 triples inferred from 4"),
        "{error}"
    );
    let (_, out, _) = fyke(&folder, &[&["why", ":o a :Alarm"], &files[..]].concat());
    assert!(out.contains("└─ :o a :Hot  [hot (my rules.rq:3)]"), "{out}");
}

#[test]
fn every_kind_of_expectation_can_hold() {
    let (status, out) = test(
        "TEST a reading (over its limit) isn't fine
         EXPECT { :boiler :limit 80 }
         EVENT { :o :of :boiler ; :value 95 }
         EXPECT { :o a :Hot, :Alarm . [] a :Hot ; :of :boiler }
         EXPECT NOT { :o a :Cold . [] a :Hot ; :of :oven }

         TEST a clash
         RULES { { ?o :value [ math:greaterThan 999 ] } => false . }
         EVENT { :o :value 1000 }
         EXPECT INCONSISTENT

         TEST queries feed each other and the knowledge
         QUERY { REGISTER :quiet AS CONSTRUCT { ?m a :Quiet } FROM STREAM :plant
                 WHERE { SEQ(A, !B WITHIN 1 MINUTE) DEFINE A { [] a :Alarm ; :of ?m } DEFINE B { [] :resets ?m } } }
         QUERY { REGISTER :named AS SELECT ?m (END(Q) AS ?at) FROM STREAM :quiet WHERE { SEQ(Q) DEFINE Q { ?m a :Quiet } } }
         QUERY { REGISTER :note AS INSERT { ?m :was :quiet } FROM STREAM :quiet WHERE { SEQ(Q) DEFINE Q { ?m a :Quiet } } }
         EVENT :first AT 10s TO 20 SECONDS ON :plant { :o :of :boiler ; :value 95 }
         UNTIL 5 minutes
         EXPECT 1 MATCH OF :quiet
         EXPECT OUTPUT OF :quiet { :boiler a :Quiet }
         EXPECT ROWS (?at ?m) { ('1970-01-01T00:01:20Z'^^xsd:dateTime :boiler) }
         EXPECT KNOWLEDGE { :boiler :was :quiet }",
    );
    assert!(
        out.ends_with("no test fired the rule cold (my rules.rq:5)\n3 passed, 0 failed\n"),
        "{out}"
    );
    assert_eq!(status, 0);
}

#[test]
fn a_failure_shows_the_difference_and_the_reason() {
    let (status, out) = test(
        "TEST triples\nEVENT { :o :of :boiler ; :value -5 }\nEXPECT { :o a :Hot }\nEXPECT NOT { :o a :Cold }\nEXPECT INCONSISTENT
         TEST rows\nQUERY { SELECT ?v WHERE { SEQ(A) DEFINE A { [] :value ?v } } }\nEVENT { :o :value 1 }\nEXPECT ROWS ?v { 2 }\nEXPECT NO MATCHES
         TEST a clash that nobody expects\nKNOWLEDGE { :a owl:differentFrom :a }\nEXPECT { :boiler :limit 80 }",
    );
    for part in [
        "FAILED  a.fyketest:4  triples",
        "line 6: triples are missing\n        - :o a :Hot",
        "fails  FILTER (-5 > 80)",
        "+ :o a :Cold\n            :o a :Cold  [cold (my rules.rq:5)]",
        "line 8: nothing is inconsistent",
        "- (2)\n        + (1)",
        "the number of matches is 1, not 0",
        "inconsistent by eq-diff1",
        "0 passed, 3 failed",
    ] {
        assert!(out.contains(part), "no {part:?} in\n{out}");
    }
    assert_eq!(status, 1);
}

#[test]
fn expected_numbers_are_compared_by_their_exact_value() {
    for (given, expected, status) in
        [("1.5e0", "1.50", 0), ("2", "2.0", 0), ("9007199254740993", "9007199254740992", 1)]
    {
        let (found, out) = test(&format!(
            "TEST t\nQUERY {{ SELECT ?n WHERE {{ SEQ(A) DEFINE A {{ ?s :n ?n }} }} }}
            EVENT {{ :a :n {given} }}\nEXPECT ROWS (?n) {{ ({expected}) }}"
        ));
        assert_eq!(found, status, "{out}");
    }
}

#[test]
fn a_mistake_in_a_test_is_pointed_at() {
    for (text, message) in [
        ("TEST empty\nEVENT { :a :b :c }", "a.fyketest:4: this test has no EXPECT"),
        ("TEST t\nEXPECT { :a :b }", "a.fyketest:5: "),
        ("TEST t\nEXPCT { :a :b :c }", "a.fyketest:5: expected PREFIX"),
        ("TEST t\nRULES gone.rq", "there is no file gone.rq"),
        ("TEST t\nEVENT AT noon {}", "expected a time"),
        ("TEST t\nEXPECT 1 MATCH", "this test has no QUERY"),
        (
            "TEST t\nRULES {\nCONSTRUCT { ?x a :A } {} }\nEXPECT { :a :b :c }",
            "a.fyketest:6: nothing in the WHERE clause binds ?x",
        ),
    ] {
        let (status, out) = test(text);
        assert!(status == 1 && out.starts_with("ERROR") && out.contains(message), "{out}");
    }
}

#[test]
fn junit_xml_has_each_outcome() {
    let folder = folder(
        "a.fyketest",
        &format!("{HEADER}TEST a <&> b\nEXPECT {{ :a :b :c }}\nTEST c\nEXPECT NOT {{ :a :b :c }}"),
    );
    assert_eq!(fyke(&folder, &["test", "--junit", "out.xml"]).0, 1);
    let xml = std::fs::read_to_string(folder.path().join("out.xml")).unwrap();
    assert!(xml.contains(r#"<testsuites tests="2" failures="1" errors="0""#), "{xml}");
    assert!(
        xml.contains(r#"name="a &lt;&amp;&gt; b""#)
            && xml.contains(r#"<failure message="line 5: triples are missing">"#),
        "{xml}"
    );
}

#[test]
fn watching_runs_again_when_a_rule_file_changes() {
    let folder = folder(
        "a.fyketest",
        &format!("{HEADER}TEST t\nEVENT {{ :o :value 1 }}\nEXPECT {{ :o a :Cold }}"),
    );
    let (reader, writer) = std::io::pipe().unwrap();
    let mut watcher = command(&folder, &["test", "--watch"])
        .stdout(writer.try_clone().unwrap())
        .stderr(writer)
        .stdin(Stdio::null())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(reader).lines().map(Result::unwrap);
    let mut verdict = || lines.by_ref().take_while(|line| line != "watching for changes").last();
    let first = verdict();
    std::fs::write(folder.path().join("new.rq"), RULES.replace("< 0", "< 5")).unwrap();
    std::fs::rename(folder.path().join("new.rq"), folder.path().join("my rules.rq")).unwrap();
    let second = verdict();
    watcher.kill().and_then(|()| watcher.wait()).unwrap();
    assert_eq!(
        [first.as_deref(), second.as_deref()],
        [Some("0 passed, 1 failed"), Some("1 passed, 0 failed")]
    );
}

#[test]
fn the_built_in_rules_and_the_examples_pass_their_tests() {
    let mut command = Command::new(env!("CARGO_BIN_EXE_fyke"));
    let output = command
        .current_dir(env!("CARGO_MANIFEST_DIR"))
        .args(["test", "ontologies", "queries"])
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&[output.stdout, output.stderr].concat())
    );
}

/// The text of the first block of code in a language on a page of the docs.
fn example(page: &str, language: &str) -> String {
    let text =
        std::fs::read_to_string(format!("{}/docs/{page}", env!("CARGO_MANIFEST_DIR"))).unwrap();
    text.split_once(&format!("```{language}\n")).unwrap().1.split_once("```").unwrap().0.into()
}

#[test]
fn the_examples_in_the_docs_work() {
    let (status, out, _) = fyke(&folder("a.fyketest", &example("testing.md", "sparql")), &["test"]);
    assert_eq!(status, 0, "{out}");
    for (language, file, conclusion) in [
        ("sparql", "r.rq", ":o :excess 15"),
        ("n3", "r.n3", ":o :excess 15"),
        ("turtle", "r.ttl", ":boiler :state :hot"),
    ] {
        let folder = folder(file, &example("rules.md", language));
        std::fs::write(
            folder.path().join("o.n3"),
            "PREFIX : <http://example.org/> :o a :Reading ; :of :boiler ; :value 95 .",
        )
        .unwrap();
        let (_, out, error) =
            fyke(&folder, &["why", conclusion, "o.n3", "plant.ttl", "--rules", file]);
        assert!(out.starts_with(&format!("{conclusion}  [")) && error.is_empty(), "{out}{error}");
    }
}
