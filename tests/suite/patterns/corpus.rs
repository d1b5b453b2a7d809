//! Runs the cases in `tests/corpus`, each with a restore before every one of its events in turn.

use fyke::enrich::{Entailment, Knowledge};
use fyke::model::{Event, Interval, Term};
use fyke::{Diagnostic, Engine, Functions, Limits, Match, Notation, QueryText, Settings};
use serde::Deserialize;

use super::text::time;

const PREFIXES: &str = "PREFIX : <urn:x:> PREFIX xsd: <http://www.w3.org/2001/XMLSchema#> \
    PREFIX rdfs: <http://www.w3.org/2000/01/rdf-schema#>\n";

/// Registered beside each query, to show that it goes on whatever the other does.
const BYSTANDER: &str = "SELECT (EVENT(A) AS ?e) WHERE { SEQ(A) DEFINE A { [] ?p [] } }";

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Case {
    /// `«` and `»` enclose what its error or warning underlines.
    query: String,
    knowledge: String,
    /// Each is a second or `start-end`, then Turtle.
    events: Vec<String>,
    until: Option<i64>,
    max_runs: Option<usize>,
    max_matches: Option<usize>,
    max_memory: Option<usize>,
    /// Rows or triples, with plain values and `-` for unbound.
    results: Vec<String>,
    undecided: u64,
    /// This and the next three are parts of messages.
    error: Option<String>,
    warning: Option<String>,
    diagnosis: Option<String>,
    stop: Option<String>,
}

impl Case {
    fn text(&self) -> QueryText {
        QueryText::new("case.fyke", format!("{PREFIXES}{}", self.query.replace(['«', '»'], "")))
    }

    fn engine(&self) -> Result<(Engine, Vec<Diagnostic>), Diagnostic> {
        let functions = Functions::default()
            .with_function("urn:x:twice", |terms| {
                Some(Term::string(&plain(terms.first()).repeat(2)))
            })
            .with_aggregate("urn:x:second", |terms| terms.get(1).cloned());
        let entailment =
            if self.knowledge.is_empty() { Entailment::None } else { Entailment::Rdfs };
        let mut knowledge = Knowledge::builder(entailment, &functions);
        knowledge.knowledge_text("k.ttl", &format!("{PREFIXES}{}", self.knowledge)).unwrap();
        let usual = Limits::default();
        let limits = Limits {
            runs: self.max_runs.unwrap_or(usual.runs),
            matches_per_event: self.max_matches.unwrap_or(usual.matches_per_event),
            memory: self.max_memory.unwrap_or(usual.memory),
        };
        let knowledge = knowledge.build().unwrap();
        let mut engine =
            Engine::new(Settings { knowledge, functions, limits, ..Settings::default() });
        let (_, warnings) = engine.register(&self.text())?;
        engine.register(&QueryText::new("bystander.fyke", BYSTANDER))?;
        Ok((engine, warnings))
    }

    fn check(&self) {
        let mut engine = match self.engine() {
            Ok((engine, warnings)) => {
                assert_eq!(self.error, None, "no error came");
                self.check_message(warnings.first(), &self.warning);
                engine
            }
            Err(error) => return self.check_message(Some(&error), &self.error),
        };
        for notation in [Notation::Text, Notation::Dot, Notation::Mermaid] {
            let steps = engine.shapes().next().unwrap().steps.clone();
            assert!(steps.iter().all(|step| engine.explain(notation).contains(step)));
        }
        let names = |found: Vec<Match>| found.iter().map(Match::name).collect::<Vec<_>>();
        let whole = names(self.run(&mut engine, None));
        for position in 0..self.events.len() {
            assert_eq!(names(self.run(&mut self.engine().unwrap().0, Some(position))), whole);
        }
    }

    fn check_message(&self, message: Option<&Diagnostic>, expected: &Option<String>) {
        assert_says(
            message.map(|it| format!("{it}; {}", it.advice().unwrap_or_default())),
            expected,
        );
        if let Some(message) = message {
            let mut marked = self.text().text().to_owned();
            marked.insert(message.span().end, '»');
            marked.insert(message.span().start, '«');
            assert_eq!(marked.replace(PREFIXES, ""), self.query);
        }
    }

    fn run(&self, engine: &mut Engine, restore_before: Option<usize>) -> Vec<Match> {
        let mut found = Vec::new();
        for (position, line) in self.events.iter().enumerate() {
            if restore_before == Some(position) {
                found.extend(engine.results());
                let snapshot = std::mem::replace(engine, self.engine().unwrap().0).snapshot();
                engine.restore(&snapshot).unwrap();
            }
            engine.push(event(position, line)).unwrap();
        }
        self.until.into_iter().for_each(|until| engine.advance(time(until)));
        engine.finish();
        found.extend(engine.results());

        let [own, bystander] = <[_; 2]>::try_from(engine.summary().queries).unwrap();
        assert_eq!(bystander.results, self.events.len() as u64);
        found.retain(|found| found.shape().query == own.shape.query);
        assert_eq!(found.iter().flat_map(lines).collect::<Vec<_>>(), self.results);
        assert_eq!(own.undecided, self.undecided);
        assert_says(own.stop.map(|stop| stop.to_string()), &self.stop);
        if !self.events.is_empty() {
            assert_says(own.diagnosis.into_iter().reduce(|a, b| a + &b), &self.diagnosis);
        }
        found
    }
}

