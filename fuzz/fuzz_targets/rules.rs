//! Any text as a file of rules, in the syntax that its first byte picks.
#![no_main]

use fyke::enrich::{Entailment, Knowledge};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let [choice, text @ ..] = bytes else { return };
    let name = ["fuzz.n3", "fuzz.rq", "fuzz.ttl"][usize::from(*choice) % 3];
    let mut builder = Knowledge::builder(Entailment::None, &Default::default());
    _ = builder.rules_text(name, &String::from_utf8_lossy(text));
});
