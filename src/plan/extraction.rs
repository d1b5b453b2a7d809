//! Some columns of a plan's solutions on one event.
//!
//! Most of what is asked of an event is a few triple patterns that each fit one triple, and most of
//! their variables only connect them. So the patterns that a plan opens with are tried by reference
//! and with no backtracking, and a term is copied only if a column or a later operation needs it.

use super::operation::{Argument, Operation};
use super::{Dataset, MORE, Plan, Row, STOP, Slot, Source, execute, variables};
use crate::model::Term;

const MOST_PATTERNS: usize = 8;

/// The subject and the object of the triple that each pattern has found. A spot is an index into these.
type Found<'a> = [&'a Term; 2 * MOST_PATTERNS];

/// A way to run one plan, which has no parameters.
pub struct Extraction {
    columns: Vec<Slot>,
    opening: Vec<Opening>,
    /// Each slot that is needed after the opening, and its spot. If that is the whole plan, the columns.
    needed: Vec<(Slot, usize)>,
    is_whole: bool,
}

struct Opening {
    predicate: Term,
    subject: Wanted,
    object: Wanted,
}

enum Wanted {
    Anything,
    Constant(Term),
    SameAs(usize),
}

/// How an event fits the opening.
enum Fits {
    Never,
    Once,
    /// Perhaps in several ways, or it is too large to scan.
    Otherwise,
}

impl Extraction {
    /// Prepares to take these columns from the plan's solutions.
    pub fn new(plan: &Plan, columns: &[Slot]) -> Self {
        let (mut opening, mut spots) = (Vec::new(), vec![None; plan.width]);
        for operation in plan.operations.iter().take(MOST_PATTERNS) {
            let Operation::Triple { graph: 0, pattern } = operation else { break };
            let [subject, Argument::Constant(predicate), object] = pattern else { break };
            if subject.slot().is_some() && subject.slot() == object.slot() {
                break;
            }
            let mut wanted = |argument: &Argument, spot| match argument {
                Argument::Constant(term) => Wanted::Constant(term.clone()),
                Argument::Slot(slot) => match *spots[*slot].get_or_insert(spot) {
                    first if first < spot => Wanted::SameAs(first),
                    _ => Wanted::Anything,
                },
            };
            let subject = wanted(subject, 2 * opening.len());
            let object = wanted(object, 2 * opening.len() + 1);
            opening.push(Opening { predicate: predicate.clone(), subject, object });
        }
        let rest = &plan.operations[opening.len()..];
        let is_whole = rest.is_empty() && columns.iter().all(|&slot| spots[slot].is_some());
        let is_needed = |&slot: &Slot| {
            columns.contains(&slot) || rest.iter().any(|later| plan.may_read(later, slot))
        };
        let needed =
            if is_whole { columns.to_vec() } else { (0..plan.width).filter(is_needed).collect() };
        let needed = needed.into_iter().filter_map(|slot| Some((slot, spots[slot]?))).collect();
        Self { columns: columns.to_vec(), opening, needed, is_whole }
    }

    /// How many cells a solution has.
    #[inline]
    pub fn width(&self) -> usize {
        self.columns.len()
    }

    /// Adds the solutions to `cells` and counts them, up to `most`. `row` has nothing bound.
    #[inline(always)]
    pub fn run(
        &self,
        plan: &Plan,
        dataset: &Dataset<'_>,
        row: &mut Row,
        cells: &mut Vec<Option<Term>>,
        most: usize,
    ) -> usize {
        let unset = Term::from(false);
        let mut found = [&unset; _];
        let (given, rest) = match self.open(dataset.graphs[0], &mut found) {
            Fits::Never => return 0,
            Fits::Once if self.is_whole => {
                cells.extend(self.needed.iter().map(|&(_, spot)| Some(found[spot].clone())));
                return 1;
            }
            Fits::Once => (&self.needed[..], &plan.operations[self.opening.len()..]),
            Fits::Otherwise => (&[][..], &plan.operations[..]),
        };
        let mut count = 0;
        given.iter().for_each(|&(slot, spot)| row[slot] = Some(found[spot].clone()));
        let _ = execute::run(rest, dataset, row, &mut |row| {
            cells.extend(self.columns.iter().map(|&slot| row[slot].clone()));
            count += 1;
            if count < most { MORE } else { STOP }
        });
        given.iter().for_each(|&(slot, _)| row[slot] = None);
        count
    }

    #[inline(never)]
    fn open<'a>(&self, event: Source<'a>, found: &mut Found<'a>) -> Fits {
        let Source::Slice(triples) = event else { return Fits::Otherwise };
        for (number, Opening { predicate, subject, object }) in self.opening.iter().enumerate() {
            let selector = [subject.term(found), Some(predicate), object.term(found)];
            let mut only = None;
            for triple in triples {
                if triple.fits(selector) && only.replace(triple).is_some() {
                    return Fits::Otherwise;
                }
            }
            let Some(triple) = only else { return Fits::Never };
            (found[2 * number], found[2 * number + 1]) = (&triple.subject, &triple.object);
        }
        Fits::Once
    }
}

impl Wanted {
    #[inline(always)]
    fn term<'a>(&'a self, found: &Found<'a>) -> Option<&'a Term> {
        match self {
            Self::Anything => None,
            Self::Constant(constant) => Some(constant),
            Self::SameAs(spot) => Some(found[*spot]),
        }
    }
}

impl Plan {
    fn may_read(&self, operation: &Operation, slot: Slot) -> bool {
        match operation {
            Operation::Triple { pattern, .. } => pattern.iter().any(|it| it.slot() == Some(slot)),
            // A slot with no name here is a variable's inside some group.
            Operation::Filter(_, condition) => (self.slots.iter().find(|&(_, &at)| at == slot))
                .is_none_or(|(name, _)| variables::mentioned(&**condition).contains(name)),
            _ => true,
        }
    }
}
