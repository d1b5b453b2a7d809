//! Picks, among sub-queries that compare one property's value, those whose range holds it.
//!
//! Numbers are compared as doubles, with room for rounding. That can only pick too many, and the
//! sub-queries decide.

use std::sync::Arc;

use arc_swap::ArcSwap;

use crate::model::{Graph, Term, Triple};
use crate::plan::{Bound, Range};

/// SPARQL compares an `xsd:float` with another number in single precision.
const ROUNDING: f64 = f32::EPSILON as f64;

pub(super) struct Ranges {
    predicate: Term,
    /// Each sub-query, and its range.
    members: Vec<(u32, Range)>,
    /// Replaced when a threshold changes, while the threads that read events share the rest.
    tree: ArcSwap<Tree>,
}

/// In the order of their lower ends. The middle of each stretch is the root of a tree over it.
struct Tree(Vec<Span>);

#[derive(Clone, Copy)]
struct Span {
    low: f64,
    high: f64,
    /// The highest upper end in its subtree.
    reach: f64,
    member: u32,
}

impl Ranges {
    pub fn new(predicate: Term, members: Vec<(u32, Range)>, knowledge: &Graph) -> Self {
        let spans =
            (0..).zip(&members).map(|(member, (_, range))| Span::of(member, range, knowledge));
        Self { tree: ArcSwap::from_pointee(Tree::new(spans.collect())), predicate, members }
    }

    /// Each subject and predicate that a member reads a threshold from, and that member.
    pub fn thresholds(&self) -> impl Iterator<Item = (&[Term; 2], u32)> {
        (0..).zip(&self.members).flat_map(|(member, (_, range))| {
            range.lower.iter().chain(&range.upper).filter_map(move |bound| match bound {
                Bound::Stated(stated) => Some((stated, member)),
                Bound::Constant(_) => None,
            })
        })
    }

    /// Reads again the thresholds of some members, which are in order.
    pub fn follow(&self, members: &[u32], knowledge: &Graph) {
        let mut spans = self.tree.load().0.clone();
        for span in spans.iter_mut().filter(|span| members.binary_search(&span.member).is_ok()) {
            *span = Span::of(span.member, &self.members[span.member as usize].1, knowledge);
        }
        self.tree.store(Arc::new(Tree::new(spans)));
    }

    pub fn pick(&self, triples: &[Triple], picked: &mut Vec<u32>) {
        let (tree, start) = (self.tree.load(), picked.len());
        for triple in triples.iter().filter(|triple| triple.predicate == self.predicate) {
            match number(&triple.object).filter(|_| picked.len() - start < self.members.len()) {
                Some(value) => {
                    stab(&tree.0, value, &mut |member| picked.push(self.members[member].0))
                }
                None => return picked.extend(self.members.iter().map(|&(id, _)| id)),
            }
        }
    }
}

impl Span {
    fn of(member: u32, range: &Range, knowledge: &Graph) -> Self {
        // With the signs turned, an upper bound is a lower one.
        let least = |bounds: &[Bound], sign: f64| {
            let value = |term: &Term| number(term).map_or(f64::NEG_INFINITY, |value| sign * value);
            let each = bounds.iter().map(|bound| match bound {
                Bound::Constant(term) => value(term),
                Bound::Stated([subject, predicate]) => knowledge
                    .matching([Some(subject), Some(predicate), None])
                    .fold(f64::INFINITY, |least, triple| least.min(value(&triple.object))),
            });
            let least = each.fold(f64::NEG_INFINITY, f64::max);
            sign * least * (1.0 - ROUNDING.copysign(least))
        };
        let high = least(&range.upper, -1.0);
        Self { low: least(&range.lower, 1.0), high, reach: high, member }
    }
}

impl Tree {
    fn new(mut spans: Vec<Span>) -> Self {
        fn reach(spans: &mut [Span]) -> f64 {
            let (before, rest) = spans.split_at_mut(spans.len() / 2);
            let Some((root, after)) = rest.split_first_mut() else { return f64::NEG_INFINITY };
            root.reach = root.high.max(reach(before)).max(reach(after));
            root.reach
        }
        // This sort takes linear time when few spans have moved.
        spans.sort_by(|a, b| a.low.total_cmp(&b.low));
        reach(&mut spans);
        Self(spans)
    }
}

fn stab(mut spans: &[Span], value: f64, each: &mut impl FnMut(usize)) {
    while let Some(root) = spans.get(spans.len() / 2).filter(|root| value <= root.reach) {
        let (before, after) = (&spans[..spans.len() / 2], &spans[spans.len() / 2 + 1..]);
        if root.low <= value {
            stab(after, value, each);
            if value <= root.high {
                each(root.member as usize);
            }
        }
        spans = before;
    }
}

fn number(term: &Term) -> Option<f64> {
    term.as_number().map(|number| number.to_f64()).filter(|value| !value.is_nan())
}
