//! Reads documents whose statements may be in any order, by sorting them by what they are about.

use std::sync::Arc;
use std::{io, mem};

use xxhash_rust::xxh3::xxh3_64;

use super::harvest::{Harvest, Parsed, Policy};
use super::pile::{Encoded, Pile};
use super::sorter::{Records, Sorter};
use super::{FeedError, ahead};
use crate::model::{Event, Term};
use crate::read::assemble::{Assembler, Outlet, Spot, leads_on};
use crate::read::codec::Stored;
use crate::read::piece::{Block, Note, Piece};
use crate::read::resources::{Resources, ldes};
use crate::read::source::{Chunk, Ending, Source};
use crate::read::{Document, ReadError, Reject, SetAside, TimePath};

pub(super) fn gather(source: &Source) -> Result<Pile, FeedError> {
    let (mut pile, policy) = (Pile::new(source), Arc::new(Encoded::policy()));
    // Of an event stream's pages, often only the first says where the time is.
    let mut timestamp_path = None;
    let (mut by_name, mut position, mut is_ldes) = (Sorter::new(source.peers), 0, false);
    let parse = move |chunk: Result<Chunk, _>| chunk.map(|chunk| Contents::new(&chunk, &policy));
    for contents in ahead::map(source.chunks(), source.peers, parse) {
        let keyed = match contents? {
            Contents::Keyed(keyed) => keyed,
            Contents::Framed(harvest) => {
                pile.harvest(harvest?)?;
                continue;
            }
        };
        is_ldes |= keyed.is_ldes;
        for ((hash, ..), piece) in keyed.pieces.iter() {
            position += 1;
            by_name.push((hash, 0, position), |bytes| bytes.extend_from_slice(piece))?;
        }
        pile.set_aside(keyed.set_aside, keyed.document.ordinal)?;
        if keyed.is_last {
            let pieces = mem::replace(&mut by_name, Sorter::new(source.peers));
            let document = keyed.document.dated_by(timestamp_path.as_ref());
            let gatherer = Gatherer::new(document, mem::take(&mut is_ldes), &mut pile, source);
            timestamp_path = gatherer.run(pieces, source)?.or(timestamp_path);
        }
    }
    Ok(pile)
}

/// What a chunk holds.
enum Contents {
    Keyed(Keyed),
    /// Records that stand alone have nothing to be joined with.
    Framed(Result<Harvest<Encoded>, FeedError>),
}

impl Contents {
    fn new(chunk: &Chunk, policy: &Arc<Policy<Encoded>>) -> Self {
        if chunk.document.is_framed {
            Self::Framed(Parsed::new(chunk, policy).into_harvest())
        } else {
            Self::Keyed(Keyed::new(chunk))
        }
    }
}

/// The pieces of a chunk, keyed by a hash of the graph or resource that each is about.
struct Keyed {
    document: Arc<Document>,
    pieces: Records,
    set_aside: SetAside,
    is_ldes: bool,
    is_last: bool,
}

impl Keyed {
    fn new(chunk: &Chunk) -> Self {
        let (mut pieces, mut set_aside, mut is_ldes) =
            (Records::default(), SetAside::default(), false);
        chunk.parse(&mut |piece| match piece {
            Piece::Rejected(reject) => set_aside.rejects.push(*reject),
            Piece::Warning(warning) => set_aside.warn(warning),
            Piece::Boundary => {}
            piece => {
                is_ldes |=
                    matches!(&piece, Piece::Note(note) if ldes::is_timestamp_path(&note.triple));
                let text = topic(&piece).and_then(|name| name.as_iri().or(name.as_blank()));
                let hash = xxh3_64(text.unwrap_or_default().as_bytes());
                pieces.push((hash as i64, 0, 0), |bytes| piece.encode(bytes));
            }
        });
        Self {
            document: chunk.document.clone(),
            pieces,
            set_aside,
            is_ldes,
            is_last: chunk.ending == Ending::End,
        }
    }
}

fn topic(piece: &Piece) -> Option<&Term> {
    match piece {
        Piece::Note(note) => Some(&note.triple.subject),
        Piece::Block(block) => Some(&block.name),
        _ => None,
    }
}

/// Makes the events of one document.
struct Gatherer<'a> {
    resources: Resources,
    /// By position: the descriptions of resources, then the graphs whose notes refer to them.
    postponed: Sorter,
    /// Whether no graph can be dated until the resources are known.
    postpones_all: bool,
    outlet: PileOutlet<'a>,
}

/// The first part of the keys in [`Gatherer::postponed`].
const DESCRIPTION: i64 = 0;
const GRAPH: i64 = 1;

impl<'a> Gatherer<'a> {
    fn new(
        document: Arc<Document>,
        postpones_all: bool,
        pile: &'a mut Pile,
        source: &Source,
    ) -> Self {
        Self {
            resources: Resources::new(document.clone()),
            postponed: Sorter::new(source.peers),
            postpones_all,
            outlet: PileOutlet { pile, document, position: 0, has_graphs: false, error: None },
        }
    }

