//! A clause with values for its parameters, and the search for its solutions.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use oxrdf::Variable;
use smallvec::SmallVec;
use xxhash_rust::xxh3::xxh3_128;

use super::{Clause, Probe, Start, variables_of};
use crate::enrich::Pattern;
use crate::enrich::rule::{Dialect, terms_of};
use crate::enrich::schema::is_trivial;
use crate::model::vocab::owl;
use crate::model::{Term, Time, Triple};
use crate::plan::{Dataset, Flow, MORE, Row, Slot, Source};

/// A rule as it applies to one piece of the schema.
pub(in crate::enrich) struct Instance {
    pub clause: Arc<Clause>,
    pub arguments: Box<[Term]>,
}

/// What searches reuse.
#[derive(Default)]
pub(in crate::enrich) struct Workspace {
    row: Vec<Option<Term>>,
    /// The value of `NOW()`.
    pub now: Option<Time>,
}

impl Instance {
    /// The one instance of a clause with no parameters.
    pub(in crate::enrich) fn of(clause: Clause) -> Arc<Self> {
        Arc::new(Self { clause: Arc::new(clause), arguments: Box::default() })
    }

    /// What a triple must look like for each of the clause's reads.
    pub(in crate::enrich) fn reads(&self) -> impl Iterator<Item = Pattern> {
        self.clause.reads.iter().map(|read| self.pattern(&read.constants, &read.seeds))
    }

    /// What each of its conclusions looks like.
    pub(in crate::enrich) fn conclusions(&self) -> impl Iterator<Item = Pattern> {
        self.clause
            .conclusions()
            .iter()
            .map(|atom| self.pattern(&terms_of(atom), &variables_of(atom)))
    }

    /// What an atom of the body looks like that has the subject of one of the conclusions.
    pub(in crate::enrich) fn anchor(&self, conclusion: usize) -> Option<Pattern> {
        let [subject, ..] = variables_of(&self.clause.conclusions()[conclusion]);
        let atoms = self.clause.reads.iter().filter(|read| read.is_atom());
        let mut anchors = atoms.filter(|read| subject.is_some() && read.seeds[0] == subject);
        anchors.next().map(|read| self.pattern(&read.constants, &read.seeds))
    }

    /// A conclusion with the aliases among the rule's constants replaced.
    pub(in crate::enrich) fn rename(&self, triple: Triple) -> Triple {
        self.clause.setting.aliases.rename(triple)
    }

    fn pattern(&self, constants: &Pattern, variables: &[Option<Variable>; 3]) -> Pattern {
        std::array::from_fn(|position| match &constants[position] {
            Some(constant) => Some(self.clause.setting.aliases.representative(constant).clone()),
            None => self.argument(variables[position].as_ref()?).cloned(),
        })
    }

    fn argument(&self, variable: &Variable) -> Option<&Term> {
        self.arguments.get(self.clause.parameters.iter().position(|known| known == variable)?)
    }

    /// Calls `each` with the solutions in a graph that agree with a triple at `start`.
    #[inline]
    pub(in crate::enrich) fn solve(
        &self,
        start: Start,
        triple: Option<&Triple>,
        graph: Source<'_>,
        Workspace { row, now }: &mut Workspace,
        mut each: impl FnMut(Solution<'_>) -> Flow,
    ) -> Flow {
        let probe = self.clause.probe(start);
        row.clear();
        row.extend(self.arguments.iter().cloned().map(Some));
        row.resize(probe.plan.width(), None);
        for (slot, term) in probe.seeds.iter().zip(triple.into_iter().flat_map(Triple::terms)) {
            if slot.is_some_and(|slot| row[slot].get_or_insert_with(|| term.clone()) != term) {
                return MORE;
            }
        }
        let graphs = [graph];
        let dataset = Dataset::new(&graphs, now.unwrap_or(Time(0)));
        probe.plan.run(&dataset, row, |row| each(Solution { clause: &self.clause, probe, row }))
    }

    /// Calls `each` with the conclusions of those solutions.
    pub(in crate::enrich) fn infer(
        &self,
        start: Start,
        triple: &Triple,
        graph: Source<'_>,
        workspace: &mut Workspace,
        mut each: impl FnMut(Triple),
    ) {
        _ = self.solve(start, Some(triple), graph, workspace, |solution| {
            solution.conclude(&mut each);
            MORE
        });
    }
}

impl PartialEq for Instance {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.clause, &other.clause) && self.arguments == other.arguments
    }
}

impl Eq for Instance {}

impl Hash for Instance {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.clause.rule.id, &self.arguments).hash(state);
    }
}

/// A solution, kept to explain a conclusion.
#[derive(Clone)]
pub(in crate::enrich) struct Evidence {
    pub clause: Arc<Clause>,
    pub premises: Vec<Triple>,
    /// The values of its variables, if some premise is not an atom.
    pub bindings: Vec<(Variable, Term)>,
}

/// One way in which a clause's premises hold.
#[derive(Clone, Copy)]
pub(in crate::enrich) struct Solution<'a> {
    clause: &'a Arc<Clause>,
    probe: &'a Probe,
    row: &'a Row,
}

impl Solution<'_> {
    #[inline]
    pub(in crate::enrich) fn conclude(self, mut each: impl FnMut(Triple)) {
        let blanks = if self.probe.head.blanks() == 0 { SmallVec::new() } else { self.blanks() };
        for triple in self.probe.head.fill(self.row, &blanks) {
            let is_kept = match self.clause.rule.dialect {
                // Two literals that are said to be one may be an inconsistency.
                Dialect::BuiltIn if triple.predicate == *owl::SAME_AS => true,
                Dialect::BuiltIn => triple.subject.is_resource() && !is_trivial(&triple),
                Dialect::Sparql => triple.subject.is_resource(),
                Dialect::N3 => true,
            };
            if is_kept {
                each(triple);
            }
        }
    }

    /// Labels depend only on the rule and the values, so finding a solution again adds nothing.
    fn blanks(self) -> SmallVec<Term, 2> {
        let values: Vec<_> = self.probe.identity.iter().map(|&slot| &self.row[slot]).collect();
        let digest = xxh3_128(format!("{}{values:?}", self.clause.rule.id).as_bytes());
        (0..self.probe.head.blanks())
            .map(|index| Term::blank(&format!("r{digest:032x}n{index}")))
            .collect()
    }

    /// The triples that the clause's atoms matched, axioms first.
    pub(in crate::enrich) fn premises(self) -> Vec<Triple> {
        let mut premises = Vec::new();
        for triple in self.probe.atoms.fill(self.row, &[]) {
            let triple = self.clause.setting.aliases.rename(triple);
            premises.extend((!premises.contains(&triple)).then_some(triple));
        }
        premises
    }

    pub(in crate::enrich) fn evidence(self) -> Evidence {
        let is_plain = self.clause.premises.iter().all(|premise| premise.as_atom().is_some());
        let bindings = if is_plain { Vec::new() } else { self.bindings() };
        Evidence { clause: self.clause.clone(), premises: self.premises(), bindings }
    }

    pub(in crate::enrich) fn bindings(self) -> Vec<(Variable, Term)> {
        let value = |(variable, slot): &(Variable, Slot)| {
            Some((variable.clone(), self.row[*slot].clone()?))
        };
        self.probe.variables.iter().filter_map(value).collect()
    }

    pub(in crate::enrich) fn values(self) -> Vec<Option<Term>> {
        self.probe.outputs.iter().map(|&slot| self.row[slot].clone()).collect()
    }
}
