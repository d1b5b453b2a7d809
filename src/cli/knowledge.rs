//! The options that say what the knowledge is.

use std::path::PathBuf;

use fyke::enrich::{Entailment, Explainer, Knowledge, KnowledgeBuilder, Problem};
use fyke::plan::Functions;

use crate::input::printable;

/// How many inconsistencies of the knowledge are spelled out.
const SHOWN: usize = 10;

#[derive(clap::Args)]
#[command(next_help_heading = "Knowledge")]
pub struct KnowledgeArgs {
    /// Ontologies and background facts: an RDF file, or a folder of them
    #[arg(long, value_name = "PATH")]
    knowledge: Vec<PathBuf>,
    /// Rules in SPARQL (.rq), SHACL (.ttl) or N3 (.n3): a file, or a folder of them
    #[arg(long, value_name = "PATH")]
    rules: Vec<PathBuf>,
    /// The built-in rules to apply
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    entailment: Entailment,
}

impl KnowledgeArgs {
    /// Materialises the knowledge, and warns of what is not applied or is inconsistent.
    pub fn load(&self) -> miette::Result<Knowledge> {
        self.load_checked(&[])
    }

    /// The same with more files, each of which may hold rules, knowledge or both.
    pub fn load_checked(&self, files: &[PathBuf]) -> miette::Result<Knowledge> {
        let mut builder = self.gather()?;
        files.iter().try_for_each(|path| builder.rules_path(path))?;
        let knowledge = builder.build()?;
        warn(&knowledge);
        Ok(knowledge)
    }

    /// Materialises the knowledge together with some data, and keeps a record of how.
    pub fn explain(&self, data: &[PathBuf]) -> miette::Result<Explainer> {
        let mut builder = self.gather()?;
        data.iter().try_for_each(|path| builder.knowledge_path(path))?;
        let explainer = builder.explain()?;
        warn(explainer.knowledge());
        Ok(explainer)
    }

    pub fn gather(&self) -> miette::Result<KnowledgeBuilder> {
        let mut builder = Knowledge::builder(self.entailment, &Functions::default());
        self.knowledge.iter().try_for_each(|path| builder.knowledge_path(path))?;
        self.rules.iter().try_for_each(|path| builder.rules_path(path))?;
        Ok(builder)
    }
}

fn warn(knowledge: &Knowledge) {
    if !knowledge.report().is_empty() {
        warning(&knowledge.report().to_string());
    }
    let problems = knowledge.inconsistencies();
    for problem in problems.iter().take(SHOWN) {
        warning(&format!("the knowledge is {}", describe(problem, knowledge)));
    }
    if problems.len() > SHOWN {
        warning(&format!("the knowledge has {} more inconsistencies", problems.len() - SHOWN));
    }
}

/// A problem, with the prefixes of the user's files.
pub fn describe(problem: &Problem, knowledge: &Knowledge) -> String {
    knowledge.prefixes().shorten(problem)
}

fn warning(text: &str) {
    eprintln!("warning: {}", printable_lines(text));
}

pub fn printable_lines(text: &str) -> String {
    text.lines().map(printable).collect::<Vec<_>>().join("\n")
}
