//! Enrichment by table look-up, for the many events in which no rule has anything to join.
//!
//! Most instances have one premise: subclass, subproperty, domain, range, inverse. What they make
//! of a triple depends only on its predicate and perhaps its object, so it is worked out once, on a
//! triple of placeholders. The other instances that the triple could trigger leave guards, which
//! are cheap to test. If any guard may fire, the event is left to forward chaining.

use std::sync::{LazyLock, OnceLock};

use hashbrown::HashMap;
use indexmap::IndexSet;
use smallvec::SmallVec;

use crate::enrich::clause::{Start, Use, Workspace};
use crate::enrich::pattern::{Index, meet, selector};
use crate::enrich::program::{Entry, Program};
use crate::enrich::{Pattern, is_schema};
use crate::model::vocab::{owl, rdf};
use crate::model::{Event, Graph, Selector, Term, TermMap, Triple};
use crate::plan::{MORE, STOP, Source};

/// Past this many triples, looking for repeats by a scan would cost more than chaining.
const MOST_TRIPLES: usize = 200;
const MOST_GUARDS: usize = 256;

/// For a subject, an object that is a resource, and one that is not. No data has such terms.
static PLACEHOLDERS: LazyLock<[Term; 3]> =
    LazyLock::new(|| [Term::iri("> subject"), Term::iri("> object"), Term::typed("", "> value")]);

pub(super) struct Shortcuts {
    by_predicate: TermMap<Shelf>,
    goals: Index<()>,
    /// A bit for each pattern that is joined with another. Patterns may share one.
    bits: HashMap<Pattern, u128>,
    has_equality: bool,
}

/// Each shortcut is worked out when it is first needed. `None` says that there is none.
#[derive(Default)]
struct Shelf {
    /// For an object that is a resource, and for one that is not.
    any_object: [OnceLock<Option<Shortcut>>; 2],
    by_object: TermMap<OnceLock<Option<Shortcut>>>,
}

#[derive(Default)]
struct Shortcut {
    /// Whether all else is empty.
    is_idle: bool,
    conclusions: Vec<[Part; 3]>,
    /// The joined patterns that the triple and its consequences fit, and those that they need.
    offers: u128,
    needs: u128,
    /// What the knowledge must have for a join. A group is passed over if its first pattern is not there.
    partners: Vec<([Part; 3], Vec<[Part; 3]>)>,
    /// Consequences that trigger an instance if they fit a pattern.
    patterns: Vec<([Part; 3], Pattern)>,
    /// Consequences that are the only atom of an instance with conditions.
    conditions: Vec<([Part; 3], Entry)>,
}

#[derive(Clone, PartialEq)]
enum Part {
    Subject,
    Object,
    Constant(Term),
    Anything,
}

impl Part {
    fn of(term: &Term) -> Self {
        match PLACEHOLDERS.iter().position(|placeholder| placeholder == term) {
            Some(0) => Self::Subject,
            Some(_) => Self::Object,
            None => Self::Constant(term.pin()),
        }
    }

    #[inline]
    fn get<'a>(&'a self, triple: &'a Triple) -> Option<&'a Term> {
        match self {
            Self::Subject => Some(&triple.subject),
            Self::Object => Some(&triple.object),
            Self::Constant(term) => Some(term),
            Self::Anything => None,
        }
    }
}

#[inline]
fn fill<'a>(parts: &'a [Part; 3], triple: &'a Triple) -> Selector<'a> {
    [parts[0].get(triple), parts[1].get(triple), parts[2].get(triple)]
}

#[inline]
fn complete([subject, predicate, object]: Selector<'_>) -> Option<Triple> {
    Some(Triple::new(subject?.clone(), predicate?.clone(), object?.clone()))
}

