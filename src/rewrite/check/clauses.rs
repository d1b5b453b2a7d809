//! Clauses that are missing, or that do not go together.

use crate::language::syntax::{Clauses, Limit, Report, Spanned, Strategy};
use crate::language::{Diagnostic, Result, closest};
use crate::model::vocab;
use crate::plan::variables;
use crate::rewrite::automaton::Automaton;
use crate::rewrite::roles::Roles;
use crate::rewrite::step::stateless_part;

pub(super) fn check(roles: &Roles<'_>, automaton: &Automaton) -> Result<()> {
    streams(roles)?;
    limits(roles, automaton)?;
    partition(roles)?;
    counting(roles)?;
    report(roles.clauses)?;
    archive(roles)
}

fn report(clauses: &Clauses) -> Result<()> {
    if let Some(Spanned { value: Strategy::Any, .. }) = &clauses.strategy
        && let Some(Spanned { value: Report::Longest, span }) = &clauses.report
    {
        return Err(Diagnostic::error(
            span,
            "MATCH ANY reports each match, so it cannot report the longest",
        )
        .help("remove this clause, or use MATCH NEXT"));
    }
    Ok(())
}

fn archive(roles: &Roles<'_>) -> Result<()> {
    let outside_tail = (0..roles.steps.len())
        .flat_map(|step| roles.spots(step))
        .chain(roles.clauses.active_when.iter().map(|pattern| &pattern.spots));
    match outside_tail
        .flat_map(|spots| &spots.iris)
        .find(|iri| Some(iri.value.as_str()) == vocab::fyke::ARCHIVE.as_iri())
    {
        Some(iri) => Err(Diagnostic::error(&iri.span, "only the Tail can read fyke:archive")
            .help("move this pattern after the last DEFINE")),
        None => Ok(()),
    }
}

fn streams(roles: &Roles<'_>) -> Result<()> {
    let aliases: Vec<_> =
        roles.clauses.streams.iter().filter_map(|stream| stream.alias.as_ref()).collect();
    match roles.steps.iter().flat_map(|step| &step.on).find(|name| !aliases.contains(&&name.value))
    {
        Some(name) => {
            Err(Diagnostic::error(&name.span, format!("no stream is called {}", name.value))
                .help(format!("name it before WHERE: `FROM STREAM {} <iri>`", name.value))
                .suggest(closest(&name.value, aliases)))
        }
        None => Ok(()),
    }
}

fn limits(roles: &Roles<'_>, automaton: &Automaton) -> Result<()> {
    let clauses = roles.clauses;
    if let Some(Spanned { value: Limit::Parameter(variable), span }) = &clauses.within
        && !roles.parameters.contains(variable)
    {
        return Err(Diagnostic::error(
            span,
            format!("{variable} must be a parameter to serve as a time limit"),
        )
        .help(format!(
            "read it from the knowledge, like `ACTIVE WHEN {{ :settings :limit {variable} }}`"
        )));
    }
    if let Some(Spanned { value: 0, span }) = &clauses.within_events {
        return Err(Diagnostic::error(span, "no match can span 0 events")
            .help("allow at least as many events as the sequence takes"));
    }
    if clauses.within.is_some() || clauses.streams.iter().any(|stream| stream.window.is_some()) {
        return Ok(());
    }
    let reason = if automaton.takes_several_events() {
        "can take several events"
    } else if automaton.negations().any(|negation| negation.within.is_none()) {
        "has a negation with no limit of its own"
    } else {
        return Ok(());
    };
    Err(Diagnostic::error(
        &roles.pattern.sequence.span,
        format!("this sequence {reason}, so it needs a time limit"),
    )
    .help("add a clause such as `WITHIN 10 MINUTES` before WHERE"))
}

fn partition(roles: &Roles<'_>) -> Result<()> {
    let clauses = roles.clauses;
    let common = roles
        .partition_pattern()
        .map(|pattern| variables::in_scope(&stateless_part(&pattern.algebra, roles)));
    for Spanned { value: key, span } in
        clauses.partition.iter().flat_map(|partition| &partition.keys)
    {
        match &common {
            Some(common) if !common.contains(key) => {
                return Err(Diagnostic::error(
                    span,
                    format!("the partition pattern does not bind the key {key}"),
                )
                .help(format!("bind it from the event alone, like `{{ ?obs :sensor {key} }}`")));
            }
            None if !roles.binders(key).meets(roles.positive) => {
                return Err(Diagnostic::error(
                    span,
                    format!("no step that takes an event binds the key {key}"),
                )
                .help(format!(
                    "add a pattern that does, like `PARTITION BY {key} {{ ?obs :sensor {key} }}`"
                )));
            }
            _ => {}
        }
    }
    if let Some(pattern) = &clauses.active_when
        && let Some(variable) = (&(&roles.parameters & &roles.common()) - &roles.fixed).first()
    {
        let message = format!(
            "{variable} is a parameter, but the partition pattern binds it afresh for each event"
        );
        return Err(Diagnostic::error(
            pattern.spots.find(variable).unwrap_or(&pattern.spots.whole),
            message,
        )
        .help("rename it, or make it a key"));
    }
    Ok(())
}

fn counting(roles: &Roles<'_>) -> Result<()> {
    let clauses = roles.clauses;
    let strict = clauses
        .strategy
        .iter()
        .filter(|strategy| strategy.value == Strategy::Strict)
        .map(|strategy| &strategy.span);
    let counting = strict.chain(clauses.within_events.iter().map(|limit| &limit.span)).next();
    match (counting, roles.key.first(), roles.partition_pattern()) {
        (Some(span), Some(key), None) => {
            Err(Diagnostic::error(span, format!("this counts the events of a partition, but nothing says which events belong to {key}"))
                .help(format!("move what the steps have in common into a partition pattern, like `PARTITION BY {key} {{ ?obs :sensor {key} }}`")))
        }
        _ => Ok(()),
    }
}
