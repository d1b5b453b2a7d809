//! `BEFORE(A, B)` and its like, which plain SPARQL sees as comparisons of the steps' bounds.

use super::Reference;

/// One of Allen's relations between two intervals. An inverse is its relation with the steps swapped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    Before,
    Meets,
    Overlaps,
    Starts,
    During,
    Finishes,
    Equals,
}

impl Relation {
    /// Each relation with its name and its inverse's.
    pub const NAMES: [(Self, &str, &str); 7] = [
        (Self::Before, "BEFORE", "AFTER"),
        (Self::Meets, "MEETS", "MET_BY"),
        (Self::Overlaps, "OVERLAPS", "OVERLAPPED_BY"),
        (Self::Starts, "STARTS", "STARTED_BY"),
        (Self::During, "DURING", "INCLUDES"),
        (Self::Finishes, "FINISHES", "FINISHED_BY"),
        (Self::Equals, "EQUALS", "EQUALS"),
    ];

    /// The relation with an upper-case name, and whether the name is that of its inverse.
    pub fn named(name: &str) -> Option<(Self, bool)> {
        let &(relation, direct, _) =
            Self::NAMES.iter().find(|(_, direct, inverse)| name == *direct || name == *inverse)?;
        Some((relation, name != direct))
    }

    /// The relation as a SPARQL condition on the bounds of two steps.
    pub fn condition(self, a: &str, b: &str) -> String {
        let [a0, a1, b0, b1] =
            [Reference::Start(a), Reference::End(a), Reference::Start(b), Reference::End(b)]
                .map(Reference::variable);
        match self {
            Self::Before => format!("({a1} < {b0})"),
            Self::Meets => format!("({a1} = {b0})"),
            Self::Overlaps => format!("({a0} < {b0} && {b0} < {a1} && {a1} < {b1})"),
            Self::Starts => format!("({a0} = {b0} && {a1} < {b1})"),
            Self::During => format!("({b0} < {a0} && {a1} < {b1})"),
            Self::Finishes => format!("({b0} < {a0} && {a1} = {b1})"),
            Self::Equals => format!("({a0} = {b0} && {a1} = {b1})"),
        }
    }

    /// Whether it can hold when one interval ends by the time the other starts. Instants count:
    /// an instant `STARTS` an interval that follows it at once.
    pub fn allows_order(self, a_is_first: bool) -> bool {
        match self {
            Self::Before | Self::Starts => a_is_first,
            Self::Finishes => !a_is_first,
            Self::Meets | Self::Equals => true,
            Self::Overlaps | Self::During => false,
        }
    }
}
