//! Runs the sub-queries of many queries on an event, each distinct one once.

use std::sync::Arc;

use hashbrown::HashMap;
use smallvec::SmallVec;

use super::anchors::Anchors;
use super::sorted::Sorted;
use super::{Arrival, Arrivals, Fit, Progress, route};
use crate::model::{Event, Graph, Term, Time};
use crate::plan::{Dataset, MORE, STOP, Source};
use crate::rewrite::{Intake, SubQuery};

/// The most solutions that one event may give one step.
pub const MOST_SOLUTIONS: usize = 1_000_000;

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

/// The steps, of any queries, that ask the same of an event.
struct Shared(Vec<Consumer>);

struct Consumer {
    query: u32,
    step: usize,
    reader: Arc<Reader>,
}

impl Consumer {
    fn subquery(&self) -> &SubQuery {
        &self.reader.intake.subqueries[self.step]
    }
}

/// Buffers that one thread uses again for each event.
#[derive(Default)]
pub struct Scratch {
    picked: Vec<u32>,
    row: Vec<Option<Term>>,
    cells: Vec<Option<Term>>,
    found: Vec<Found>,
}

/// One solution for one consumer.
struct Found {
    query: u32,
    route: Option<u64>,
    step: u8,
    is_first: bool,
    is_excess: bool,
    start: usize,
    /// Indexes into the sieve's sub-queries, and into that one's consumers.
    consumer: (u32, u32),
}

impl Sieve {
    /// Takes each query's number and its stateless half.
    pub fn new<'a>(readers: impl IntoIterator<Item = (usize, &'a Arc<Reader>)>) -> Self {
        let (mut shared, mut known) = (Vec::new(), HashMap::new());
        for (query, reader) in readers {
            for (step, subquery) in reader.intake.subqueries.iter().enumerate() {
                let place = *known
                    .entry((subquery.plan.signature(), &subquery.columns, &subquery.streams))
                    .or_insert_with(|| {
                        shared.push(Shared(Vec::new()));
                        shared.len() - 1
                    });
                shared[place].0.push(Consumer {
                    query: query as u32,
                    step,
                    reader: Arc::clone(reader),
                });
            }
        }
        let plans: Vec<_> =
            shared.iter().map(|Shared(consumers)| &consumers[0].subquery().plan).collect();
        let (anchors, places) = Anchors::new(&plans);
        for (Shared(consumers), place) in shared.iter().zip(places) {
            consumers
                .iter()
                .for_each(|consumer| consumer.reader.progress[consumer.step].anchor_at(place));
        }
        Self { widest: plans.iter().map(|plan| plan.width()).max().unwrap_or(0), shared, anchors }
    }

    /// What an enriched event gives each query, in the order of the queries. `is_input` is false
    /// for the result of a query. The caller attaches the event itself, where it is needed.
    #[inline]
    pub fn sift(
        &self,
        event: &Event,
        is_input: bool,
        knowledge: &Graph,
        scratch: &mut Scratch,
        arrivals: &mut Arrivals,
    ) {
        self.anchors.pick(event.triples(), &mut scratch.picked);
        if scratch.picked.is_empty() {
            return;
        }
        scratch.row.resize(self.widest.max(scratch.row.len()), None);
        let triples = Sorted::new(event.triples());
        let graphs = [triples.source(), Source::Graph(knowledge)];
        let dataset = Dataset { graphs: &graphs, name: Some(&event.name), now: event.interval.end };
        for index in 0..scratch.picked.len() {
            let id = scratch.picked[index];
            let streams = &self.shared[id as usize].0[0].subquery().streams;
            if streams.contains(&event.stream) || streams.is_empty() && is_input {
                self.solve(id, &dataset, scratch);
            }
        }
        if !scratch.found.is_empty() {
            self.deliver(event, scratch, arrivals);
        }
        scratch.cells.clear();
    }

    #[inline]
    fn solve(
        &self,
        id: u32,
        dataset: &Dataset<'_>,
        Scratch { row, cells, found, .. }: &mut Scratch,
    ) {
        let consumers = &self.shared[id as usize].0;
        let SubQuery { plan, columns, .. } = consumers[0].subquery();
        let (first, mut count) = (cells.len(), 0);
        let flow = plan.run(dataset, row, |row| {
            cells.extend(columns.iter().map(|&slot| row[slot].clone()));
            count += 1;
            if count > MOST_SOLUTIONS { STOP } else { MORE }
        });
        for (nth, consumer) in (0..).zip(consumers) {
            consumer.reader.progress[consumer.step].note(count > 0, plan, dataset, row);
            let routing = consumer.subquery().routed.then_some(consumer.reader.intake.routing);
            let before = found.len();
            for start in (0..if flow.is_break() { 1 } else { count })
                .map(|index| first + index * columns.len())
            {
                // A solution with no key is in no partition.
                let route = match routing.map(|routing| route(&cells[start..][..routing])) {
                    Some(None) => continue,
                    route => route.flatten(),
                };
                let (query, step, is_first) =
                    (consumer.query, consumer.step as u8, found.len() == before);
                found.push(Found {
                    query,
                    route,
                    step,
                    is_first,
                    is_excess: flow.is_break(),
                    start,
                    consumer: (id, nth),
                });
            }
        }
    }

    #[inline]
    fn deliver(
        &self,
        event: &Event,
        Scratch { cells, found, .. }: &mut Scratch,
        arrivals: &mut Arrivals,
    ) {
        if found.len() > 1 {
            found.sort_by_key(|found| (found.query, found.route, found.step));
        }
        let digest = event.digest();
        for group in found.chunk_by(|a, b| (a.query, a.route) == (b.query, b.route)) {
            let consumers = |found: &Found| &self.shared[found.consumer.0 as usize].0;
            let intake = &consumers(&group[0])[group[0].consumer.1 as usize].reader.intake;
            let windows = intake.windows.iter().filter(|(stream, _)| *stream == event.stream);
            let mut arrival = Arrival {
                query: group[0].query,
                route: group[0].route,
                interval: event.interval,
                deadline: windows
                    .map(|&(_, window)| event.interval.start + window)
                    .min()
                    .unwrap_or(Time::MAX),
                digest,
                name: intake.needs_name.then(|| event.name.clone()),
                event: None,
                fits: SmallVec::new(),
                cells: SmallVec::new(),
            };
            for solutions in group.chunk_by(|a, b| a.step == b.step) {
                let Found { step, is_first, .. } = solutions[0];
                let (width, is_shared) = (
                    intake.subqueries[usize::from(step)].columns.len(),
                    consumers(&solutions[0]).len() > 1,
                );
                arrival.fits.push(Fit {
                    step,
                    is_first,
                    count: solutions.len() as u32,
                    width: width as u16,
                    start: arrival.cells.len() as u32,
                });
                for cell in solutions.iter().flat_map(|found| found.start..found.start + width) {
                    arrival.cells.push(if is_shared {
                        cells[cell].clone()
                    } else {
                        cells[cell].take()
                    });
                }
            }
            if group.iter().any(|found| found.is_excess) {
                arrival.fits.clear();
            }
            arrivals.push(arrival);
        }
        found.clear();
    }
}
