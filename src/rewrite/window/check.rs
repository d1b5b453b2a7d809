//! Mistakes in the variables of a window query, and a body that misses its windows.

use super::scope::Scope;
use crate::language::syntax::Windowed;
use crate::language::{Diagnostic, Reference, Result};
use crate::plan::variables;
use crate::rewrite::check::{patterned, unbound};

pub(super) fn variables(syntax: &Windowed) -> Result<()> {
    let (body, known) = (&syntax.body, patterned(&syntax.body.algebra));
    if let Some(spot) = body.spots.variables.iter().find(|spot| !known.contains(&spot.value)) {
        return Err(match Reference::of(&spot.value) {
            Reference::Plain(_) => unbound(&spot.value, &spot.span, &known),
            reference => Diagnostic::error(
                &spot.span,
                format!("{reference} has a meaning only in a pattern query"),
            )
            .help("a window has START(:w) and END(:w), and its events `?e fyke:start ?t`"),
        });
    }
    let Some(partition) = &syntax.partition else { return Ok(()) };
    let pattern = partition.pattern.as_ref();
    let bound = pattern.map(|pattern| variables::in_scope(&pattern.algebra)).unwrap_or_default();
    if let Some(key) = partition.keys.iter().find(|key| !bound.contains(&key.value)) {
        return Err(Diagnostic::error(
            &key.span,
            format!("no partition pattern says which events belong to {}", key.value),
        )
        .help(format!(
            "bind the key from each event, like `PARTITION BY {0} {{ ?obs :sensor {0} }}`",
            key.value
        )));
    }
    let Some(pattern) = pattern else { return Ok(()) };
    let known = patterned(&pattern.algebra);
    match pattern.spots.variables.iter().find(|spot| !known.contains(&spot.value)) {
        Some(spot) => Err(unbound(&spot.value, &spot.span, &known)),
        None => Ok(()),
    }
}

/// With `REPORT EMPTY`, a window that nothing reads is a timer, and no mistake.
pub(super) fn unread_windows(scope: &Scope<'_>) -> Option<Diagnostic> {
    let Windowed { body, reports_empty, .. } = scope.syntax;
    (!reports_empty && !scope.reads_window(&body.algebra)).then(|| {
        Diagnostic::warning(&body.spots.whole, "no pattern reads a window")
            .help("patterns outside `WINDOW :name { }` read the knowledge")
    })
}
