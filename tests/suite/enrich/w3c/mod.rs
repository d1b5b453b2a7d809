//! The W3C's suites for RDFS, OWL 2 and N3, which are not part of the project.
//!
//! `FYKE_SUITES=folder cargo test enrich::w3c -- --ignored --nocapture` runs them.

mod n3;
mod owl;
mod rdfs;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use fyke::enrich::{Entailment, Knowledge, KnowledgeBuilder};
use fyke::model::{Graph, Term, Triple, View};

const MANIFEST: &str = "http://www.w3.org/2001/sw/DataAccess/tests/test-manifest#";

fn suite(path: &str) -> PathBuf {
    Path::new(&std::env::var("FYKE_SUITES").expect("FYKE_SUITES is the suites' folder")).join(path)
}

/// The triples of a text, whose name tells its syntax.
fn parse(name: &str, text: &str) -> Result<Vec<Triple>, String> {
    let mut builder = Knowledge::builder(Entailment::None, &Default::default());
    builder.knowledge_text(name, text).map_err(|error| error.to_string())?;
    Ok(builder.build().map_err(|error| error.to_string())?.asserted().cloned().collect())
}

fn parse_file(path: &Path) -> Vec<Triple> {
    parse(path.to_str().unwrap(), &std::fs::read_to_string(path).unwrap()).unwrap()
}

/// A suite's description of its cases.
struct Manifest(Graph);

impl Manifest {
    fn read(path: &Path) -> Self {
        Self(parse_file(path).into_iter().collect())
    }

    fn objects<'a>(&'a self, case: &Term, property: &str) -> Vec<&'a Term> {
        self.0.matching([Some(case), Some(&Term::iri(property)), None]).map(|t| &t.object).collect()
    }

    /// The paths, IRIs or texts of a property's values.
    fn texts(&self, case: &Term, property: &str) -> Vec<String> {
        let text = |term: &Term| match term.view() {
            View::Iri(iri) => iri.strip_prefix("file:///").unwrap_or(iri).into(),
            View::Typed { value, .. } => value.into_owned(),
            _ => term.to_string(),
        };
        self.objects(case, property).into_iter().map(text).collect()
    }

    fn is_a(&self, case: &Term, class: &str) -> bool {
        self.texts(case, oxrdf::vocab::rdf::TYPE.as_str()).iter().any(|iri| iri.ends_with(class))
    }

    fn having(&self, property: &str) -> Vec<&Term> {
        self.0.matching([None, Some(&Term::iri(property)), None]).map(|t| &t.subject).collect()
    }
}

/// With the axioms, the closure is the whole of what the standards define.
fn with_axioms(entailment: Entailment) -> KnowledgeBuilder {
    let mut builder = Knowledge::builder(entailment, &Default::default());
    builder.rules_path(concat!(env!("CARGO_MANIFEST_DIR"), "/ontologies/axioms.n3")).unwrap();
    builder
}

/// Whether a conclusion is in the closure, with its blank nodes standing for anything.
fn entails(knowledge: &Knowledge, conclusion: &[Triple]) -> bool {
    fn search(knowledge: &Knowledge, rest: &[Triple], blanks: &BTreeMap<Term, Term>) -> bool {
        let value = |term: &Term| match term.as_blank() {
            Some(_) => blanks.get(term).cloned(),
            None => Some(knowledge.representative(term).clone()),
        };
        let unknowns = |triple: &Triple| {
            triple.terms().into_iter().filter(|term| value(term).is_none()).count()
        };
        let Some(next) = (0..rest.len()).min_by_key(|&index| unknowns(&rest[index])) else {
            return true;
        };
        let (wanted, rest) = (&rest[next], [&rest[..next], &rest[next + 1..]].concat());
        let known = wanted.terms().map(value);
        knowledge.graph().matching(known.each_ref().map(Option::as_ref)).any(|found| {
            let mut blanks = blanks.clone();
            let mut pairs = wanted
                .terms()
                .into_iter()
                .zip(found.terms())
                .filter(|(term, _)| term.as_blank().is_some());
            pairs.all(|(blank, term)| blanks.entry(blank.clone()).or_insert(term.clone()) == term)
                && search(knowledge, &rest, &blanks)
        })
    }
    search(knowledge, conclusion, &BTreeMap::new())
}

/// Counts outcomes. Every case must pass but those excluded, and those must not.
struct Tally {
    /// Each reason, with the names of its cases.
    exclusions: &'static [(&'static str, &'static str)],
    counts: BTreeMap<String, usize>,
    surprises: Vec<String>,
}

impl Tally {
    fn new(exclusions: &'static [(&'static str, &'static str)]) -> Self {
        Self { exclusions, counts: BTreeMap::new(), surprises: Vec::new() }
    }

    fn count(&mut self, outcome: &str) {
        *self.counts.entry(outcome.into()).or_default() += 1;
    }

    fn record(&mut self, name: &str, outcome: Result<(), String>) {
        let excluded = self
            .exclusions
            .iter()
            .find(|(_, names)| names.split_whitespace().any(|other| other == name));
        match (outcome, excluded) {
            (Ok(()), None) => self.count("passed"),
            (Err(_), Some((reason, _))) => self.count(reason),
            (Ok(()), Some(_)) => self.surprises.push(format!("{name} is excluded, but passes")),
            (Err(fault), None) => self.surprises.push(format!("{name}: {fault}")),
        }
    }

    fn finish(self) {
        self.counts.iter().for_each(|(outcome, count)| println!("{count:4}  {outcome}"));
        assert!(self.surprises.is_empty(), "{}", self.surprises.join("\n"));
        assert!(self.counts.contains_key("passed"));
    }
}

fn require(holds: bool, fault: &str) -> Result<(), String> {
    holds.then_some(()).ok_or_else(|| fault.into())
}
