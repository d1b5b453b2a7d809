//! The closing summary of a run, on standard error.

use std::process::ExitCode;
use std::time::Duration;

use fyke::{Engine, QuerySummary};
use indicatif::HumanCount;

use crate::text::{counted, printable};

/// How many inconsistent events are shown one by one.
const SHOWN_NOTICES: usize = 10;

/// Prints the summary, and gives the exit status.
pub fn print(engine: &mut Engine, set_aside: u64, elapsed: Duration) -> ExitCode {
    print_notices(engine);
    let summary = engine.summary();
    let rate = (summary.events as f64 / elapsed.as_secs_f64()) as u64;
    let mut line = format!(
        "{} in {:.2} s ({} events/s)",
        counted(summary.events, "event"),
        elapsed.as_secs_f64(),
        HumanCount(rate)
    );
    for (count, what) in [(set_aside, "set aside"), (summary.notices, "reported by the rules")] {
        line.extend((count > 0).then(|| format!(", {} {what}", HumanCount(count))));
    }
    eprintln!("{line}");
    summary.queries.iter().for_each(print_query);
    status(summary.queries.iter().any(|query| query.stop.is_some()), set_aside)
}

pub fn print_notices(engine: &mut Engine) {
    for notice in engine.notices().iter().take(SHOWN_NOTICES) {
        eprintln!("warning: {}", printable(&notice.to_string()));
    }
}

/// The exit status, as `docs/commands.md` lists them.
pub fn status(has_stopped_a_query: bool, set_aside: u64) -> ExitCode {
    match (has_stopped_a_query, set_aside) {
        (true, _) => ExitCode::FAILURE,
        (false, 0) => ExitCode::SUCCESS,
        (false, _) => ExitCode::from(3),
    }
}

fn print_query(query: &QuerySummary) {
    let name = query.shape.short_name();
    let steps: Vec<_> = query
        .steps
        .iter()
        .map(|step| format!("{} {}", step.name, HumanCount(step.fitted)))
        .collect();
    eprintln!(
        "{name}: {}; events that fitted: {}",
        counted(query.results, "match"),
        steps.join(", ")
    );
    if query.undecided > 0 {
        let runs = counted(query.undecided, "run");
        eprintln!(
            "  {runs} still waited for an absence when the input ended; --until TIME moves the clock on"
        );
    }
    query.diagnosis.iter().for_each(|reason| eprintln!("  {}", printable(reason)));
    if let Some(stop) = &query.stop {
        eprintln!(
            "error: the query {name} was stopped, so its results are incomplete: {}",
            printable(&stop.to_string())
        );
    }
}