impl Shortcuts {
    /// `None` if some instance reads every predicate.
    pub(super) fn new(program: &Program, goals: Index<()>, has_equality: bool) -> Option<Self> {
        let (mut by_predicate, mut bits) = (TermMap::<Shelf>::default(), HashMap::new());
        for (pattern, entry) in program.triggers.entries() {
            let shelf = by_predicate.entry(pattern[1].as_ref()?.pin()).or_default();
            shelf.by_object.extend(pattern[2].clone().map(|object| (object, OnceLock::new())));
            if entry.instance.clause.reads.len() > 1 && !is_schema(selector(pattern)) {
                let next = 1 << (bits.len() % 128);
                bits.entry(pattern.clone()).or_insert(next);
            }
        }
        by_predicate.extend(has_equality.then(|| (owl::SAME_AS.clone(), Shelf::default())));
        Some(Self { by_predicate, goals, bits, has_equality })
    }

    /// Adds the event's inferences, unless it needs forward chaining. Says whether it did.
    #[inline]
    pub(super) fn enrich(
        &self,
        program: &Program,
        knowledge: &Graph,
        event: &mut Event,
        workspace: &mut Workspace,
    ) -> bool {
        let mut found = SmallVec::<[(usize, &Shortcut); 8]>::new();
        for (index, triple) in event.triples().iter().enumerate() {
            let Some(shelf) = self.by_predicate.get(&triple.predicate) else { continue };
            let kind = usize::from(!triple.object.is_resource());
            let (cell, object) = match shelf.by_object.get(&triple.object) {
                Some(cell) => (cell, Some(&triple.object)),
                None => (&shelf.any_object[kind], None),
            };
            let work_out = || {
                self.work_out(program, &triple.predicate, object.unwrap_or(&PLACEHOLDERS[1 + kind]))
            };
            match cell.get_or_init(work_out) {
                Some(shortcut) if shortcut.is_idle => {}
                Some(shortcut) => found.push((index, shortcut)),
                None => return false,
            }
        }
        found.is_empty() || apply(&found, knowledge, event, workspace)
    }

    fn work_out(&self, program: &Program, predicate: &Term, object: &Term) -> Option<Shortcut> {
        let first = Triple::new(PLACEHOLDERS[0].clone(), predicate.clone(), object.clone());
        let (mut shortcut, mut triples, mut next) =
            (Shortcut::default(), IndexSet::from([first]), 0);
        while let Some(triple) = triples.get_index(next).cloned() {
            let parts = triple.terms().map(Part::of);
            let known =
                triple.terms().map(|term| Some(term).filter(|term| !PLACEHOLDERS.contains(term)));
            let is_open_type = next > 0 && triple.predicate == *rdf::TYPE && known[2].is_none();
            let is_link = self.has_equality && triple.predicate == *owl::SAME_AS;
            if is_open_type
                || is_link
                || known[1].is_none()
                || next > MOST_TRIPLES
                || is_schema(known)
            {
                return None;
            }
            if next > 0 && triple.is_rdf() && self.goals.has(known) {
                shortcut.conclusions.push(parts.clone());
            }
            // The first triple's own object has been looked up already.
            let reach = if next == 0 { [None, known[1], Some(object)] } else { known };
            for (pattern, entry) in program.triggers.overlapping(reach) {
                let clause = &entry.instance.clause;
                let [subject, _, object] = &entry.read().seeds;
                let is_plain = clause.premises.len() == 1
                    && !clause.invents
                    && !clause.is_check()
                    && (subject.is_none() || subject != object);
                if !triple.fits(selector(pattern)) {
                    shortcut.patterns.push((parts.clone(), pattern.clone()));
                } else if entry.read().usage == Use::Negative {
                    continue;
                } else if clause.reads.len() > 1 || !entry.read().is_atom() {
                    shortcut.offers |= self.bits.get(pattern).unwrap_or(&0);
                    self.guard(&mut shortcut, entry, &triple)?;
                } else if is_plain {
                    let start = Start::Read(entry.index);
                    _ = entry.instance.solve(
                        start,
                        Some(&triple),
                        Source::Slice(&[]),
                        &mut Workspace::default(),
                        |solution| {
                            solution.conclude(|conclusion| {
                                _ = triples.insert(entry.instance.rename(conclusion))
                            });
                            MORE
                        },
                    );
                } else {
                    shortcut.conditions.push((parts.clone(), entry.clone()));
                }
            }
            next += 1;
        }
        shortcut.is_idle = shortcut.conclusions.len()
            + shortcut.partners.len()
            + shortcut.patterns.len()
            + shortcut.conditions.len()
            == 0
            && shortcut.offers == 0;
        (shortcut.patterns.len() + shortcut.conditions.len() <= MOST_GUARDS).then_some(shortcut)
    }

