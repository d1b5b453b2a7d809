//! What the operator learns of a connector: counts, lines in the log, and what it set aside.

use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use serde_json::json;

use crate::serve::Options;
use crate::serve::node::now;

/// The file in the folder that has what connectors could not read or deliver.
const REJECTED: &str = "rejected.jsonl";
/// A connector warns no more often than this. Its counts miss nothing.
const BETWEEN_WARNINGS: Duration = Duration::from_secs(10);

pub(in crate::serve) struct Status {
    /// `source` or `sink`.
    pub role: &'static str,
    pub name: String,
    pub is_up: AtomicBool,
    pub failures: AtomicU64,
    /// Events that were accepted, or matches that were delivered.
    pub passed: AtomicU64,
    pub repeated: AtomicU64,
    pub rejected: AtomicU64,
    /// Why it is down.
    cause: Mutex<Option<String>>,
    warned: Mutex<Option<Instant>>,
    rejects: PathBuf,
    log: fn(&str),
}

/// A message or a record that was set aside.
pub(super) struct Rejected {
    /// Where it came from, or which match it is.
    pub place: String,
    pub reason: String,
    pub text: Vec<u8>,
}

impl Status {
    pub(super) fn new(role: &'static str, name: &str, options: &Options) -> Self {
        Self {
            role,
            name: name.into(),
            is_up: false.into(),
            failures: 0.into(),
            passed: 0.into(),
            repeated: 0.into(),
            rejected: 0.into(),
            cause: None.into(),
            warned: None.into(),
            rejects: options.folder.join(REJECTED),
            log: options.log,
        }
    }

    /// Says that it has got somewhere, or has nothing to do.
    pub(super) fn up(&self) {
        if !self.is_up.swap(true, Relaxed) && replace(&self.cause, None).is_some() {
            (self.log)(&format!("{} {} works again", self.role, self.name));
        }
    }

    pub(super) fn down(&self, cause: String) {
        self.is_up.store(false, Relaxed);
        self.failures.fetch_add(1, Relaxed);
        if replace(&self.cause, Some(cause.clone())).as_ref() != Some(&cause) {
            (self.log)(&format!("warning: {} {}: {cause}; trying again", self.role, self.name));
        }
    }

    pub(super) fn warn(&self, text: &str) {
        let mut warned = self.warned.lock().unwrap_or_else(PoisonError::into_inner);
        if warned.is_none_or(|last| last.elapsed() > BETWEEN_WARNINGS) {
            *warned = Some(Instant::now());
            (self.log)(&format!("warning: {} {}: {text}", self.role, self.name));
        }
    }

    /// Puts rejects on disk, so that their messages can be acknowledged.
    pub(super) fn reject(&self, rejects: &[Rejected]) -> io::Result<()> {
        let Some(Rejected { place, reason, .. }) = rejects.first() else { return Ok(()) };
        let line = |Rejected { place, reason, text }: &Rejected| {
            let mut line = json!({ "time": now().to_string(), self.role: self.name });
            (line["place"], line["reason"]) = (json!(place), json!(reason));
            match str::from_utf8(text) {
                Ok(text) => line["text"] = text.into(),
                Err(_) => line["bytes"] = text.escape_ascii().to_string().into(),
            }
            format!("{line}\n")
        };
        let mut file = File::options().create(true).append(true).open(&self.rejects)?;
        file.write_all(String::from_iter(rejects.iter().map(line)).as_bytes())?;
        file.sync_data()?;
        self.rejected.fetch_add(rejects.len() as u64, Relaxed);
        self.warn(&format!("{place} is kept in {REJECTED}: {reason}"));
        Ok(())
    }
}

fn replace<T>(cell: &Mutex<T>, value: T) -> T {
    std::mem::replace(&mut cell.lock().unwrap_or_else(PoisonError::into_inner), value)
}
