//! Fails each write of a run in turn. Resumed, the run must leave what an unbroken one does.

use std::path::Path;

use super::*;
use crate::archive::disk::WRITES_LEFT;
use crate::archive::{Archive, Kind, Record, Retention, Snapshot, Span};
use crate::model::{Event, Term, Triple};
use crate::order::Pass;
use crate::{Engine, QueryText, Settings};

const QUERY: &str = "
    SELECT ?from ?to ?earlier WITHIN 9 SECONDS PARTITION BY ?key { ?o <urn:key> ?key } WHERE {
        SEQ(A, B)
        DEFINE A { ?o <urn:value> ?from }
        DEFINE B { ?o <urn:value> ?to FILTER(?to > ?from + 3) }
        { SELECT (COUNT(*) AS ?earlier) { GRAPH fyke:archive { [] <urn:value> 0 } } }
    }";

fn events() -> Vec<Event> {
    let event = |n: i64| {
        let said = |predicate, value: i64| {
            Triple::new(Term::iri(&format!("urn:o{n}")), Term::iri(predicate), value.into())
        };
        let graph = vec![said("urn:key", n % 3), said("urn:value", n * 5 % 11)];
        Event::new(Term::iri(&format!("urn:e{}", n % 17)), Time(n / 2 * 1_000_000), graph)
    };
    (0..21).map(event).collect()
}

/// Gives the names of the results.
fn run(folder: &Path, keep: &str, pace: Pace) -> Result<Vec<Term>, RunError> {
    let policy: Policy = keep.parse().unwrap();
    let mut engine = Engine::new(Settings { keep: policy.keep(), ..Settings::default() });
    engine.register(&QueryText::new("q.fyke", QUERY)).unwrap();
    let options = SessionOptions { checkpoint_events: 6, ..SessionOptions::new(policy, pace) };
    let mut session = Session::begin(
        Archive::create(folder)?.with_block_size(64),
        &mut engine,
        options,
        Pass::Hopeful,
    )?;
    let (preparer, mut names) = (engine.preparer(), Vec::new());
    let each = &mut |found| {
        names.push(match found {
            Found::Now(found) => found.name(),
            Found::Before(event) => event.name,
        });
    };
    for batch in events().chunks(7) {
        let batch = batch.iter().map(|event| Marked::new(&preparer, event.clone()));
        session.push(&mut engine, batch.collect(), each)?;
    }
    session.finish(&mut engine, each)?;
    Ok(names)
}

fn contents(folder: &Path) -> Vec<Record> {
    let Ok(snapshot) = Snapshot::open(folder) else { return Vec::new() };
    assert!(snapshot.verify().is_empty());
    snapshot.records(&[Kind::Event, Kind::Match], Span::ALL).flat_map(Result::unwrap).collect()
}

/// Tries `action` with the first write failing, then the second and so on, in a new folder each time.
fn with_each_write_failing(
    prepare: impl Fn(&Path),
    action: impl Fn(&Path) -> bool,
    check: impl Fn(&Path),
) {
    for write in 0.. {
        let folder = tempfile::tempdir().unwrap();
        prepare(folder.path());
        WRITES_LEFT.set(Some(write));
        let succeeded = action(folder.path());
        if WRITES_LEFT.take().is_some() {
            return assert!(succeeded && write > 5);
        }
        assert!(!succeeded, "write {write} failed, and nobody was told");
        check(folder.path());
    }
}

fn resumes_exactly(keep: &str, pace: Pace) {
    let unbroken = tempfile::tempdir().unwrap();
    let (results, records) = (run(unbroken.path(), keep, pace).unwrap(), contents(unbroken.path()));
    assert!(results.len() > 5);
    let check = |folder: &Path| {
        let committed = contents(folder);
        assert!(committed.iter().all(|record| records.contains(record)));
        let is_done = committed == records;
        assert!(pace != Pace::AllAtOnce || is_done || committed.is_empty());
        let resumed = run(folder, keep, pace).unwrap();
        assert_eq!(contents(folder), records);
        // A live run does not repeat the results that it gave before it was stopped.
        assert!(resumed == results || is_done || pace == Pace::Live && results.ends_with(&resumed));
    };
    with_each_write_failing(|_| (), |folder| run(folder, keep, pace).is_ok(), check);
}

#[test]
fn a_run_over_files_resumes_exactly() {
    resumes_exactly("matches", Pace::AllAtOnce);
}

#[test]
fn a_sorted_run_resumes_exactly() {
    resumes_exactly("all", Pace::Stepwise);
}

#[test]
fn a_live_run_resumes_exactly() {
    resumes_exactly("all", Pace::Live);
}

#[test]
fn pruning_happens_whole_or_not_at_all() {
    let fill = |folder: &Path| drop(run(folder, "all", Pace::AllAtOnce).unwrap());
    let retention = Retention { before: Some(Time(6_000_000)), ..Retention::default() };
    let prune = |folder: &Path| {
        Archive::open(folder).and_then(|mut archive| archive.prune(&retention)).is_ok()
    };
    let folder = tempfile::tempdir().unwrap();
    fill(folder.path());
    let before = contents(folder.path());
    assert!(prune(folder.path()));
    let states = [before, contents(folder.path())];
    assert!(states[1].len() < states[0].len());
    with_each_write_failing(fill, prune, |folder| assert!(states.contains(&contents(folder))));
}
