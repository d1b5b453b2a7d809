//! The limits on a query's text that keep every later pass quick and shallow.

use super::lexer::{Kind, Token, tokens};
use super::{Diagnostic, Result, Span};

const MOST_BYTES: usize = 1 << 20;
const DEEPEST: usize = 32;
const MOST_OPERATORS: usize = 1000;
const MOST_COLUMNS: usize = 250;
const MOST_ITEMS: usize = 250;
pub const LONGEST_PREFIX: usize = 100;

/// `spargebra` may parse what follows these twice, so each level of them doubles its work.
const RETRIED: [&str; 5] = ["!", "REPLACE", "REGEX", "SUBSTR", "GROUP_CONCAT"];
const DEEPEST_RETRIED: usize = 12;

/// Refuses SPARQL that is too long or too deep to parse safely. Other mistakes are left to its parser.
pub fn check_size(text: &str) -> Result<()> {
    check_length(text)?;
    let (mut depth, mut operators) = (Depth::default(), Operators::default());
    tokens(text).map_while(Result::ok).try_for_each(|token| {
        depth.pass(&token)?;
        operators.pass(&token)
    })
}

pub fn check_length(text: &str) -> Result<()> {
    if text.len() <= MOST_BYTES {
        return Ok(());
    }
    Err(Diagnostic::error(&(0..0), "the query is longer than 1 MiB")
        .help("put long lists of values in the knowledge"))
}

/// Follows the nesting of brackets, token by token.
#[derive(Default)]
pub struct Depth {
    /// For each open bracket, how many [`RETRIED`] operators it is inside.
    open: Vec<usize>,
    /// How many of them apply to the next bracket.
    pending: usize,
}

impl Depth {
    pub fn pass(&mut self, token: &Token<'_>) -> Result<()> {
        if RETRIED.iter().any(|operator| token.is(operator)) {
            self.pending += 1;
        } else if !matches!(token.kind, Kind::Word | Kind::Iri | Kind::Prefixed) {
            let retried = self.open.last().unwrap_or(&0) + std::mem::take(&mut self.pending);
            match token.nesting() {
                1 => self.open.push(retried),
                -1 => drop(self.open.pop()),
                _ => {}
            }
        }
        let message = if self.open.len() > DEEPEST {
            format!("brackets are nested more than {DEEPEST} deep")
        } else if self.open.last() > Some(&DEEPEST_RETRIED) {
            format!("{} are nested more than {DEEPEST_RETRIED} deep", RETRIED.join(", "))
        } else {
            return Ok(());
        };
        Err(Diagnostic::error(&token.span(), message).help("name inner parts with BIND"))
    }
}

/// Counts the tokens that deepen the algebra, which is walked by recursion.
#[derive(Default)]
pub struct Operators {
    count: usize,
    is_in_values: bool,
    is_after_comma: bool,
}

impl Operators {
    pub fn pass(&mut self, token: &Token<'_>) -> Result<()> {
        // Lists are flat, however many of their items have a sign.
        let is_listed = self.is_in_values || self.is_after_comma;
        let is_operator = token.kind == Kind::Symbol && "{[.;&|+-*/!<".contains(token.text);
        let is_sign = is_listed && (token.is("-") || token.is("+"));
        self.count += usize::from(is_operator && !is_sign || token.is("AS") || token.is("FILTER"));
        self.is_in_values = token.is("VALUES") || self.is_in_values && !token.is("}");
        self.is_after_comma = token.is(",");
        if self.count <= MOST_OPERATORS {
            return Ok(());
        }
        let message =
            format!("this part of the query has more than {MOST_OPERATORS} patterns and operators");
        Err(Diagnostic::error(&token.span(), message)
            .help("list alternatives with IN or VALUES, or put them in the knowledge"))
    }
}

/// Refuses one more column of a `SELECT` or a `RETURN`, if there are too many before it.
pub fn check_columns(before: usize, name: &Span) -> Result<()> {
    if before < MOST_COLUMNS {
        return Ok(());
    }
    Err(Diagnostic::error(
        name,
        format!("a SELECT or a RETURN may name {MOST_COLUMNS} values at most"),
    )
    .help("give the values as rows from the Tail, or split the query"))
}

/// Refuses the inside of a `SEQ` that has too many items.
pub fn check_sequence(inside: &[Token<'_>]) -> Result<()> {
    let mut separators = inside.iter().filter(|token| token.is(",") || token.is("OR"));
    separators.nth(MOST_ITEMS - 1).map_or(Ok(()), |extra| {
        Err(Diagnostic::error(
            &extra.span(),
            format!("a sequence may have {MOST_ITEMS} items at most"),
        )
        .help("repeat a step with a count, like `Step{10}`"))
    })
}
