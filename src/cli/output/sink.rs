//! A destination that never looks complete before it is.

use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};

use tempfile::{SpooledTempFile, TempPath};

/// How much of a spool is kept in memory.
const SPOOL_IN_MEMORY: usize = 1 << 20;

/// When results reach their reader.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Delivery {
    /// All at the end, since the run may yet start again.
    Spooled,
    /// As they come. A failure leaves no file.
    Direct,
    /// As they come. They cannot be had again, so a failure leaves them in `PATH.partial`.
    Live,
}

/// Standard output, a device or a file.
pub enum Sink {
    Stream(Box<dyn Write + Send>),
    Spool { spool: SpooledTempFile, stream: Box<dyn Write + Send> },
    File { file: File, partial: TempPath, path: PathBuf },
}

impl Sink {
    /// Opens the path, or standard output.
    pub(super) fn open(path: Option<&Path>, delivery: Delivery) -> io::Result<Self> {
        let stream: Box<dyn Write + Send> = match path {
            None => Box::new(io::stdout()),
            // A pipe or a device cannot be replaced by renaming.
            Some(path) if path.exists() && !path.is_file() => Box::new(File::create(path)?),
            Some(path) => return Self::file(path, delivery),
        };
        Ok(match delivery {
            Delivery::Spooled => {
                Self::Spool { spool: SpooledTempFile::new(SPOOL_IN_MEMORY), stream }
            }
            Delivery::Direct | Delivery::Live => Self::Stream(stream),
        })
    }

    fn file(path: &Path, delivery: Delivery) -> io::Result<Self> {
        // Write through a link, not over it.
        let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        let partial = path.with_added_extension("partial");
        let file = File::create(&partial)?;
        if let Ok(replaced) = fs::metadata(&path) {
            file.set_permissions(replaced.permissions())?;
        }
        let mut partial = TempPath::try_from_path(partial)?;
        partial.disable_cleanup(delivery == Delivery::Live);
        Ok(Self::File { file, partial, path })
    }

    /// Delivers what was held back.
    pub fn finish(self) -> io::Result<()> {
        match self {
            Self::Stream(mut stream) => stream.flush(),
            Self::Spool { mut spool, mut stream } => {
                spool.rewind()?;
                io::copy(&mut io::BufReader::with_capacity(SPOOL_IN_MEMORY, spool), &mut stream)?;
                stream.flush()
            }
            Self::File { partial, path, .. } => Ok(partial.persist(path)?),
        }
    }

    fn target(&mut self) -> &mut dyn Write {
        match self {
            Self::Stream(stream) => stream,
            Self::Spool { spool, .. } => spool,
            Self::File { file, .. } => file,
        }
    }
}

impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.target().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.target().flush()
    }
}
