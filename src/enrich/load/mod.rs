//! Gathers triples and rules from files, folders and texts.

mod contents;
mod document;
mod folder;
mod prefixes;
mod rdf;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use xxhash_rust::xxh3::xxh3_64;

pub(super) use self::contents::Contents;
pub(crate) use self::document::{BASE, Document, Syntax};
pub(crate) use self::folder::files_under;
pub use self::prefixes::Prefixes;
pub(super) use self::rdf::Relabeller;
use super::audit::Audit;
use super::knowledge::{Closure, RuleSet, Triples};
use super::rule::{Dialect, Rule, minting, n3, shacl};
use super::trace::Trace;
use super::{Explainer, Fault, Knowledge, KnowledgeError};
use crate::model::vocab::sh;
use crate::model::{Triple, mix};
use crate::plan::Functions;

const RDFS: (&str, &str) = ("ontologies/rdfs.n3", include_str!("../../../ontologies/rdfs.n3"));
const OWL_RL: (&str, &str) =
    ("ontologies/owl-rl.n3", include_str!("../../../ontologies/owl-rl.n3"));

/// The built-in rules that apply.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Entailment {
    /// Only your own rules.
    None,
    /// Subclasses, subproperties, domains and ranges.
    Rdfs,
    /// OWL 2 RL, which includes RDFS.
    #[default]
    OwlRl,
}

/// Gathers what a [`Knowledge`] is built from.
#[derive(Clone)]
pub struct KnowledgeBuilder {
    entailment: Entailment,
    rules: RuleSet,
    asserted: Triples,
    /// The digests of the files whose rules have been taken, so that none is taken twice.
    rule_files: Vec<u64>,
    /// The names of all files.
    loaded: Vec<String>,
    /// The `sh:rule` triples of rule files.
    shacl_rules: Triples,
}

impl KnowledgeBuilder {
    pub(super) fn new(entailment: Entailment, functions: &Functions) -> Self {
        let rules = RuleSet {
            functions: minting::register(n3::library::register(functions.clone())),
            has_equality: entailment == Entailment::OwlRl,
            prefixes: Prefixes::standard(),
            ..RuleSet::default()
        };
        let mut builder = Self {
            entailment,
            rules,
            asserted: Triples::default(),
            rule_files: Vec::new(),
            loaded: Vec::new(),
            shacl_rules: Triples::default(),
        };
        let built_in: &[_] = match entailment {
            Entailment::None => &[],
            Entailment::Rdfs => &[RDFS],
            Entailment::OwlRl => &[RDFS, OWL_RL],
        };
        for (name, text) in built_in {
            let document = Document::new(name, (*text).into());
            let contents = n3::read(&document, Dialect::BuiltIn).expect("the built-in rules parse");
            builder.take(&document, contents);
        }
        builder
    }

    /// Adds asserted triples.
    pub fn triples(&mut self, triples: impl IntoIterator<Item = Triple>) {
        self.asserted.extend(triples);
    }

    /// Loads an RDF file, or all those in and under a folder. N3 rules count; SHACL rules do not.
    pub fn knowledge_path(&mut self, path: impl AsRef<Path>) -> Result<(), KnowledgeError> {
        self.path(path.as_ref(), false)
    }

    /// Loads a file of SPARQL, SHACL or N3 rules, or all those in and under a folder. Any other
    /// triples in them are knowledge.
    pub fn rules_path(&mut self, path: impl AsRef<Path>) -> Result<(), KnowledgeError> {
        self.path(path.as_ref(), true)
    }

    /// As [`Self::knowledge_path`], for the text of a file whose `name` tells its syntax.
    pub fn knowledge_text(&mut self, name: &str, text: &str) -> Result<(), KnowledgeError> {
        self.file(&Document::new(name, text.into()), false)
    }

    /// As [`Self::rules_path`], for the text of a file whose `name` tells its syntax.
    pub fn rules_text(&mut self, name: &str, text: &str) -> Result<(), KnowledgeError> {
        self.file(&Document::new(name, text.into()), true)
    }

    /// Lets a watch stop the inferring for as long as it lasts, also in [`Knowledge::with_asserted`].
    #[cfg(feature = "server")]
    pub(crate) fn watch(&mut self, watch: &Arc<crate::plan::Watch>) {
        self.rules.watch = Some(Arc::downgrade(watch));
    }

