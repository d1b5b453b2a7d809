//! Reads a test file.

mod cursor;
mod expectation;
mod values;

use std::ops::Range;
use std::sync::Arc;

use self::cursor::{Cursor, Result};
use super::script::{Given, Input, Material, Query, Script, Test};
use crate::enrich::{BASE, Document, Entailment, Prefixes, Syntax, scan, sparql};
use crate::model::{Duration, Event, Interval, Term, Time, vocab};
use crate::plan::Functions;

const STATEMENTS: &str =
    "expected PREFIX, ENTAILMENT, KNOWLEDGE, RULES, QUERY, TEST, EVENT, INPUT, UNTIL or EXPECT";

pub(super) fn script(document: &Arc<Document>) -> Result<Script> {
    let functions = Functions::default();
    let mut parser = Parser {
        cursor: Cursor::new(document),
        context: sparql::Context {
            functions: &functions,
            prefixes: Prefixes::standard(),
            base: BASE.into(),
        },
        declarations: Vec::new(),
        script: Script {
            prefixes: Prefixes::default(),
            shared: Given::default(),
            tests: Vec::new(),
            paths: Vec::new(),
        },
        heading: 0..0,
    };
    while let Some(keyword) = parser.cursor.next() {
        parser.statement(keyword)?;
    }
    parser.end_test()?;
    if parser.script.tests.is_empty() {
        return Err(parser.cursor.error(0..0, "there is no TEST in this file"));
    }
    Ok(Script { prefixes: parser.context.prefixes, ..parser.script })
}

struct Parser<'a> {
    cursor: Cursor<'a>,
    context: sparql::Context<'a>,
    /// Where the `PREFIX` lines are.
    declarations: Vec<Range<usize>>,
    script: Script,
    /// The latest `TEST` line.
    heading: Range<usize>,
}

impl Parser<'_> {
    fn statement(&mut self, keyword: scan::Token<'_>) -> Result<()> {
        let (start, line) = (keyword.span.start, self.cursor.document.line_at(keyword.span.start));
        match keyword.text.to_ascii_uppercase().as_str() {
            "PREFIX" | "@PREFIX" => {
                let (name, iri) = (self.cursor.next(), self.cursor.next());
                let span = start..iri.or(name).unwrap_or(keyword).span.end;
                self.context.declare(self.cursor.text(&span)).map_err(|_| {
                    self.cursor.error(span.clone(), "expected `PREFIX name: <iri>`")
                })?;
                self.declarations.push(span);
                self.cursor.take(".");
            }
            "TEST" => {
                self.end_test()?;
                let name = self.cursor.rest_of_line();
                self.heading = start..name.end;
                let name = self.cursor.text(&name).trim_matches('"').into();
                self.script.tests.push(Test {
                    name,
                    line,
                    given: Given::default(),
                    expectations: Vec::new(),
                });
            }
            "ENTAILMENT" => {
                let names = [
                    ("none", Entailment::None),
                    ("rdfs", Entailment::Rdfs),
                    ("owl-rl", Entailment::OwlRl),
                ];
                let named = names.into_iter().find(|(name, _)| self.cursor.take(name));
                self.given().entailment =
                    Some(named.ok_or_else(|| self.cursor.expected("none, rdfs or owl-rl"))?.1);
            }
            "KNOWLEDGE" | "RULES" => {
                let material = self.material(keyword.text.eq_ignore_ascii_case("RULES"))?;
                self.given().knowledge.push(material);
            }
            "QUERY" => {
                let query = if self.cursor.is_at("{") {
                    Query::Text(self.excerpt()?)
                } else {
                    Query::Path(self.path()?)
                };
                self.given().queries.push(query);
            }
            "EVENT" | "INPUT" => {
                let input = if keyword.text.eq_ignore_ascii_case("EVENT") {
                    self.event()?
                } else {
                    self.file()?
                };
                self.given().inputs.push(input);
            }
            "UNTIL" => self.given().until = Some(self.time()?),
            "EXPECT" => {
                let expectation = self.expectation()?;
                let outside = || self.cursor.error(keyword.span, "an EXPECT belongs under a TEST");
                let test = self.script.tests.last_mut().ok_or_else(outside)?;
                test.expectations.push((line, expectation));
            }
            _ => return Err(self.cursor.error(keyword.span, STATEMENTS)),
        }
        Ok(())
    }

    fn end_test(&self) -> Result<()> {
        match self.script.tests.last() {
            Some(test) if test.expectations.is_empty() => {
                Err(self.cursor.error(self.heading.clone(), "this test has no EXPECT"))
            }
            _ => Ok(()),
        }
    }

    fn given(&mut self) -> &mut Given {
        self.script.tests.last_mut().map_or(&mut self.script.shared, |test| &mut test.given)
    }

    /// The shared inputs, then those of the present test.
    fn inputs(&self) -> impl DoubleEndedIterator<Item = &Input> {
        self.script
            .shared
            .inputs
            .iter()
            .chain(self.script.tests.last().into_iter().flat_map(|test| &test.given.inputs))
    }

    fn material(&mut self, is_rules: bool) -> Result<Material> {
        Ok(match (self.cursor.is_at("{"), is_rules) {
            (false, false) => Material::KnowledgePath(self.path()?),
            (false, true) => Material::RulesPath(self.path()?),
            (true, false) => Material::Triples(self.triples()?),
            (true, true) => {
                let rules = self.excerpt()?;
                let is_sparql = scan::tokens(rules.text())
                    .any(|token| token.text.eq_ignore_ascii_case("CONSTRUCT"));
                // N3 includes Turtle, and so SHACL.
                Material::Rules(rules, if is_sparql { Syntax::Sparql } else { Syntax::N3 })
            }
        })
    }

    fn event(&mut self) -> Result<Input> {
        let is_named = !["{", "AT", "ON"].iter().any(|word| self.cursor.is_at(word));
        let name = match is_named {
            true => self.iri()?,
            false => {
                Term::iri(&format!("{}event:{}", vocab::fyke::NAMESPACE, self.inputs().count() + 1))
            }
        };
        let previous = self.inputs().rev().find_map(|input| match input {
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

    fn file(&mut self) -> Result<Input> {
        let (path, stream) = (self.path()?, self.stream()?);
        let mapping = self.cursor.take("MAPPING").then(|| self.path()).transpose()?;
        Ok(Input::File { path, stream, mapping })
    }
}
