//! What a row asks of Fyke, whichever interface it goes through.

use std::path::{Path, PathBuf};
use std::time::Duration;

use fyke::output::Format;

use crate::syntax::{MAPPING, PREFIXES};
use crate::workload::{PLAIN, Workload};

/// Every interface moves the clock here when the input has ended, so that they all find the same.
pub const UNTIL: &str = "2026-02-01T00:00:00Z";

#[derive(Clone, PartialEq)]
pub struct Job {
    pub queries: Vec<String>,
    /// Turtle.
    pub knowledge: String,
    /// SPARQL.
    pub rules: String,
    pub data: Data,
    pub output: Format,
    pub mode: Mode,
    pub threads: Option<usize>,
}

#[derive(Clone, PartialEq)]
pub enum Data {
    Made(Workload),
    /// A file or a folder, with its mapping if it is a table.
    Real(PathBuf, Option<&'static str>),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Run,
    /// With this `--keep`.
    Archive(&'static str),
    /// From an archive of the data.
    Replay,
    /// The query is SPARQL, over an archive of the data.
    Sparql,
}

/// One timed run of a job.
#[derive(Clone, Copy)]
pub struct Run {
    pub time: Duration,
    pub results: u64,
    /// Peak resident bytes, where the system tells.
    pub memory: Option<u64>,
}

/// A query on the plain workload.
pub fn ask(query: impl AsRef<str>) -> Job {
    ask_all([query])
}

pub fn ask_all(queries: impl IntoIterator<Item = impl AsRef<str>>) -> Job {
    Job {
        queries: queries.into_iter().map(|query| with_prefixes(query.as_ref())).collect(),
        knowledge: String::new(),
        rules: String::new(),
        data: Data::Made(PLAIN),
        output: Format::Csv,
        mode: Mode::Run,
        threads: None,
    }
}

fn with_prefixes(text: &str) -> String {
    PREFIXES.map(|(name, iri)| format!("PREFIX {name}: <{iri}>\n")).concat() + text
}

impl Job {
    pub fn on(self, workload: Workload) -> Self {
        Self { data: Data::Made(workload), ..self }
    }

    pub fn knowing(self, turtle: impl AsRef<str>) -> Self {
        Self { knowledge: with_prefixes(turtle.as_ref()), ..self }
    }

    pub fn ruled_by(self, sparql: &str) -> Self {
        Self { rules: with_prefixes(sparql), ..self }
    }

    pub fn in_mode(self, mode: Mode) -> Self {
        Self { mode, ..self }
    }

    pub fn workload(&self) -> Option<Workload> {
        match self.data {
            Data::Made(workload) => Some(workload),
            Data::Real(..) => None,
        }
    }

    /// The same job on the first events of its workload.
    pub fn shortened(&self, events: impl FnOnce(u64) -> u64) -> Option<Self> {
        let workload = self.workload()?;
        Some(self.clone().on(Workload { events: events(workload.events), ..workload }))
    }

    pub fn mapping(&self) -> Option<String> {
        match &self.data {
            Data::Made(workload) => workload.syntax.is_table().then_some(MAPPING),
            Data::Real(_, mapping) => *mapping,
        }
        .map(with_prefixes)
    }

    /// Writes the knowledge, rules and mapping into a folder, and gives the options that name them.
    pub fn options(&self, folder: &Path) -> Vec<String> {
        let mapping = self.mapping().unwrap_or_default();
        let files = [
            ("knowledge", "ttl", &self.knowledge),
            ("rules", "rq", &self.rules),
            ("mapping", "rq", &mapping),
        ];
        let option = |(name, extension, text)| {
            let path = folder.join(format!("{name}.{extension}"));
            std::fs::write(&path, text).unwrap();
            format!("--{name}={}", path.display())
        };
        let threads = self.threads.map(|threads| format!("--threads={threads}"));
        files.into_iter().filter(|file| !file.2.is_empty()).map(option).chain(threads).collect()
    }
}
