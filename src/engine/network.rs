//! How the queries depend on each other, which decides what may run in parallel.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::operator::Operator;
use super::prepare::Stage;
use super::query::Query;
use super::{Keep, Preparer};
use crate::enrich::{self, Enricher, Knowledge};
use crate::language::{Diagnostic, closest};
use crate::plan::Pattern;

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

/// Why a query takes events in turn with others.
pub(super) enum Tie {
    Updates,
    Feeds(usize),
    FedBy(usize),
    ReadsUpdates,
}

/// Refuses a query whose name is taken, or that would close a cycle.
pub(super) fn admit(new: &Query, queries: &[Query]) -> Result<(), Diagnostic> {
    if let Some(twin) = queries.iter().find(|query| query.name() == new.name()) {
        return Err(Diagnostic::error(
            &(0..0),
            format!("this query and {} are both called {}", twin.text.file(), new.name()),
        )
        .help("give each a name of its own with `REGISTER <iri> AS`")
        .within(&new.text));
    }
    let all: Vec<_> = queries.iter().chain([new]).collect();
    let mut visited = vec![false; all.len()];
    let mut paths = vec![vec![queries.len()]];
    while let Some(path) = paths.pop() {
        let last = all[path[path.len() - 1]];
        if let Some(stream) = new.fed_by(last) {
            let names: Vec<_> =
                path.iter().chain(&path[..1]).map(|&query| all[query].name().to_string()).collect();
            return Err(Diagnostic::error(&stream.span, format!("queries feed each other in a cycle: {}", names.join(" -> ")))
                .help("a query cannot read what it leads to itself, fyke:changes included; keep what must be carried round in the knowledge")
                .within(&new.text));
        }
        let onward = (0..queries.len()).filter(|&next| {
            all[next].fed_by(last).is_some() && !std::mem::replace(&mut visited[next], true)
        });
        paths.extend(onward.map(|next| [&path[..], &[next]].concat()));
    }
    Ok(())
}

/// Any other stream may be an input's, and a relative name is also how other engines write one.
pub(super) fn check_streams(queries: &[Query]) -> Result<(), Diagnostic> {
    let streams =
        queries.iter().flat_map(|query| query.streams.iter().map(move |stream| (query, stream)));
    for (reader, stream) in
        streams.filter(|(_, stream)| queries.iter().all(|query| *query.name() != stream.value))
    {
        let written = &reader.text.text()[stream.span.clone()];
        let is_a_query = written.contains(':')
            && stream.value.as_iri().is_some_and(|iri| iri.starts_with("urn:fyke:query:"));
        if is_a_query {
            let names = queries.iter().filter_map(|query| query.name().as_iri());
            return Err(Diagnostic::error(
                &stream.span,
                format!("no query is called {}", stream.value),
            )
            .help("give its file on the command line too")
            .suggest(
                closest(stream.value.as_iri().unwrap_or_default(), names)
                    .map(|name| format!("<{name}>")),
            )
            .within(&reader.text));
        }
    }
    Ok(())
}

/// What updates can change, and so which queries must wait for them.
pub(super) struct Analysis<'a> {
    queries: &'a [Query],
    knowledge: &'a Knowledge,
    changing: Vec<Pattern>,
}

impl<'a> Analysis<'a> {
    pub fn new(queries: &'a [Query], knowledge: &'a Knowledge) -> Self {
        let written: Vec<_> =
            queries.iter().flat_map(|query| query.writes.iter().flatten()).cloned().collect();
        Self {
            queries,
            knowledge,
            changing: if written.is_empty() { written } else { knowledge.affected(&written) },
        }
    }

    pub fn tie(&self, query: &Query) -> Option<Tie> {
        let others = || self.queries.iter();
        (query.is_update().then_some(Tie::Updates))
            .or_else(|| others().position(|reader| reader.fed_by(query).is_some()).map(Tie::Feeds))
            .or_else(|| others().position(|source| query.fed_by(source).is_some()).map(Tie::FedBy))
            .or_else(|| self.reads_updates(query).then_some(Tie::ReadsUpdates))
    }

    pub fn reads_updates(&self, query: &Query) -> bool {
        self.changes(&query.reads_late) || self.defers(query)
    }

    fn defers(&self, query: &Query) -> bool {
        self.changes(&query.reads_early) || self.changes_enrichment(&query.goals)
    }

    pub fn changes_enrichment(&self, goals: &[Pattern]) -> bool {
        !self.changing.is_empty() && self.changes(Enricher::new(self.knowledge, goals).reads())
    }

    fn changes(&self, reads: &[Pattern]) -> bool {
        reads
            .iter()
            .any(|read| self.changing.iter().any(|changing| enrich::overlap(read, changing)))
    }
}

impl Network {
    pub fn new(queries: &[Query], knowledge: &Arc<Knowledge>, keep: Keep, generation: u32) -> Self {
        let analysis = Analysis::new(queries, knowledge);
        // A kept event has all its inferences, so then any rule that reads what changes must wait.
        let defers_all =
            keep != Keep::Nothing && analysis.changes_enrichment(&[[None, None, None]]);
        let (members, independent): (Vec<_>, Vec<_>) = (0..queries.len())
            .partition(|&query| defers_all || analysis.tie(&queries[query]).is_some());
        let (deferred, early): (Vec<_>, Vec<_>) =
            (0..queries.len()).partition(|&query| defers_all || analysis.defers(&queries[query]));

        let stage = Arc::new(Stage::new(
            queries,
            &early,
            knowledge,
            if defers_all { Keep::Nothing } else { keep },
        ));
        let preparer = Preparer {
            stage,
            knowledge: Arc::clone(knowledge),
            defers: !deferred.is_empty(),
            generation,
        };
        let ordered = (!members.is_empty()).then(|| {
            let naming: Vec<_> = members
                .iter()
                .copied()
                .filter(|&query| !queries[query].streams.is_empty())
                .collect();
            let is_named = |stream: &crate::model::Term| {
                naming
                    .iter()
                    .flat_map(|&query| &queries[query].streams)
                    .any(|named| named.value == *stream)
            };
            Ordered {
                endings: endings(queries, &members),
                is_read: queries.iter().map(|query| is_named(query.name())).collect(),
                changes_are_read: is_named(&crate::model::vocab::fyke::CHANGES),
                deferred: preparer.defers.then(|| Stage::new(queries, &deferred, knowledge, keep)),
                derived: Stage::new(
                    queries,
                    &naming,
                    knowledge,
                    if keep == Keep::All { Keep::Taken } else { keep },
                ),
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
