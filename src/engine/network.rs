//! How the queries depend on each other, which decides what may run in parallel.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::operator::Operator;
use super::prepare::Stage;
use super::query::Query;
use super::ties::Analysis;
use super::{Keep, Preparer};
use crate::enrich::{EVERYTHING, Knowledge};
use crate::model::{Term, vocab};

pub(super) struct Network {
    pub preparer: Preparer,
    /// The queries that neither feed nor are fed, and read nothing that an update can change. Each
    /// takes whole batches, in parallel by key.
    pub independent: Vec<usize>,
    /// The rest, which take each event in turn.
    pub ordered: Option<Ordered>,
}

pub(super) struct Ordered {
    /// In the order of registration, which is the order of updates.
    pub members: Vec<usize>,
    /// The members again, in the order in which the end of the input reaches them. Windows that are
    /// listed together close in the order of time.
    pub endings: Vec<Vec<usize>>,
    /// By query number: whether another query reads its results.
    pub is_read: Vec<bool>,
    pub changes_are_read: bool,
    /// For input events, the members whose sub-queries read what updates change.
    pub deferred: Option<Stage>,
    /// For results and changes, the members that name a stream.
    pub derived: Stage,
}

impl Network {
    pub fn new(queries: &[Query], knowledge: &Arc<Knowledge>, keep: Keep, generation: u32) -> Self {
        let analysis = Analysis::new(queries, knowledge);
        // A kept event has all its inferences, so then any rule that reads what changes must wait.
        let defers_all = keep != Keep::Nothing && analysis.changes_enrichment(EVERYTHING);
        let (members, independent): (Vec<_>, Vec<_>) = (0..queries.len())
            .partition(|&query| defers_all || analysis.tie(&queries[query]).is_some());
        let (deferred, early): (Vec<_>, Vec<_>) =
            (0..queries.len()).partition(|&query| defers_all || analysis.defers(&queries[query]));

        let stage = |members: &[usize], keep| Stage::new(queries, members, knowledge, keep);
        let preparer = Preparer {
            stage: Arc::new(stage(&early, if defers_all { Keep::Nothing } else { keep })),
            knowledge: Arc::clone(knowledge),
            defers: !deferred.is_empty(),
            generation,
        };
        let ordered = (!members.is_empty()).then(|| {
            let mut naming = members.clone();
            naming.retain(|&query| !queries[query].streams.is_empty());
            let is_named = |stream: &Term| {
                let mut named = naming.iter().flat_map(|&query| &queries[query].streams);
                named.any(|named| named.value == *stream)
            };
            Ordered {
                endings: endings(queries, &members),
                is_read: queries.iter().map(|query| is_named(query.name())).collect(),
                changes_are_read: is_named(&vocab::fyke::CHANGES),
                deferred: preparer.defers.then(|| stage(&deferred, keep)),
                derived: stage(&naming, if keep == Keep::All { Keep::Taken } else { keep }),
                members,
            }
        });
        Self { preparer, independent, ordered }
    }
}

/// Pattern queries give up their held matches before the windows that read them close, and after
/// the windows that feed them have.
fn endings(queries: &[Query], members: &[usize]) -> Vec<Vec<usize>> {
    let is_window = |query: usize| matches!(queries[query].operator, Operator::Window(..));
    let (mut readers, mut waits_for) = (vec![Vec::new(); queries.len()], vec![0; queries.len()]);
    for &source in members {
        readers[source].extend(
            members.iter().filter(|&&reader| queries[reader].fed_by(&queries[source]).is_some()),
        );
        readers[source].iter().for_each(|&reader: &usize| waits_for[reader] += 1);
    }
    let mut ready: BTreeSet<_> = (members.iter().filter(|&&query| waits_for[query] == 0))
        .map(|&query| (is_window(query), query))
        .collect();
    let mut endings = Vec::<Vec<usize>>::new();
    let mut next = ready.pop_first();
    while let Some((is_a_window, query)) = next {
        match endings.last_mut().filter(|last| is_a_window && is_window(last[0])) {
            Some(windows) => windows.push(query),
            None => endings.push(vec![query]),
        }
        for &reader in &readers[query] {
            waits_for[reader] -= 1;
            ready.extend((waits_for[reader] == 0).then(|| (is_window(reader), reader)));
        }
        // Once a window's turn has come, all windows that can go with it do.
        let same_kind = ready.range((is_a_window, 0)..).next().copied();
        next = same_kind.or(ready.first().copied()).and_then(|first| ready.take(&first));
    }
    endings
}
