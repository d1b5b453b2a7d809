//! SPARQL Update, as triples to delete from the knowledge and to insert into it.

use std::borrow::Cow;

use axum::http::StatusCode;
use indexmap::IndexMap;
use oxrdf::Variable;
use spargebra::GraphUpdateOperation as Operation;
use spargebra::algebra::{GraphPattern, GraphTarget};
use spargebra::term::{
    GraphName, GraphNamePattern, GroundTermPattern, GroundTriplePattern, TermPattern, TriplePattern,
};

use super::limit::Limit;
use super::node::now;
use super::refusal::Refusal;
use crate::enrich::Knowledge;
use crate::model::vocab::fyke::KNOWLEDGE;
use crate::model::{Term, Triple};
use crate::plan::{Dataset, Functions, Plan, STOP, Scope, Source, Template, Watched};

/// The most triples that one update may delete and insert.
const MOST_TRIPLES: usize = 5_000_000;

/// The operations of one request, which are applied together or not at all.
pub(super) struct Update(Vec<Change>);

enum Change {
    Clear,
    Modify { delete: Vec<TriplePattern>, insert: Vec<TriplePattern>, pattern: Box<GraphPattern> },
}

impl Update {
    pub fn parse(text: &str) -> Result<Self, Refusal> {
        let source = crate::QueryText::new("the update", text);
        crate::language::check_size(text).map_err(|error| error.within(&source))?;
        let update = Functions::default().parser().parse_update(text).map_err(Refusal::bad)?;
        update.operations.into_iter().map(Change::new).collect::<Result<_, _>>().map(Self)
    }

    /// The triples to delete, and those to insert. Each operation sees the edits of those before
    /// it, but not yet what is inferred from them.
    pub fn evaluate(
        &self,
        knowledge: &Knowledge,
        limit: &Limit,
    ) -> Result<[Vec<Triple>; 2], Refusal> {
        let mut graph = Cow::Borrowed(knowledge.graph());
        let mut holds = IndexMap::<Triple, bool>::new();
        for (index, change) in self.0.iter().enumerate() {
            let [deleted, inserted] = match change {
                Change::Clear => {
                    [knowledge.asserted().chain(holds.keys()).cloned().collect(), vec![]]
                }
                Change::Modify { delete, insert, pattern } => {
                    let scope = format!("u{}o{index}", now().0);
                    fill([delete, insert], pattern, Source::Graph(&graph), &scope, limit)?
                }
            };
            if index + 1 < self.0.len() {
                deleted.iter().for_each(|triple| _ = graph.to_mut().remove(triple));
                graph.to_mut().extend(inserted.iter().cloned());
            }
            holds.extend(deleted.into_iter().map(|triple| (triple, false)));
            holds.extend(inserted.into_iter().map(|triple| (triple, true)));
        }
        let those =
            |wanted| holds.iter().filter(move |edit| *edit.1 == wanted).map(|edit| edit.0.clone());
        Ok([false, true].map(|wanted| those(wanted).collect()))
    }
}

