//! Any bytes as N-Quads: no panic, and a syntax error is set aside wherever `oxttl` finds one.
#![no_main]

use fyke::read::{Format, Input};
use fyke_fuzz::read;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(batch) = read(Input::bytes("fuzz", Format::NQuads, bytes), None) else { return };
    // Fyke reads more than N-Quads: byte order marks, packed bytes, versions and messages.
    let text = String::from_utf8_lossy(bytes).to_ascii_lowercase();
    let is_plain =
        text.starts_with(['<', '_']) && !text.contains("version") && !text.contains("message");
    if is_plain && oxttl::NQuadsParser::new().for_slice(bytes).any(|quad| quad.is_err()) {
        assert!(!batch.set_aside.rejects.is_empty());
    }
});
