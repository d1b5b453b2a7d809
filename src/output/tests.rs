use std::sync::Arc;

use oxrdfio::{RdfFormat, RdfParser};
use sparesults::{QueryResultsFormat, QueryResultsParser, SliceQueryResultsParserOutput};

use super::{Format, Writer, write_boolean};
use crate::model::{Event, Interval, Term, Time, Triple};
use crate::results::{Match, Shape};

fn example(name: &str) -> Term {
    Term::iri(&format!("http://example.org/{name}"))
}

fn xsd(value: &str, datatype: &str) -> Term {
    Term::typed(value, &format!("http://www.w3.org/2001/XMLSchema#{datatype}"))
}

fn prefixes() -> Vec<(String, String)> {
    vec![(String::new(), "http://example.org/".into())]
}

fn awkward_terms() -> Vec<Term> {
    let strings = ["", "=1+1", "a\"b\\c\n\r\t", "é;,", "\u{202e}x"].map(Term::string);
    let typed = [("007", "int"), ("007", "integer"), ("1", "boolean"), ("5", "decimal")];
    let mut terms = vec![example("a.b."), example(""), example("-x"), Term::blank("b1")];
    terms.extend(strings.into_iter().chain(typed.map(|(value, name)| xsd(value, name))));
    terms.extend([Term::tagged("hej", "da"), xsd("-1.50", "decimal"), 1.5.into(), true.into()]);
    terms
}

fn column(format: Format, terms: &[Term]) -> String {
    let mut writer = Writer::for_rows(vec![], format, &["v".into()], &prefixes()).unwrap();
    terms.iter().for_each(|term| writer.write_row(&[Some(term.clone())]).unwrap());
    String::from_utf8(writer.finish().unwrap()).unwrap()
}

fn found(query: &str, columns: Option<&[&str]>, cells: &[i64], graph: Vec<Triple>) -> Match {
    let shape = Shape {
        query: example(query),
        digest: 0,
        columns: columns.map(|names| names.iter().map(|&name| name.into()).collect()),
        steps: vec![],
        prefixes: prefixes(),
    };
    Match {
        deleted: Vec::new(),
        shape: Arc::new(shape),
        interval: Interval::instant(Time(0)),
        taken: Default::default(),
        variant: 0,
        cells: cells.iter().map(|&value| Some(value.into())).collect(),
        graph,
    }
}

fn written(format: Format, matches: &[Match]) -> String {
    let shapes: Vec<_> = matches.iter().map(|found| found.shape().clone()).collect();
    let mut writer = Writer::for_matches(vec![], format, &shapes).unwrap();
    matches.iter().for_each(|found| writer.write_match(found).unwrap());
    String::from_utf8(writer.finish().unwrap()).unwrap()
}

#[test]
fn csv_guards_formulas_and_leaves_numbers() {
    let texts = ["=A1", " @x", "-5", "+1e3", "-", "a;=B2", "say \"hi\""].map(Term::string);
    assert_eq!(
        column(Format::Csv, &texts),
        "v\r\n'=A1\r\n' @x\r\n-5\r\n+1e3\r\n-\r\n\"a;=B2\"\r\n\"say \"\"hi\"\"\"\r\n"
    );
    let values = [xsd("-P1D", "duration"), xsd("-INF", "double"), example("a,b")];
    assert_eq!(column(Format::Csv, &values), "v\r\n-P1D\r\n-INF\r\n\"http://example.org/a,b\"\r\n");
}

#[test]
fn exact_result_formats_read_back() {
    let terms = awkward_terms();
    for (ours, theirs) in
        [(Format::Tsv, QueryResultsFormat::Tsv), (Format::Json, QueryResultsFormat::Json)]
    {
        let text = column(ours, &terms);
        let Ok(SliceQueryResultsParserOutput::Solutions(rows)) =
            QueryResultsParser::from_format(theirs).for_slice(&text)
        else {
            panic!("{text}");
        };
        let read: Vec<Term> = rows.map(|row| (&row.unwrap()[0]).into()).collect();
        assert_eq!(read, terms, "{ours}");
    }
}

#[test]
fn events_read_back() {
    let triples: Vec<_> =
        awkward_terms().into_iter().map(|o| Triple::new(example("s"), example("p"), o)).collect();
    let event = Event::new(example("e"), Time(0), triples.clone());
    for (ours, theirs) in [(Format::Trig, RdfFormat::TriG), (Format::Nquads, RdfFormat::NQuads)] {
        let mut writer = Writer::for_events(vec![], ours, &prefixes()).unwrap();
        writer.write_event(&event).unwrap();
        let text = writer.finish().unwrap();
        let (times, graph): (Vec<_>, Vec<_>) = (RdfParser::from_format(theirs).for_slice(&text))
            .map(Result::unwrap)
            .partition(|quad| quad.graph_name.is_default_graph());
        assert_eq!(times.len(), 2);
        let read = graph.iter().map(|quad| Triple::from(oxrdf::TripleRef::from(quad.as_ref())));
        assert_eq!(read.collect::<Vec<_>>(), triples, "{ours}");
    }
}

#[test]
fn a_table_shortens_iris_and_shows_control_characters() {
    assert_eq!(
        column(Format::Table, &[example("a"), Term::string("\u{1b}[2J\n")]),
        "v\n-----------\n:a\n\\u001B[2J\\n\n"
    );
}

#[test]
fn json_lines_hold_plain_values() {
    let terms = [xsd("007", "int"), xsd("NaN", "double"), true.into(), Term::tagged("a", "en")];
    assert_eq!(
        column(Format::Jsonl, &terms),
        "{\"v\":7}\n{\"v\":\"NaN\"}\n{\"v\":true}\n{\"v\":\"a\"}\n"
    );
}

#[test]
fn several_queries_share_a_table() {
    let matches =
        [found("p", Some(&["a", "b"]), &[1, 2], vec![]), found("q", Some(&["b"]), &[3], vec![])];
    assert_eq!(
        written(Format::Csv, &matches),
        "query,a,b\r\nhttp://example.org/p,1,2\r\nhttp://example.org/q,,3\r\n"
    );
}

#[test]
fn a_construct_head_gives_a_row_a_triple() {
    let found = found("q", None, &[], vec![Triple::new(example("s"), example("p"), 1.into())]);
    let row = format!("{}\t<http://example.org/s>\t<http://example.org/p>\t1\n", found.name());
    assert_eq!(
        written(Format::Tsv, &[found]),
        format!("?graph\t?subject\t?predicate\t?object\n{row}")
    );
}

#[test]
fn graph_formats_refuse_rows_and_booleans() {
    assert!(Writer::for_rows(vec![], Format::Trig, &[], &[]).is_err());
    assert!(write_boolean(vec![], Format::Turtle, true).is_err());
    assert_eq!(write_boolean(vec![], Format::Csv, true).unwrap(), b"true\n");
}
