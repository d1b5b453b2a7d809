//! Picks the format of an answer.

use axum::http::{HeaderMap, StatusCode};

use super::header_text;
use crate::output::Format;
use crate::serve::refusal::Refusal;

/// Media types and their formats, the default first.
type Offers = [(&'static str, Format)];

pub(super) const ROWS: &Offers = &[
    ("application/sparql-results+json", Format::Json),
    ("application/sparql-results+xml", Format::Xml),
    ("text/csv", Format::Csv),
    ("text/tab-separated-values", Format::Tsv),
    ("application/json", Format::Json),
    ("application/xml", Format::Xml),
];

pub(super) const GRAPHS: &Offers = &[
    ("text/turtle", Format::Turtle),
    ("application/n-triples", Format::Ntriples),
    ("application/rdf+xml", Format::RdfXml),
    ("application/ld+json", Format::JsonLd),
    ("application/trig", Format::Trig),
    ("application/n-quads", Format::Nquads),
];

/// The offer that the `Accept` header likes best.
pub(super) fn negotiate(headers: &HeaderMap, offers: &Offers) -> Result<(String, Format), Refusal> {
    let ranges = header_text(headers, "accept").unwrap_or("*/*").split(',').filter_map(|range| {
        let mut parts = range.split(';').map(str::trim);
        let wanted = parts.next()?.to_ascii_lowercase();
        let quality = parts.find_map(|part| part.strip_prefix("q=")?.parse().ok()).unwrap_or(1_f32);
        let start = wanted.strip_suffix('*').map(|start| start.trim_start_matches("*/"));
        let fits = |offer: &&(&str, _)| {
            start.map_or(offer.0 == wanted, |start| offer.0.starts_with(start))
        };
        Some(((quality * 1000.) as u32, start.is_none(), offers.iter().find(fits)?))
    });
    match ranges.rev().max_by_key(|&(quality, is_exact, _)| (quality, is_exact)) {
        Some((1.., _, (name, format))) if name.starts_with("text/") => {
            Ok((format!("{name}; charset=utf-8"), *format))
        }
        Some((1.., _, &(name, format))) => Ok((name.into(), format)),
        _ => {
            let names: Vec<_> = offers.iter().map(|offer| offer.0).collect();
            let message = format!("this answer can be had as {}", names.join(", "));
            Err(Refusal::new(StatusCode::NOT_ACCEPTABLE, message))
        }
    }
}
