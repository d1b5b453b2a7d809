//! Each kind of input is shared out, with the answer and the messages of one process.

use std::io::Write;

use super::{Ended, PREFIXES, Site, readings, sorted_lines, until, wait, words};

/// How many events each process says that it has read.
pub fn reads(ended: &[Ended]) -> Vec<u64> {
    let read = |it: &Ended| {
        let count = it.stderr.split("events read ").nth(1).unwrap().split(", ").next().unwrap();
        count.replace(',', "").parse().unwrap()
    };
    ended.iter().map(read).collect()
}

/// Compares three processes with one, and gives what each has read.
fn compare(site: &Site, options: &str) -> Vec<u64> {
    let (results, ended) =
        site.compare(&[3], &words(&format!("rises.fyke --entailment none {options}")));
    assert!(results.len() > 100);
    reads(&ended)
}

#[track_caller]
fn assert_shared(reads: &[u64]) {
    assert!(reads.iter().sum::<u64>() == 900 && reads.iter().all(|&read| read > 200), "{reads:?}");
}

#[test]
fn a_file_is_shared_whether_it_is_sorted_packed_or_neither() {
    let site = Site::new();
    site.write("sorted.nq", readings(0..900));
    site.write("shuffled.nq", readings((0..900).map(|number| number * 37 % 900)));
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packer.write_all(readings(0..900).as_bytes()).unwrap();
    site.write("packed.nq.gz", packer.finish().unwrap());
    for options in ["sorted.nq", "sorted.nq --sorted", "shuffled.nq", "packed.nq.gz"] {
        assert_shared(&compare(&site, &format!("--input {options}")));
    }
}

#[test]
fn ties_go_by_input_then_file_then_position() {
    let site = Site::new();
    for file in 0..6 {
        let numbers = (file * 150..file * 150 + 150).filter(|number| number % 3 != 1);
        site.write(&format!("days/{file}.nq"), readings(numbers));
    }
    site.write("others.nq", readings((0..900).filter(|number| number % 3 == 1)));
    assert_shared(&compare(&site, "--input others.nq --input days"));
}

#[test]
fn a_table_is_shared() {
    let site = Site::new();
    let row = |number: u64| {
        let (minute, second) = (number / 10 / 60, number / 10 % 60);
        format!(
            "2026-01-01T00:{minute:02}:{second:02}Z,{},{},\"two\nlines\"\n",
            number % 7,
            number * 5 % 23
        )
    };
    site.write(
        "table.csv",
        format!("time,key,value,note\n{}", String::from_iter((0..900).map(row))),
    );
    site.write("map.rq", format!("{PREFIXES} CONSTRUCT {{ [] :key ?key ; :value ?value ; <http://www.w3.org/ns/sosa/resultTime> ?time }} WHERE {{}}"));
    assert_shared(&compare(&site, "--input table.csv --mapping map.rq"));
}

#[test]
fn scattered_statements_are_gathered_by_one_process() {
    let site = Site::new();
    site.write("scattered.nq", sorted_lines(&readings(0..900)).join("\n"));
    assert_eq!(compare(&site, "--input scattered.nq"), [900, 0, 0]);
}

#[test]
fn the_parts_of_a_graph_are_joined_across_stripes() {
    let site = Site::new();
    site.write(
        "both.fyke",
        format!("{PREFIXES} SELECT ?s WHERE {{ SEQ(A) DEFINE A {{ ?s :first 1 ; :second 1 }} }}"),
    );
    let time = "<http://www.w3.org/ns/sosa/resultTime> \"2026-01-01T00:00:00Z\"";
    let part = |graph: usize, property| {
        let one = fyke::model::Term::from(1);
        format!(
            "<urn:s> {time} <urn:g{graph}> .\n<urn:s> <urn:x:{property}> {one} <urn:g{graph}> .\n"
        )
    };
    let between: String = (1..40).map(|graph| part(graph, "first")).collect();
    site.write("parts.nq", [part(0, "first"), between, part(0, "second")].concat());
    assert!(!site.compare(&[2, 3], &words("both.fyke --input parts.nq")).0.is_empty());
}

