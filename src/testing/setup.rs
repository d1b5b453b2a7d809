//! Loads what a test is given.

use std::rc::Rc;

use miette::{IntoDiagnostic, WrapErr};

use super::script::{Given, Input, Material, Query, Script};
use crate::enrich::{Document, Explainer, Knowledge, KnowledgeError};
use crate::model::{Event, Term, vocab};
use crate::plan::Functions;
use crate::{Engine, QueryText, Settings, order, read};

pub(super) struct Setup<'a> {
    script: &'a Script,
    /// The knowledge of the tests that add none of their own.
    shared: Option<Rc<Explainer>>,
}

impl<'a> Setup<'a> {
    pub(super) fn new(script: &'a Script) -> Self {
        Self { script, shared: None }
    }

    pub(super) fn knowledge(&mut self, given: &Given) -> Result<Rc<Explainer>, KnowledgeError> {
        let is_shared = given.knowledge.len() == self.script.shared.knowledge.len()
            && given.entailment == self.script.shared.entailment;
        if let Some(shared) = self.shared.as_ref().filter(|_| is_shared) {
            return Ok(shared.clone());
        }
        let entailment = given.entailment.unwrap_or_default();
        let mut builder = Knowledge::builder(entailment, &Functions::default());
        builder.prefer(&self.script.prefixes);
        for material in &given.knowledge {
            match material {
                Material::KnowledgePath(path) => builder.knowledge_path(path)?,
                Material::RulesPath(path) => builder.rules_path(path)?,
                Material::Triples(triples) => builder.triples(triples.iter().cloned()),
                Material::Rules(document, syntax) => builder.document(document, *syntax, true)?,
            }
        }
        let explainer = Rc::new(builder.explain()?);
        if is_shared {
            self.shared = Some(explainer.clone());
        }
        Ok(explainer)
    }
}

pub(super) fn engine(given: &Given, knowledge: &Knowledge) -> miette::Result<Engine> {
    let knowledge = if given.queries.is_empty() { Knowledge::default() } else { knowledge.clone() };
    let mut engine = Engine::new(Settings { knowledge, ..Settings::default() });
    for query in &given.queries {
        engine.register(&match query {
            Query::Path(path) => QueryText::read(path)
                .into_diagnostic()
                .wrap_err_with(|| format!("cannot read {}", path.display()))?,
            Query::Text(document) => QueryText::new(document.name(), document.text()),
        })?;
    }
    Ok(engine)
}

/// The events of each input. Those that name no stream are on `default_stream`.
pub(super) fn inputs(given: &Given, default_stream: &Term) -> miette::Result<Vec<Vec<Event>>> {
    let place = |event: Event| {
        if event.stream == *vocab::fyke::INPUT { event.on(default_stream.clone()) } else { event }
    };
    given.inputs.iter().map(|input| Ok(events(input)?.into_iter().map(place).collect())).collect()
}

fn events(input: &Input) -> miette::Result<Vec<Event>> {
    let (path, stream, mapping) = match input {
        Input::Event(event) => return Ok(vec![event.clone()]),
        Input::File { path, stream, mapping } => (path, stream, mapping),
    };
    let mut input = read::Input::path(path);
    input.stream.clone_from(stream);
    if let Some(path) = mapping {
        let mapping = Document::open(path)?.text().parse::<read::Mapping>();
        input.mapping = Some(
            mapping
                .into_diagnostic()
                .wrap_err_with(|| format!("{} is not a mapping", path.display()))?,
        );
    }
    let batch = order::read_all(input, &read::Options::default()).into_diagnostic()?;
    match batch.set_aside.rejects.first() {
        Some(reject) => Err(miette::miette!("{reject}")),
        None => Ok(batch.events),
    }
}
