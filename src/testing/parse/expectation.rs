//! What follows `EXPECT`.

use spargebra::algebra::GraphPattern;
use spargebra::term::GroundTerm;

use super::Parser;
use super::cursor::Result;
use crate::enrich::scan;
use crate::model::Term;
use crate::plan::variables::Node;
use crate::testing::script::{Expectation, Place};

impl Parser<'_> {
    pub(super) fn expectation(&mut self) -> Result<Expectation> {
        if self.cursor.take("INCONSISTENT") {
            return Ok(Expectation::Inconsistent);
        }
        if self.cursor.take("ROWS") {
            return self.rows();
        }
        let number = |token: scan::Token<'_>| {
            if token.text.eq_ignore_ascii_case("NO") { Some(0) } else { token.text.parse().ok() }
        };
        if let Some(count) = self.cursor.peek().and_then(number) {
            self.cursor.next();
            if !["MATCHES", "MATCH"].iter().any(|word| self.cursor.take(word)) {
                return Err(self.cursor.expected("MATCHES"));
            }
            return Ok(Expectation::Count { query: self.query_name()?, count });
        }
        let is_negated = self.cursor.take("NOT");
        let place = if self.cursor.take("KNOWLEDGE") {
            Place::End
        } else if self.cursor.take("OUTPUT") {
            Place::Output(self.query_name()?)
        } else {
            self.given().inputs.len().checked_sub(1).map_or(Place::Start, Place::Input)
        };
        if !self.cursor.is_at("{") {
            return Err(self.cursor.expected(
                "{ triples }, NOT, KNOWLEDGE, OUTPUT, INCONSISTENT, ROWS or a number of MATCHES",
            ));
        }
        let (brace, triples) = (self.cursor.here(), self.triples()?);
        match triples.is_empty() {
            true => Err(self.cursor.error(brace, "there is no triple to look for here")),
            false => Ok(Expectation::Triples { place, are_present: !is_negated, triples }),
        }
    }

    /// Rows are written, and read, as SPARQL's `VALUES`.
    fn rows(&mut self) -> Result<Expectation> {
        const OPENING: &str = "ASK { VALUES ";
        let (query, start) = (self.query_name()?, self.cursor.here().start);
        while !self.cursor.is_at("{") && self.cursor.next().is_some() {}
        let span = start..self.cursor.block()?.end + 1;
        let parsed = self.context.parse(&format!("{OPENING}{} }}", self.cursor.text(&span)));
        let message = "expected rows like `(?a ?b) { (:x 1) (:y UNDEF) }`, each with a value for \
            every variable";
        let wrong = || self.cursor.error(span.clone(), message);
        let Ok(spargebra::Query::Ask { pattern, .. }) = parsed else { return Err(wrong()) };
        let table = Node::from(&pattern).descendants().find_map(|node| match node {
            Node::Pattern(GraphPattern::Values { variables, bindings }) => {
                Some((variables, bindings))
            }
            _ => None,
        });
        let (variables, bindings) = table.ok_or_else(wrong)?;
        let term = |value: &Option<GroundTerm>| {
            value.clone().map(|value| Term::from(&oxrdf::Term::from(value)))
        };
        let columns = variables.iter().map(|variable| variable.as_str().into()).collect();
        Ok(Expectation::Rows {
            query,
            columns,
            rows: bindings.iter().map(|row| row.iter().map(term).collect()).collect(),
        })
    }
}
