//! The queries, rules and knowledge that came over HTTP, and how an engine is made of them.

use std::collections::BTreeMap;

use hashbrown::HashSet;
use serde::{Deserialize, Serialize};

use super::{Node, policy};
use crate::enrich::Knowledge;
use crate::model::Triple;
use crate::serve::Options;
use crate::serve::limit::Limit;
use crate::serve::refusal::{Failure, Refusal};
use crate::{Diagnostic, Engine, QueryText, Restored, Settings};

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Setup {
    /// Names and texts, in the order of [`Engine::shapes`].
    pub queries: Vec<(String, String)>,
    /// Texts by their file names.
    pub rules: BTreeMap<String, String>,
    /// How the knowledge that the engine starts with differs from that of the files and the rules.
    pub deleted: Vec<Triple>,
    pub inserted: Vec<Triple>,
    pub prefixes: BTreeMap<String, String>,
}

pub(super) fn query_text(name: &str, text: &str) -> QueryText {
    QueryText::new(format!("{name}.fyke"), text)
}

impl Setup {
    /// The knowledge of the files and the rules alone.
    pub fn base(&self, options: &Options, limit: Option<&Limit>) -> Result<Knowledge, Refusal> {
        let mut builder = options.knowledge.clone();
        limit.inspect(|limit| builder.watch(&limit.watch));
        // From the root, so that relative IRIs do not depend on the working directory.
        let add = |(name, text): (_, &String)| builder.rules_text(&format!("/{name}"), text);
        self.rules.iter().try_for_each(add)?;
        Ok(builder.build()?)
    }

    pub fn knowledge(
        &self,
        options: &Options,
        limit: Option<&Limit>,
    ) -> Result<Knowledge, Refusal> {
        let base = self.base(options, limit)?;
        if self.deleted.is_empty() && self.inserted.is_empty() {
            return Ok(base);
        }
        let kept = without(base.asserted(), &self.deleted);
        Ok(base.with_asserted(kept.into_iter().chain(self.inserted.iter().cloned()))?)
    }

    /// An engine with the queries, and the warnings about each.
    pub fn engine(
        &self,
        knowledge: &Knowledge,
        options: &Options,
    ) -> Result<(Engine, Vec<Vec<Diagnostic>>), Refusal> {
        let (limits, keep) = (options.limits, policy(options).keep());
        let mut engine = Engine::new(Settings {
            knowledge: knowledge.clone(),
            limits,
            keep,
            ..Settings::default()
        });
        let register =
            |(name, text): &(String, String)| match engine.register(&query_text(name, text)) {
                Ok((_, warnings)) => Ok(warnings),
                Err(error) => Err(Refusal::from(error).with("query", name.as_str())),
            };
        let warnings = self.queries.iter().map(register).collect::<Result<_, _>>()?;
        Ok((engine, warnings))
    }
}

/// The triples of one set that are not in another.
pub(super) fn without<'a>(
    these: impl IntoIterator<Item = &'a Triple>,
    those: impl IntoIterator<Item = &'a Triple>,
) -> Vec<Triple> {
    let those: HashSet<_> = those.into_iter().collect();
    these.into_iter().filter(|triple| !those.contains(triple)).cloned().collect()
}

/// An engine for a new set-up that has taken over the runs of the current one.
pub(super) struct Successor {
    pub engine: Engine,
    pub warnings: Vec<Vec<Diagnostic>>,
    /// What became of the runs.
    pub differences: Vec<Restored>,
}

impl Node {
    /// Tries a new set-up, and leaves the current engine as it is.
    pub(super) fn successor(
        &mut self,
        setup: &Setup,
        given: &Knowledge,
    ) -> Result<Successor, Refusal> {
        let (mut engine, warnings) = setup.engine(given, &self.options)?;
        let differences = engine.restore(&self.engine.snapshot()).map_err(Refusal::bad)?;
        Ok(Successor { engine, warnings, differences })
    }

    /// Goes on with other rules or another schema, and saves that.
    pub(super) fn switch(
        &mut self,
        setup: Setup,
        given: Knowledge,
        engine: Engine,
    ) -> Result<(), Failure> {
        (self.setup, self.given, self.engine) = (setup, given, engine);
        self.recorder.attach(&mut self.engine, &self.given)?;
        Ok(self.checkpoint(true)?)
    }
}