    /// Infers all that follows.
    pub fn build(self) -> Result<Knowledge, KnowledgeError> {
        self.finish(None)
    }

    /// Infers all that follows, and keeps a record of how. That is slower, and takes more memory.
    pub fn explain(self) -> Result<Explainer, KnowledgeError> {
        let mut trace = Trace::default();
        Ok(Explainer::new(self.finish(Some(&mut trace))?, trace))
    }

    fn finish(self, trace: Option<&mut Trace>) -> Result<Knowledge, KnowledgeError> {
        let Self { entailment, mut rules, asserted, loaded, shacl_rules, .. } = self;
        let closure = Closure::of(&rules, &asserted, trace)?;
        let (graph, prefixes, report) = (&closure.graph, &rules.prefixes, &mut rules.report);
        Audit { asserted: &asserted, graph, prefixes, report }.run(
            entailment,
            &loaded,
            &shacl_rules,
        );
        Ok(Knowledge { rules: Arc::new(rules), asserted, closure })
    }

    fn path(&mut self, path: &Path, has_rules: bool) -> Result<(), KnowledgeError> {
        if !path.is_dir() {
            return self.file(&Document::open(path)?, has_rules);
        }
        // Notes, settings and queries may lie beside ontologies, under extensions that RDF uses too.
        let is_wanted = |file: &PathBuf| {
            let is_vague = file.extension().is_some_and(|end| {
                ["txt", "json", "xml"].iter().any(|v| end.eq_ignore_ascii_case(v))
            });
            !is_vague
                && Syntax::of(file).is_some_and(|syntax| has_rules || syntax != Syntax::Sparql)
        };
        let (wanted, others): (Vec<_>, Vec<_>) =
            files_under(path)?.into_iter().partition(is_wanted);
        if wanted.is_empty() {
            return Err(Fault::EmptyFolder(path.display().to_string()).into());
        }
        for file in others.iter().filter(|file| Syntax::of(file).is_some()) {
            self.rules
                .report
                .add("files in a folder that are read only when given by name", file.display());
        }
        wanted.iter().try_for_each(|file| self.file(&Document::open(file)?, has_rules))
    }

    fn file(&mut self, document: &Arc<Document>, has_rules: bool) -> Result<(), KnowledgeError> {
        self.document(document, document.syntax()?, has_rules)
    }

    /// Gives some prefixes precedence in messages.
    pub(crate) fn prefer(&mut self, prefixes: &Prefixes) {
        prefixes.iter().for_each(|(name, iri)| self.rules.prefixes.declare(name, iri));
    }

    /// Loads a text in a syntax. With `has_rules`, its SHACL rules count.
    pub(crate) fn document(
        &mut self,
        document: &Arc<Document>,
        syntax: Syntax,
        has_rules: bool,
    ) -> Result<(), KnowledgeError> {
        let functions = &self.rules.functions;
        let mut contents = Contents::read(document, syntax, functions)?;
        if has_rules {
            let follows_subclasses = self.entailment == Entailment::None;
            shacl::read(
                document,
                &mut contents,
                functions,
                &self.rules.prefixes,
                follows_subclasses,
            )?;
            self.shacl_rules.extend(
                contents.triples.iter().filter(|triple| triple.predicate == *sh::RULE).cloned(),
            );
        }
        if contents.triples.is_empty() && !contents.has_rules() {
            self.rules.report.add("files with no triple and no rule", document.name());
        }
        self.loaded.push(document.name().into());
        contents.check(functions)?;
        self.take(document, contents);
        Ok(())
    }

    fn take(&mut self, document: &Document, contents: Contents) {
        let has_rules = contents.has_rules();
        self.asserted.extend(contents.triples);
        self.rules.prefixes.adopt(&contents.prefixes);
        let digest = xxh3_64(document.text().as_bytes());
        if !has_rules || self.rule_files.contains(&digest) {
            return;
        }
        self.rule_files.push(digest);
        self.rules.digest = mix(self.rules.digest, digest);
        contents
            .skipped
            .into_iter()
            .for_each(|(reason, place)| self.rules.report.add(reason, place));
        for rule in contents.rules {
            self.rules.rules.push(Arc::new(Rule { id: self.rules.rules.len(), ..rule }));
        }
    }
}
