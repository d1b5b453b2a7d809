//! `fyke check`.

use std::path::PathBuf;
use std::process::ExitCode;

use fyke::{Engine, Settings};

use crate::engine::{QueryArgs, is_query, register};
use crate::knowledge::KnowledgeArgs;
use crate::text::counted;

/// Check queries, rules and knowledge for mistakes, without running them.
#[derive(clap::Args)]
pub struct Check {
    /// Queries (.fyke files, or folders of them), and files of rules or knowledge.
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    #[command(flatten)]
    knowledge: KnowledgeArgs,
}

impl Check {
    /// Goes on after a faulty file, so that one call shows a mistake in each.
    pub fn run(&self) -> miette::Result<ExitCode> {
        let (queries, others): (Vec<_>, Vec<_>) =
            self.files.iter().cloned().partition(|path| is_query(path) || path.is_dir());
        let mut errors = Vec::new();
        let knowledge = self
            .knowledge
            .load_with(&others)
            .map_err(|error| errors.push(error))
            .unwrap_or_default();
        let mut engine = Engine::new(Settings { knowledge, ..Settings::default() });
        let files = QueryArgs { paths: queries }.files()?;
        errors.extend(files.iter().filter_map(|file| register(&mut engine, file, true).err()));

        if errors.is_empty() {
            errors.extend(engine.check_streams().err().map(Into::into));
        }

        errors.iter().for_each(|error| eprintln!("{error:?}"));
        let checked = counted((files.len() + others.len()) as u64, "file");
        eprintln!("{checked} checked, {} with an error", errors.len());
        Ok(if errors.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}
