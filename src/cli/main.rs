//! The `fyke` program: argument parsing and printing around the library.

mod archive;
mod check;
mod engine;
mod explain;
mod infer;
mod input;
mod inspect;
mod knowledge;
mod output;
mod query;
mod run;
mod serve;
mod test;
mod text;
mod values;
mod why;

use std::process::ExitCode;

use clap::Parser;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Pattern queries, rules and SPARQL over streams of RDF events.
#[derive(Parser)]
#[command(version)]
enum Command {
    Run(run::Run),
    Replay(run::Rerun),
    Serve(serve::Serve),
    Check(check::Check),
    Explain(explain::Explain),
    Inspect(inspect::Inspect),
    Infer(infer::Infer),
    Why(why::Why),
    Test(test::Test),
    Query(query::Ask),
    #[command(subcommand)]
    Archive(archive::Maintain),
}

/// Queries are compiled and run by recursion, within limits that this is ample for.
const STACK: usize = 32 << 20;

impl Command {
    fn run(self) -> miette::Result<ExitCode> {
        match self {
            Self::Run(command) => command.run(),
            Self::Replay(command) => command.run(),
            Self::Serve(command) => command.run(),
            Self::Explain(command) => command.run(),
            Self::Check(command) => command.run(),
            Self::Inspect(command) => command.run(),
            Self::Infer(command) => command.run(),
            Self::Why(command) => command.run(),
            Self::Test(command) => command.run(),
            Self::Query(command) => command.run(),
            Self::Archive(command) => command.run(),
        }
    }
}

fn main() -> miette::Result<ExitCode> {
    // Messages hold IRIs and paths, which must not be broken across lines.
    let _ = miette::set_hook(Box::new(|_| {
        Box::new(miette::MietteHandlerOpts::new().wrap_lines(false).build())
    }));
    match Command::parse().run() {
        Err(report) if output::is_closed_pipe(&report) => Ok(ExitCode::SUCCESS),
        outcome => outcome,
    }
}
