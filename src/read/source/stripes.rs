//! Deals an input out to the processes of a cluster.
//!
//! A large document is cut into stripes that go round, so that all processes read about the same
//! time. Every process finds the same stripes, cut into the same chunks. The first chunks of a
//! stripe are small, because the reader of the stripe before looks into them for the end of its
//! last event.

use std::io::Read;
use std::iter;
use std::sync::Arc;

use xxhash_rust::xxh3::xxh3_64;

use super::cutter::Cutter;
use super::ranges::Ranges;
use super::{Chunk, Ending, Origin, Progress, Source, bytes};
use crate::model::mix;
use crate::read::{Format, ReadError};

/// A document that has less than this many full stripes for each process gets smaller ones.
const STRIPES_EACH: u64 = 4;
/// The files of one input whose first bytes count towards its [digest](Source::digest).
const SAMPLED_FILES: usize = 64;

type Fallible<T> = Box<dyn Iterator<Item = Result<T, ReadError>> + Send>;

/// One of several processes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Seat {
    pub(crate) index: usize,
    pub(crate) of: usize,
}

impl Seat {
    /// Whether it gets this one of things that go round.
    pub(crate) fn gets(self, number: u64) -> bool {
        number % self.of as u64 == self.index as u64
    }
}

/// A place in the inputs: the number of a document among all of them, and that of a stripe in it.
pub(crate) fn rank(document: u64, stripe: u64) -> u64 {
    document << 32 | stripe
}

/// How one input is dealt.
#[derive(Clone, Copy)]
pub(crate) struct Deal {
    pub(crate) seat: Seat,
    /// How many documents the inputs before it have.
    pub(crate) documents_before: u64,
    /// Whether it is too large for one process, even if all must go through its bytes to share it.
    pub(crate) is_heavy: bool,
}

/// Consecutive chunks of a document: one stripe of this process, or some of the others'.
pub(crate) struct Stripe {
    pub(crate) rank: u64,
    pub(crate) is_own: bool,
    pub(crate) starts_document: bool,
    pub(crate) chunks: Fallible<Chunk>,
    /// Set if the chunks' line numbers must go through [`Ranges::line`].
    pub(crate) ranges: Option<Arc<Ranges>>,
}

/// Where the chunks of a stripe of this size begin, and where the last one ends.
pub(super) fn bounds(stripe_bytes: u64) -> [u64; 4] {
    let first = stripe_bytes / 256 + 1;
    [0, first, 8 * first, stripe_bytes]
}

impl Source {
    /// The stripes of all documents, in order, less those documents that go whole to other processes.
    pub(crate) fn stripes(&self, deal: Deal) -> Fallible<Stripe> {
        let source = self.clone();
        Box::new((0..self.origins.len()).flat_map(move |index| {
            source.document(index, deal).unwrap_or_else(|error| Box::new(iter::once(Err(error))))
        }))
    }

    fn document(&self, index: usize, deal: Deal) -> Result<Fallible<Stripe>, ReadError> {
        let (origin, seat) = (&self.origins[index], deal.seat);
        let (number, size) = (deal.documents_before + index as u64, origin.size.unwrap_or(0));
        let open = || Cutter::open(origin, self, index as u64 + 1);
        let is_one_of_many = size <= self.chunk_bytes as u64 && self.origins.len() >= seat.of;
        // Plain triples do not show where one event ends and the next begins.
        let is_whole = is_one_of_many || self.format_of(origin).is_some_and(Format::is_triples);
        let mut cutter = None;
        if !is_whole && seat.of > 1 {
            let stripe_bytes =
                (size / (STRIPES_EACH * seat.of as u64)).min(self.chunk_bytes as u64).max(64);
            let opened = open()?;
            if let Some(ranges) = Ranges::new(&opened, origin, stripe_bytes) {
                return Ok(sought(Arc::new(ranges), number, seat, self.progress.clone()));
            }
            if deal.is_heavy {
                let sizes = bounds(stripe_bytes).windows(2).map(|pair| pair[1] - pair[0]).collect();
                return Ok(scanned(opened, sizes, number, move |at| seat.gets(number + at)));
            }
            cutter = Some(opened);
        }
        if !seat.gets(number) {
            self.progress.add(size);
            return Ok(Box::new(iter::empty()));
        }
        let cutter = cutter.map_or_else(open, Ok)?;
        Ok(scanned(cutter, vec![self.chunk_bytes as u64], number, |_| true))
    }

    /// Differs, as a rule, between hosts that do not have the same files.
    pub(crate) fn digest(&self) -> Result<u64, ReadError> {
        let mut digest = self.stream.digest();
        for (index, origin) in self.origins.iter().enumerate() {
            let is_sampled = origin.size.is_some() && index < SAMPLED_FILES;
            let start = if is_sampled { xxh3_64(&start_of(origin)?) } else { 0 };
            digest = mix(mix(digest, origin.size.unwrap_or(u64::MAX)), start);
        }
        Ok(digest)
    }
}

fn start_of(origin: &Origin) -> Result<Vec<u8>, ReadError> {
    let mut start = Vec::new();
    bytes::open(origin, &Progress::default())
        .and_then(|reader| reader.take(16 << 10).read_to_end(&mut start))
        .map_err(|cause| ReadError::Io { file: origin.name.clone(), cause })?;
    Ok(start)
}

/// Stripes that are found by going through all of a document's bytes.
fn scanned(
    cutter: Cutter,
    chunk_sizes: Vec<u64>,
    document: u64,
    is_own: impl Fn(u64) -> bool + Send + 'static,
) -> Fallible<Stripe> {
    let mut cutter = Some(cutter);
    Box::new((0..).map_while(move |stripe| {
        let mut chunks = Vec::new();
        for &size in &chunk_sizes {
            let Some(open) = &mut cutter else { break };
            let chunk = match open.cut(size as usize) {
                Ok(chunk) => chunk,
                Err(error) => return cutter.take().map(|_| Err(error)),
            };
            cutter.take_if(|_| chunk.ending == Ending::End);
            chunks.push(Ok(chunk));
        }
        (!chunks.is_empty()).then(|| {
            Ok(Stripe {
                rank: rank(document, stripe),
                is_own: is_own(stripe),
                starts_document: stripe == 0,
                chunks: Box::new(chunks.into_iter()),
                ranges: None,
            })
        })
    }))
}

/// Stripes that are read only if their chunks are asked for.
fn sought(ranges: Arc<Ranges>, document: u64, seat: Seat, progress: Progress) -> Fallible<Stripe> {
    let (is_own, mut next) = (move |stripe| seat.gets(document + stripe), 0);
    Box::new(iter::from_fn(move || {
        let (first, count) = (next, ranges.stripes());
        (first < count).then_some(())?;
        next = (first + 1..count).find(|&stripe| is_own(first) || is_own(stripe)).unwrap_or(count);
        progress.add(ranges.bytes(first..next));
        Some(Ok(Stripe {
            rank: rank(document, first),
            is_own: is_own(first),
            starts_document: first == 0,
            chunks: Box::new(Arc::clone(&ranges).chunks(first..next)),
            ranges: Some(Arc::clone(&ranges)),
        }))
    }))
}
