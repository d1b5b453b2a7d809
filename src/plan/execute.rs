//! Runs operations as nested loops over one row.

use smallvec::SmallVec;

use super::operation::{Argument, Operation};
use super::{Dataset, Flow, MORE, Row, STOP, Slot, Source};
use crate::model::{Term, Triple};

/// Receives a solution, and must leave the row as it found it.
pub(super) type Emit<'a> = dyn FnMut(&mut Row) -> Flow + 'a;

pub(super) fn exists(block: &[Operation], dataset: &Dataset<'_>, row: &mut Row) -> bool {
    run(block, dataset, row, &mut |_| STOP).is_break()
}

#[inline]
pub(super) fn run(
    block: &[Operation],
    dataset: &Dataset<'_>,
    row: &mut Row,
    emit: &mut Emit<'_>,
) -> Flow {
    match block.split_first() {
        None => emit(row),
        Some((Operation::Triple { graph, pattern }, rest)) => match dataset.graphs[*graph] {
            Source::Slice(triples) => scan(triples, pattern, rest, dataset, row, emit),
            source => probe(source, pattern, row, &mut |row| run(rest, dataset, row, emit)),
        },
        Some((Operation::Filter(condition, _), rest)) => match condition.test(dataset, row) {
            Some(true) => run(rest, dataset, row, emit),
            _ => MORE,
        },
        Some((operation, rest)) => {
            apply(operation, dataset, row, &mut |row| run(rest, dataset, row, emit))
        }
    }
}

/// The hot loop: a triple pattern against the few triples of an event.
fn scan(
    triples: &[Triple],
    pattern: &[Argument; 3],
    rest: &[Operation],
    dataset: &Dataset<'_>,
    row: &mut Row,
    emit: &mut Emit<'_>,
) -> Flow {
    let [subject, predicate, object] = pattern;
    // The predicate is nearly always a constant, and rules out nearly every triple.
    let constant = if let Argument::Constant(constant) = predicate { Some(constant) } else { None };
    for triple in triples
        .iter()
        .filter(|triple| constant.is_none_or(|constant| *constant == triple.predicate))
    {
        let admits =
            |argument: &Argument, term| argument.get(row).is_none_or(|known| known == term);
        if admits(object, &triple.object)
            && admits(subject, &triple.subject)
            && (constant.is_some() || admits(predicate, &triple.predicate))
        {
            take(triple, pattern, row, |row| run(rest, dataset, row, emit))?;
        }
    }
    MORE
}

fn probe(source: Source<'_>, pattern: &[Argument; 3], row: &mut Row, next: &mut Emit<'_>) -> Flow {
    let known = pattern.each_ref().map(|argument| argument.get(row).cloned());
    source.matching(known.each_ref().map(Option::as_ref), |triple| {
        take(triple, pattern, row, &mut *next)
    })
}

/// Binds the unbound variables of a pattern to a triple that fits the rest of it.
#[inline(always)]
fn take(
    triple: &Triple,
    [subject, predicate, object]: &[Argument; 3],
    row: &mut Row,
    next: impl FnOnce(&mut Row) -> Flow,
) -> Flow {
    let unbound = |argument: &Argument| argument.slot().filter(|&slot| row[slot].is_none());
    let (subject, predicate, object) = (unbound(subject), unbound(predicate), unbound(object));
    let agrees = bind(row, subject, &triple.subject)
        && bind(row, predicate, &triple.predicate)
        && bind(row, object, &triple.object);
    let flow = if agrees { next(row) } else { MORE };
    for slot in [subject, predicate, object].into_iter().flatten() {
        row[slot] = None;
    }
    flow
}

/// A variable that stands twice in a pattern is bound by the time of its second place, and must agree.
#[inline(always)]
fn bind(row: &mut Row, slot: Option<Slot>, term: &Term) -> bool {
    match slot.map(|slot| &mut row[slot]) {
        None => true,
        Some(Some(bound)) => bound == term,
        Some(empty) => empty.replace(term.clone()).is_none(),
    }
}

