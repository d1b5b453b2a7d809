//! Enrichment by table look-up, which is enough for most events.
//!
//! Most instances have one premise: subclass, subproperty, domain, range, inverse. What they make
//! of a triple depends only on its predicate and perhaps its object, so it is worked out once, on a
//! triple of placeholders. The other instances that the triple could trigger are noted as joins,
//! with guards that are cheap to test. [`apply`] uses the tables.

mod apply;
mod parts;

use std::sync::OnceLock;

use hashbrown::HashMap;
use indexmap::IndexSet;

use self::parts::{PLACEHOLDERS, Part, Parts};
use crate::enrich::clause::{Start, Use, Workspace};
use crate::enrich::pattern::{Index, selector};
use crate::enrich::program::{Entry, Program};
use crate::enrich::{Pattern, is_schema};
use crate::model::vocab::{owl, rdf};
use crate::model::{Term, TermMap, Triple};
use crate::plan::Source;

/// Past this many triples, looking for repeats by a scan would cost more than chaining.
const MOST_TRIPLES: usize = 200;
const MOST_GUARDS: usize = 256;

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

/// What a triple of an event calls for.
enum Way<'a> {
    Nothing,
    Shortcut(&'a Shortcut),
    Chaining,
}

#[derive(Default)]
struct Shortcut {
    /// Whether all else is empty.
    is_idle: bool,
    conclusions: Vec<Parts>,
    joins: Vec<Join>,
    /// The joined patterns that the triple and its consequences fit, and those that they need.
    offers: u128,
    needs: u128,
    /// The partners of the joins. A group is passed over if its first pattern is not in the knowledge.
    partners: Vec<(Parts, Vec<Parts>)>,
    /// How many joins have no partner.
    unguarded: usize,
    /// Consequences that trigger an instance if they fit a pattern.
    patterns: Vec<(Parts, Pattern)>,
}

/// An instance with more premises than the consequence that triggers it.
struct Join {
    trigger: Parts,
    entry: Entry,
    /// Whether one search from the trigger gives its conclusions, whatever is inferred later.
    is_direct: bool,
    partner: Option<Partner>,
}

/// The other atom that best shows whether a join can have a solution.
struct Partner {
    parts: Parts,
    bit: u128,
    /// Whether it stands before the trigger in the rule.
    is_earlier: bool,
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

    #[inline(always)]
    pub(super) fn is_idle_on(&self, program: &Program, triple: &Triple) -> bool {
        matches!(self.way(program, triple), Way::Nothing)
    }

    #[inline(always)]
    fn way(&self, program: &Program, triple: &Triple) -> Way<'_> {
        let Some(shelf) = self.by_predicate.get(&triple.predicate) else { return Way::Nothing };
        let kind = usize::from(!triple.object.is_resource());
        let (cell, object) = match shelf.by_object.get(&triple.object) {
            Some(cell) => (cell, Some(&triple.object)),
            None => (&shelf.any_object[kind], None),
        };
        let work_out =
            || self.work_out(program, &triple.predicate, object.unwrap_or(&PLACEHOLDERS[1 + kind]));
        match cell.get_or_init(work_out) {
            Some(shortcut) if shortcut.is_idle => Way::Nothing,
            Some(shortcut) => Way::Shortcut(shortcut),
            None => Way::Chaining,
        }
    }

    /// Follows a triple of placeholders through the instances. `None` if it needs forward chaining.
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
                if !triple.fits(selector(pattern)) {
                    shortcut.patterns.push((parts.clone(), pattern.clone()));
                } else if entry.read().usage == Use::Negative {
                    continue;
                } else if is_plain(entry) {
                    let Entry { instance, index } = entry;
                    let (start, workspace) = (Start::Read(*index), &mut Workspace::default());
                    instance.infer(start, &triple, Source::Slice(&[]), workspace, |conclusion| {
                        triples.insert(instance.rename(conclusion));
                    });
                } else {
                    shortcut.offers |= self.bits.get(pattern).unwrap_or(&0);
                    shortcut.add(Join {
                        trigger: parts.clone(),
                        entry: entry.clone(),
                        is_direct: is_direct(program, entry),
                        partner: self.partner(entry, &triple),
                    });
                }
            }
            next += 1;
        }
        shortcut.is_idle =
            shortcut.conclusions.len() + shortcut.joins.len() + shortcut.patterns.len() == 0;
        (shortcut.patterns.len() + shortcut.unguarded <= MOST_GUARDS).then_some(shortcut)
    }

    fn partner(&self, entry: &Entry, triple: &Triple) -> Option<Partner> {
        let value = |variable| {
            let position =
                entry.read().seeds.iter().position(|seed| seed.as_ref() == Some(variable))?;
            Some(triple.terms()[position])
        };
        let reads = entry.instance.reads().zip(&entry.instance.clause.reads).enumerate();
        let others = reads.filter(|(index, (_, read))| *index != entry.index && read.is_atom());
        let partners = others.map(|(index, (pattern, read))| {
            let term = |at: usize| pattern[at].as_ref().or_else(|| value(read.seeds[at].as_ref()?));
            Partner {
                parts: std::array::from_fn(|at| term(at).map_or(Part::Anything, Part::of)),
                bit: self.bits.get(&pattern).copied().unwrap_or(0),
                is_earlier: index < entry.index,
            }
        });
        partners
            .min_by_key(|other| other.parts.iter().filter(|&part| *part == Part::Anything).count())
    }
}

/// Whether an instance's conclusions follow from the one triple that it reads, whatever its terms.
fn is_plain(entry: &Entry) -> bool {
    let (clause, [subject, _, object]) = (&entry.instance.clause, &entry.read().seeds);
    clause.premises.len() == 1
        && clause.reads.len() == 1
        && entry.read().is_atom()
        && !clause.invents
        && !clause.is_check()
        && (subject.is_none() || subject != object)
}

/// A negation or an aggregate must wait for all that it reads, unless no rule infers that.
fn is_direct(program: &Program, entry: &Entry) -> bool {
    let mut reads = entry.instance.reads().zip(&entry.instance.clause.reads);
    entry.read().is_atom()
        && reads
            .all(|(pattern, read)| read.is_atom() || !program.producers().has(selector(&pattern)))
}

impl Shortcut {
    fn add(&mut self, join: Join) {
        let Some(Partner { parts, bit, .. }) = &self.joins.push_mut(join).partner else {
            self.unguarded += 1;
            return;
        };
        self.needs |= bit;
        let place = parts.iter().position(|part| matches!(part, Part::Subject | Part::Object));
        let anchor: Parts = std::array::from_fn(|at| match at == place.unwrap_or(1) {
            true => parts[at].clone(),
            false => Part::Anything,
        });
        match self.partners.iter_mut().find(|(known, _)| *known == anchor) {
            Some((_, group)) => group.extend((!group.contains(parts)).then(|| parts.clone())),
            None => self.partners.push((anchor, vec![parts.clone()])),
        }
    }
}
