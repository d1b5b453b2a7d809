//! The order stage: a [`Feed`] reads inputs in parallel and gives out their events in stream order.
//!
//! Each input becomes a lane of ordered batches in one of three ways, and `merge` joins the lanes:
//!
//! - `checked` passes on a file's events as they come, and stops at the first that is out of order;
//! - `sorted` puts them through an external sort, after `gather` has joined any scattered graphs;
//! - `live` holds a pipe's events back for a while, so that stragglers can take their place.
//!
//! All three get their events from `harvest`, which parses chunks in parallel and mends the seams.

mod ahead;
mod checked;
mod gather;
mod harvest;
mod live;
mod merge;
mod pile;
#[cfg(feature = "cluster")]
mod shared;
mod sorted;
mod sorter;
mod stragglers;
mod survey;
#[cfg(test)]
mod tests;

use std::io;
use std::sync::Arc;

#[cfg(feature = "cluster")]
pub(crate) use self::shared::Placed;
#[cfg(feature = "cluster")]
pub use self::shared::SharedPass;
pub use self::survey::{Disorder, Survey, TimePlace, Usage};
use crate::model::{Duration, Event, Term, Time, vocab};
pub use crate::read::Progress;
use crate::read::source::{CHUNK_BYTES, Source};
use crate::read::{Input, Options, ReadError, Reject, SetAside};

/// With more inputs than this, chunks shrink so that memory does not grow.
const INPUTS_AT_FULL_SIZE: usize = 4;
const SMALLEST_CHUNK_BYTES: usize = 32 << 10;

/// The inputs of a run, and how to read and order them.
#[derive(Clone, Debug)]
pub struct Sources {
    /// Events of the same time keep this order.
    pub inputs: Vec<Input>,
    /// How to read them.
    pub options: Options,
    /// Takes every input to be in order, and fails where one is not.
    pub sorted: bool,
    /// How far an event from a pipe may lag behind the latest one.
    pub max_delay: Duration,
    /// Fails at the first bad record instead of setting it aside.
    pub strict: bool,
}

impl Sources {
    /// These inputs, with the default settings.
    pub fn new(inputs: impl IntoIterator<Item = Input>) -> Self {
        Self {
            inputs: inputs.into_iter().collect(),
            options: Options::default(),
            sorted: false,
            max_delay: Duration::seconds(5),
            strict: false,
        }
    }

    fn chunk_bytes(&self) -> usize {
        let shares = self.inputs.len().div_ceil(INPUTS_AT_FULL_SIZE).max(1);
        (CHUNK_BYTES / shares).max(SMALLEST_CHUNK_BYTES)
    }

    /// A source for each input or partition, and a view of how much of them all has been read.
    fn open(
        &self,
        default_stream: &Term,
        chunk_bytes: usize,
    ) -> Result<(Vec<Source>, Progress), FeedError> {
        let inputs = &self.inputs;
        if inputs.iter().filter(|input| input.is_stdin()).count() > 1 {
            return Err(FeedError::StdinTwice);
        }
        let all = inputs
            .iter()
            .map(|input| Source::new(input, &self.options))
            .collect::<Result<Vec<_>, _>>()?;
        let progress = Progress::new(
            all.iter().flat_map(|source| &source.origins).map(|origin| origin.size).sum(),
        );
        let placed = inputs.iter().zip(all).enumerate().map(|(position, (input, source))| Source {
            position,
            stream: input.stream.as_ref().unwrap_or(default_stream).pin(),
            chunk_bytes,
            peers: inputs.len(),
            progress: progress.clone(),
            ..source
        });
        Ok((placed.flat_map(Source::partitions).collect(), progress))
    }
}

/// How a [`Feed`] treats regular files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pass {
    /// Expects them to be in order, and ends with [`FeedError::Restart`] if they are not.
    Hopeful,
    /// Sorts them, in bounded memory, before it gives out the first event.
    Sorting,
}

/// Something with a place in stream order.
pub trait Timed {
    /// When its event ends.
    fn end(&self) -> Time;
}

impl Timed for Event {
    fn end(&self) -> Time {
        self.interval.end
    }
}

/// The next events in stream order, and the input near them that gave none.
#[derive(Debug)]
pub struct Batch<T> {
    /// There may be none.
    pub events: Vec<T>,
    /// To be reported to the user.
    pub set_aside: SetAside,
}

impl<T> Default for Batch<T> {
    fn default() -> Self {
        Self { events: Vec::new(), set_aside: SetAside::default() }
    }
}

/// Why a [`Feed`] ended before its inputs did.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum FeedError {
    /// Discard all that the feed gave, and open it again with [`Pass::Sorting`].
    #[error("the input is not in order, and must be read again with sorting")]
    Restart,
    /// An input that was said to be sorted is not.
    #[error(
        "{file}:{line}: this event ends at {end}, before an earlier one at {latest}; without --sorted, events may be in any order"
    )]
    Disorder {
        /// The file, as the user named it.
        file: Arc<str>,
        /// The event's line.
        line: u64,
        /// When the event ends.
        end: Time,
        /// When the event before it ends.
        latest: Time,
    },
    /// A bad record, under [`Sources::strict`].
    #[error("{0}")]
    Rejected(Box<Reject>),
    /// Standard input was named twice.
    #[error("standard input can be only one of the inputs")]
    StdinTwice,
    /// An input cannot be read.
    #[error(transparent)]
    Read(#[from] ReadError),
    /// The files of the external sort cannot be written or read.
    #[error("cannot use a temporary file in {folder}: {0}; set TMPDIR to a folder with more room", folder = std::env::temp_dir().display())]
    Scratch(io::Error),
}

