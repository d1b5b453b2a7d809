//! Inputs as users name them, and the documents that they stand for.

use std::convert::Infallible;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;
use std::{fs, io};

use walkdir::WalkDir;

#[cfg(feature = "fetch")]
use super::download::Download;
#[cfg(feature = "kafka")]
use super::kafka::Address;
use crate::model::Term;
use crate::read::{Format, Mapping, ReadError};

pub(super) const KAFKA: &str = "kafka://";

/// A file, a folder, a URL, a Kafka topic, standard input or bytes in memory, and the stream that its
/// events are on.
#[derive(Clone, Debug)]
pub struct Input {
    /// The stream's IRI, unless it is the default one.
    pub stream: Option<Term>,
    /// How to make events of its tables, unless that is as for all inputs.
    pub mapping: Option<Mapping>,
    place: Place,
}

#[derive(Clone, Debug)]
pub(super) enum Place {
    Path(PathBuf),
    #[cfg(feature = "fetch")]
    Url(Arc<Download>),
    #[cfg(feature = "kafka")]
    Topic(Arc<Address>),
    Stdin,
    Memory {
        name: Arc<str>,
        format: Option<Format>,
        bytes: Arc<[u8]>,
    },
}

/// Where one document comes from.
#[derive(Clone)]
pub(crate) struct Origin {
    pub(super) name: Arc<str>,
    pub(super) place: Place,
    pub(super) format: Option<Format>,
    /// Unknown for a pipe.
    pub(crate) size: Option<u64>,
    pub(super) warning: Option<String>,
    /// Its number, if it is a partition of a topic.
    pub(super) partition: Option<i32>,
}

impl Input {
    /// A file, or a folder whose files are read in the order of their paths.
    pub fn path(path: impl Into<PathBuf>) -> Self {
        Self { stream: None, mapping: None, place: Place::Path(path.into()) }
    }

    /// What a user means by a text: `-`, an HTTP or HTTPS URL, a topic, or a path.
    fn named(text: &str) -> Self {
        #[cfg(feature = "fetch")]
        if let Some(download) = Download::new(text) {
            return Self { stream: None, mapping: None, place: Place::Url(download.into()) };
        }
        #[cfg(feature = "kafka")]
        if text.starts_with(KAFKA) {
            return Self { place: Place::Topic(Address::new(text).into()), ..Self::stdin() };
        }
        if text == "-" { Self::stdin() } else { Self::path(text) }
    }

    /// Standard input.
    pub fn stdin() -> Self {
        Self { stream: None, mapping: None, place: Place::Stdin }
    }

    /// A document in memory, which messages call `name`.
    pub fn bytes(name: &str, format: Format, bytes: impl AsRef<[u8]>) -> Self {
        Self::document(name.into(), Some(format), bytes.as_ref())
    }

    /// With no format, its contents must tell.
    pub(crate) fn document(name: Arc<str>, format: Option<Format>, bytes: &[u8]) -> Self {
        let place = Place::Memory { name, format, bytes: bytes.into() };
        Self { stream: None, mapping: None, place }
    }

    /// The same input on the stream with this IRI.
    #[must_use]
    pub fn on(self, stream: Term) -> Self {
        Self { stream: Some(stream), ..self }
    }

    /// Whether it can be read only once.
    pub fn is_pipe(&self) -> bool {
        match &self.place {
            Place::Path(path) => path.exists() && !path.is_file() && !path.is_dir(),
            Place::Stdin => true,
            #[cfg(feature = "kafka")]
            Place::Topic(_) => true,
            _ => false,
        }
    }

    /// The regular files that it stands for, in the order in which they are read.
    pub fn files(&self) -> Result<Vec<PathBuf>, ReadError> {
        let files = self.origins()?.into_iter().filter_map(|origin| match origin.place {
            Place::Path(path) if origin.size.is_some() => Some(path),
            _ => None,
        });
        Ok(files.collect())
    }

    pub(crate) fn is_stdin(&self) -> bool {
        matches!(self.place, Place::Stdin)
    }

