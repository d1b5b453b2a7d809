//! The `fyke` program: argument parsing and printing around the library.

mod archive;
#[allow(dead_code, reason = "no command reads yet")]
mod input;
mod inspect;
#[allow(dead_code, reason = "no command reasons yet")]
mod knowledge;
#[allow(dead_code, reason = "no command prints yet")]
mod output;
mod query;

use std::process::ExitCode;

use clap::Parser;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Pattern queries, rules and SPARQL over streams of RDF events.
#[derive(Parser)]
#[command(version)]
enum Command {
    Inspect(inspect::Inspect),
    Query(query::Ask),
    #[command(subcommand)]
    Archive(archive::Maintain),
}

fn main() -> miette::Result<ExitCode> {
    match Command::parse() {
        Command::Inspect(command) => command.run(),
        Command::Query(command) => command.run(),
        Command::Archive(command) => command.run(),
    }
}
