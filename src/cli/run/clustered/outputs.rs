//! Processes may share a disk, so each writes under names of its own.

use std::path::{Path, PathBuf};

use fyke::Engine;

use crate::output::OutputArgs;

pub fn own_output(args: &OutputArgs, engine: &Engine, process: usize) -> OutputArgs {
    let own = |path: &PathBuf| match args.is_folder(engine.shapes().count()) {
        true => path.join(format!("part-{process}")).join(""),
        false if path == Path::new("-") || path.exists() && !path.is_file() => path.clone(),
        false => numbered(path, process),
    };
    OutputArgs { output: args.output.as_ref().map(own), ..args.clone() }
}

/// `out.csv` becomes `out.part-1.csv`.
pub fn numbered(path: &Path, process: usize) -> PathBuf {
    let mut extension = std::ffi::OsString::from(format!("part-{process}"));
    extension.extend(path.extension().into_iter().flat_map(|last| [".".as_ref(), last]));
    path.with_extension(extension)
}

/// What a larger cluster has left beside the output would pass for more results.
pub fn warn_of_leftovers(args: &OutputArgs, engine: &Engine, processes: usize) {
    let next = own_output(args, engine, processes).output;
    if let Some(path) = next.filter(|path| Some(path) != args.output.as_ref() && path.exists()) {
        eprintln!("warning: {} and any later parts are left from an earlier run", path.display());
    }
}
