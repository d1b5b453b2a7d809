//! Gets at the output of serializers that insist on owning their writer.

use std::io::{self, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// A buffer that one clone writes to and another empties.
#[derive(Clone, Default)]
pub(super) struct Relay(Arc<Mutex<Vec<u8>>>);

impl Relay {
    pub(super) fn drain_into(&self, out: &mut String) {
        let mut bytes = self.lock();
        out.push_str(&String::from_utf8_lossy(&bytes));
        bytes.clear();
    }

    fn lock(&self) -> MutexGuard<'_, Vec<u8>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Write for Relay {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.lock().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