    /// Returns the path to the time, if the document states one.
    fn run(mut self, pieces: Sorter, source: &Source) -> Result<Option<TimePath>, FeedError> {
        let mut pieces = pieces.finish()?;
        let (mut group, mut hash) = (Vec::new(), None);
        while let Some((key, piece)) = pieces.next(|key, bytes| (key, Piece::decode(bytes)))? {
            if hash.replace(key.0) != Some(key.0) {
                self.take_groups(&mut group)?;
            }
            group.push((key.2, piece?));
        }
        self.take_groups(&mut group)?;
        drop(pieces);

        let mut postponed =
            mem::replace(&mut self.postponed, Sorter::new(source.peers)).finish()?;
        let mut path = None;
        while let Some(((kind, _, position), group)) =
            postponed.next(|key, bytes| (key, Vec::<Piece>::decode(bytes)))?
        {
            if kind == DESCRIPTION {
                self.resources
                    .describe(group?.into_iter().filter_map(Piece::into_note).collect())?;
            } else {
                path = self.resources.follow_timestamp_path()?.or(path);
                self.assemble(position, group?)?;
            }
        }
        path = self.resources.follow_timestamp_path()?.or(path);
        self.resources.find_events(self.outlet.has_graphs)?;
        let unused = self.resources.finish(self.outlet.has_graphs, &mut self.outlet)?;
        unused.into_iter().for_each(|unused| self.outlet.pile.rest.count(unused));
        self.outlet.error.map_or(Ok(path), Err)
    }

    /// Takes pieces that share a hash, and so nearly always a name.
    fn take_groups(&mut self, pieces: &mut Vec<(u64, Piece)>) -> Result<(), FeedError> {
        while let Some((position, first)) = pieces.first() {
            let (position, name) = (*position, topic(first).cloned());
            let group: Vec<_> = pieces
                .extract_if(.., |(_, piece)| topic(piece) == name.as_ref())
                .map(|(_, piece)| piece)
                .collect();
            let document = &self.resources.document;
            let refers =
                |piece: &Piece| matches!(piece, Piece::Note(it) if leads_on(document, &it.triple));
            let is_graph = group.iter().any(|piece| matches!(piece, Piece::Block(_)));
            if is_graph && !self.postpones_all && !group.iter().any(refers) {
                self.assemble(position, group)?;
            } else {
                let kind = if is_graph { GRAPH } else { DESCRIPTION };
                self.postponed.push((kind, 0, position), |bytes| group.encode(bytes))?;
            }
        }
        Ok(())
    }

    /// Makes the events of one graph name from its pieces, which are in the document's order.
    fn assemble(&mut self, position: u64, mut group: Vec<Piece>) -> Result<(), FeedError> {
        let document = self.resources.document.clone();
        delimit_runs(&document, &mut group);
        (self.outlet.position, self.outlet.has_graphs) = (position, true);
        let mut assembler = Assembler::new(document);
        for piece in group {
            if let Piece::Note(Note { line, triple }) = &piece {
                for triple in self.resources.lend(std::slice::from_ref(triple))? {
                    assembler.push(Piece::Note(Note { line: *line, triple }), &mut self.outlet);
                }
            }
            assembler.push(piece, &mut self.outlet);
        }
        assembler.finish(&mut self.outlet);
        self.outlet.error.take().map_or(Ok(()), Err)
    }
}

/// Marks the runs of quads of one graph name as events of their own, if each has a time inside and
/// these are not all the same. Otherwise they are parts of one graph.
fn delimit_runs(document: &Document, group: &mut Vec<Piece>) {
    if group.len() < 2
        || !group.iter().all(|piece| matches!(piece, Piece::Block(block) if !block.is_delimited))
    {
        return;
    }
    // The end of a chunk cuts a run in two.
    group.dedup_by(|next, run| match (next, run) {
        (Piece::Block(next), Piece::Block(run))
            if run.line + run.triples.len() as u64 == next.line =>
        {
            run.triples.append(&mut next.triples);
            true
        }
        _ => false,
    });
    let mut runs: Vec<&mut Block> = (group.iter_mut())
        .filter_map(|piece| if let Piece::Block(block) = piece { Some(block) } else { None })
        .collect();
    let end = |run: &&mut Block| {
        Some(document.dating.date(&run.name, &[], &run.triples).ok()??.interval.end)
    };
    if let Some(ends) = runs.iter().map(end).collect::<Option<Vec<_>>>()
        && ends.iter().any(|end| *end != ends[0])
    {
        runs.iter_mut().for_each(|run| run.is_delimited = true);
    }
}

struct PileOutlet<'a> {
    pile: &'a mut Pile,
    document: Arc<Document>,
    position: u64,
    has_graphs: bool,
    error: Option<FeedError>,
}

impl PileOutlet<'_> {
    fn check(&mut self, outcome: io::Result<()>) {
        if let Err(error) = outcome {
            self.error = Some(error.into());
        }
    }
}

impl Outlet for PileOutlet<'_> {
    fn event(&mut self, event: Event, spot: Spot) {
        let outcome = self.pile.event(&event, self.document.ordinal, spot.line, self.position);
        self.position += 1;
        self.check(outcome);
    }

    fn reject(&mut self, reject: Reject) {
        let outcome = self.pile.reject(&reject, self.document.ordinal);
        self.check(outcome);
    }

    fn undated(&mut self, reject: Reject) {
        self.reject(reject);
    }

    fn strays(&mut self, notes: Vec<Note>) {
        self.pile.rest.count(self.document.unused(notes[0].line, notes.len()));
    }

    fn warn(&mut self, warning: String) {
        self.pile.rest.warn(warning);
    }

    fn fail(&mut self, error: ReadError) {
        self.error = Some(error.into());
    }
}
