//! Finds the class expressions that stand where the OWL 2 RL rules can make no use of them.

use hashbrown::HashSet;

use super::{Audit, name_in};
use crate::enrich::schema::list;
use crate::model::vocab::{owl, rdf, rdfs};
use crate::model::{Term, Triple};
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
                let number = value.as_number().map(|number| number.to_f64());
                let is_restriction = name.ends_with("ValuesFrom")
                    || name.ends_with("ardinality")
                    || name == "hasValue";
                if is_restriction && !has("onProperty") {
                    self.add("restrictions with no owl:onProperty", owner);
                    break;
                }
                let inner = match (name, side) {
                    ("intersectionOf", _) | ("unionOf", Side::Sub) => {
                        list(value, Source::Graph(graph))
                            .unwrap_or_default()
                            .into_iter()
                            .map(|member| (member, side))
                            .collect()
                    }
                    ("someValuesFrom", Side::Sub) | ("allValuesFrom", Side::Super) => {
                        vec![(value.clone(), side)]
                    }
                    ("complementOf" | "onClass", Side::Super) => vec![(value.clone(), Side::Sub)],
                    ("hasValue", _) | ("oneOf", Side::Sub) => continue,
                    ("minCardinality" | "minQualifiedCardinality", Side::Super)
                        if number == Some(0.0) =>
                    {
                        continue;
                    }
                    ("maxCardinality" | "maxQualifiedCardinality", Side::Super)
                        if number <= Some(1.0) && !has("onDataRange") =>
                    {
                        continue;
                    }
                    _ if is_restriction
                        || [
                            "unionOf",
                            "oneOf",
                            "complementOf",
                            "hasSelf",
                            "withRestrictions",
                            "datatypeComplementOf",
                        ]
                        .contains(&name) =>
                    {
                        let side = if side == Side::Sub { "subclass" } else { "superclass" };
                        self.add(
                            format!("owl:{name} as a {side}, which is outside OWL 2 RL"),
                            owner,
                        );
                        continue;
                    }
                    _ => continue,
                };
                pending.extend(inner.into_iter().filter(|(class, _)| class.as_blank().is_some()));
            }
        }
    }
}
