//! Gets at the output of serializers that insist on owning their writer.

use std::cell::RefCell;
use std::io::{self, Write};

thread_local! {
    /// Empty except within [`relayed`]. Serializers write a few bytes at a time, too few for a lock.
    static WRITTEN: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

/// A writer that must be used only within [`relayed`].
pub(super) struct Relay;

/// Appends to `out` what `write` gives to any [`Relay`].
pub(super) fn relayed<T>(out: &mut String, write: impl FnOnce() -> T) -> T {
    let outcome = write();
    WRITTEN.with_borrow_mut(|bytes| {
        match simdutf8::basic::from_utf8(bytes) {
            Ok(text) => out.push_str(text),
            Err(_) => out.push_str(&String::from_utf8_lossy(bytes)),
        }
        bytes.clear();
    });
    outcome
}

impl Write for Relay {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_all(bytes).map(|()| bytes.len())
    }

    #[inline]
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        WRITTEN.with_borrow_mut(|written| written.write_all(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
