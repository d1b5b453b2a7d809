//! Parsers for the values of options.

use std::path::PathBuf;
use std::str::FromStr;

use fyke::model::{Duration, Term};

/// A full IRI, with or without its angle brackets.
pub fn iri(text: &str) -> Result<Term, oxiri::IriParseError> {
    Ok(Term::iri(&oxiri::Iri::parse(text.trim_start_matches('<').trim_end_matches('>'))?))
}

/// A length of time on the wall clock, spelled as one in event time is.
pub fn wall_time(text: &str) -> Result<std::time::Duration, <Duration as FromStr>::Err> {
    Ok(std::time::Duration::from_micros(text.parse::<Duration>()?.0.unsigned_abs()))
}

pub fn url_and_file(text: &str) -> Result<(String, PathBuf), &'static str> {
    text.rsplit_once('=').map(|(url, file)| (url.into(), file.into())).ok_or("write it as URL=FILE")
}
