//! Commits, merging, retention, damage and backups.

use std::fs;

use fyke::archive::{ArchiveError, Kind, Pruned, Retention, Span, SummaryRule};

use super::*;

const COUNT: &str = "SELECT (COUNT(*) AS ?n) { ?e fyke:end ?t }";

fn segments(folder: impl AsRef<Path>) -> Vec<(std::path::PathBuf, u64)> {
    Snapshot::open(folder).unwrap().info().unwrap().segments
}

#[test]
fn a_reader_keeps_its_snapshot_while_small_segments_merge() {
    let folder = tempfile::tempdir().unwrap();
    let mut archive = readings(folder.path(), 15);
    assert_eq!(ask(&folder, COUNT), "0");
    archive.commit(&[("position", Some(b"15"))]).unwrap();
    let early = Snapshot::open(&folder).unwrap();
    for n in 15..60 {
        archive.add_event(event(&format!("e{n}"), [n, n], "")).unwrap();
        if n % 2 == 0 {
            archive.seal().unwrap();
        }
        archive.commit(&[]).unwrap();
    }
    assert!(segments(&folder).len() < 8 && !early.info().unwrap().segments[0].0.exists());
    assert_eq!(
        run(&query("SELECT * { ?o :value ?v }"), &early, Limits::default()).unwrap().0.len(),
        15
    );
    assert!(matches!(Archive::create(&folder), Err(ArchiveError::Locked(_))));

    archive.add_event(event("uncommitted", [60, 60], "")).unwrap();
    drop(archive);
    assert_eq!(Archive::open(&folder).unwrap().state("position").unwrap().unwrap(), b"15");
    assert_eq!(ask(&folder, COUNT), "60");
}

#[test]
fn records_come_back_in_stream_order_and_matches_in_their_own() {
    let folder = tempfile::tempdir().unwrap();
    let mut archive = Archive::create(&folder).unwrap().with_block_size(40);
    for n in 0..50 {
        archive.add_event(event(&format!("e{n}"), [(n * 7) % 25; 2], "")).unwrap();
        add_match(&mut archive, &format!("m{n}"), [50 - n; 2], &[]);
    }
    archive.commit(&[]).unwrap();
    let snapshot = archive.snapshot().unwrap();
    let span = Span { first: second(1), last: second(23) };
    let events = snapshot.records(&[Kind::Event], span).flat_map(Result::unwrap);
    let keys: Vec<_> = events.map(|record| (record.event.interval.end, record.sequence)).collect();
    assert!(keys.len() == 46 && keys.is_sorted());
    let later = snapshot.matches_after(47, Some(name("q"))).flat_map(Result::unwrap);
    assert_eq!(
        later.map(|record| record.name).collect::<Vec<_>>(),
        ["m47", "m48", "m49"].map(name)
    );
}

#[test]
fn pruning_spares_what_a_remaining_match_took() {
    let folder = tempfile::tempdir().unwrap();
    let mut archive = readings(folder.path(), 40);
    add_match(&mut archive, "old", [1, 2], &[name("e1"), name("e2")]);
    let inner = add_match(&mut archive, "inner", [3, 4], &[name("e3"), name("e4")]);
    add_match(&mut archive, "outer", [3, 39], &[inner, name("e39")]);
    let retention = Retention { before: Some(second(38)), ..Retention::default() };
    assert_eq!(archive.prune(&retention).unwrap(), Pruned { events: 36, matches: 1, spared: 3 });
    let left = "SELECT ?e { GRAPH ?e { } }";
    assert_eq!(ask(&folder, left), ":e3, :e38, :e39, :e4, :inner, :outer");

    archive.prune(&Retention { streams: vec![name("q")], ..Retention::default() }).unwrap();
    assert_eq!(ask(&folder, left), ":e3, :e38, :e39, :e4");
}

#[test]
fn pruning_to_a_size_drops_the_oldest() {
    let folder = tempfile::tempdir().unwrap();
    readings(folder.path(), 300).close().unwrap();
    let size = || segments(&folder).iter().map(|(_, bytes)| bytes).sum::<u64>();
    let most = size() / 2;
    let retention = Retention { most_bytes: Some(most), ..Retention::default() };
    let pruned = Archive::open(&folder).unwrap().with_block_size(80).prune(&retention).unwrap();
    assert!(size() <= most && pruned.events < 240, "{pruned:?}");
    assert_eq!(
        ask(&folder, "SELECT (MIN(?v) AS ?a) (MAX(?v) AS ?b) { ?o :value ?v }"),
        format!("{} 299", pruned.events)
    );
}

