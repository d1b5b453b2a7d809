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

impl Attempt {
    fn clause(&self) -> &Clause {
        &self.entry.instance.clause
    }

    fn is_built_in(&self) -> bool {
        self.clause().rule.dialect == Dialect::BuiltIn
    }

    /// The premise that fails, if it is an atom, with the values that are known by then.
    fn missing(&self) -> Option<Pattern> {
        let atom = self.clause().premises.get(self.passed)?.as_atom()?;
        let (constants, variables) = (terms_of(atom), variables_of(atom));
        let value = |variable: &Variable| {
            self.bindings.iter().find(|(bound, _)| bound == variable).map(|(_, term)| term)
        };
        let term = |at: usize| constants[at].as_ref().or_else(|| value(variables[at].as_ref()?));
        Some(std::array::from_fn(|at| term(at).cloned()))
    }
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
        let mut attempts: Vec<_> = self
            .candidates(triple)
            .into_iter()
            .filter_map(|entry| self.attempt(entry, triple))
            .collect();
        attempts.sort_by_key(|attempt| (attempt.is_built_in(), Reverse(attempt.passed)));
        let own = attempts.iter().filter(|attempt| !attempt.is_built_in()).count();
        let shown = own + if asked.len() == 1 { MOST_AXIOMS } else { 0 };
        for attempt in attempts.iter().take(shown) {
            text.extend(self.lines(attempt).iter().map(|line| format!("{margin}{line}\n")));
            if let Some([Some(subject), Some(predicate), Some(object)]) = attempt.missing() {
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

    /// The rule, then its premises up to the one that fails.
    fn lines(&self, attempt: &Attempt) -> Vec<String> {
        let (clause, word) =
            (attempt.clause(), |premise: &_| self.premise(premise, &attempt.bindings));
        let axiom = clause.axioms.first().and_then(|axiom| word(&Premise::Atom(axiom.clone())));
        let axiom = axiom.map(|axiom| format!(" with {axiom}")).unwrap_or_default();
        let mut lines = vec![format!("{}{axiom}", clause.rule.name)];
        for (at, premise) in (0..=attempt.passed).zip(&clause.premises) {
            let label = if at < attempt.passed { "holds" } else { "fails" };
            lines.extend(word(premise).map(|premise| format!("  {label}  {premise}")));
        }
        lines.extend(attempt.conclusions.iter().map(|it| format!("  gives  {}", self.spell(it))));
        if !attempt.is_built_in() {
            let hint = attempt.missing().and_then(|missing| self.near_miss(&missing));
            lines.extend(hint.map(|hint| format!("         {hint}")));
        }
        lines
    }

    /// Users' rules are tried as they were written, and the built-in ones for each axiom.
    fn candidates(&self, triple: &Triple) -> Vec<Entry> {
        let (program, mut entries) = (&self.knowledge.closure.program, Vec::new());
        let Some(first) = program.instances.first() else { return entries };
        let rules = self.knowledge.rules.rules.iter();
        for rule in rules.filter(|rule| rule.dialect != Dialect::BuiltIn) {
            for branch in &rule.branches {
                let instance = Instance::of(Clause::whole(rule, branch, &first.clause.setting));
                let conclusions = instance.conclusions().enumerate();
                let fitting = conclusions.filter(|(_, pattern)| triple.fits(selector(pattern)));
                entries
                    .extend(fitting.map(|(index, _)| Entry { instance: instance.clone(), index }));
            }
        }
        let all = program.producers().overlapping(triple.terms().map(Some)).map(|(_, entry)| entry);
        let built_in = all.filter(|entry| entry.instance.clause.rule.dialect == Dialect::BuiltIn);
        entries.extend(built_in.cloned());
        entries
    }

    /// `None` if the triple does not fit the conclusion after all.
    fn attempt(&self, entry: Entry, triple: &Triple) -> Option<Attempt> {
        let Instance { clause, arguments } = &*entry.instance;
        let (start, workspace) = (Start::Conclusion(entry.index), &mut Workspace::default());
        let mut best = None;
        for passed in 0..=clause.premises.len() {
            let part =
                Instance { clause: Arc::new(clause.up_to(passed)), arguments: arguments.clone() };
            let found = part.solve(start, Some(triple), self.graph, workspace, |solution| {
                let mut conclusions = Vec::new();
                if passed == clause.premises.len() {
                    solution.conclude(|conclusion| conclusions.push(conclusion));
                }
                best = Some((passed, solution.bindings(), conclusions));
                STOP
            });
            if found == MORE {
                break;
            }
        }
        best.map(|(passed, bindings, conclusions)| Attempt { entry, passed, bindings, conclusions })
    }
}
