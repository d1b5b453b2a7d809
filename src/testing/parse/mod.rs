//! Reads a test file.

mod cursor;
mod expectation;
mod given;
mod values;

use std::ops::Range;
use std::sync::Arc;

use self::cursor::{Cursor, Result};
use super::script::{Given, Script, Test};
use crate::enrich::{BASE, Document, Prefixes, scan, sparql};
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
        match keyword.text.to_ascii_uppercase().as_str() {
            "PREFIX" | "@PREFIX" => self.prefix(keyword),
            "TEST" => self.begin_test(keyword),
            "ENTAILMENT" => self.entailment().map(|it| self.given().entailment = Some(it)),
            "KNOWLEDGE" => self.knowledge().map(|it| self.given().knowledge.push(it)),
            "RULES" => self.rules().map(|it| self.given().knowledge.push(it)),
            "QUERY" => self.query().map(|it| self.given().queries.push(it)),
            "EVENT" => self.event().map(|it| self.given().inputs.push(it)),
            "INPUT" => self.file().map(|it| self.given().inputs.push(it)),
            "UNTIL" => self.time().map(|it| self.given().until = Some(it)),
            "EXPECT" => self.expect(keyword),
            _ => Err(self.cursor.error(keyword.span, STATEMENTS)),
        }
    }

    fn prefix(&mut self, keyword: scan::Token<'_>) -> Result<()> {
        let (name, iri) = (self.cursor.next(), self.cursor.next());
        let span = keyword.span.start..iri.or(name).unwrap_or(keyword).span.end;
        self.context
            .declare(self.cursor.text(&span))
            .map_err(|_| self.cursor.error(span.clone(), "expected `PREFIX name: <iri>`"))?;
        self.declarations.push(span);
        self.cursor.take(".");
        Ok(())
    }

    fn begin_test(&mut self, keyword: scan::Token<'_>) -> Result<()> {
        self.end_test()?;
        let name = self.cursor.rest_of_line();
        self.heading = keyword.span.start..name.end;
        self.script.tests.push(Test {
            name: self.cursor.text(&name).trim_matches('"').into(),
            line: self.cursor.document.line_at(keyword.span.start),
            given: self.script.shared.clone(),
            expectations: Vec::new(),
        });
        Ok(())
    }

    fn expect(&mut self, keyword: scan::Token<'_>) -> Result<()> {
        let (line, expectation) =
            (self.cursor.document.line_at(keyword.span.start), self.expectation()?);
        let outside = || self.cursor.error(keyword.span, "an EXPECT belongs under a TEST");
        self.script.tests.last_mut().ok_or_else(outside)?.expectations.push((line, expectation));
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

    /// That of the present test, or before the first, what all share.
    fn given(&mut self) -> &mut Given {
        self.script.tests.last_mut().map_or(&mut self.script.shared, |test| &mut test.given)
    }
}
