//! Infers all that follows from the asserted triples, from scratch.

use std::sync::Arc;

use hashbrown::{HashMap, HashSet};

use super::{RuleSet, Triples};
use crate::enrich::aliases::Aliases;
use crate::enrich::chain::{Chain, Endless, Origin, State, Store};
use crate::enrich::clause::{Clause, Instance, Setting};
use crate::enrich::pattern::selector;
use crate::enrich::program::Program;
use crate::enrich::trace::{Cause, Trace};
use crate::enrich::{Fault, KnowledgeError, Problem, strata};
use crate::model::vocab::owl;
use crate::model::{Graph, Triple};
use crate::plan::Source;

/// How many conclusions may come of rules that make new terms from their own.
pub(super) fn budget(asserted: &Triples) -> usize {
    1_000_000 + 10 * asserted.len()
}

/// All that is worked out from the asserted triples.
#[derive(Clone, Default)]
pub(in crate::enrich) struct Closure {
    pub graph: Graph,
    pub program: Arc<Program>,
    pub aliases: Aliases,
    /// The asserted triples that name an alias, by their renamed form.
    pub(super) renamed: HashMap<Triple, Vec<Triple>>,
    /// The triples from which aliases were inferred; `None` stands for any triple.
    pub(super) grounds: HashSet<Option<Triple>>,
    /// The inconsistencies, until an update may have changed them.
    pub(super) problems: Option<Vec<Problem>>,
}

impl Store for Graph {
    fn source(&self) -> Source<'_> {
        Source::Graph(self)
    }

    fn insert(&mut self, triple: &Triple) -> bool {
        Graph::insert(self, triple.clone())
    }
}

/// A graph that has all its inferences.
struct Complete<'a>(&'a Graph);

impl Store for Complete<'_> {
    fn source(&self) -> Source<'_> {
        Source::Graph(self.0)
    }

    fn insert(&mut self, _: &Triple) -> bool {
        false
    }
}

impl From<Endless> for KnowledgeError {
    fn from(Endless(rule): Endless) -> Self {
        rule.spot.error(Fault::Endless(rule.name.clone()))
    }
}

impl Closure {
    /// Each round that infers new aliases is followed by another that starts out with them, since
    /// they change the constants of the rules and what is true under a negation.
    pub(in crate::enrich) fn of(
        rules: &RuleSet,
        asserted: &Triples,
        mut trace: Option<&mut Trace>,
    ) -> Result<Self, KnowledgeError> {
        if let Some(trace) = &mut trace {
            trace.causes.extend(asserted.iter().map(|triple| (triple.clone(), Cause::Asserted)));
        }
        let (mut aliases, mut grounds) = (Aliases::default(), Vec::new());
        for link in asserted.iter().filter(|triple| rules.is_link(triple)) {
            if let (Some(_), Some(trace)) =
                (aliases.merge(&link.subject, &link.object, |_| false), &mut trace)
            {
                trace.links.push(link.clone());
            }
        }
        let mut closure = loop {
            let (closure, mut state) = round(rules, asserted, aliases, trace.as_deref_mut())?;
            grounds.append(&mut state.grounds);
            match state.has_merged {
                true => aliases = closure.aliases,
                false => break closure,
            }
        };
        let rename = |triple| closure.aliases.rename(triple);
        closure.grounds = grounds.into_iter().map(|ground| ground.map(rename)).collect();
        for triple in asserted.iter().filter(|triple| closure.aliases.renames(triple)) {
            closure.renamed.entry(rename(triple.clone())).or_default().push(triple.clone());
        }
        Ok(closure)
    }

    pub(super) fn inconsistencies(&self, rules: &RuleSet) -> Vec<Problem> {
        self.problems.clone().unwrap_or_else(|| {
            let mut chain =
                rules.chain(Complete(&self.graph), &self.program, &self.aliases, usize::MAX);
            let equates = |instance: &Instance| {
                instance.conclusions().any(|atom| atom[1].as_ref() == Some(&owl::SAME_AS))
            };
            for instance in
                self.program.instances.iter().filter(|i| i.clause.is_check() || equates(i))
            {
                // With no budget, nothing is endless.
                _ = chain.fire_whole(instance, &Origin::default());
            }
            chain.state.problems.into_iter().collect()
        })
    }
}

