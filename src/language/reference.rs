//! `PREV(?v)`, `START(A)` and their like, which plain SPARQL sees as variables: `?START·A`.

use std::fmt;

use oxrdf::Variable;

/// What a variable in a lowered query stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reference<'a> {
    /// A variable that the user wrote.
    Plain(&'a str),
    /// `PREV` of the named variable.
    Previous(&'a str),
    /// `START` of the named step.
    Start(&'a str),
    /// `END` of the named step.
    End(&'a str),
    /// `EVENT` of the named step.
    Event(&'a str),
}

impl<'a> Reference<'a> {
    /// The call of `function`, in upper case, on a step or a variable.
    pub fn call(function: &str, argument: &'a str) -> Option<Self> {
        match function {
            "PREV" => Some(Self::Previous(argument)),
            "START" => Some(Self::Start(argument)),
            "END" => Some(Self::End(argument)),
            "EVENT" => Some(Self::Event(argument)),
            _ => None,
        }
    }

    /// The inverse of [`Self::variable`].
    pub fn of(variable: &'a Variable) -> Self {
        let call = variable
            .as_str()
            .split_once('·')
            .and_then(|(function, argument)| Self::call(function, argument));
        call.unwrap_or(Self::Plain(variable.as_str()))
    }

    /// The variable that stands for it.
    pub fn variable(self) -> Variable {
        Variable::new_unchecked(match self {
            Self::Plain(name) => name.to_owned(),
            Self::Previous(name) => format!("PREV·{name}"),
            Self::Start(step) => format!("START·{step}"),
            Self::End(step) => format!("END·{step}"),
            Self::Event(step) => format!("EVENT·{step}"),
        })
    }

    /// The parameter that holds part of a window's key.
    pub fn key(index: usize) -> Variable {
        Variable::new_unchecked(format!("KEY·{index}"))
    }

    /// The step that it is about.
    pub fn step(self) -> Option<&'a str> {
        match self {
            Self::Start(step) | Self::End(step) | Self::Event(step) => Some(step),
            Self::Plain(_) | Self::Previous(_) => None,
        }
    }
}

impl fmt::Display for Reference<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Plain(name) => write!(f, "?{name}"),
            Self::Previous(name) => write!(f, "PREV(?{name})"),
            Self::Start(step) => write!(f, "START({step})"),
            Self::End(step) => write!(f, "END({step})"),
            Self::Event(step) => write!(f, "EVENT({step})"),
        }
    }
}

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
