//! The `fyke` program: argument parsing and printing around the library.

#[allow(dead_code, reason = "no command reads yet")]
mod input;
#[allow(dead_code, reason = "no command prints yet")]
mod output;

use std::process::ExitCode;

use clap::Parser;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Pattern queries, rules and SPARQL over streams of RDF events.
#[derive(Parser)]
#[command(version)]
struct Arguments {}

fn main() -> ExitCode {
    Arguments::parse();
    ExitCode::SUCCESS
}
