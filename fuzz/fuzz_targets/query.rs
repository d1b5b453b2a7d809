//! Any text as a query: parsed, checked and compiled.
#![no_main]

use fyke::{Engine, QueryText};

libfuzzer_sys::fuzz_target!(|text: &str| {
    _ = Engine::new(Default::default()).register(&QueryText::new("fuzz.fyke", text));
});