#[test]
fn summarising_merges_episodes_of_a_key() {
    let folder = tempfile::tempdir().unwrap();
    let mut archive = Archive::create(&folder).unwrap().with_block_size(24);
    let said = [
        (0, "a", 1),
        (1, "b", 1),
        (2, "a", 1),
        (3, "b", 2),
        (4, "a", 1),
        (5, "b", 1),
        (20, "a", 1),
        (21, "a", 1),
        (22, "a", 1),
    ];
    for (n, sensor, value) in said {
        let turtle = format!(
            ":o{n} :sensor :{sensor} ; :value {value} ; :serial {n} ; :at {} .",
            Term::from(second(n))
        );
        archive.add_event(event(&format!("e{n}"), [n, n], &turtle)).unwrap();
    }
    add_match(&mut archive, "m", [22, 22], &[name("e22")]);
    let (keys, ignored) = (vec![name("sensor")], vec![name("serial")]);
    let rule = SummaryRule { keys, ignored, gap: Duration::seconds(5), before: Time::MAX };
    assert_eq!(archive.summarise(&rule).unwrap().merged, 3);
    assert_eq!(
        ask(
            &folder,
            "SELECT ?s ?from ?to { GRAPH ?e { ?o :sensor ?s } ?e fyke:start ?from ; fyke:end ?to }"
        ),
        ":a 00:00Z 00:04Z, :a 00:20Z 00:21Z, :a 00:22Z 00:22Z, :b 00:01Z 00:01Z, :b 00:03Z 00:03Z, :b 00:05Z 00:05Z"
    );
    assert_eq!(ask(&folder, "SELECT ?e { :m prov:wasDerivedFrom ?e }"), ":e22");
}

#[test]
fn damage_anywhere_in_a_segment_is_found_and_never_changes_an_answer() {
    let folder = tempfile::tempdir().unwrap();
    readings(folder.path(), 30).close().unwrap();
    let path = segments(&folder).remove(0).0;
    let (sound, sum) = (fs::read(&path).unwrap(), query("SELECT (SUM(?v) AS ?n) { ?o :value ?v }"));
    let faults = || {
        Snapshot::open(&folder).unwrap().verify().iter().map(|e| e.to_string()).collect::<String>()
    };
    assert_eq!(faults(), "");
    for at in (0..sound.len()).step_by(53) {
        let mut bytes = sound.clone();
        bytes[at] ^= 4;
        fs::write(&path, bytes).unwrap();
        assert!(faults().contains("00000001.parquet is damaged"), "byte {at}");
        if let Ok((rows, _)) = run(&sum, &Snapshot::open(&folder).unwrap(), Limits::default()) {
            assert_eq!(rows, [[Some(435.into())]], "byte {at}");
        }
    }
    fs::remove_file(&path).unwrap();
    assert!(faults().contains("00000001.parquet is missing"));
}

#[test]
fn a_backup_is_one_commit_of_a_live_archive() {
    let (folder, copy) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let mut archive = readings(folder.path(), 25);
    archive.commit(&[("position", Some(b"25"))]).unwrap();
    assert!(fyke::archive::backup(folder.path(), copy.path()).unwrap().verify().is_empty());
    assert_eq!(ask(&copy, COUNT), "25");
    assert_eq!(Archive::open(&copy).unwrap().state("position").unwrap().unwrap(), b"25");
    assert!(matches!(
        fyke::archive::backup(folder.path(), copy.path()),
        Err(ArchiveError::NotEmpty(_))
    ));
}

#[test]
fn a_newer_or_lost_catalog_is_refused_and_no_segment_is_touched() {
    let folder = tempfile::tempdir().unwrap();
    readings(folder.path(), 5).close().unwrap();
    let (segment, catalog) = (segments(&folder).remove(0).0, folder.path().join("catalog.sqlite"));
    rusqlite::Connection::open(&catalog).unwrap().pragma_update(None, "user_version", 2).unwrap();
    assert!(matches!(Snapshot::open(&folder), Err(ArchiveError::Newer { version: 2, .. })));
    assert!(matches!(Archive::create(&folder), Err(ArchiveError::Newer { version: 2, .. })));
    fs::remove_file(catalog).unwrap();
    assert!(matches!(Archive::create(&folder), Err(ArchiveError::NoCatalog(_))));
    assert!(segment.exists());
}
