//! Finds the token at which a fragment stops being SPARQL.
//!
//! `spargebra` reports the furthest place that any alternative looked at, which can be well past
//! the mistake, and lists character classes. So the fragment is cut short at one token after
//! another, to find the first that no ending could mend.

use spargebra::{SparqlParser, SparqlSyntaxError};

use super::lower::Lowered;
use crate::language::{Diagnostic, Span};

/// Longer than any keyword, so that a failed look at one cannot reach the end.
const PADDING: usize = 32;

/// Rules that `spargebra` checks once a group is whole: its words, the keyword to point at, and ours.
const RULES: [(&str, &str, &str, &str); 5] = [
    (
        "BIND is overriding",
        "BIND",
        "a BIND sets a variable that is already bound here",
        "give the new value a name of its own, or compare with FILTER",
    ),
    (
        "SELECT overrides",
        "SELECT",
        "this SELECT computes a variable that is already bound",
        "give the new value a name of its own",
    ),
    (
        "that is unbound",
        "SELECT",
        "this SELECT uses a variable that is neither grouped nor aggregated",
        "add it to GROUP BY, or wrap it in an aggregate such as SAMPLE",
    ),
    ("Duplicated variable", "SELECT", "this SELECT names a variable twice", "remove one of them"),
    (
        "SELECT * is not",
        "SELECT",
        "`SELECT *` cannot be used with GROUP BY",
        "list the grouped variables and the aggregates",
    ),
];

pub(super) fn blame(
    error: &SparqlSyntaxError,
    lowered: &Lowered,
    parser: &SparqlParser,
    whole: &Span,
) -> Diagnostic {
    let (reason, pieces) = (error.to_string(), &lowered.pieces);
    let can_go_on = |end: usize| {
        let cut = format!("{}{:PADDING$}", &lowered.text[..end], "");
        parser
            .clone()
            .parse_query(&cut)
            .err()
            .is_none_or(|error| column(&error.to_string()) > cut.chars().count())
    };
    let mut culprit = pieces.partition_point(|&(end, _)| can_go_on(end));
    // Half of a symbol such as `&&` cannot go on, though the whole can.
    while let Some(more) =
        (1..=2).find(|&more| pieces.get(culprit + more).is_some_and(|&(end, _)| can_go_on(end)))
    {
        culprit += more;
        culprit += pieces[culprit..].partition_point(|&(end, _)| can_go_on(end));
    }

    if let Some(broken) = (0..culprit).find_map(|last| broken_rule(lowered, last, parser)) {
        return broken;
    }
    let help = "a triple has a subject, a predicate and an object and ends with `.` or `;`, and a \
        FILTER's condition goes in brackets";
    match (pieces.get(culprit), pieces.last()) {
        (Some((_, piece)), _) => {
            Diagnostic::error(&piece.span, format!("`{}` cannot stand here", piece.value))
                .help(help)
        }
        (None, Some((_, last))) if reason.starts_with("error at") => {
            Diagnostic::error(&last.span, format!("something is missing after `{}`", last.value))
                .help(help)
        }
        _ if reason.starts_with("error at") => {
            Diagnostic::error(whole, "something is missing here")
        }
        _ => Diagnostic::error(whole, reason),
    }
}

/// One of [`RULES`], if the `BIND` or the group that ends with a piece breaks it. `spargebra` names
/// the rule only if the text ends right there; otherwise a look further ahead hides it.
fn broken_rule(lowered: &Lowered, last: usize, parser: &SparqlParser) -> Option<Diagnostic> {
    let (read, rest) = lowered.pieces.split_at(last + 1);
    let rules = match (read, rest) {
        (_, []) => &RULES[..],
        (_, [(_, next), ..]) if next.value == "}" => &RULES[..],
        ([.., (_, word), _, _], _) if word.value.eq_ignore_ascii_case("AS") => &RULES[..1],
        _ => return None,
    };
    let reason = parser.clone().parse_query(&lowered.text[..read[last].0]).err()?.to_string();
    let (_, keyword, message, help) = rules.iter().find(|(theirs, ..)| reason.contains(theirs))?;
    let (_, spot) = read.iter().rfind(|(_, piece)| piece.value.eq_ignore_ascii_case(keyword))?;
    Some(Diagnostic::error(&spot.span, *message).help(*help))
}

/// The column in `error at 1:17: ...`. A long string may hold line breaks, so past line 1 all is well.
fn column(reason: &str) -> usize {
    reason
        .strip_prefix("error at 1:")
        .and_then(|rest| rest.split(':').next()?.parse().ok())
        .unwrap_or(usize::MAX)
}
