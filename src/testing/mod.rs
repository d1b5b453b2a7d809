//! Runs `.fyketest` files: given this knowledge, these rules and these events, expect that.
//!
//! `docs/testing.md` describes the files.

mod export;
mod parse;
mod rows;
mod run;
mod script;
mod setup;
mod triples;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

pub use self::export::{export, to_nquads};
use self::setup::Setup;
use crate::enrich::{Document, KnowledgeError, RuleName, RuleUse, files_under};

/// The extension of test files.
pub const EXTENSION: &str = "fyketest";

/// What became of one test.
pub struct Outcome {
    /// The file that has it.
    pub file: PathBuf,
    /// The line of its `TEST`; 1 if the whole file is at fault.
    pub line: usize,
    /// The words after `TEST`.
    pub name: String,
    /// Whether it passed.
    pub verdict: Verdict,
    /// How long it took.
    pub time: Duration,
}

/// Whether a test passed.
pub enum Verdict {
    /// All its expectations hold.
    Passed,
    /// Some do not. The text shows each difference, and why.
    Failed(String),
    /// It could not be run, for a mistake in it or in a file that it names.
    Broken(miette::Report),
}

/// Runs test files, and keeps count of which rules they fire.
#[derive(Default)]
pub struct Runner {
    /// Whether each of the users' rules has fired.
    fired: BTreeMap<RuleName, bool>,
    paths: Vec<PathBuf>,
}

impl Runner {
    /// The test files in and under a folder, or else the file itself.
    pub fn find(path: &Path) -> Result<Vec<PathBuf>, KnowledgeError> {
        if !path.is_dir() {
            return Ok(vec![path.into()]);
        }
        let is_test = |file: &PathBuf| {
            file.extension().is_some_and(|end| end.eq_ignore_ascii_case(EXTENSION))
        };
        Ok(files_under(path)?.into_iter().filter(is_test).collect())
    }

    /// Runs the tests of a file whose names contain `filter`.
    pub fn run(&mut self, file: &Path, filter: &str) -> Vec<Outcome> {
        let outcome = |line, name: &str, verdict, began: Instant| Outcome {
            file: file.into(),
            line,
            name: name.into(),
            verdict,
            time: began.elapsed(),
        };
        let began = Instant::now();
        self.paths.push(file.into());
        let loaded = Document::open(file).and_then(|document| parse::script(&document));
        let script = match loaded {
            Ok(script) => script,
            Err(error) => {
                return vec![outcome(1, "the file", Verdict::Broken(error.into()), began)];
            }
        };
        self.paths.extend(script.paths.iter().cloned());
        let mut setup = Setup::new(&script);
        let chosen = script.tests.iter().filter(|test| test.name.contains(filter));
        let outcomes = chosen.map(|test| {
            let began = Instant::now();
            let verdict = match run::test(test, &mut setup, self) {
                Ok(failures) if failures.is_empty() => Verdict::Passed,
                Ok(failures) => Verdict::Failed(failures.join("\n")),
                Err(error) => Verdict::Broken(error),
            };
            outcome(test.line, &test.name, verdict, began)
        });
        outcomes.collect()
    }

    /// The rules that some test loaded and none fired.
    pub fn unfired(&self) -> impl Iterator<Item = &RuleName> {
        self.fired.iter().filter(|(_, has_fired)| !**has_fired).map(|(rule, _)| rule)
    }

    /// The files that the outcomes so far depend on.
    pub fn files(&self) -> Vec<PathBuf> {
        let within = |path: &PathBuf| {
            if path.is_dir() { files_under(path).unwrap_or_default() } else { vec![path.clone()] }
        };
        self.paths.iter().flat_map(within).collect()
    }

    fn count(&mut self, uses: Vec<RuleUse>) {
        for usage in uses.into_iter().filter(|usage| !usage.is_built_in) {
            *self.fired.entry(usage.rule).or_default() |= usage.has_fired;
        }
    }
}
