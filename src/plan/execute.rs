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

pub(super) fn run(
    block: &[Operation],
    dataset: &Dataset<'_>,
    row: &mut Row,
    emit: &mut Emit<'_>,
) -> Flow {
    match block.split_first() {
        None => emit(row),
        Some((Operation::Triple { graph, pattern }, rest)) => match dataset.graphs[*graph] {
            Source::Slice(triples) if let Argument::Constant(predicate) = &pattern[1] => {
                scan(triples, predicate, pattern, rest, dataset, row, emit)
            }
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

/// The hot loop: a triple pattern against the few triples of an event, nearly all of which its
/// predicate rules out.
#[inline(always)]
fn scan(
    triples: &[Triple],
    predicate: &Term,
    [subject, _, object]: &[Argument; 3],
    rest: &[Operation],
    dataset: &Dataset<'_>,
    row: &mut Row,
    emit: &mut Emit<'_>,
) -> Flow {
    for triple in triples {
        if triple.predicate != *predicate
            || subject.get(row).is_some_and(|known| *known != triple.subject)
        {
            continue;
        }
        unify(object, &triple.object, row, |row| {
            unify(subject, &triple.subject, row, |row| match rest {
                [] => emit(row),
                _ => run(rest, dataset, row, emit),
            })
        })?;
    }
    MORE
}

#[inline(never)]
fn probe(source: Source<'_>, pattern: &[Argument; 3], row: &mut Row, next: &mut Emit<'_>) -> Flow {
    let known = pattern.each_ref().map(|argument| argument.get(row).cloned());
    source.matching(known.each_ref().map(Option::as_ref), |triple| {
        let mut unbound = (0..3).filter(|&at| known[at].is_none());
        take(&mut unbound, pattern, triple, row, next)
    })
}

/// Unifies some positions of a pattern with a triple that fits the others.
fn take(
    positions: &mut impl Iterator<Item = usize>,
    pattern: &[Argument; 3],
    triple: &Triple,
    row: &mut Row,
    next: &mut Emit<'_>,
) -> Flow {
    let Some(at) = positions.next() else { return next(row) };
    unify(&pattern[at], triple.terms()[at], row, |row| take(positions, pattern, triple, row, next))
}

/// Goes on with the row joined with some values, unless it disagrees with one of them.
pub(super) fn join<'a>(
    values: impl IntoIterator<Item = (Slot, Option<&'a Term>)>,
    row: &mut Row,
    next: &mut Emit<'_>,
) -> Flow {
    let mut bound = SmallVec::<Slot, 8>::new();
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

/// Goes on with an argument bound to a term, unless it stands for another.
#[inline(always)]
fn unify(
    argument: &Argument,
    term: &Term,
    row: &mut Row,
    next: impl FnOnce(&mut Row) -> Flow,
) -> Flow {
    let bound = match argument {
        Argument::Constant(constant) if constant == term => None,
        Argument::Constant(_) => return MORE,
        Argument::Slot(slot) => match &mut row[*slot] {
            Some(known) if known == term => None,
            Some(_) => return MORE,
            empty => {
                *empty = Some(term.clone());
                Some(*slot)
            }
        },
    };
    let flow = next(row);
    if let Some(slot) = bound {
        row[slot] = None;
    }
    flow
}

#[inline(never)]
fn apply(operation: &Operation, dataset: &Dataset<'_>, row: &mut Row, next: &mut Emit<'_>) -> Flow {
    match operation {
        Operation::Triple { .. } | Operation::Filter(..) => {
            run(std::slice::from_ref(operation), dataset, row, next)
        }
        Operation::Path { graph, subject, path, object, free } => {
            let ends = [subject, object].map(|end| end.get(row).cloned());
            path.pairs(dataset.graphs[*graph], ends, *free, &mut |from, to| {
                unify(subject, from, row, |row| unify(object, to, row, &mut *next))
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
        Operation::Values(values) => values.run(row, next),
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
                let mut graphs = SmallVec::<Source<'_>, 4>::from(dataset.graphs);
                graphs[*graph] = member;
                let inside = Dataset { graphs: &graphs, ..*dataset };
                run(body, &inside, row, &mut |row| unify(name, found, row, &mut *next))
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
