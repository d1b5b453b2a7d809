//! A document at a URL. It is fetched once, into a temporary file, and then read as files are.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use ureq::http::{HeaderMap, HeaderValue, header};
use url::Url;

use super::input::{Origin, Place};
use crate::fetch::{self, Client};
use crate::read::{Format, ReadError};

#[derive(Debug)]
pub(in crate::read) struct Download {
    url: Url,
    copy: OnceLock<Result<Copy, String>>,
}

#[derive(Debug)]
struct Copy {
    file: Mutex<File>,
    size: u64,
    format: Option<Format>,
}

impl Download {
    /// `None` unless the text is an HTTP or HTTPS URL.
    pub(super) fn new(text: &str) -> Option<Self> {
        let url = Url::parse(text).ok().filter(|url| ["http", "https"].contains(&url.scheme()))?;
        Some(Self { url, copy: OnceLock::new() })
    }

    pub(super) fn origin(self: &Arc<Self>) -> Result<Origin, ReadError> {
        // A login or a query may be a secret.
        let name = (self.url.origin().ascii_serialization() + self.url.path()).into();
        match self.copy.get_or_init(|| self.fetch().map_err(|error| error.to_string())) {
            Ok(Copy { size, format, .. }) => {
                let place = Place::Url(self.clone());
                Ok(Origin {
                    name,
                    place,
                    format: *format,
                    size: Some(*size),
                    warning: None,
                    partition: None,
                })
            }
            Err(reason) => {
                Err(ReadError::Io { file: name, cause: io::Error::other(reason.clone()) })
            }
        }
    }

    pub(super) fn reader(self: &Arc<Self>) -> impl Read + use<> {
        Reader { download: self.clone(), offset: 0 }
    }

    fn fetch(&self) -> Result<Copy, Box<dyn std::error::Error>> {
        let accept = (header::ACCEPT, HeaderValue::from_static(fetch::ACCEPTED));
        let (url, mut response) = Client::new()?.get(&self.url, &HeaderMap::from_iter([accept]))?;
        let media_type = fetch::text(&response, header::CONTENT_TYPE).unwrap_or_default();
        if media_type.starts_with("text/event-stream") || media_type.starts_with("text/html") {
            return Err(format!("it is {media_type}, and not a document of events").into());
        }
        let format =
            Format::from_media_type(media_type).or(Format::from_path(Path::new(url.path())));
        let mut file = tempfile::tempfile()?;
        let size = io::copy(&mut response.body_mut().as_reader(), &mut file)?;
        Ok(Copy { file: file.into(), size, format })
    }
}

struct Reader {
    download: Arc<Download>,
    offset: u64,
}

impl Read for Reader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Some(Ok(copy)) = self.download.copy.get() else { return Ok(0) };
        let mut file = copy.file.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(self.offset))?;
        file.read(buffer).inspect(|&count| self.offset += count as u64)
    }
}
