//! Expectations about triples.

use spargebra::algebra::GraphPattern;

use crate::enrich::Knowledge;
use crate::model::{Graph, Term, Time, Triple};
use crate::plan::{Dataset, Functions, Plan, Scope, Source};

/// A diff of the triples that are missing or unwanted, each with its explanation; empty if none is.
pub(super) fn compare(
    triples: &[Triple],
    are_present: bool,
    graph: &Graph,
    knowledge: &Knowledge,
    why: impl Fn(&Triple) -> String,
) -> String {
    let (heading, sign) = if are_present {
        ("triples are missing", '-')
    } else {
        ("triples are there that should not be", '+')
    };
    let mut diff = String::new();
    for group in
        groups(triples).into_iter().filter(|group| holds(group, graph, knowledge) != are_present)
    {
        diff.extend(
            group.iter().map(|triple| format!("\n{sign} {}", knowledge.prefixes().shorten(triple))),
        );
        if let [triple] = group[..]
            && blanks(triple).next().is_none()
        {
            diff.extend(why(triple).lines().map(|line| format!("\n    {line}")));
        }
    }
    if diff.is_empty() { diff } else { format!("{heading}{diff}") }
}

fn blanks(triple: &Triple) -> impl Iterator<Item = &Term> {
    triple.terms().into_iter().filter(|term| term.as_blank().is_some())
}

/// Triples that share a blank node stand or fall together.
fn groups(triples: &[Triple]) -> Vec<Vec<&Triple>> {
    let mut groups = Vec::<Vec<&Triple>>::new();
    for triple in triples {
        let is_linked =
            |other: &&Triple| blanks(other).any(|blank| triple.terms().contains(&blank));
        let linked = groups.extract_if(.., |group| group.iter().any(is_linked)).flatten();
        let group = linked.chain([triple]).collect();
        groups.push(group);
    }
    groups
}

/// Whether the graph has the triples, under any aliases and with anything for their blank nodes.
fn holds(triples: &[&Triple], graph: &Graph, knowledge: &Knowledge) -> bool {
    let patterns = triples.iter().filter_map(|triple| triple.to_oxrdf()).map(Into::into).collect();
    let (functions, representative) =
        (Functions::default(), |term: Term| knowledge.representative(&term).clone());
    let scope = Scope { constants: Some(&representative), ..Scope::new(&functions) };
    let plan = Plan::compile(&GraphPattern::Bgp { patterns }, scope);
    plan.is_ok_and(|plan| {
        plan.holds(&Dataset::new(&[Source::Graph(graph)], Time(0)), &mut plan.row())
    })
}
