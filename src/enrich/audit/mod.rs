//! Finds the axioms, imports and rules among the loaded triples that have no effect.

mod classes;
mod vocabulary;

use hashbrown::HashSet;

use super::clause::LONGEST_LIST;
use super::knowledge::Triples;
use super::schema::{is_schema, list};
use super::{Entailment, Prefixes, Report};
use crate::model::vocab::{owl, rdf, rdfs, sh};
use crate::model::{Graph, Term, Triple};
use crate::plan::Source;

const SWRL_RULE: &str = "http://www.w3.org/2003/11/swrl#Imp";
const SPIN_RULE: &str = "http://spinrdf.org/spin#rule";

pub(super) struct Audit<'a> {
    pub asserted: &'a Triples,
    pub graph: &'a Graph,
    pub prefixes: &'a Prefixes,
    pub report: &'a mut Report,
}

fn name_in<'t>(namespace: &str, term: &'t Term) -> Option<&'t str> {
    term.as_iri()?.strip_prefix(namespace)
}

impl Audit<'_> {
    /// `files` are the names of what was loaded, and `shacl_rules` the links that were read as rules.
    pub(super) fn run(mut self, entailment: Entailment, files: &[String], shacl_rules: &Triples) {
        self.imports(files);
        let mut spelled = HashSet::new();
        for triple in self.asserted {
            let class = (triple.predicate == *rdf::TYPE).then_some(&triple.object);
            let keyword = class.unwrap_or(&triple.predicate);
            if !spelled.contains(keyword) {
                match keyword.as_iri().and_then(vocabulary::misspelling) {
                    Some(reason) => self.add(reason, &triple.subject),
                    None => _ = spelled.insert(keyword),
                }
            }
            match keyword.as_iri() {
                Some(SWRL_RULE) => {
                    self.add("SWRL rules; write them in SPARQL, SHACL or N3", &triple.subject)
                }
                Some(SPIN_RULE) => {
                    self.add("SPIN rules; write them in SPARQL, SHACL or N3", &triple.subject)
                }
                _ if *keyword == *sh::RULE && !shacl_rules.contains(triple) => {
                    self.add(
                        "SHACL rules in a knowledge file; give it as rules to apply them",
                        &triple.subject,
                    );
                }
                _ => self.axiom(triple, keyword, entailment),
            }
        }
    }

    fn axiom(&mut self, triple: &Triple, keyword: &Term, entailment: Entailment) {
        let in_owl = name_in(owl::NAMESPACE, keyword);
        let is_beyond_rl = matches!(in_owl, Some("ReflexiveProperty" | "disjointUnionOf"));
        let is_about_individuals = matches!(in_owl, Some("sameAs" | "differentFrom"));
        let is_axiom = is_schema(triple.terms().map(Some)) || is_beyond_rl || is_about_individuals;
        let name = || self.prefixes.shorten(keyword);
        let reason = match entailment {
            _ if !is_axiom => None,
            Entailment::None => Some(format!("{} axioms, since the entailment is none", name())),
            Entailment::Rdfs if in_owl.is_some() => {
                Some(format!("{} axioms, since the entailment is rdfs", name()))
            }
            _ if is_beyond_rl => Some(format!("{} axioms, which are outside OWL 2 RL", name())),
            _ => self.malformed(triple, in_owl).map(|fault| format!("{} {fault}", name())),
        };
        match reason {
            Some(reason) => self.add(reason, &triple.subject),
            None if entailment == Entailment::OwlRl => self.class_axiom(triple),
            None => {}
        }
    }

    fn malformed(&self, triple: &Triple, in_owl: Option<&str>) -> Option<String> {
        let takes_literal = matches!(
            in_owl,
            Some("hasValue" | "targetValue" | "maxCardinality" | "maxQualifiedCardinality")
        );
        if triple.object.is_literal() && !takes_literal {
            return Some("with a literal in place of an IRI".into());
        }
        let longest = match in_owl? {
            "intersectionOf" | "propertyChainAxiom" | "hasKey" => LONGEST_LIST,
            "unionOf" | "oneOf" | "members" | "distinctMembers" => usize::MAX,
            _ => return None,
        };
        match list(&triple.object, Source::Graph(self.graph)) {
            None => Some("with something else than a list, such as (:a :b)".into()),
            Some(members) => {
                (members.len() > longest).then(|| format!("with more than {longest} members"))
            }
        }
    }

    /// An import is there if some file is that ontology, by its IRI, its version or its file name.
    fn imports(&mut self, files: &[String]) {
        fn plain(iri: &str) -> &str {
            match iri.split_once("://") {
                Some(("file", _)) | None => {
                    iri.rsplit(std::path::is_separator).next().unwrap_or(iri)
                }
                Some((_, rest)) => rest.trim_end_matches(['/', '#']),
            }
        }
        let (mut present, mut imports): (HashSet<_>, Vec<_>) =
            (files.iter().map(|iri| plain(iri)).collect(), Vec::new());
        present.extend([rdf::NAMESPACE, rdfs::NAMESPACE, owl::NAMESPACE].map(plain));
        for Triple { subject, predicate, object } in self.asserted {
            match name_in(owl::NAMESPACE, if *predicate == *rdf::TYPE { object } else { predicate })
            {
                Some("Ontology") => present.extend(subject.as_iri().map(plain)),
                Some("versionIRI") => present.extend(object.as_iri().map(plain)),
                Some("imports") => imports.push(object),
                _ => {}
            }
        }
        for import in
            imports.into_iter().filter(|import| present.insert(import.as_iri().map_or("", plain)))
        {
            self.report.add("imports that are not among the files; nothing is fetched", import);
        }
    }

    fn add(&mut self, reason: impl Into<String>, about: &Term) {
        let name =
            if about.as_blank().is_some() { "[]".into() } else { self.prefixes.shorten(about) };
        self.report.add(reason, name);
    }
}
