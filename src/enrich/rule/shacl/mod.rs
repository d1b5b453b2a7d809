//! SHACL rules: `sh:SPARQLRule` and `sh:TripleRule`, with their targets and conditions.
//!
//! Each is written out as SPARQL and read like any other `CONSTRUCT` rule.

mod shapes;

use std::ops::Range;
use std::sync::Arc;

use hashbrown::HashMap;
use spargebra::algebra::GraphPattern;

use self::shapes::Shapes;
use super::sparql::{Context, Mistake};
use super::{Rule, Unsupported, scan};
use crate::enrich::KnowledgeError;
use crate::enrich::error::Spot;
use crate::enrich::load::{BASE, Contents, Document, Prefixes};
use crate::model::vocab::{owl, rdfs, sh};
use crate::model::{Term, View};
use crate::plan::Functions;

/// Adds the rules among a file's triples to its contents. `known` are the prefixes of earlier files.
pub(in crate::enrich) fn read(
    document: &Arc<Document>,
    contents: &mut Contents,
    functions: &Functions,
    known: &Prefixes,
    follows_subclasses: bool,
) -> Result<(), KnowledgeError> {
    let links: Vec<_> =
        contents.triples.iter().filter(|triple| triple.predicate == *sh::RULE).collect();
    if links.is_empty() {
        return Ok(());
    }
    let graph = contents.triples.iter().cloned().collect();
    let mut prefixes = contents.prefixes.clone();
    prefixes.adopt(known);
    let shapes = Shapes::new(&graph, follows_subclasses);
    let mut reader =
        Reader { document, functions, prefixes, shapes, subjects: subjects(document.text()) };
    for link in links {
        match reader.rule(&link.subject, &link.object) {
            Ok(rule) => contents.rules.push(rule),
            Err(Failure::Wrong(error)) => return Err(error),
            Err(Failure::Unsupported(reason)) => {
                contents.skipped.push((reason, reader.prefixes.shorten(&link.subject)))
            }
        }
    }
    Ok(())
}

/// Where each subject of a Turtle text is first written.
fn subjects(text: &str) -> HashMap<&str, Range<usize>> {
    let (mut subjects, mut is_start) = (HashMap::new(), true);
    for token in scan::tokens(text).filter(|token| token.depth == 0) {
        if is_start {
            subjects.entry(token.text).or_insert(token.span);
        }
        is_start = token.text == "." || token.text.ends_with('>');
    }
    subjects
}

enum Failure {
    Wrong(KnowledgeError),
    Unsupported(Unsupported),
}

impl From<Unsupported> for Failure {
    fn from(reason: Unsupported) -> Self {
        Self::Unsupported(reason)
    }
}

struct Reader<'a> {
    document: &'a Arc<Document>,
    functions: &'a Functions,
    prefixes: Prefixes,
    shapes: Shapes<'a>,
    subjects: HashMap<&'a str, Range<usize>>,
}

