//! Any bytes in the format that the first one picks, read as `fyke inspect` does.
#![no_main]

use fyke::order::Survey;
use fyke::read::Format::{Csv, Json, JsonLd, JsonLines, NTriples, RdfXml, TriG, Turtle};
use fyke::read::{Input, Options};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let [choice, text @ ..] = bytes else { return };
    let formats = [TriG, Turtle, NTriples, RdfXml, JsonLd, Json, JsonLines, Csv];
    let input = Input::bytes("fuzz", formats[usize::from(*choice) % formats.len()], text);
    _ = fyke_fuzz::on_one_thread(|| Survey::of(&input, &Options::default()));
});