impl RuleSet {
    /// Whether a triple makes aliases.
    pub(in crate::enrich) fn is_link(&self, triple: &Triple) -> bool {
        self.has_equality
            && triple.predicate == *owl::SAME_AS
            && triple.subject.is_resource()
            && triple.object.is_resource()
    }

    pub(in crate::enrich) fn chain<'a, S>(
        &self,
        store: S,
        program: &'a Program,
        aliases: &'a Aliases,
        budget: usize,
    ) -> Chain<'a, S> {
        let aliases = self.has_equality.then(|| (aliases, Aliases::default()));
        Chain {
            store,
            program,
            specialised: Program::default(),
            aliases,
            trace: None,
            watch: None,
            budget,
            state: State::default(),
        }
    }
}

/// Infers what follows under some aliases, level by level. It stops short if it finds more of them.
fn round(
    rules: &RuleSet,
    asserted: &Triples,
    aliases: Aliases,
    trace: Option<&mut Trace>,
) -> Result<(Closure, State), KnowledgeError> {
    let setting =
        Arc::new(Setting { functions: rules.functions.clone(), aliases: aliases.clone() });
    let (empty, none) = (Program::default(), Aliases::default());
    let mut chain = rules.chain(Graph::default(), &empty, &none, budget(asserted));
    chain.trace = trace.map(|trace| &mut *trace);
    chain.watch = rules.watch.as_ref().and_then(std::sync::Weak::upgrade);
    chain.aliases = rules.has_equality.then_some((&none, aliases));
    asserted.iter().for_each(|triple| chain.add(triple.clone(), &Origin::default()));
    chain.store.extend(setting.aliases.listing());
    // Each rule first runs on the whole graph, so only inferences need to go on the agenda.
    chain.state.agenda.clear();
    let instances = unspecialised(rules, &setting);
    instances.iter().for_each(|instance| _ = chain.specialised.add(instance));
    // A cycle among the rules alone is refused before any work is done.
    strata::levels(&chain.specialised, &rules.rules, &rules.prefixes)?;
    let mut level = 0;
    while level <= chain.specialised.top_level() && !chain.state.has_merged {
        chain.state.seen.push(chain.state.agenda.len());
        for instance in &instances {
            if chain.specialised.level(instance) == level && may_hold(instance, &chain.store) {
                chain.fire_whole(instance, &Origin::default())?;
            }
        }
        chain.saturate()?;
        restratify(&mut chain.specialised, rules, level)?;
        level += 1;
    }
    let closure = Closure {
        graph: chain.store,
        program: Arc::new(chain.specialised),
        aliases: chain.aliases.map(|(_, found)| found).unwrap_or_default(),
        problems: Some(chain.state.problems.drain(..).collect()),
        ..Closure::default()
    };
    Ok((closure, chain.state))
}

/// An instance for each branch of each rule. Those that read the schema will call for more.
fn unspecialised(rules: &RuleSet, setting: &Arc<Setting>) -> Vec<Arc<Instance>> {
    let clauses = rules.rules.iter().flat_map(|rule| {
        rule.branches.iter().map(move |branch| Clause::for_branch(rule, branch, setting))
    });
    clauses.map(Instance::of).collect()
}

/// Orders the rules again after a level has added instances. Only level 0 may change the order.
fn restratify(program: &mut Program, rules: &RuleSet, level: usize) -> Result<(), KnowledgeError> {
    let levels = strata::levels(program, &rules.rules, &rules.prefixes)?;
    if level > 0
        && let Some(moved) = (0..levels.len()).find(|&id| levels[id] != program.levels[id])
    {
        let reason = "what this rule reads depends on axioms that are themselves inferred \
            through a negation";
        return Err(rules.rules[moved].spot.error(Fault::Unstratified(reason.into())));
    }
    program.levels = levels;
    Ok(())
}

/// Whether each atom has some triple. This saves compiling the many rules that never apply.
fn may_hold(instance: &Instance, graph: &Graph) -> bool {
    let mut reads = instance.reads().zip(&instance.clause.reads);
    reads.all(|(pattern, read)| !read.is_atom() || graph.estimate(selector(&pattern)) > 0)
}