/// Goes on with the row joined with some values, unless it disagrees with one of them.
pub(super) fn join<'a>(
    values: impl IntoIterator<Item = (Slot, Option<&'a Term>)>,
    row: &mut Row,
    next: &mut Emit<'_>,
) -> Flow {
    let mut bound = SmallVec::<[Slot; 8]>::new();
    let agrees = values.into_iter().all(|(slot, value)| match (&row[slot], value) {
        (_, None) => true,
        (Some(old), Some(new)) => old == new,
        (None, Some(new)) => {
            row[slot] = Some(new.clone());
            bound.push(slot);
            true
        }
    });
    let flow = if agrees { next(row) } else { MORE };
    bound.into_iter().for_each(|slot| row[slot] = None);
    flow
}

fn unify(argument: &Argument, term: &Term, row: &mut Row, next: &mut Emit<'_>) -> Flow {
    match argument {
        Argument::Constant(constant) if constant == term => next(row),
        Argument::Constant(_) => MORE,
        Argument::Slot(slot) => join([(*slot, Some(term))], row, next),
    }
}

fn apply(operation: &Operation, dataset: &Dataset<'_>, row: &mut Row, next: &mut Emit<'_>) -> Flow {
    match operation {
        Operation::Triple { .. } | Operation::Filter(..) => {
            run(std::slice::from_ref(operation), dataset, row, next)
        }
        Operation::Path { graph, subject, path, object, free } => {
            let ends = [subject, object].map(|end| end.get(row).cloned());
            path.pairs(dataset.graphs[*graph], ends, *free, &mut |from, to| {
                unify(subject, from, row, &mut |row| unify(object, to, row, next))
            })
        }
        Operation::Unpack(slot, pattern) => {
            match row[*slot].as_ref().and_then(Term::as_triple).cloned() {
                Some(triple) => probe(Source::Slice(&[triple]), pattern, row, next),
                None => MORE,
            }
        }
        Operation::Bind(slot, expression) => {
            let value = expression.term(dataset, row);
            join([(*slot, value.as_ref())], row, next)
        }
        Operation::Values(slots, rows) => rows.iter().try_for_each(|values| {
            join(slots.iter().copied().zip(values.iter().map(Option::as_ref)), row, next)
        }),
        Operation::Table { graph, slots } => match dataset.graphs[*graph] {
            Source::Other(table) => table.rows(&mut |values| {
                join(slots.iter().copied().zip(values.iter().map(Option::as_ref)), row, next)
            }),
            _ => MORE,
        },
        Operation::Union(branches) => {
            branches.iter().try_for_each(|branch| run(branch, dataset, row, next))
        }
        Operation::Optional(right) => {
            let mut matched = false;
            run(right, dataset, row, &mut |row| {
                matched = true;
                next(row)
            })?;
            if matched { MORE } else { next(row) }
        }
        Operation::Minus { right, shared, overlaps } => {
            let removed = run(right, dataset, row, &mut |row| {
                let mut both = shared
                    .iter()
                    .filter_map(|&(a, b)| row[a].as_ref().zip(row[b].as_ref()))
                    .peekable();
                if (*overlaps || both.peek().is_some()) && both.all(|(a, b)| a == b) {
                    STOP
                } else {
                    MORE
                }
            });
            if removed.is_break() { MORE } else { next(row) }
        }
        Operation::Member { graph, name, body } => {
            let wanted = name.get(row).cloned();
            let mut visit = |found: &Term, member: Source<'_>| {
                let mut graphs = SmallVec::<[Source<'_>; 4]>::from_slice(dataset.graphs);
                graphs[*graph] = member;
                let inside = Dataset { graphs: &graphs, ..*dataset };
                run(body, &inside, row, &mut |row| unify(name, found, row, next))
            };
            match (dataset.graphs[*graph], dataset.name) {
                (_, Some(event)) => visit(event, dataset.graphs[0]),
                (Source::Other(triples), None) => triples.members(wanted.as_ref(), &mut visit),
                (_, None) => MORE,
            }
        }
        Operation::Group(group) => group.run(dataset, row, next),
        Operation::Select(select) => select.run(dataset, row, next),
    }
}