fn assert_says(message: Option<String>, part: &Option<String>) {
    match (&message, part) {
        (Some(message), Some(part)) => assert!(message.contains(part), "{message}"),
        _ => assert_eq!(message, *part),
    }
}

fn event(position: usize, line: &str) -> Event {
    let (when, turtle) = line.split_once(' ').unwrap();
    let (start, end) = when.split_once('-').unwrap_or((when, when));
    let [start, end] = [start, end].map(|second| time(second.parse().unwrap()));
    let text = format!("{PREFIXES}{} .", turtle.replace("[]", &format!(":o{position}")));
    let triples = oxttl::TurtleParser::new().for_slice(&text);
    let triples = triples.map(|triple| triple.unwrap().as_ref().into()).collect();
    Event::new(Term::iri(&format!("urn:x:e{position}")), Interval { start, end }, triples)
}

fn plain(term: Option<&Term>) -> String {
    let Some(term) = term else { return "-".into() };
    let text = term.as_iri().map(Into::into).or(term.lexical()).unwrap_or("[]".into());
    text.replace("urn:x:", ":")
}

fn lines(found: &Match) -> Vec<String> {
    if found.shape().columns.is_none() {
        let event = found.to_event();
        return event
            .triples()
            .iter()
            .map(|it| it.terms().map(Some).map(plain).join(" "))
            .collect();
    }
    let line = |row: &[Option<Term>]| Vec::from_iter(row.iter().map(|cell| plain(cell.as_ref())));
    found.rows().map(|row| line(row).join(" ")).collect()
}

/// Each case that the program can run: its name, its files, and the arguments of `fyke run`.
#[cfg(feature = "cli")]
pub fn as_commands() -> impl Iterator<Item = (String, [(&'static str, String); 3], String)> {
    let files =
        [include_str!("../../corpus/steps.toml"), include_str!("../../corpus/summaries.toml")];
    let cases = files
        .into_iter()
        .flat_map(|file| toml::from_str::<std::collections::BTreeMap<String, Case>>(file).unwrap());
    // Only the library can be given functions.
    let is_plain =
        |case: &Case| ![":twice(", ":second("].iter().any(|call| case.query.contains(call));
    cases.filter(move |(_, case)| is_plain(case)).map(|(name, case)| {
        let events = case.events.iter().enumerate().map(|(position, line)| event(position, line));
        let files = [
            ("case.fyke", case.text().text().to_owned()),
            ("case.ttl", format!("{PREFIXES}{}", case.knowledge)),
            ("case.nq", events.map(|event| fyke::testing::to_nquads(&event)).collect()),
        ];
        let mut options = "case.fyke --knowledge case.ttl --entailment rdfs -i case.nq".to_owned();
        options.extend(case.until.map(|until| format!(" --until {}", time(until))));
        options.extend(case.max_runs.map(|most| format!(" --max-runs {most}")));
        options.extend(case.max_matches.map(|most| format!(" --max-matches {most}")));
        options.extend(case.max_memory.map(|most| format!(" --max-memory {}", most >> 20)));
        (name, files, options)
    })
}

/// Runs every case of a file, and names those that fail.
fn run(file: &str) {
    let cases: std::collections::BTreeMap<String, Case> = toml::from_str(file).unwrap();
    let failed = cases.iter().filter(|(name, case)| {
        std::panic::catch_unwind(|| case.check()).inspect_err(|_| eprintln!("in {name}")).is_err()
    });
    assert_eq!(failed.map(|(name, _)| name).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn steps_and_results() {
    run(include_str!("../../corpus/steps.toml"));
}

#[test]
fn errors_and_warnings() {
    run(include_str!("../../corpus/mistakes.toml"));
}

#[test]
fn diagnoses_and_limits() {
    run(include_str!("../../corpus/summaries.toml"));
}

#[test]
fn outsized_queries_are_refused() {
    let step = |body: String| format!("SELECT * WHERE {{ SEQ(A) DEFINE A {{ ?o ?p ?v {body} }} }}");
    let nested = |open: &str, close: &str, depth| {
        step(format!("FILTER({}?v{})", open.repeat(depth), close.repeat(depth)))
    };
    let columns: String = (0..300).map(|index| format!("(SUM(?v) AS ?c{index})")).collect();
    for (query, message) in [
        (nested("(", ")", 40), "more than 32 deep"),
        (nested("REPLACE(", ", 'a', 'b')", 25), "more than 12 deep"),
        (nested("!STR(", " ?v)", 25), "more than 12 deep"),
        (nested("1 + ", "", 2000), "more than 1000 patterns and operators"),
        (step(format!("RETURN {columns}")), "250 values at most"),
        (step(String::new()).replace("(A)", &format!("(A{})", " OR A".repeat(300))), "250 items"),
        (step(" ".repeat(1 << 20)), "longer than 1 MiB"),
    ] {
        let error = Case { query, ..Case::default() }.engine().err().map(|it| it.to_string());
        assert_says(error, &Some(message.into()));
    }
}
