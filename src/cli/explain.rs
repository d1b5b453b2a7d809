//! `fyke explain`.

use std::process::ExitCode;

use fyke::{Engine, Notation, Settings};

use crate::engine::QueryArgs;
use crate::knowledge::KnowledgeArgs;
use crate::output::print;

/// Show what queries are rewritten to: sub-queries, keys, automata, and what runs in parallel.
#[derive(clap::Args)]
pub struct Explain {
    #[command(flatten)]
    queries: QueryArgs,
    /// How to write it.
    #[arg(long, value_enum, default_value_t = Notation::Text)]
    format: Notation,
    #[command(flatten)]
    knowledge: KnowledgeArgs,
}

impl Explain {
    pub fn run(&self) -> miette::Result<ExitCode> {
        let mut engine =
            Engine::new(Settings { knowledge: self.knowledge.load()?, ..Settings::default() });
        self.queries.register(&mut engine, true)?;
        print(&engine.explain(self.format))?;
        Ok(ExitCode::SUCCESS)
    }
}
