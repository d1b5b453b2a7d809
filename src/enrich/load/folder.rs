//! Lists the files of a folder.

use std::path::{Path, PathBuf};

use crate::enrich::{Fault, KnowledgeError};

/// The files in and under a folder, in the order of their names. Hidden ones are left out.
pub(crate) fn files_under(folder: &Path) -> Result<Vec<PathBuf>, KnowledgeError> {
    let is_shown = |entry: &walkdir::DirEntry| {
        entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
    };
    let entries = walkdir::WalkDir::new(folder)
        .follow_links(true)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(is_shown);
    let entries: Vec<_> = entries
        .collect::<Result<_, _>>()
        .map_err(|error| Fault::Read { path: folder.display().to_string(), cause: error.into() })?;
    Ok(entries
        .into_iter()
        .filter(|entry| entry.file_type().is_file())
        .map(walkdir::DirEntry::into_path)
        .collect())
}
