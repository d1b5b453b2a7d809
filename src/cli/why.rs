//! `fyke why`: how a triple follows, or what keeps it from following.

use std::path::PathBuf;
use std::process::ExitCode;

use crate::knowledge::KnowledgeArgs;
use crate::output::print;
use crate::text::printable_lines;

/// Show how a triple follows, or which premise fails in each rule that could give it
#[derive(clap::Args)]
pub struct Why {
    /// The triple in Turtle, with the prefixes of the files: ':pump a :Device'
    triple: String,
    /// Data: RDF files or folders, all taken as one graph
    #[arg(value_name = "FILE", required_unless_present_any = ["knowledge", "rules"])]
    files: Vec<PathBuf>,
    #[command(flatten)]
    knowledge: KnowledgeArgs,
}

impl Why {
    pub fn run(self) -> miette::Result<ExitCode> {
        let explainer = self.knowledge.explain(&self.files)?;
        let triples = explainer.knowledge().prefixes().parse(&self.triple)?;
        miette::ensure!(
            !triples.is_empty(),
            "give a triple to ask about, such as ':pump a :Device'"
        );
        let answers: Vec<_> =
            triples.iter().map(|triple| explainer.why(triple).to_string()).collect();
        print(&(printable_lines(&answers.join("\n\n")) + "\n"))?;
        Ok(ExitCode::SUCCESS)
    }
}
