//! The account of the input that gave no events.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use fyke::read::{Reject, RejectWriter, SetAside};
use miette::{IntoDiagnostic, WrapErr};

use crate::text::printable;

/// Further rejects are only counted, and kept by `--rejects`.
const MOST_SHOWN: usize = 10;

/// What one pass over the inputs has set aside.
#[derive(Default)]
pub struct Ledger {
    path: Option<PathBuf>,
    /// Whether this pass is sure to be the last, so that rejects can be shown as they come.
    is_live: bool,
    /// The file at `path`, then one beside it for each kind of record that does not fit in there.
    files: Vec<(PathBuf, RejectWriter<BufWriter<File>>)>,
    unshown: Vec<String>,
    warnings_shown: usize,
    count: u64,
    /// All but the rejects.
    rest: SetAside,
}

impl Ledger {
    pub fn new(path: Option<PathBuf>, is_live: bool) -> Self {
        Self { path, is_live, ..Self::default() }
    }

    /// Keeps the rejects in another file.
    pub fn renamed(self, rename: impl FnOnce(&Path) -> PathBuf) -> Self {
        Self { path: self.path.as_deref().map(rename), ..self }
    }

    pub fn record(&mut self, mut set_aside: SetAside) -> miette::Result<()> {
        let rejects = std::mem::take(&mut set_aside.rejects);
        self.rest.extend(set_aside);
        let room = MOST_SHOWN.saturating_sub(self.count as usize);
        self.unshown.extend(rejects.iter().take(room).map(|reject| printable(&reject.to_string())));
        self.count += rejects.len() as u64;
        if self.is_live {
            self.show();
        }
        let Some(path) = self.path.clone() else { return Ok(()) };
        self.keep(&path, &rejects)
            .into_diagnostic()
            .wrap_err_with(|| format!("cannot write {}", path.display()))
    }

    fn keep(&mut self, path: &Path, rejects: &[Reject]) -> io::Result<()> {
        let create = |path: PathBuf| {
            io::Result::Ok((path.clone(), RejectWriter::new(BufWriter::new(File::create(path)?))))
        };
        if self.files.is_empty() {
            // Even with no rejects, those of an earlier run must not pass for this one's.
            self.files.push(create(path.into())?);
        }
        for reject in rejects {
            let taker = self.files.iter().position(|(_, writer)| writer.takes(reject));
            let index = taker.unwrap_or(self.files.len());
            if taker.is_none() {
                let extension = format!("{}.{}", index + 1, reject.format.extension());
                self.files.push(create(path.with_added_extension(extension))?);
            }
            self.files[index].1.write(reject)?;
        }
        self.files.iter_mut().try_for_each(|(_, writer)| writer.get_mut().flush())
    }

    /// Reports what was set aside, and returns the number of records.
    pub fn finish(mut self) -> miette::Result<u64> {
        self.record(SetAside::default())?;
        self.show();
        if self.count > MOST_SHOWN as u64 {
            eprintln!("set aside: {} more", self.count - MOST_SHOWN as u64);
        }
        let files: Vec<_> = self.files.iter().map(|(path, _)| path.display().to_string()).collect();
        match files[..] {
            _ if self.count == 0 => {}
            [] => eprintln!(
                "note: --rejects FILE keeps such records, to mend them and read them again"
            ),
            _ => eprintln!("note: they are kept in {}", files.join(" and ")),
        }
        if let Some(unused) = &self.rest.unused {
            warn(&unused.to_string());
        }
        Ok(self.count)
    }

    fn show(&mut self) {
        self.unshown.drain(..).for_each(|reject| eprintln!("set aside: {reject}"));
        let shown = std::mem::replace(&mut self.warnings_shown, self.rest.warnings.len());
        self.rest.warnings[shown..].iter().for_each(|warning| warn(warning));
    }
}

fn warn(warning: &str) {
    eprintln!("warning: {}", printable(warning));
}
