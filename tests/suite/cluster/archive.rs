//! The parts of a cluster's archive hold what the archive of one process does.

use std::fs;

use super::{PREFIXES, Site, readings, sorted_lines, words};

/// One of each way in which a query is placed, beside `rises.fyke`.
const QUERIES: [(&str, &str); 7] = [
    (
        "feeder",
        "REGISTER :feeder AS CONSTRUCT { [] :hot ?k } WHERE { SEQ(A) DEFINE A { [] :value 22 ; :key ?k } }",
    ),
    (
        "fed",
        "SELECT ?b FROM STREAM :feeder WITHIN 2 SECONDS WHERE { SEQ(A, B) DEFINE A { [] :hot ?a } DEFINE B { [] :hot ?b } }",
    ),
    (
        "by-value",
        "SELECT ?v WITHIN 1 SECOND WHERE { SEQ(A, !N, B) DEFINE A { [] :value ?v } DEFINE N { [] :key 3 ; :value 3 } DEFINE B { [] :value ?v } }",
    ),
    (
        "keyless",
        "SELECT ?k WITHIN 1 SECOND WHERE { SEQ(A, B) DEFINE A { [] :value 1 } DEFINE B { [] :value 2 ; :key ?k } }",
    ),
    (
        "window",
        "SELECT (SUM(?v) AS ?sum) FROM NAMED WINDOW :w ON <urn:fyke:input> [RANGE 4s STEP 2s] WHERE { WINDOW :w { [] :value ?v } }",
    ),
    (
        "count",
        "REGISTER :count AS DELETE { :zeros :are ?n } INSERT { :zeros :are ?m } WHERE { SEQ(A) DEFINE A { [] :value 0 } :zeros :are ?n BIND(?n + 1 AS ?m) }",
    ),
    (
        "counted",
        "SELECT ?n WHERE { SEQ(A) DEFINE A { [] :value 5 GRAPH <urn:fyke:knowledge> { :zeros :are ?n } } }",
    ),
];
pub const ALL: &str = "rises.fyke more --knowledge zeros.ttl --entailment none";

impl Site {
    /// With the files that [`ALL`] names.
    pub fn with_all_queries() -> Self {
        let site = Self::new();
        QUERIES.iter().for_each(|(name, text)| {
            site.write(&format!("more/{name}.fyke"), format!("{PREFIXES}{text}"))
        });
        site.write("zeros.ttl", format!("{PREFIXES} :zeros :are 0 ."));
        site
    }

    /// Runs a command that must succeed, and gives what it printed.
    #[track_caller]
    pub fn fyke(&self, command: &str) -> String {
        let ended = self.start(words(command)).wait();
        assert_eq!(ended.status, Some(0), "{ended:?}");
        ended.stdout
    }

    /// Runs it to its end, and gives what all processes printed, and what the first said.
    #[track_caller]
    pub fn complete(&self, size: usize, options: &str) -> (Vec<String>, String) {
        let mut ended = self.run(size, &words(options));
        assert!(ended.iter().all(|it| it.status == Some(0)), "{ended:?}");
        (
            sorted_lines(&String::from_iter(ended.iter().map(|it| &*it.stdout))),
            ended.remove(0).stderr,
        )
    }

    /// Every graph, and all that is said of each. A record that is there twice shows twice.
    pub fn contents(&self, archive: &str) -> Vec<String> {
        self.write("all.rq", "SELECT * { GRAPH ?g { ?s ?p ?o } }");
        let graphs = self.fyke(&format!("query {archive} --file all.rq --format tsv"));
        sorted_lines(&(graphs + &self.fyke(&format!("archive export {archive} --format nquads"))))
    }

    #[track_caller]
    pub fn assert_same_contents(&self, archive: &str, expected: &[String]) {
        let found = self.contents(archive);
        let difference = found.iter().zip(expected).find(|(found, expected)| found != expected);
        assert_eq!((difference, found.len()), (None, expected.len()));
    }
}

/// Each name is used again every ten seconds, and one event comes twice.
fn events_with_reused_names() -> String {
    let renamed = |number: u64| {
        readings([number]).replace(&format!("e{number}>"), &format!("e{}>", number % 300))
    };
    (0..500).chain([498]).chain(500..900).map(renamed).collect()
}

#[test]
fn each_record_is_in_one_part_under_the_name_that_one_process_gives_it() {
    let site = Site::with_all_queries();
    site.write("in.nq", events_with_reused_names());
    for keep in ["matches", "all"] {
        let options =
            |archive: &str| format!("{ALL} -i in.nq --keep {keep} --archive {archive}-{keep}");
        let (_, alone) = site.complete(0, &options("whole"));
        let (_, said) = site.complete(3, &format!("{} --snapshot-interval 0s", options("parts")));
        assert_eq!(
            said.lines().last().unwrap().replace("parts", "whole"),
            alone.lines().last().unwrap()
        );
        let expected = site.contents(&format!("whole-{keep}"));
        assert!(expected.iter().any(|line| line.contains("urn:fyke:event:")));
        site.assert_same_contents(&format!("parts-{keep}"), &expected);

        let (_, said) = site.complete(2, &options("parts"));
        assert!(said.contains("added 0 events and 0 matches"), "{said}");
    }
}

#[test]
fn the_parts_are_replayed_copied_and_pruned_as_one() {
    let site = Site::new();
    site.write("in.nq", readings(0..900));
    site.write("known.ttl", "<urn:a> <urn:b> <urn:c> .");
    let options =
        "rises.fyke --entailment none --knowledge known.ttl -i in.nq --keep all --archive";
    site.complete(0, &format!("{options} whole"));
    site.complete(3, &format!("{options} parts"));
    let replay = |archive| {
        site.fyke(&format!("replay {archive} rises.fyke --entailment none --format jsonl"))
    };
    assert_eq!(replay("parts"), replay("whole"));

    for archive in ["whole", "parts"] {
        site.fyke(&format!("archive prune {archive} --before 1970-01-01T00:00:15Z"));
        site.fyke(&format!("archive compact {archive}"));
    }
    site.fyke("archive backup parts copy");
    site.fyke("archive verify copy");
    site.assert_same_contents("copy", &site.contents("whole"));
}

#[test]
fn what_would_give_a_wrong_archive_is_refused() {
    let site = Site::new();
    site.write("in.nq", readings(0..90));
    let options = "rises.fyke --entailment none -i in.nq --archive";
    site.complete(0, &format!("{options} whole"));
    site.complete(3, &format!("{options} parts"));
    let fails = |size, options: &str, message: &str| {
        site.run(size, &words(options)).iter().for_each(|ended| ended.assert_fails_with(message));
    };
    fails(0, &format!("{options} parts"), "parts is in parts");
    fails(2, &format!("{options} whole"), "whole was not written by a cluster");
    let summarised = site.start(words("archive compact parts --summarise --gap 1s")).wait();
    summarised.assert_fails_with("cannot be summarised");

    fs::remove_dir_all(site.path("parts/part-2")).unwrap();
    fails(2, &format!("{options} parts"), "part-2 is missing on the host of process 0");
    site.start(words("archive info parts")).wait().assert_fails_with("part-2 is missing");
}