impl Reader<'_> {
    fn rule(&mut self, shape: &Term, rule: &Term) -> Result<Rule, Failure> {
        if [shape, rule].iter().any(|node| self.shapes.is_deactivated(node)) {
            return Err(Failure::Unsupported("SHACL rules that are deactivated".into()));
        }
        let named = if rule.as_iri().is_some() { rule } else { shape };
        let name = named.as_iri().map(|_| self.prefixes.shorten(named));
        let written = [name.clone().unwrap_or_default(), named.to_string()];
        let span = written.iter().find_map(|name| self.subjects.get(name.as_str()));
        let spot = self.document.spot(span.cloned().unwrap_or_default());
        let foci = self.foci(shape, rule, &spot)?;
        let Some(text) = self.shapes.value(rule, "construct").and_then(Term::as_string) else {
            let query = self.triple_rule(rule)?;
            let rule = self.context(None).rule(&query, &spot, name, &foci);
            return rule.map_err(|(_, fault)| Failure::Wrong(spot.error(fault)));
        };
        // The query is in the file as it is, unless it has escapes.
        let place = memchr::memmem::find(self.document.text().as_bytes(), text.as_bytes());
        let within = |span: Range<usize>| {
            place.map_or(spot.clone(), |at| self.document.spot(at + span.start..at + span.end))
        };
        let wrong = |(span, fault): Mistake, start: usize| {
            Failure::Wrong(within(start + span.start..start + span.end).error(fault))
        };
        let mut context = self.context(Some(rule));
        let query = context.prologue(text).map_err(|mistake| wrong(mistake, 0))?;
        context
            .rule(&text[query.clone()], &within(query.clone()), name, &foci)
            .map_err(|mistake| wrong(mistake, query.start))
    }

    /// For each of a shape's targets, a pattern that binds `?this` where the rule's conditions hold.
    fn foci(
        &mut self,
        shape: &Term,
        rule: &Term,
        spot: &Spot,
    ) -> Result<Vec<GraphPattern>, Failure> {
        let mut conditions = String::new();
        for condition in self.shapes.values(rule, "condition") {
            conditions += &format!(" FILTER({})", self.shapes.conforms("?this", condition, 0)?);
        }
        let targets = self.targets(shape)?.into_iter();
        targets
            .map(|(target, owner)| self.focus(&target, &conditions, owner.as_ref(), spot))
            .collect()
    }

    /// For each target, a pattern that binds `?this`, or a query and the node that has its prefixes.
    fn targets(&mut self, shape: &Term) -> Result<Vec<(String, Option<Term>)>, Unsupported> {
        let shapes = &mut self.shapes;
        let is_class = [rdfs::NAMESPACE, owl::NAMESPACE]
            .iter()
            .any(|namespace| shapes.is_a(shape, &format!("{namespace}Class")));
        let mut patterns = Vec::new();
        for class in
            shapes.values(shape, "targetClass").into_iter().chain(is_class.then_some(shape))
        {
            patterns.push(shapes.instance("?this", class)?);
        }
        for (target, before, after) in [
            ("targetSubjectsOf", "?this", "[]"),
            ("targetObjectsOf", "[]", "?this"),
            ("targetNode", "VALUES ?this {", "}"),
        ] {
            for value in shapes.values(shape, target) {
                patterns.push(format!("{before} {} {after}", shapes::constant(value)?));
            }
        }
        let mut targets: Vec<_> = patterns.into_iter().map(|pattern| (pattern, None)).collect();
        for target in shapes.values(shape, "target") {
            let select = shapes.value(target, "select").and_then(Term::as_string);
            targets.push((
                select.ok_or("SHACL rules with a custom target type")?.into(),
                Some(target.clone()),
            ));
        }
        if targets.is_empty() {
            Err("SHACL rules whose shape has no target".into())
        } else {
            Ok(targets)
        }
    }

    fn focus(
        &self,
        target: &str,
        conditions: &str,
        owner: Option<&Term>,
        spot: &Spot,
    ) -> Result<GraphPattern, Failure> {
        let mut context = self.context(owner);
        let wrong = |(_, fault): Mistake| Failure::Wrong(spot.error(fault));
        let pattern = match owner {
            Some(_) => &target[context.prologue(target).map_err(wrong)?],
            None => target,
        };
        let query = format!("CONSTRUCT {{}} WHERE {{ {{ {pattern}\n}}{conditions} }}");
        Ok(context.construct(&query).map_err(wrong)?.body)
    }

    fn triple_rule(&mut self, rule: &Term) -> Result<String, Unsupported> {
        let (mut head, mut body) = (String::new(), String::new());
        for part in ["subject", "predicate", "object"] {
            let missing =
                "SHACL rules with neither sh:construct nor sh:subject, sh:predicate and sh:object";
            let node = self.shapes.value(rule, part).ok_or(missing)?;
            head += &(self.shapes.expression(node, &mut body, 0)? + " ");
        }
        Ok(format!("CONSTRUCT {{ {head}}} WHERE {{ {body} }}"))
    }

    /// For a node with a query: the file's prefixes, all that `sh:declare` gives, and its own.
    fn context(&self, node: Option<&Term>) -> Context<'_> {
        let mut prefixes = node.map(|_| self.prefixes.clone()).unwrap_or_default();
        let owners = node.into_iter().flat_map(|node| self.shapes.values(node, "prefixes"));
        let own = owners.flat_map(|owner| self.shapes.values(owner, "declare"));
        for declaration in node.into_iter().flat_map(|_| self.shapes.declarations()).chain(own) {
            let text = |part| match self.shapes.value(declaration, part)?.view() {
                View::Typed { value, .. } => Some(value),
                View::Iri(iri) => Some(iri.into()),
                _ => None,
            };
            if let Some((prefix, namespace)) = text("prefix").zip(text("namespace")) {
                prefixes.declare(&prefix, &namespace);
            }
        }
        Context { functions: self.functions, prefixes, base: BASE.into() }
    }
}
