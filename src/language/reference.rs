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
    /// What makes a reference of a step's or a variable's name, for a function in upper case.
    pub fn function(name: &str) -> Option<fn(&'a str) -> Self> {
        match name {
            "PREV" => Some(Self::Previous),
            "START" => Some(Self::Start),
            "END" => Some(Self::End),
            "EVENT" => Some(Self::Event),
            _ => None,
        }
    }

    /// The inverse of [`Self::variable`].
    pub fn of(variable: &'a Variable) -> Self {
        let name = variable.as_str();
        name.split_once('·')
            .and_then(|(function, argument)| Some(Self::function(function)?(argument)))
            .unwrap_or(Self::Plain(name))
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
