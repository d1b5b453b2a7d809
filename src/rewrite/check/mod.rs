//! Mistakes that would otherwise give no rows, or wrong ones, in silence.

mod clauses;
mod scopes;
mod types;
mod warnings;

pub(super) use self::scopes::{patterned, unbound};
pub(super) use self::warnings::warnings;
use super::automaton::{Automaton, Steps};
use super::roles::Roles;
use crate::language::syntax::{Item, Name, Pattern, Query, Step};
use crate::language::{Diagnostic, Result, closest};

pub(super) fn errors(query: &Query, roles: &Roles<'_>, automaton: &Automaton) -> Result<()> {
    clauses::check(roles, automaton)?;
    scopes::check(query, roles, automaton)
}

/// The steps that the sequence names, in the order of their `DEFINE`s, and a warning for each other one.
pub(super) fn used_steps(pattern: &Pattern) -> Result<(Vec<&Step>, Vec<Diagnostic>)> {
    if let Some(extra) = pattern.steps.get(Steps::MOST) {
        let message = format!("a query may have {} steps at most", Steps::MOST);
        return Err(Diagnostic::error(&extra.name.span, message)
            .help("merge alternatives into one step with UNION or VALUES"));
    }
    let defined: Vec<_> = pattern.steps.iter().map(|step| &step.name).collect();
    for (index, name) in defined.iter().enumerate() {
        if defined[..index].iter().any(|other| other.value == name.value) {
            return Err(Diagnostic::error(
                &name.span,
                format!("the step {} is defined twice", name.value),
            )
            .help("rename one of them"));
        }
    }
    let named = names(&pattern.sequence.value);
    if let Some(name) =
        named.iter().find(|name| defined.iter().all(|step| step.value != name.value))
    {
        return Err(Diagnostic::error(
            &name.span,
            format!("nothing defines the step {}", name.value),
        )
        .help(format!("add `DEFINE {} {{ ... }}` after the sequence", name.value))
        .suggest(closest(&name.value, defined.iter().map(|step| &step.value))));
    }
    let (used, unused): (_, Vec<_>) = pattern
        .steps
        .iter()
        .partition(|step| named.iter().any(|name| name.value == step.name.value));
    let warn = |step: &Step| {
        Diagnostic::warning(
            &step.name.span,
            format!("the step {} is not in the sequence, so it has no effect", step.name.value),
        )
        .help("add it to the SEQ, or remove it")
    };
    Ok((used, unused.into_iter().map(warn).collect()))
}

fn names(item: &Item) -> Vec<&Name> {
    match item {
        Item::Step(name) | Item::Not(name, _) => vec![name],
        Item::And(names) => names.iter().collect(),
        Item::Or(items) | Item::Sequence(items) => items.iter().flat_map(names).collect(),
        Item::Repeated { item, .. } => names(item),
    }
}
