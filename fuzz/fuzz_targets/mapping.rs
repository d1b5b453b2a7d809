//! A mapping, then after a NUL the table that it is run on.
#![no_main]

use fyke::read::{Format, Input};
use fyke_fuzz::read;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut parts = bytes.splitn(2, |&byte| byte == 0);
    let Ok(mapping) = String::from_utf8_lossy(parts.next().unwrap_or_default()).parse() else {
        return;
    };
    let table = parts.next().unwrap_or(b"time,value\n2026-01-01,1.5\n");
    let format = if table.starts_with(b"{") { Format::Json } else { Format::Csv };
    _ = read(Input::bytes("fuzz", format, table), Some(mapping));
});
