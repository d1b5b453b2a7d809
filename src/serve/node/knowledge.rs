//! Edits the knowledge and the rules.

use std::collections::BTreeMap;

use super::Node;
use super::journal::Step;
use super::setup::without;
use crate::enrich::{Entailment, Knowledge, UpdateError};
use crate::model::Triple;
use crate::model::vocab::owl;
use crate::plan::Functions;
use crate::serve::ServeError;
use crate::serve::limit::Limit;
use crate::serve::refusal::{Failure, Refusal};

/// For an edit of more triples than this, inferring everything anew is quicker.
const SMALL_EDIT: usize = 2000;

/// The triples and prefixes of some RDF.
pub(in crate::serve) struct Document(Knowledge);

impl Document {
    pub fn parse(extension: &str, text: &str) -> Result<Self, Refusal> {
        let mut builder = Knowledge::builder(Entailment::None, &Functions::default());
        builder.knowledge_text(&format!("/knowledge.{extension}"), text)?;
        Ok(Self(builder.build()?))
    }
}

impl Node {
    /// Adds a document to the knowledge, or puts it in its place.
    pub fn load(
        &mut self,
        Document(read): Document,
        replaces: bool,
    ) -> Result<[usize; 2], Failure> {
        let triples: Vec<Triple> = read.asserted().cloned().collect();
        let counts =
            if replaces { self.replace_knowledge(triples) } else { self.edit(&[], &triples) }?;
        let before = self.setup.prefixes.clone();
        self.setup
            .prefixes
            .extend(read.prefixes().iter().map(|(name, iri)| (name.into(), iri.into())));
        if self.setup.prefixes != before {
            self.checkpoint(true)?;
        }
        Ok(counts)
    }

    /// Deletes and inserts triples, and gives how many of each there were to delete and insert.
    pub fn edit(&mut self, delete: &[Triple], insert: &[Triple]) -> Result<[usize; 2], Failure> {
        // Queries are compiled with one name for each individual, so a new alias needs a new engine.
        let links = delete.iter().chain(insert).any(|triple| triple.predicate == *owl::SAME_AS);
        if !links && delete.len() + insert.len() <= SMALL_EDIT {
            match self.engine.update_knowledge(delete, insert) {
                Ok(changes) => {
                    self.commit_edit([delete.into(), insert.into()])?;
                    return Ok([changes.deleted.len(), changes.inserted.len()]);
                }
                Err(UpdateError::Schema(_)) => {}
                Err(error) => return Err(Refusal::bad(error).into()),
            }
        }
        let mut wanted = without(self.engine.knowledge().asserted(), delete);
        wanted.extend_from_slice(insert);
        self.replace_knowledge(wanted)
    }

    /// Puts the edit in the journal. A checkpoint would cost as much as the open runs are many.
    fn commit_edit(&mut self, edit: [Vec<Triple>; 2]) -> Result<(), ServeError> {
        let (clock, counts) = (self.clock, self.counts);
        self.journal.add(Step { posted: None, clock, counts, edit: Some(edit) });
        self.commit_with_knowledge()
    }

    /// Makes these the asserted triples, schema and all. Open runs go on.
    pub fn replace_knowledge(&mut self, wanted: Vec<Triple>) -> Result<[usize; 2], Failure> {
        let (given, base) = Limit::apply("the inferring", &self.options, |limit| {
            let base = self.setup.base(&self.options, Some(limit))?;
            Ok((base.with_asserted(wanted)?, base))
        })?;
        let mut setup = self.setup.clone();
        setup.deleted = without(base.asserted(), given.asserted());
        setup.inserted = without(given.asserted(), base.asserted());
        let mut engine = self.successor(&setup, &given)?.engine;
        // Restoring has applied the updates of the past again, which `given` has the last word on.
        let surplus = without(engine.knowledge().asserted(), given.asserted());
        let lacking = without(given.asserted(), engine.knowledge().asserted());
        engine.update_knowledge(&surplus, &lacking).map_err(Refusal::bad)?;

        let old = self.engine.knowledge();
        let counts =
            [(old, &given), (&given, old)].map(|(a, b)| without(a.asserted(), b.asserted()).len());
        self.switch(setup, given, engine)?;
        Ok(counts)
    }

    /// The prefixes that documents have declared, for writing the knowledge.
    pub fn prefixes(&self) -> Vec<(String, String)> {
        let mut all = self.given.prefixes().clone();
        self.setup.prefixes.iter().for_each(|(name, iri)| all.declare(name, iri));
        all.iter().map(|(name, iri)| (name.into(), iri.into())).collect()
    }

    pub fn rules(&self) -> &BTreeMap<String, String> {
        &self.setup.rules
    }

    /// Adds, replaces or with `None` removes a file of rules. Open runs go on. Gives the report of
    /// what has no effect.
    pub fn put_rules(&mut self, name: &str, text: Option<String>) -> Result<String, Failure> {
        let mut setup = self.setup.clone();
        match text {
            Some(text) => _ = setup.rules.insert(name.into(), text),
            None => {
                _ = setup.rules.remove(name).ok_or_else(|| Refusal::missing("rule file", name))?
            }
        }
        let infer = |limit: &Limit| setup.knowledge(&self.options, Some(limit));
        let given = Limit::apply("the inferring", &self.options, infer)?;
        let engine = self.successor(&setup, &given)?.engine;
        let report = given.report();
        let report = if report.is_empty() { String::new() } else { report.to_string() };
        self.switch(setup, given, engine)?;
        Ok(report)
    }
}
