//! `fyke test`.

mod junit;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, SystemTime};

use fyke::testing::{EXTENSION, Outcome, Runner, Verdict};
use miette::{IntoDiagnostic, WrapErr};

use crate::text::{printable, printable_lines};

const POLL: Duration = Duration::from_millis(200);

/// Run .fyketest files: given this knowledge, these rules and these events, expect that
#[derive(clap::Args)]
pub struct Test {
    /// Test files, or folders to look for them in
    #[arg(value_name = "PATH", default_value = ".")]
    paths: Vec<PathBuf>,
    /// Run only the tests whose names contain this
    #[arg(long, value_name = "TEXT")]
    filter: Option<String>,
    /// Also write the outcomes to this file, as JUnit XML
    #[arg(long, value_name = "PATH")]
    junit: Option<PathBuf>,
    /// Run again whenever a test, or a file that it names, changes
    #[arg(long)]
    watch: bool,
}

impl Test {
    pub fn run(self) -> miette::Result<ExitCode> {
        loop {
            let mut runner = Runner::default();
            let has_passed = self.run_all(&mut runner);
            if !self.watch {
                return Ok(if has_passed? { ExitCode::SUCCESS } else { ExitCode::FAILURE });
            }
            let before = self.stamps(&runner);
            if let Err(error) = has_passed {
                eprintln!("{error:?}");
            }
            eprintln!("watching for changes");
            while self.stamps(&runner) == before {
                std::thread::sleep(POLL);
            }
            eprintln!();
        }
    }

    fn files(&self) -> miette::Result<Vec<PathBuf>> {
        Ok(self
            .paths
            .iter()
            .map(|path| Runner::find(path))
            .collect::<Result<Vec<_>, _>>()?
            .concat())
    }

    /// When each test file, and each file that one names, was last changed.
    fn stamps(&self, runner: &Runner) -> Vec<(Option<SystemTime>, PathBuf)> {
        let files = self.files().unwrap_or_default().into_iter().chain(runner.files());
        files.map(|file| (file.metadata().and_then(|data| data.modified()).ok(), file)).collect()
    }

    fn run_all(&self, runner: &mut Runner) -> miette::Result<bool> {
        let (files, mut outcomes, mut out) = (self.files()?, Vec::new(), io::stdout());
        miette::ensure!(!files.is_empty(), "there is no .{EXTENSION} file there");
        // The verdict is the exit status, so it must be reached even if nobody reads the rest.
        for file in files {
            let found = runner.run(&file, self.filter.as_deref().unwrap_or_default());
            found.iter().for_each(|outcome| _ = writeln!(out, "{}", describe(outcome)));
            outcomes.extend(found);
        }
        miette::ensure!(!outcomes.is_empty(), "no test has the filter's text in its name");
        for rule in runner.unfired().filter(|_| self.filter.is_none()) {
            _ = writeln!(out, "no test fired the rule {}", printable(&rule.to_string()));
        }
        let passed =
            outcomes.iter().filter(|outcome| matches!(outcome.verdict, Verdict::Passed)).count();
        _ = writeln!(out, "{passed} passed, {} failed", outcomes.len() - passed);
        if let Some(path) = &self.junit {
            let written = std::fs::write(path, junit::xml(&outcomes));
            written
                .into_diagnostic()
                .wrap_err_with(|| format!("cannot write {}", path.display()))?;
        }
        Ok(passed == outcomes.len())
    }
}

fn describe(Outcome { file, line, name, verdict, .. }: &Outcome) -> String {
    let (label, details) = match verdict {
        Verdict::Passed => ("ok", String::new()),
        Verdict::Failed(failures) => ("FAILED", printable_lines(failures)),
        Verdict::Broken(error) => ("ERROR", format!("{error:?}")),
    };
    let details: String = details.lines().map(|line| format!("\n        {line}")).collect();
    printable(&format!("{label:7} {}:{line}  {name}", file.display())) + &details
}