impl Change {
    fn new(operation: Operation) -> Result<Self, Refusal> {
        let (mut delete, mut insert, mut pattern) = (Vec::new(), Vec::new(), Box::default());
        let named = |graph: GraphName| check_graph(&graph.into());
        match operation {
            Operation::InsertData { data } => {
                for quad in data {
                    named(quad.graph_name)?;
                    insert
                        .push(oxrdf::Triple::new(quad.subject, quad.predicate, quad.object).into());
                }
            }
            Operation::DeleteData { data } => {
                for quad in data {
                    named(quad.graph_name)?;
                    let (subject, predicate) = (quad.subject.into(), quad.predicate.into());
                    delete.push(lift(GroundTriplePattern {
                        subject,
                        predicate,
                        object: quad.object.into(),
                    }));
                }
            }
            Operation::DeleteInsert { delete: old, insert: new, using, pattern: given } => {
                let graphs = using.into_iter().flat_map(|using| using.default);
                graphs.map(GraphName::from).try_for_each(named)?;
                for quad in old {
                    check_graph(&quad.graph_name)?;
                    let (subject, predicate, object) = (quad.subject, quad.predicate, quad.object);
                    delete.push(lift(GroundTriplePattern { subject, predicate, object }));
                }
                for quad in new {
                    check_graph(&quad.graph_name)?;
                    let (subject, predicate, object) = (quad.subject, quad.predicate, quad.object);
                    insert.push(TriplePattern { subject, predicate, object });
                }
                pattern = given;
            }
            Operation::Clear { graph, .. } | Operation::Drop { graph, .. } => {
                if let GraphTarget::NamedNode(name) = graph {
                    named(name.into())?;
                }
                return Ok(Self::Clear);
            }
            Operation::Create { graph, .. } => named(graph.into())?,
            Operation::Load { .. } => {
                return Err(Refusal::bad(
                    "LOAD is not supported, because Fyke fetches nothing; POST that data to /knowledge",
                ));
            }
        }
        Ok(Self::Modify { delete, insert, pattern })
    }
}

fn check_graph(graph: &GraphNamePattern) -> Result<(), Refusal> {
    match graph {
        GraphNamePattern::DefaultGraph => Ok(()),
        GraphNamePattern::NamedNode(name) if Term::from(name) == *KNOWLEDGE => Ok(()),
        _ => Err(Refusal::bad(format!(
            "an update can change only the knowledge; leave out GRAPH {graph}, or write fyke:knowledge"
        ))),
    }
}

/// A pattern with no blank nodes, as one that might have some.
fn lift(GroundTriplePattern { subject, predicate, object }: GroundTriplePattern) -> TriplePattern {
    let term = |term| match term {
        GroundTermPattern::NamedNode(node) => TermPattern::from(node),
        GroundTermPattern::Literal(literal) => literal.into(),
        GroundTermPattern::Variable(variable) => variable.into(),
        GroundTermPattern::Triple(triple) => lift(*triple).into(),
    };
    TriplePattern { subject: term(subject), predicate, object: term(object) }
}

/// The triples that two templates give for a pattern's solutions. Blank nodes start with `scope`.
fn fill(
    templates: [&[TriplePattern]; 2],
    pattern: &GraphPattern,
    graph: Source<'_>,
    scope: &str,
    limit: &Limit,
) -> Result<[Vec<Triple>; 2], Refusal> {
    let (functions, names) = (Functions::default(), [KNOWLEDGE.clone()]);
    let plan = Plan::compile(pattern, Scope { graphs: &names, ..Scope::new(&functions) });
    let (plan, graph) = (plan.map_err(Refusal::bad)?, Watched(graph, &*limit.watch));
    let slot = |variable: &Variable| plan.slot(variable);
    let templates = templates.map(|patterns| Template::compile(patterns, slot));
    let (mut triples, mut solution) = ([Vec::new(), Vec::new()], 0);
    let flow =
        plan.run(&Dataset::new(&[Source::Other(&graph); 2], now()), &mut plan.row(), |row| {
            solution += 1;
            let label = |index| Term::blank(&format!("{scope}s{solution}n{index}"));
            let blanks: Vec<Term> = (0..templates[1].blanks()).map(label).collect();
            for (template, triples) in templates.iter().zip(&mut triples) {
                triples.extend(template.fill(row, &blanks).filter(Triple::is_rdf));
            }
            if triples[0].len() + triples[1].len() > MOST_TRIPLES { STOP } else { (limit.watch)() }
        });
    limit.check()?;
    if flow.is_break() {
        let message = format!("the update passed its limit of {MOST_TRIPLES} triples");
        return Err(Refusal::new(StatusCode::UNPROCESSABLE_ENTITY, message));
    }
    Ok(triples)
}
