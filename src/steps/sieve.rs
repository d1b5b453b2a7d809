//! Runs the sub-queries of many queries on an event, each distinct one once.

use std::sync::Arc;

use hashbrown::HashMap;

use super::anchors::Anchors;
use super::sorted::Sorted;
use super::{Arrival, Arrivals, Progress, route};
use crate::limits::MOST_SOLUTIONS;
use crate::model::{Event, Graph, Term};
use crate::plan::{Dataset, MORE, STOP, Source};
use crate::rewrite::{Intake, SubQuery};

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
    /// Where each query and route has its arrival, once there are too many to search.
    places: HashMap<(u32, Option<u64>), usize>,
}

/// Up to this many arrivals of one event are searched one by one.
const FEW: usize = 8;

impl Sieve {
    /// Takes each query's number and its stateless half.
    pub fn new<'a>(
        readers: impl IntoIterator<Item = (usize, &'a Arc<Reader>)>,
        knowledge: &Graph,
    ) -> Self {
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
        let (anchors, places) = Anchors::new(&plans, knowledge);
        for (Shared(consumers), place) in shared.iter().zip(places) {
            consumers
                .iter()
                .for_each(|consumer| consumer.reader.progress[consumer.step].anchor_at(place));
        }
        Self { widest: plans.iter().map(|plan| plan.width()).max().unwrap_or(0), shared, anchors }
    }

    /// Takes note of the triples that have come or gone in the knowledge; `None` may be any.
    pub fn follow<'a>(
        &self,
        altered: Option<impl Iterator<Item = &'a crate::model::Triple>>,
        knowledge: &Graph,
    ) {
        self.anchors.follow(altered, knowledge);
    }

    /// What an enriched event gives each query. `is_input` is false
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
        if scratch.row.len() < self.widest {
            scratch.row.resize(self.widest, None);
        }
        let triples = Sorted::new(event.triples());
        let graphs = [triples.source(), Source::Graph(knowledge)];
        let dataset = Dataset { graphs: &graphs, name: Some(&event.name), now: event.interval.end };
        for index in 0..scratch.picked.len() {
            let id = scratch.picked[index];
            let streams = &self.shared[id as usize].0[0].subquery().streams;
            if streams.contains(&event.stream) || streams.is_empty() && is_input {
                self.solve(id, event, &dataset, scratch, arrivals);
            }
        }
        if arrivals.len() >= FEW {
            scratch.places.clear();
        }
    }

    #[inline]
    fn solve(
        &self,
        id: u32,
        event: &Event,
        dataset: &Dataset<'_>,
        Scratch { row, cells, places, .. }: &mut Scratch,
        arrivals: &mut Arrivals,
    ) {
        let consumers = &self.shared[id as usize].0;
        let (first, others) = (&consumers[0], &consumers[1..]);
        let SubQuery { plan, columns, .. } = first.subquery();
        let (mut count, mut delivery) = (0, Delivery { event, arrivals, places, is_first: true });
        let flow = plan.run(dataset, row, |row| {
            let solution = columns.iter().map(|&slot| &row[slot]);
            // Each step's solutions must come together, so those of the others wait here.
            if !others.is_empty() {
                cells.extend(solution.clone().cloned());
            }
            delivery.add(first, solution);
            count += 1;
            if count > MOST_SOLUTIONS { STOP } else { MORE }
        });
        first.reader.progress[first.step].note(count > 0, plan, dataset, row);
        for other in others {
            other.reader.progress[other.step].note(count > 0, plan, dataset, row);
            delivery.is_first = true;
            for index in 0..if flow.is_break() { 1 } else { count } {
                delivery.add(other, cells[index * columns.len()..][..columns.len()].iter());
            }
        }
        cells.clear();
        if flow.is_break() {
            let is_asked = |query| consumers.iter().any(|consumer| consumer.query == query);
            arrivals.iter_mut().for_each(|arrival| arrival.is_excessive |= is_asked(arrival.query));
        }
    }
}

/// Puts the solutions of one step into the arrivals of their keys.
struct Delivery<'a> {
    event: &'a Event,
    arrivals: &'a mut Arrivals,
    places: &'a mut HashMap<(u32, Option<u64>), usize>,
    /// Whether the event is still to be counted for the step.
    is_first: bool,
}

impl Delivery<'_> {
    #[inline(always)]
    fn add<'a>(
        &mut self,
        consumer: &Consumer,
        solution: impl ExactSizeIterator<Item = &'a Option<Term>> + Clone,
    ) {
        let Self { event, arrivals, places, .. } = self;
        let (intake, query) = (&consumer.reader.intake, consumer.query);
        let route = match consumer
            .subquery()
            .routed
            .then(|| route(solution.clone().take(intake.routing)))
        {
            // A solution with no key is in no partition.
            Some(None) => return,
            route => route.flatten(),
        };
        let place = find(query, route, arrivals, places).unwrap_or_else(|| {
            let digest = arrivals.first().map_or_else(|| event.digest(), |first| first.digest);
            arrivals.push(Arrival::new(query, route, event, digest, intake));
            arrivals.len() - 1
        });
        let arrival = &mut arrivals[place];
        if intake.needs_name[consumer.step] && arrival.name.is_none() {
            arrival.name = Some(event.name.clone());
        }
        arrival.add(consumer.step, std::mem::take(&mut self.is_first), solution);
    }
}

/// The arrival for a query and a route. If there is none, the next one is noted as that.
#[inline]
fn find(
    query: u32,
    route: Option<u64>,
    arrivals: &Arrivals,
    places: &mut HashMap<(u32, Option<u64>), usize>,
) -> Option<usize> {
    let among_few = arrivals
        .iter()
        .take(FEW)
        .position(|arrival| (arrival.query, arrival.route) == (query, route));
    if among_few.is_some() || arrivals.len() < FEW {
        return among_few;
    }
    Some(*places.entry((query, route)).or_insert(arrivals.len()))
        .filter(|&place| place < arrivals.len())
}
