//! Durable writes. Tests can make any one of them fail.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use super::error::{Doing, Result};

/// Writes a file, which is on the disk under its name when this returns.
pub(super) fn create(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || {
        let mut file = File::create(path)?;
        // In halves, so that a test can stop it in the middle.
        let (head, tail) = bytes.split_at(bytes.len() / 2);
        for half in [head, tail] {
            may_fail()?;
            file.write_all(half)?;
        }
        may_fail()?;
        file.sync_all()?;
        sync_name(path)
    };
    // On a full disk, the part that was written is space that the user needs.
    write().inspect_err(|_| _ = fs::remove_file(path)).doing("write", path)
}

/// Makes the name of a new file or folder durable.
pub(super) fn sync_name(path: &Path) -> io::Result<()> {
    may_fail()?;
    match std::path::absolute(path)?.parent() {
        Some(folder) if cfg!(unix) => File::open(folder)?.sync_all(),
        _ => Ok(()),
    }
}

#[cfg(test)]
thread_local! {
    /// How many more writes succeed on this thread before one fails.
    pub(super) static WRITES_LEFT: std::cell::Cell<Option<u64>> = const { std::cell::Cell::new(None) };
}

/// Marks a point at which a write or a sync could fail.
pub(super) fn may_fail() -> io::Result<()> {
    #[cfg(test)]
    if let Some(left) = WRITES_LEFT.get() {
        WRITES_LEFT.set(left.checked_sub(1));
        if left == 0 {
            return Err(io::ErrorKind::StorageFull.into());
        }
    }
    Ok(())
}
