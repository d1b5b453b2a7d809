//! The archive, through the library and the program.

mod oracle;
mod program;
mod sparql;
mod upkeep;
mod w3c;

use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;

use fyke::archive::{Answer, Archive, Limits, Link, Query, QueryError, Snapshot, Statistics};
use fyke::model::{Duration, Event, Interval, Term, Time, Triple};
use fyke::plan::Functions;

const PROLOGUE: &str = "PREFIX : <urn:x:> PREFIX xsd: <http://www.w3.org/2001/XMLSchema#>
    PREFIX prov: <http://www.w3.org/ns/prov#> PREFIX fyke: <urn:fyke:>";

type Rows = Vec<Vec<Option<Term>>>;

fn name(local: &str) -> Term {
    Term::iri(&format!("urn:x:{local}"))
}

/// So many seconds into 1970.
fn second(seconds: i64) -> Time {
    Time(0) + Duration::seconds(seconds)
}

fn triples(turtle: &str) -> Vec<Triple> {
    let text = format!("{PROLOGUE} {turtle}");
    let parsed = oxttl::TurtleParser::new().for_slice(&text);
    parsed.map(|triple| triple.unwrap().as_ref().into()).collect()
}

fn event(local: &str, [start, end]: [i64; 2], turtle: &str) -> Arc<Event> {
    let interval = Interval { start: second(start), end: second(end) };
    Arc::new(Event::new(name(local), interval, triples(turtle)))
}

/// Adds a match of the query `:q` whose step `A` took these events.
fn add_match(archive: &mut Archive, local: &str, times: [i64; 2], took: &[Term]) -> Term {
    let link = |event: &Term| Link { step: Term::iri("urn:fyke:step:A"), event: event.clone() };
    let found = Arc::unwrap_or_clone(event(local, times, "")).on(name("q"));
    archive.add_match(Arc::new(found), took.iter().map(link).collect()).unwrap()
}

/// An archive of one reading a second by three sensors in turn, ten to a block.
fn readings(folder: &Path, count: i64) -> Archive {
    let mut archive = Archive::create(folder).unwrap().with_block_size(80);
    for n in 0..count {
        let turtle = format!(":o{n} :sensor :s{} ; :value {n} .", n % 3);
        archive.add_event(event(&format!("e{n}"), [n, n], &turtle)).unwrap();
    }
    archive
}

fn query(text: &str) -> Query {
    Query::parse(&fyke::QueryText::new("test", format!("{PROLOGUE} {text}")), &Functions::default())
        .unwrap()
}

/// The answer as rows. A boolean is one cell, and a triple three.
fn run(
    query: &Query,
    snapshot: &Snapshot,
    limits: Limits,
) -> Result<(Rows, Statistics), QueryError> {
    let mut rows = Rows::new();
    let statistics = query.run(snapshot, limits, |answer| {
        match answer {
            Answer::Row(row) => rows.push(row.to_vec()),
            Answer::Boolean(holds) => rows.push(vec![Some(holds.into())]),
            Answer::Triples(triples) => {
                rows.extend(
                    triples.iter().map(|triple| triple.terms().map(|t| Some(t.clone())).into()),
                );
            }
        }
        ControlFlow::Continue(())
    })?;
    Ok((rows, statistics))
}

/// The sorted answer in short: cells apart by a space, and rows by a comma.
fn ask(folder: impl AsRef<Path>, text: &str) -> String {
    let snapshot = Snapshot::open(folder).unwrap();
    let (mut rows, _) = run(&query(text), &snapshot, Limits::default()).unwrap();
    rows.sort();
    let cell = |cell: &Option<Term>| {
        let text = cell.as_ref().and_then(Term::lexical).unwrap_or("-".into());
        text.replace("urn:x:", ":").replace("1970-01-01T00:", "")
    };
    let row = |row: &Vec<_>| row.iter().map(cell).collect::<Vec<_>>().join(" ");
    rows.iter().map(row).collect::<Vec<_>>().join(", ")
}
