//! The names of queries, streams and windows.

use super::Sparql;
use crate::language::Result;
use crate::language::cursor::Cursor;
use crate::language::lexer::Kind;
use crate::language::syntax::Spanned;
use crate::model::{Term, vocab};

impl Sparql<'_> {
    /// Takes an IRI or a prefixed name.
    pub fn iri(&self, cursor: &mut Cursor<'_>) -> Result<Spanned<Term>> {
        let token = match cursor.eat_kind(Kind::Prefixed) {
            Some(token) => token,
            None => cursor.expect_kind(Kind::Iri, "an IRI or a prefixed name")?,
        };
        Ok(Spanned { value: Term::iri(&self.resolve(token)?).pin(), span: token.span() })
    }

    /// The same, or a bare word or a relative IRI, which other engines allow.
    pub fn loose_name(&self, cursor: &mut Cursor<'_>) -> Result<Spanned<Term>> {
        let token = cursor.peek();
        let is_relative =
            token.kind == Kind::Iri && !token.text.contains(':') && self.prologue.base.is_none();
        if is_relative || token.kind == Kind::Word && !token.is("AS") && !token.is("ON") {
            let value = plain_name(cursor.next().text.trim_matches(['<', '>']));
            return Ok(Spanned { value, span: token.span() });
        }
        self.iri(cursor)
    }
}

/// The IRI that stands for a file's stem, or for a bare word as C-SPARQL has it.
pub fn plain_name(text: &str) -> Term {
    let mut name = format!("{}query:", vocab::fyke::NAMESPACE);
    for c in text.chars() {
        match c.is_alphanumeric() || "-._~".contains(c) {
            true => name.push(c),
            false => name.extend(c.to_string().bytes().map(|byte| format!("%{byte:02X}"))),
        }
    }
    Term::iri(&name).pin()
}
