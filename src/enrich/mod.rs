//! The rule engine: it materialises the knowledge, maintains it, and enriches each event from it.
//!
//! Rules in every syntax become one form (`rule`), and RDFS and OWL 2 RL are such rules too. A rule
//! that reads the schema is specialised (`clause`): `?c rdfs:subClassOf ?d . ?x a ?c` becomes one
//! *instance* for each subclass axiom, which a `program` files under the triples that can trigger
//! it. `chain` takes one new triple at a time, looks up its instances and joins it with the rest of
//! their premises on the join engine. That is semi-naive evaluation, and the same loop serves
//! loading, updates and events.
//!
//! ```
//! use fyke::enrich::{Enricher, Entailment, Knowledge, Scratch};
//! use fyke::model::{Event, Term, Time, Triple, vocab::rdf};
//!
//! let mut builder = Knowledge::builder(Entailment::OwlRl, &Default::default());
//! let axiom = "<urn:Probe> <http://www.w3.org/2000/01/rdf-schema#subClassOf> <urn:Sensor> .";
//! builder.knowledge_text("plant.nt", axiom)?;
//! let knowledge = builder.build()?;
//!
//! let typed = |class| Triple::new(Term::iri("urn:p"), rdf::TYPE.clone(), Term::iri(class));
//! let mut event = Event::new(Term::iri("urn:e"), Time(0), vec![typed("urn:Probe")]);
//! let everything = Enricher::new(&knowledge, &[[None, None, None]]);
//! everything.enrich(&knowledge, &mut event, &mut Scratch::default());
//! assert_eq!(event.inferred(), [typed("urn:Sensor")]);
//! # Ok::<(), fyke::enrich::KnowledgeError>(())
//! ```

mod aliases;
mod audit;
mod chain;
mod clause;
mod enricher;
mod error;
mod explain;
mod knowledge;
mod load;
mod pattern;
mod program;
mod report;
mod rule;
mod schema;
mod strata;
mod supports;
mod trace;
mod values;

pub(crate) use self::aliases::Aliases;
pub(crate) use self::enricher::EVERYTHING;
pub use self::enricher::{Enricher, Scratch};
pub use self::error::{Fault, KnowledgeError, Problem, UpdateError};
pub(crate) use self::explain::ExplainedEvent;
pub use self::explain::{Explainer, Explanation, RuleUse};
pub use self::knowledge::{Changes, Knowledge};
pub(crate) use self::load::{BASE, Document, Syntax, files_under};
pub use self::load::{Entailment, KnowledgeBuilder, Prefixes};
pub use self::pattern::{Pattern, overlap};
pub use self::report::Report;
pub use self::rule::RuleName;
pub(crate) use self::rule::{scan, sparql};
pub use self::schema::is_schema;