#[test]
fn a_bad_record_is_reported_once_with_its_line() {
    let site = Site::new();
    site.write("bad.nq", [readings(0..700), "nonsense\n".into(), readings(700..900)].concat());
    let (_, ended) = site.compare(&[3], &words("rises.fyke --input bad.nq --rejects kept.nq"));
    assert!(ended.iter().all(|it| it.status == Some(3)));
    let finders: Vec<_> = (0..3).filter(|&at| ended[at].stderr.contains("bad.nq:2101: ")).collect();
    let [finder] = finders[..] else { panic!("{ended:?}") };
    let kept = std::fs::read_to_string(site.path(format!("kept.part-{finder}.nq"))).unwrap();
    assert!(kept.contains("nonsense"));

    for ended in site.run(3, &words("rises.fyke --input bad.nq --strict")) {
        ended.assert_fails_with("bad.nq:2101: ");
    }
}

#[test]
fn disorder_in_a_sorted_file_stops_all_and_names_the_line() {
    let site = Site::new();
    site.write("late.nq", readings((0..700).chain([5]).chain(700..900)));
    for ended in site.run(2, &words("rises.fyke --input late.nq --sorted")) {
        ended.assert_fails_with("late.nq:2102: this event ends at");
    }
}

#[test]
fn each_process_reads_its_own_pipe_and_prints_as_it_goes() {
    let site = Site::new();
    // No two pipes have an event of the same time, so their order is that of the file.
    let share = |process: u64| readings((0..600).filter(|number| number / 3 % 2 == process));
    site.write("all.nq", readings(0..600));
    site.write(
        "named.fyke",
        format!("{PREFIXES}{}", super::RISES.replace(" ?o WITHIN", " WITHIN")),
    );
    let options = "named.fyke --input-format nquads --format jsonl --sorted --input";
    let expected = sorted_lines(&site.run(0, &words(&format!("{options} all.nq")))[0].stdout);

    let mut processes = site.start_run(2, &words(&format!("{options} -")));
    (0..).zip(&mut processes).for_each(|(number, process)| process.feed(&share(number)));
    until(|| processes.iter().all(|process| process.printed().lines().count() > 10));
    let printed: String = wait(processes).into_iter().map(|it| it.stdout).collect();
    assert_eq!(sorted_lines(&printed), expected);
}

#[test]
fn pipes_that_begin_alike_share_no_blank_node() {
    let site = Site::new();
    site.write(
        "each.fyke",
        format!("{PREFIXES} SELECT ?o WHERE {{ SEQ(A) DEFINE A {{ ?o :value ?v }} }}"),
    );
    let mut processes =
        site.start_run(2, &words("each.fyke -i - --input-format nquads --format jsonl"));
    processes.iter_mut().for_each(|process| process.feed(&readings(0..1)));
    let printed = sorted_lines(&String::from_iter(wait(processes).into_iter().map(|it| it.stdout)));
    assert!(printed.len() == 2 && printed[0] != printed[1], "{printed:?}");
}

#[test]
fn each_query_sees_an_event_under_its_own_aliases() {
    let site = Site::new();
    let same = "<urn:x:a> <http://www.w3.org/2002/07/owl#sameAs>";
    let aliased = |n| {
        readings([n])
            + &format!(
                "{same} <urn:x:b> <urn:x:e{n}> .\n{same} <urn:x:c> <urn:x:e{n}> .\n<urn:x:a> <urn:x:is> <urn:x:on> <urn:x:e{n}> .\n"
            )
    };
    site.write("in.nq", String::from_iter((0..60).map(aliased)));
    for name in ["b", "c"] {
        // The guard reads the graph.
        let query = format!(
            "{PREFIXES} SELECT ?x WITHIN 1 SECOND PARTITION BY ?k {{ ?s :key ?k }} WHERE {{ SEQ(A, B) DEFINE A {{ [] :value ?x }}
             DEFINE B {{ [] :value ?y FILTER EXISTS {{ :{name} :is :on FILTER(?x >= 0) }} }} }}"
        );
        site.write(&format!("aliases/{name}.fyke"), query);
    }
    assert!(site.compare(&[2], &words("aliases --input in.nq")).0.len() > 50);
}

#[test]
fn the_output_of_a_larger_cluster_is_pointed_out() {
    let site = Site::new();
    site.write("in.nq", readings(0..90));
    let said = |size| site.complete(size, "rises.fyke --input in.nq --output out.csv").1;
    assert!(!said(3).contains("warning"));
    assert!(said(2).contains("warning: out.part-2.csv and any later parts are left"));
}
