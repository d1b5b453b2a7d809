//! What follows the keywords that give a test its knowledge, queries and events.

use super::Parser;
use super::cursor::Result;
use crate::enrich::{Entailment, Syntax, scan};
use crate::model::{Duration, Event, Interval, Term, Time, vocab};
use crate::testing::script::{ENTAILMENTS, Input, Material, Query};

impl Parser<'_> {
    pub(super) fn entailment(&mut self) -> Result<Entailment> {
        let named = ENTAILMENTS.into_iter().find(|(name, _)| self.cursor.take(name));
        Ok(named.ok_or_else(|| self.cursor.expected("none, rdfs or owl-rl"))?.1)
    }

    pub(super) fn knowledge(&mut self) -> Result<Material> {
        match self.cursor.is_at("{") {
            true => self.triples().map(Material::Triples),
            false => self.path().map(Material::KnowledgePath),
        }
    }

    pub(super) fn rules(&mut self) -> Result<Material> {
        if !self.cursor.is_at("{") {
            return self.path().map(Material::RulesPath);
        }
        let rules = self.excerpt()?;
        let is_sparql =
            scan::tokens(rules.text()).any(|token| token.text.eq_ignore_ascii_case("CONSTRUCT"));
        // N3 includes Turtle, and so SHACL.
        Ok(Material::Rules(rules, if is_sparql { Syntax::Sparql } else { Syntax::N3 }))
    }

    pub(super) fn query(&mut self) -> Result<Query> {
        match self.cursor.is_at("{") {
            true => self.excerpt().map(Query::Text),
            false => self.path().map(Query::Path),
        }
    }

    pub(super) fn event(&mut self) -> Result<Input> {
        let is_named = !["{", "AT", "ON"].iter().any(|word| self.cursor.is_at(word));
        let name = match is_named {
            true => self.iri()?,
            false => Term::iri(&format!(
                "{}event:{}",
                vocab::fyke::NAMESPACE,
                self.given().inputs.len() + 1
            )),
        };
        let previous = self.given().inputs.iter().rev().find_map(|input| match input {
            Input::Event(event) => Some(event.interval.end),
            Input::File { .. } => None,
        });
        let start = if self.cursor.take("AT") {
            self.time()?
        } else {
            previous.map_or(Time(0), |end| end + Duration::seconds(1))
        };
        let end = if self.cursor.take("TO") { self.time()? } else { start };
        let stream = self.stream()?.unwrap_or_else(|| vocab::fyke::INPUT.clone());
        Ok(Input::Event(Event::new(name, Interval { start, end }, self.triples()?).on(stream)))
    }

    pub(super) fn file(&mut self) -> Result<Input> {
        let (path, stream) = (self.path()?, self.stream()?);
        let mapping = self.cursor.take("MAPPING").then(|| self.path()).transpose()?;
        Ok(Input::File { path, stream, mapping })
    }
}
