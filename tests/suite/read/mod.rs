//! Reading events, through the library.

mod events;
mod formats;
#[cfg(feature = "cli")]
mod program;
mod tables;
mod time;

use fyke::model::Event;
use fyke::order::{Batch, read_all};
use fyke::read::{Format, Input, Options};

const PREFIXES: &str = "PREFIX : <http://e.org/> PREFIX xsd: <http://www.w3.org/2001/XMLSchema#> \
    PREFIX prov: <http://www.w3.org/ns/prov#> PREFIX sosa: <http://www.w3.org/ns/sosa/> \
    PREFIX time: <http://www.w3.org/2006/time#> PREFIX fyke: <urn:fyke:> ";

fn read_with(format: Format, text: impl AsRef<[u8]>, options: &Options) -> Batch<Event> {
    read_all(Input::bytes("in", format, text), options).unwrap()
}

/// Expands `@3` to a time on the third second, and `AT` to a property for it.
fn expand(text: &str) -> String {
    (0..10).fold(text.replace(" AT ", " prov:generatedAtTime "), |text, second| {
        text.replace(
            &format!("@{second}"),
            &format!("\"2026-01-01T00:00:0{second}Z\"^^xsd:dateTime"),
        )
    })
}

fn read(format: Format, text: &str) -> Batch<Event> {
    read_with(format, format!("{PREFIXES}{}", expand(text)), &Options::default())
}

/// Each event as its name, its second and its whole numbers, like `a@1[5, 6]`.
fn outline(batch: &Batch<Event>) -> String {
    let outline = |event: &Event| {
        let name = event.name.as_iri().map_or("_", |iri| iri.trim_start_matches("http://e.org/"));
        let objects = event.triples().iter().map(|triple| triple.object.to_string());
        let mut numbers: Vec<u32> =
            objects.filter_map(|text| text.split('"').nth(1)?.parse().ok()).collect();
        numbers.sort_unstable();
        format!("{name}@{}{numbers:?}", event.interval.end.0 / 1_000_000 % 60)
    };
    batch.events.iter().map(outline).collect::<Vec<_>>().join(" ")
}

fn reasons(batch: &Batch<Event>) -> Vec<String> {
    batch.set_aside.rejects.iter().map(ToString::to_string).collect()
}
