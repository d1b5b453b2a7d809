//! The arguments that set up an engine.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use fyke::{Engine, Limits, QueryText, Settings};
use miette::{Context, IntoDiagnostic, Report};

use crate::knowledge::KnowledgeArgs;

const MIB: usize = 1 << 20;

#[derive(clap::Args)]
pub struct QueryArgs {
    /// The .fyke files, or folders of them.
    #[arg(value_name = "QUERY", required = true)]
    pub paths: Vec<PathBuf>,
}

impl QueryArgs {
    /// Registers the queries in the order given, and with `warns` prints their warnings.
    pub fn register(&self, engine: &mut Engine, warns: bool) -> miette::Result<()> {
        self.files()?.iter().try_for_each(|file| register(engine, file, warns))
    }

    pub fn files(&self) -> miette::Result<Vec<PathBuf>> {
        let mut files = Vec::new();
        for path in &self.paths {
            if !path.is_dir() {
                files.push(path.clone());
                continue;
            }
            let entries = std::fs::read_dir(path).and_then(|entries| {
                entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>, _>>()
            });
            let mut found = entries
                .into_diagnostic()
                .with_context(|| format!("cannot list {}", path.display()))?;
            found.retain(|file| is_query(file));
            found.sort();
            miette::ensure!(!found.is_empty(), "the folder {} has no .fyke file", path.display());
            files.extend(found);
        }
        Ok(files)
    }
}

pub fn register(engine: &mut Engine, file: &Path, warns: bool) -> miette::Result<()> {
    let text = QueryText::read(file)
        .into_diagnostic()
        .with_context(|| format!("cannot read the query {}", file.display()))?;
    let (_, warnings) = engine.register(&text)?;
    warnings
        .into_iter()
        .filter(|_| warns)
        .for_each(|warning| eprintln!("{:?}", Report::new(warning)));
    Ok(())
}

pub fn is_query(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("fyke"))
}

#[derive(clap::Args)]
pub struct EngineArgs {
    #[command(flatten)]
    pub knowledge: KnowledgeArgs,
    /// How many threads work at once [default: one for each core].
    #[arg(long, value_name = "N", help_heading = "Limits", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// The most open runs that one query may have.
    #[arg(long, value_name = "N", help_heading = "Limits", default_value_t = Limits::default().runs)]
    max_runs: usize,
    /// The most matches of one key that may fall due at one event.
    #[arg(long, value_name = "N", help_heading = "Limits", default_value_t = Limits::default().matches_per_event)]
    max_matches: usize,
    /// The most memory that the state of one query may take, in MiB.
    #[arg(long, value_name = "MIB", help_heading = "Limits", default_value_t = Limits::default().memory / MIB)]
    max_memory: usize,
}

impl EngineArgs {
    /// Starts the threads and loads the knowledge.
    pub fn settings(&self) -> miette::Result<Settings> {
        let cores = || std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(self.threads.map_or_else(cores, usize::from))
            .stack_size(crate::STACK);
        pool.build_global().into_diagnostic().context("cannot start the threads")?;
        let limits = Limits {
            runs: self.max_runs,
            matches_per_event: self.max_matches,
            memory: self.max_memory.saturating_mul(MIB),
        };
        Ok(Settings { knowledge: self.knowledge.load()?, limits, ..Settings::default() })
    }
}
