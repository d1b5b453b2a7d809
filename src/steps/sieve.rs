//! Runs the sub-queries of many queries on an event, each distinct one once.

use std::sync::Arc;

use indexmap::IndexMap;

use super::anchors::Anchors;
use super::delivery::{Delivery, Places, Recipient};
use super::sorted::Sorted;
use super::{Arrivals, Progress};
use crate::limits::MOST_SOLUTIONS;
use crate::model::{Event, Graph, Term, Triple};
use crate::plan::{Dataset, Extraction, Plan, Source};
use crate::rewrite::Intake;

/// A query, as far as this stage knows it.
#[derive(Debug)]
pub struct Reader {
    pub intake: Intake,
    /// One for each sub-query.
    pub progress: Vec<Progress>,
}

impl From<Intake> for Reader {
    fn from(intake: Intake) -> Self {
        Self { progress: intake.subqueries.iter().map(|_| Progress::default()).collect(), intake }
    }
}

pub struct Sieve {
    shared: Vec<Shared>,
    anchors: Anchors,
    widest: usize,
}

/// What some steps, of any queries, all ask of an event.
struct Shared {
    extraction: Extraction,
    streams: Vec<Term>,
    /// There is at least one.
    recipients: Vec<Recipient>,
}

impl Shared {
    #[inline]
    fn plan(&self) -> &Plan {
        &self.recipients[0].subquery().plan
    }
}

/// Buffers that one thread uses again for each event.
#[derive(Default)]
pub struct Scratch {
    picked: Vec<u32>,
    row: Vec<Option<Term>>,
    cells: Vec<Option<Term>>,
    places: Places,
}

impl Sieve {
    /// Takes each query's number and its stateless half.
    pub fn new<'a>(
        readers: impl IntoIterator<Item = (usize, &'a Arc<Reader>)>,
        knowledge: &Graph,
    ) -> Self {
        let mut alike = IndexMap::new();
        for (query, reader) in readers {
            for (step, subquery) in reader.intake.subqueries.iter().enumerate() {
                let (plan, columns, streams) =
                    (&subquery.plan, &subquery.columns, &subquery.streams);
                let shared =
                    alike.entry((plan.signature(), columns, streams)).or_insert_with(|| {
                        let extraction = Extraction::new(plan, columns);
                        Shared { extraction, streams: streams.clone(), recipients: Vec::new() }
                    });
                shared.recipients.push(Recipient::new(query, step, reader));
            }
        }
        let shared = Vec::from_iter(alike.into_values());
        let plans = Vec::from_iter(shared.iter().map(Shared::plan));
        let (anchors, places) = Anchors::new(&plans, knowledge);
        for (Shared { recipients, .. }, place) in shared.iter().zip(places) {
            recipients.iter().for_each(|recipient| recipient.progress().anchor_at(place));
        }
        Self { widest: plans.iter().map(|plan| plan.width()).max().unwrap_or(0), shared, anchors }
    }

    /// Takes note of the triples that have come or gone in the knowledge; `None` may be any.
    pub fn follow<'a>(&self, altered: Option<impl Iterator<Item = &'a Triple>>, knowledge: &Graph) {
        self.anchors.follow(altered, knowledge);
    }

    /// Adds what an enriched event gives each query. `is_input` is false for the result of a query.
    /// The caller attaches the event itself, where it is needed.
    #[inline(always)]
    pub fn sift(
        &self,
        event: &Event,
        is_input: bool,
        knowledge: &Graph,
        scratch: &mut Scratch,
        arrivals: &mut Arrivals,
    ) {
        self.anchors.pick(event.triples(), &mut scratch.picked);
        if !scratch.picked.is_empty() {
            self.solve_picked(event, is_input, knowledge, scratch, arrivals);
        }
    }

    fn solve_picked(
        &self,
        event: &Event,
        is_input: bool,
        knowledge: &Graph,
        Scratch { picked, row, cells, places }: &mut Scratch,
        arrivals: &mut Arrivals,
    ) {
        if row.len() < self.widest {
            row.resize(self.widest, None);
        }
        let triples = Sorted::new(event.triples());
        let graphs = [triples.source(), Source::Graph(knowledge)];
        let dataset = Dataset { graphs: &graphs, name: Some(&event.name), now: event.interval.end };
        let mut delivery = Delivery::new(event, arrivals, places);
        for shared in picked.iter().map(|&id| &self.shared[id as usize]) {
            let Shared { extraction, streams, recipients } = shared;
            if !(streams.contains(&event.stream) || streams.is_empty() && is_input) {
                continue;
            }
            let count = extraction.run(shared.plan(), &dataset, row, cells, MOST_SOLUTIONS + 1);
            for recipient in recipients {
                recipient.progress().note(count > 0, shared.plan(), &dataset, row);
                if count > MOST_SOLUTIONS {
                    delivery.refuse(recipient);
                } else {
                    let width = extraction.width();
                    let solutions = (0..count).map(|index| &cells[index * width..][..width]);
                    delivery.add(recipient, solutions);
                }
            }
            cells.clear();
        }
    }
}
