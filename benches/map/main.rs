//! The map: times every feature through the library, the command line and HTTP, and prints a table.
//!
//! `rows` and `checks` say what is timed, and `docs/performance.md` how to read it.

mod chart;
mod checks;
mod inputs;
mod job;
mod measure;
mod report;
mod rows;
mod syntax;
mod through;
mod workload;

use std::path::PathBuf;

use clap::Parser;

use self::inputs::Inputs;
use self::job::{Data, Job};
use self::measure::Bench;
use self::report::Line;
use self::syntax::Syntax;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Times every feature of Fyke. FYKE_DATA names the folder that has the Aarhus data in `aarhus/`.
#[derive(Parser)]
#[command(bin_name = "cargo bench --bench map --")]
struct Arguments {
    /// Only the rows whose names have one of these, such as `windows`, `regex` or `check`
    filters: Vec<String>,
    /// Run each job once, on a fifth of its events
    #[arg(long)]
    quick: bool,
    /// Write the tables into docs/performance.md, and draw its chart
    #[arg(long, conflicts_with = "filters")]
    docs: bool,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

impl Arguments {
    fn wants(&self, group: &str, name: &str) -> bool {
        let whole = format!("{group}: {name}").to_lowercase();
        self.filters.is_empty()
            || self.filters.iter().any(|part| whole.contains(&part.to_lowercase()))
    }
}

fn main() -> std::io::Result<()> {
    let arguments = Arguments::parse();
    let data = std::env::var_os("FYKE_DATA").map(PathBuf::from);
    if data.is_none() {
        eprintln!("FYKE_DATA is not set, so the rows on the Aarhus data are left out.");
    }
    let mut bench = Bench { inputs: Inputs::new(), is_quick: arguments.quick };
    let (mut lines, mut checks) = (Vec::new(), Vec::new());
    println!("{}", report::ROWS_HEAD);
    for (group, rows) in rows::all(data.as_deref()) {
        for (name, job) in rows.into_iter().filter(|(name, _)| arguments.wants(group, name)) {
            let (figures, reference) = (bench.figures(&job), rows::data::plain_in(syntax(&job)));
            // Timed again for each row, since a shared machine's speed drifts.
            let plain = if job == reference { figures.process } else { bench.process(&reference) };
            let ratio = figures.process.nanos_a_triple / plain.nanos_a_triple;
            println!("{}", lines.push_mut(Line { group, name, figures, ratio }));
        }
    }
    println!("\n{}", report::CHECKS_HEAD);
    for (name, goal, measure) in checks::CHECKS {
        if arguments.wants("Check", name) {
            println!("{}", checks.push_mut(report::check(name, measure(&mut bench), goal)));
        }
    }
    if arguments.docs { report::write_docs(&lines, &checks) } else { Ok(()) }
}

fn syntax(job: &Job) -> Syntax {
    match job.data {
        Data::Made(workload) => workload.syntax,
        Data::Real(_, Some(_)) => Syntax::Csv,
        Data::Real(_, None) => Syntax::TriG,
    }
}