    /// Notes the other atom that best shows whether a join can have a solution, if there is one.
    fn guard(&self, shortcut: &mut Shortcut, entry: &Entry, triple: &Triple) -> Option<()> {
        let value = |variable| {
            let position =
                entry.read().seeds.iter().position(|seed| seed.as_ref() == Some(variable))?;
            Some(triple.terms()[position])
        };
        let reads = entry.instance.reads().zip(&entry.instance.clause.reads).enumerate();
        let others = reads
            .filter(|(index, (_, read))| *index != entry.index && read.is_atom())
            .map(|(_, (pattern, read))| {
                let term =
                    |at: usize| pattern[at].as_ref().or_else(|| value(read.seeds[at].as_ref()?));
                let parts: [Part; 3] =
                    std::array::from_fn(|at| term(at).map_or(Part::Anything, Part::of));
                (parts, self.bits.get(&pattern).copied().unwrap_or(0))
            });
        let openness =
            |parts: &[Part; 3]| parts.iter().filter(|part| **part == Part::Anything).count();
        let (partner, bit) = others.min_by_key(|(parts, _)| openness(parts))?;
        shortcut.needs |= bit;
        let anchor = partner
            .iter()
            .position(|part| matches!(part, Part::Subject | Part::Object))
            .unwrap_or(1);
        let anchor =
            std::array::from_fn(
                |at| if at == anchor { partner[at].clone() } else { Part::Anything },
            );
        match shortcut.partners.iter_mut().find(|(known, _)| *known == anchor) {
            Some((_, group)) => group.extend((!group.contains(&partner)).then_some(partner)),
            None => shortcut.partners.push((anchor, vec![partner])),
        }
        Some(())
    }
}

fn apply(
    found: &[(usize, &Shortcut)],
    knowledge: &Graph,
    event: &mut Event,
    workspace: &mut Workspace,
) -> bool {
    let (mut offers, mut needs, mut count) = (0, 0, event.triples().len());
    workspace.now = Some(event.interval.end);
    for &(index, shortcut) in found {
        if shortcut.may_fire(&event.triples()[index], knowledge, workspace) {
            return false;
        }
        (offers, needs, count) =
            (offers | shortcut.offers, needs | shortcut.needs, count + shortcut.conclusions.len());
    }
    if offers & needs != 0 || count > MOST_TRIPLES.max(event.triples().len()) {
        return false;
    }
    for &(index, shortcut) in found {
        for parts in &shortcut.conclusions {
            let wanted = fill(parts, &event.triples()[index]);
            if let Some(triple) = Some(wanted)
                .filter(|&wanted| !Source::Slice(event.triples()).has(wanted))
                .and_then(complete)
            {
                event.infer(triple);
            }
        }
    }
    true
}

impl Shortcut {
    /// Whether a guard says that more may follow from the triple than the conclusions.
    #[inline]
    fn may_fire(&self, triple: &Triple, knowledge: &Graph, workspace: &mut Workspace) -> bool {
        let is_known = |parts: &[Part; 3]| knowledge.estimate(fill(parts, triple)) > 0;
        let mut holds = |parts, entry: &Entry| {
            let (start, consequence) = (Start::Read(entry.index), complete(fill(parts, triple)));
            entry
                .instance
                .solve(start, consequence.as_ref(), Source::Slice(&[]), workspace, |_| STOP)
                .is_break()
        };
        self.partners.iter().any(|(anchor, group)| is_known(anchor) && group.iter().any(is_known))
            || self
                .patterns
                .iter()
                .any(|(parts, pattern)| meet(fill(parts, triple), selector(pattern)))
            || self.conditions.iter().any(|(parts, entry)| holds(parts, entry))
    }
}
