//! Compiles the parts of a query to plans, and points at the spot if one is refused.

use oxiri::Iri;
use oxrdf::Variable;
use spargebra::algebra::GraphPattern;

use crate::language::syntax::Spots;
use crate::language::{Diagnostic, Reference, Result, closest};
use crate::model::{Term, vocab};
use crate::plan::{Functions, Plan, PlanError, Scope};

#[derive(Clone, Copy)]
pub struct Planner<'a> {
    pub functions: &'a Functions,
    /// Turns an alias into its representative.
    pub constants: &'a dyn Fn(Term) -> Term,
    pub base: Option<&'a Iri<String>>,
}

impl Planner<'_> {
    /// Compiles a pattern that was made from the given fragments.
    pub(super) fn plan(
        &self,
        pattern: &GraphPattern,
        parameters: &[Variable],
        given: &[Variable],
        from: &[&Spots],
    ) -> Result<Plan> {
        self.plan_over(
            &[vocab::fyke::KNOWLEDGE.clone(), vocab::fyke::ARCHIVE.clone()],
            pattern,
            parameters,
            given,
            from,
        )
    }

    pub(super) fn plan_over(
        &self,
        graphs: &[Term],
        pattern: &GraphPattern,
        parameters: &[Variable],
        given: &[Variable],
        from: &[&Spots],
    ) -> Result<Plan> {
        let vacuous: Vec<_> = parameters
            .iter()
            .filter(|variable| matches!(Reference::of(variable), Reference::Previous(_)))
            .cloned()
            .collect();
        let scope = Scope {
            functions: self.functions,
            graphs,
            parameters,
            given,
            vacuous: &vacuous,
            constants: Some(self.constants),
            base: self.base,
        };
        Plan::compile(pattern, scope).map_err(|error| self.explain(&error, from))
    }

    pub(super) fn explain(&self, error: &PlanError, from: &[&Spots]) -> Diagnostic {
        let name = match error {
            PlanError::UnknownFunction(name) | PlanError::Arity { name, .. } => name,
            _ => "",
        };
        let spot = from
            .iter()
            .flat_map(|spots| &spots.iris)
            .find(|iri| iri.value == name)
            .map(|iri| &iri.span);
        let spot = spot.or(from.first().map(|spots| &spots.whole));
        let diagnostic = Diagnostic::error(spot.unwrap_or(&(0..0)), error.to_string());
        match error {
            PlanError::UnknownFunction(_) => diagnostic
                .help("the functions with IRIs are the xsd: casts, fyke:seconds, fyke:local, fyke:weekday, and those that a program registers")
                .suggest(closest(name, self.functions.names()).map(|known| format!("<{known}>"))),
            _ => diagnostic,
        }
    }
}