    pub(super) fn origins(&self) -> Result<Vec<Origin>, ReadError> {
        let (name, format, size) = match &self.place {
            Place::Path(path) if path.is_dir() => return folder(path),
            Place::Path(path) => return Ok(vec![file(path)?]),
            #[cfg(feature = "fetch")]
            Place::Url(download) => return Ok(vec![download.origin()?]),
            #[cfg(feature = "kafka")]
            Place::Topic(address) => return address.origins(),
            Place::Stdin => ("standard input".into(), None, None),
            Place::Memory { name, format, bytes } => {
                (name.clone(), *format, Some(bytes.len() as u64))
            }
        };
        Ok(vec![Origin {
            name,
            place: self.place.clone(),
            format,
            size,
            warning: None,
            partition: None,
        }])
    }
}

impl FromStr for Input {
    type Err = Infallible;

    /// Reads `[STREAM_IRI=]PATH`, where the path may be a URL, or `-` for standard input.
    fn from_str(text: &str) -> Result<Self, Infallible> {
        let exists = |path: &str| Path::new(path).exists();
        let is_url = |text: &str| text.starts_with("http://") || text.starts_with("https://");
        let is_place =
            |path: &str| path == "-" || exists(path) || is_url(path) || path.starts_with(KAFKA);
        // Both an IRI and a path may hold `=`, so prefer the split that names a file. In a URL, one
        // after a `?` is part of the query.
        let splits = text.match_indices('=').filter_map(|(at, _)| {
            let (iri, path) =
                (text[..at].trim_start_matches('<').trim_end_matches('>'), &text[at + 1..]);
            let is_query = is_url(text) && iri.contains('?') && path != "-" && !exists(path);
            let is_query = is_query || iri.starts_with(KAFKA) && iri.contains('?');
            (oxiri::Iri::parse(iri).is_ok() && !is_query).then_some((iri, path))
        });
        Ok(match splits.min_by_key(|&(_, path)| !is_place(path)) {
            Some((iri, path)) if !exists(text) => Self::named(path).on(Term::iri(iri).pin()),
            _ => Self::named(text),
        })
    }
}

fn file(path: &Path) -> Result<Origin, ReadError> {
    let name: Arc<str> = path.to_string_lossy().into();
    let metadata = fs::metadata(path).map_err(|cause| match name.split_once('=') {
        _ if name.starts_with(KAFKA) => ReadError::Unusable {
            file: name.clone(),
            reason: "this build has no Kafka; build Fyke with `--features kafka`".into(),
        },
        _ if name.contains("://") => ReadError::Url(name.to_string()),
        Some((stream, rest)) if Path::new(rest).exists() => ReadError::Unusable {
            file: name.clone(),
            reason: format!("`{stream}` is not a full IRI, as in http://example.org/stream={rest}"),
        },
        _ => ReadError::Io { file: name.clone(), cause },
    })?;
    let size = metadata.is_file().then_some(metadata.len());
    Ok(Origin {
        name,
        place: Place::Path(path.into()),
        format: Format::from_path(path),
        size,
        warning: None,
        partition: None,
    })
}

/// The files below `path` whose names tell a format. Hidden ones are other programs' business.
fn folder(path: &Path) -> Result<Vec<Origin>, ReadError> {
    let name: Arc<str> = path.to_string_lossy().into();
    let entries = (WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter())
        .filter_entry(|entry| {
            entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
        });
    let (mut origins, mut others) = (Vec::new(), Vec::new());
    for entry in entries {
        let entry = entry.map_err(|error| ReadError::Io {
            file: name.clone(),
            cause: io::Error::other(error),
        })?;
        match Format::from_path(entry.path()) {
            _ if !entry.file_type().is_file() => {}
            Some(_) => origins.push(file(entry.path())?),
            None => others.push(entry.into_path()),
        }
    }
    let Some(first) = origins.first_mut() else {
        let reason = "no file in this folder has a known extension, such as .trig, .nq or .csv";
        return Err(ReadError::Unusable { file: name, reason: reason.into() });
    };
    first.warning = others.first().map(|other| {
        let more = if others.len() > 1 {
            format!(" and {} more", others.len() - 1)
        } else {
            String::new()
        };
        format!("passed over {}{more} with no known extension", other.display())
    });
    Ok(origins)
}