impl From<io::Error> for FeedError {
    fn from(cause: io::Error) -> Self {
        Self::Scratch(cause)
    }
}

/// Stateless work on an event, done on the thread that read it.
pub type Prepare<T> = Arc<dyn Fn(Event) -> T + Send + Sync>;

/// One input's batches.
type Lane<T> = Box<dyn Iterator<Item = Result<Batch<T>, FeedError>> + Send>;

/// The events of some inputs, as batches in stream order. It ends after an error.
///
/// It reads a bounded way ahead on rayon's global pool. For regular files, where one batch ends
/// and the next begins does not depend on the number of threads.
pub struct Feed<T> {
    batches: Option<Lane<T>>,
    is_provisional: bool,
    strict: bool,
    progress: Progress,
}

impl<T: Timed + Send + 'static> Feed<T> {
    /// Starts to read. Inputs with no stream of their own are on `default_stream`.
    pub fn open(
        sources: &Sources,
        default_stream: &Term,
        pass: Pass,
        prepare: Prepare<T>,
    ) -> Result<Self, FeedError> {
        Self::in_chunks_of(sources.chunk_bytes(), sources, default_stream, pass, prepare)
    }

    fn in_chunks_of(
        chunk_bytes: usize,
        sources: &Sources,
        default_stream: &Term,
        pass: Pass,
        prepare: Prepare<T>,
    ) -> Result<Self, FeedError> {
        let (all, progress) = sources.open(default_stream, chunk_bytes)?;
        // A pipe cannot be read again, so next to one, files are sorted at once.
        let is_hopeful = pass == Pass::Hopeful && progress.total().is_some() && !sources.sorted;
        let mut lanes = Vec::new();
        let mut is_provisional = false;
        for source in all {
            lanes.push(if source.is_pipe() {
                live::lane(&source, (!sources.sorted).then_some(sources.max_delay), prepare.clone())
            } else if is_hopeful || sources.sorted && !source.has_plain_triples() {
                is_provisional |= is_hopeful;
                checked::lane(&source, is_hopeful, prepare.clone())
            } else {
                sorted::lane(source, prepare.clone())
            });
        }
        Ok(Self {
            batches: Some(merge::lane(lanes)),
            is_provisional,
            strict: sources.strict,
            progress,
        })
    }
}

impl<T> Feed<T> {
    /// Whether it may end with [`FeedError::Restart`], so that results must be held back.
    pub fn is_provisional(&self) -> bool {
        self.is_provisional
    }

    /// A view of how much has been read, which other threads may watch.
    pub fn progress(&self) -> Progress {
        self.progress.clone()
    }

    fn into_batch(mut self) -> Result<Batch<T>, FeedError> {
        self.try_fold(Batch::default(), |mut all, batch| {
            let batch = batch?;
            all.events.extend(batch.events);
            all.set_aside.extend(batch.set_aside);
            Ok(all)
        })
    }
}

impl<T> Iterator for Feed<T> {
    type Item = Result<Batch<T>, FeedError>;

    fn next(&mut self) -> Option<Self::Item> {
        let mut next = self.batches.as_mut()?.next()?;
        if let Ok(batch) = &mut next
            && self.strict
            && let Some(first) = batch.set_aside.rejects.drain(..).min_by_key(|reject| reject.line)
        {
            next = Err(FeedError::Rejected(first.into()));
        }
        if next.is_err() {
            self.batches = None;
        }
        Some(next)
    }
}

/// All events of an input that fits in memory, in stream order.
///
/// ```
/// use fyke::read::{Format, Input, Options};
///
/// let trig = r#"
///     PREFIX : <http://example.org/>  PREFIX prov: <http://www.w3.org/ns/prov#>
///     :late prov:generatedAtTime "2026-01-01T00:00:09Z" .   :late { :pump :heat 71 }
///     :early prov:generatedAtTime "2026-01-01T00:00:01Z" .  :early { :pump :heat 64 }
/// "#;
/// let batch = fyke::order::read_all(Input::bytes("request", Format::TriG, trig), &Options::default())?;
/// assert_eq!(batch.events[0].name.as_iri(), Some("http://example.org/early"));
/// # Ok::<(), fyke::order::FeedError>(())
/// ```
pub fn read_all(input: Input, options: &Options) -> Result<Batch<Event>, FeedError> {
    let sources = Sources { options: options.clone(), ..Sources::new([input]) };
    let read = |pass| {
        Feed::open(&sources, &vocab::fyke::INPUT, pass, Arc::new(|event| event))?.into_batch()
    };
    match read(Pass::Hopeful) {
        Err(FeedError::Restart) => read(Pass::Sorting),
        outcome => outcome,
    }
}
