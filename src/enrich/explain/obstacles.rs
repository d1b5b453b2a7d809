//! Why a triple does not follow: the first premise that fails in each rule that could give it.

use std::cmp::Reverse;
use std::sync::Arc;

use oxrdf::Variable;

use super::Case;
use crate::enrich::Pattern;
use crate::enrich::clause::{Clause, Instance, Start, Workspace, variables_of};
use crate::enrich::pattern::selector;
use crate::enrich::program::Entry;
use crate::enrich::rule::{Dialect, Premise, terms_of};
use crate::model::{Term, Triple};
use crate::plan::{MORE, STOP};

/// How many axioms are listed for one triple; a large ontology has hundreds that could give it.
const MOST_AXIOMS: usize = 8;
/// How often a premise that is missing is asked about in turn.
const DEEPEST: usize = 3;

type Bindings = Vec<(Variable, Term)>;

/// How far a rule gets towards a triple.
struct Attempt {
    entry: Entry,
    /// How many of its premises hold together, and one way in which they do.
    passed: usize,
    bindings: Bindings,
    /// If all hold, what it concludes in place of the triple.
    conclusions: Vec<Triple>,
}

impl Case<'_> {
    pub(super) fn obstacles(&self, triple: &Triple) -> String {
        let mut text = format!("{} does not follow.\n", self.spell(triple));
        let triple = self.knowledge.closure.aliases.rename(triple.clone());
        if !self.report(&triple, &mut vec![triple.clone()], &mut text) {
            text += "It is not asserted, and no rule or axiom concludes such a triple.\n";
        }
        text.extend(
            self.near_miss(&triple.terms().map(|term| Some(term.clone()))).map(|hint| hint + "\n"),
        );
        text
    }

    /// Writes the attempts at a triple, and says whether there are any. `asked` leads to it.
    fn report(&self, triple: &Triple, asked: &mut Vec<Triple>, text: &mut String) -> bool {
        let margin = "    ".repeat(asked.len() - 1);
        let mut attempts: Vec<_> =
            self.candidates(triple).filter_map(|entry| self.attempt(entry, triple)).collect();
        let is_built_in =
            |attempt: &Attempt| attempt.entry.instance.clause.rule.dialect == Dialect::BuiltIn;
        attempts.sort_by_key(|attempt| (is_built_in(attempt), Reverse(attempt.passed)));
        let own = attempts.iter().filter(|attempt| !is_built_in(attempt)).count();
        let shown = own + if asked.len() == 1 { MOST_AXIOMS } else { 0 };
        for Attempt { entry, passed, bindings, conclusions } in attempts.iter().take(shown) {
            let clause = &entry.instance.clause;
            let axioms = clause
                .axioms
                .iter()
                .filter_map(|axiom| self.premise(&Premise::Atom(axiom.clone()), bindings));
            let axioms: String = axioms.take(1).map(|axiom| format!(" with {axiom}")).collect();
            *text += &format!("{margin}{}{axioms}\n", clause.rule.name);
            for (label, premise) in (0..=*passed)
                .zip(&clause.premises)
                .map(|(at, premise)| (if at < *passed { "holds" } else { "fails" }, premise))
            {
                text.extend(
                    self.premise(premise, bindings)
                        .map(|premise| format!("{margin}  {label}  {premise}\n")),
                );
            }
            text.extend(
                conclusions.iter().map(|other| format!("{margin}  gives  {}\n", self.spell(other))),
            );
            let Some(atom) = clause.premises.get(*passed).and_then(Premise::as_atom) else {
                continue;
            };
            let (constants, variables) = (terms_of(atom), variables_of(atom));
            let value = |at: usize| {
                Some(
                    bindings
                        .iter()
                        .find(|(bound, _)| Some(bound) == variables[at].as_ref())?
                        .1
                        .clone(),
                )
            };
            let missing: Pattern =
                std::array::from_fn(|at| constants[at].clone().or_else(|| value(at)));
            if clause.rule.dialect != Dialect::BuiltIn {
                text.extend(
                    self.near_miss(&missing).map(|hint| format!("{margin}         {hint}\n")),
                );
            }
            if let [Some(subject), Some(predicate), Some(object)] = missing {
                let missing = Triple::new(subject, predicate, object);
                if asked.len() <= DEEPEST && !asked.contains(&missing) {
                    asked.push(missing.clone());
                    self.report(&missing, asked, text);
                    asked.pop();
                }
            }
        }
        if attempts.len() > shown && asked.len() == 1 {
            *text += &format!(
                "... and {} more axioms, whose premises fail too\n",
                attempts.len() - shown
            );
        }
        !attempts.is_empty()
    }

    /// Users' rules are tried as they were written, and the built-in ones for each axiom.
    fn candidates(&self, triple: &Triple) -> impl Iterator<Item = Entry> {
        let (program, mut entries) = (&self.knowledge.closure.program, Vec::new());
        let setting = program.instances.first().map(|instance| &instance.clause.setting);
        for rule in
            self.knowledge.rules.rules.iter().filter(|rule| rule.dialect != Dialect::BuiltIn)
        {
            for (branch, setting) in
                rule.branches.iter().filter_map(|branch| Some(branch).zip(setting))
            {
                let instance = Arc::new(Instance {
                    clause: Arc::new(Clause::whole(rule, branch, setting)),
                    arguments: Box::default(),
                });
                let fitting = instance
                    .conclusions()
                    .enumerate()
                    .filter(|(_, pattern)| triple.fits(selector(pattern)));
                entries
                    .extend(fitting.map(|(index, _)| Entry { instance: instance.clone(), index }));
            }
        }
        let built_in = program
            .producers()
            .overlapping(triple.terms().map(Some))
            .map(|(_, entry)| entry.clone());
        entries
            .into_iter()
            .chain(built_in.filter(|entry| entry.instance.clause.rule.dialect == Dialect::BuiltIn))
    }

    /// `None` if the triple does not fit the conclusion after all.
    fn attempt(&self, entry: Entry, triple: &Triple) -> Option<Attempt> {
        let Instance { clause, arguments } = &*entry.instance;
        let mut best = None;
        for passed in 0..=clause.premises.len() {
            let part =
                Instance { clause: Arc::new(clause.up_to(passed)), arguments: arguments.clone() };
            let found = part.solve(
                Start::Conclusion(entry.index),
                Some(triple),
                self.graph,
                &mut Workspace::default(),
                |solution| {
                    let mut conclusions = Vec::new();
                    if passed == clause.premises.len() {
                        solution.conclude(|conclusion| conclusions.push(conclusion));
                    }
                    best = Some((passed, solution.bindings(), conclusions));
                    STOP
                },
            );
            if found == MORE {
                break;
            }
        }
        best.map(|(passed, bindings, conclusions)| Attempt { entry, passed, bindings, conclusions })
    }
}
