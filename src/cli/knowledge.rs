//! The options that say what the knowledge is.

use std::path::PathBuf;

use fyke::enrich::{Entailment, Explainer, Knowledge, KnowledgeBuilder};
use fyke::plan::Functions;

use crate::text::printable_lines;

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
        self.load_with(&[])
    }

    /// The same with more files, each of which may hold rules, knowledge or both.
    pub fn load_with(&self, files: &[PathBuf]) -> miette::Result<Knowledge> {
        let mut builder = self.gather()?;
        files.iter().try_for_each(|path| builder.rules_path(path))?;
        let knowledge = builder.build()?;
        warn_of_flaws(&knowledge);
        Ok(knowledge)
    }

    /// Materialises the knowledge together with some data, and keeps a record of how.
    pub fn explain(&self, data: &[PathBuf]) -> miette::Result<Explainer> {
        let mut builder = self.gather()?;
        data.iter().try_for_each(|path| builder.knowledge_path(path))?;
        let explainer = builder.explain()?;
        warn_of_flaws(explainer.knowledge());
        Ok(explainer)
    }

    /// Reads the files, and infers nothing yet.
    pub fn gather(&self) -> miette::Result<KnowledgeBuilder> {
        let mut builder = Knowledge::builder(self.entailment, &Functions::default());
        self.knowledge.iter().try_for_each(|path| builder.knowledge_path(path))?;
        self.rules.iter().try_for_each(|path| builder.rules_path(path))?;
        Ok(builder)
    }
}

fn warn_of_flaws(knowledge: &Knowledge) {
    if !knowledge.report().is_empty() {
        warn(&knowledge.report().to_string());
    }
    let problems = knowledge.inconsistencies();
    for problem in problems.iter().take(SHOWN) {
        warn(&format!("the knowledge is {}", knowledge.prefixes().shorten(problem)));
    }
    if problems.len() > SHOWN {
        warn(&format!("the knowledge has {} more inconsistencies", problems.len() - SHOWN));
    }
}

fn warn(text: &str) {
    eprintln!("warning: {}", printable_lines(text));
}
