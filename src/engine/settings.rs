//! What an engine starts with.

use crate::enrich::Knowledge;
use crate::limits::Limits;
use crate::plan::Functions;

/// What an engine starts with.
#[derive(Clone, Default)]
pub struct Settings {
    /// The background knowledge, with the rules that enrich events. By default there is neither.
    pub knowledge: Knowledge,
    /// The functions and aggregates that queries may call.
    pub functions: Functions,
    /// What each query may use.
    pub limits: Limits,
    /// Which events to hold on to.
    pub keep: Keep,
}

/// Which events the engine holds on to, with all their inferences.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Keep {
    /// None: runs copy just the values that they need.
    #[default]
    Nothing,
    /// Those that matches took; see [`Taken::event`](crate::results::Taken::event).
    Taken,
    /// Those, and every input event; see [`Engine::kept_events`](super::Engine::kept_events).
    All,
}
