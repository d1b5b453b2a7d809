//! Finds the class expressions that stand where the OWL 2 RL rules can make no use of them.

use hashbrown::HashSet;

use super::{Audit, name_in};
use crate::enrich::schema::list;
use crate::model::vocab::{owl, rdf, rdfs};
use crate::model::{Graph, Term, Triple};
use crate::plan::Source;

/// Rules can recognise the members of a subclass, and draw conclusions for those of a superclass.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Side {
    Sub,
    Super,
}

impl Audit<'_> {
    pub(super) fn class_axiom(&mut self, triple: &Triple) {
        use Side::{Sub, Super};
        let Triple { subject, predicate, object } = triple;
        let name = [rdf::NAMESPACE, rdfs::NAMESPACE, owl::NAMESPACE]
            .iter()
            .find_map(|namespace| name_in(namespace, predicate));
        let uses: &[_] = match name.unwrap_or_default() {
            "type" | "domain" | "range" => &[(object, Super)],
            "subClassOf" => &[(subject, Sub), (object, Super)],
            "equivalentClass" => {
                &[(subject, Sub), (subject, Super), (object, Sub), (object, Super)]
            }
            "disjointWith" => &[(subject, Sub), (object, Sub)],
            "hasKey" => &[(subject, Sub)],
            // A class with a name may be defined without `owl:equivalentClass`.
            "unionOf" | "intersectionOf" | "complementOf" | "oneOf" | "onProperty"
                if subject.as_iri().is_some() =>
            {
                return self
                    .expressions(vec![(subject.clone(), Sub), (subject.clone(), Super)], subject);
            }
            _ => return,
        };
        let anonymous: Vec<_> = uses
            .iter()
            .filter(|(class, _)| class.as_blank().is_some())
            .map(|(class, side)| ((*class).clone(), *side))
            .collect();
        if !anonymous.is_empty() {
            self.expressions(anonymous, if subject.as_iri().is_some() { subject } else { object });
        }
    }

    /// Reports what is unusable in some class expressions and those inside them, under one name.
    fn expressions(&mut self, mut pending: Vec<(Term, Side)>, owner: &Term) {
        let (graph, mut seen) = (self.graph, HashSet::new());
        while let Some((class, side)) = pending.pop() {
            if !seen.insert((class.clone(), side)) {
                continue;
            }
            let parts: Vec<_> = (graph.matching([Some(&class), None, None]))
                .filter_map(|triple| {
                    Some((name_in(owl::NAMESPACE, &triple.predicate)?, &triple.object))
                })
                .collect();
            let has = |wanted| parts.iter().any(|(name, _)| *name == wanted);
            for &(name, value) in &parts {
                if is_restriction(name) && !has("onProperty") {
                    self.add("restrictions with no owl:onProperty", owner);
                    break;
                }
                match operands(name, value, side, has("onDataRange"), graph) {
                    Some(inner) => {
                        pending.extend(inner.into_iter().filter(|(it, _)| it.as_blank().is_some()))
                    }
                    None => {
                        let side = if side == Side::Sub { "subclass" } else { "superclass" };
                        let reason = format!("owl:{name} as a {side}, which is outside OWL 2 RL");
                        self.add(reason, owner);
                    }
                }
            }
        }
    }
}

fn is_restriction(name: &str) -> bool {
    name.ends_with("ValuesFrom") || name.ends_with("ardinality") || name == "hasValue"
}

/// The classes that one OWL property of a class expression names, each with the side that it stands
/// on. `None` if the rules cannot use that property on this side.
fn operands(
    name: &str,
    value: &Term,
    side: Side,
    has_data_range: bool,
    graph: &Graph,
) -> Option<Vec<(Term, Side)>> {
    use Side::{Sub, Super};
    let number = value.as_number().map(|number| number.to_f64());
    match (name, side) {
        ("intersectionOf", _) | ("unionOf", Sub) => {
            let members = list(value, Source::Graph(graph)).unwrap_or_default();
            Some(members.into_iter().map(|member| (member, side)).collect())
        }
        ("someValuesFrom", Sub) | ("allValuesFrom", Super) => Some(vec![(value.clone(), side)]),
        ("complementOf" | "onClass", Super) => Some(vec![(value.clone(), Sub)]),
        ("hasValue", _) | ("oneOf", Sub) => Some(Vec::new()),
        ("minCardinality" | "minQualifiedCardinality", Super) => {
            (number == Some(0.0)).then(Vec::new)
        }
        ("maxCardinality" | "maxQualifiedCardinality", Super) => {
            (number <= Some(1.0) && !has_data_range).then(Vec::new)
        }
        ("unionOf" | "oneOf" | "complementOf" | "hasSelf", _)
        | ("withRestrictions" | "datatypeComplementOf", _) => None,
        _ => (!is_restriction(name)).then(Vec::new),
    }
}
