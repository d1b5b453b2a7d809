//! Rewrites the words of a window query's body as plain SPARQL.

use oxrdf::Variable;

use super::{Lowered, Sparql};
use crate::language::cursor::Cursor;
use crate::language::lexer::{Kind, Token};
use crate::language::syntax::Spanned;
use crate::language::{Diagnostic, Printer, Reference, Result, closest};
use crate::model::{Term, vocab};
use crate::plan::parameter_call;

impl Lowered {
    /// `WINDOW`, `GRAPH`, `START` or `END`, with what it names.
    pub(super) fn window(
        &mut self,
        keyword: Token<'_>,
        cursor: &mut Cursor<'_>,
        sparql: &Sparql<'_>,
    ) -> Result<String> {
        let is_variable = cursor.peek().kind == Kind::Variable;
        if keyword.is("WINDOW") && is_variable {
            return self.any_window(cursor, sparql);
        }
        if keyword.is("GRAPH") && is_variable {
            return Ok("GRAPH".into());
        }
        if keyword.is("WINDOW") || keyword.is("GRAPH") {
            let name = sparql.loose_name(cursor)?;
            if keyword.is("WINDOW") {
                find(&name, sparql)?;
            }
            return Ok(format!("GRAPH {}", graph(name, sparql)?));
        }
        let mut inside = cursor.group("(")?;
        // The one window of a C-SPARQL query has no name.
        let index = match inside.is_done() && windows(sparql).len() == 1 {
            true => "0".into(),
            false => find(&sparql.loose_name(&mut inside)?, sparql)?.to_string(),
        };
        inside.finish("`)`")?;
        let bound =
            if keyword.is("START") { Reference::Start(&index) } else { Reference::End(&index) };
        Ok(parameter_call(&bound.variable()))
    }

    /// `WINDOW ?w { }` is the union over all named windows.
    fn any_window(&mut self, cursor: &mut Cursor<'_>, sparql: &Sparql<'_>) -> Result<String> {
        let (token, inside) = (cursor.next(), cursor.group("{")?);
        let variable = Variable::new_unchecked(&token.text[1..]);
        if let Some(inner) = inside.rest().iter().find(|token| token.is("WINDOW")) {
            return Err(Diagnostic::error(&inner.span(), "a window holds no other windows")
                .help(format!("put it beside `WINDOW {variable} {{ }}`")));
        }
        if windows(sparql).iter().all(Option::is_none) {
            return Err(Diagnostic::error(&token.span(), "this query has no named window").help(
                "what `FROM STREAM` declares is in the default graph, so remove the WINDOW",
            ));
        }
        for (index, name) in windows(sparql).iter().flatten().enumerate() {
            self.write(&format!(" {} {{ GRAPH {name} {{ ", if index == 0 { "" } else { "UNION" }));
            self.lower(inside, sparql)?;
            self.write(&format!(" }} VALUES {variable} {{ {name} }} }}"));
        }
        self.mention(variable, token.span());
        Ok(String::new())
    }
}

fn windows<'a>(sparql: &'a Sparql<'_>) -> &'a [Option<Term>] {
    sparql.windows.as_deref().unwrap_or_default()
}

/// The place of a window among the query's.
fn find(name: &Spanned<Term>, sparql: &Sparql<'_>) -> Result<usize> {
    windows(sparql).iter().position(|window| window.as_ref() == Some(&name.value)).ok_or_else(
        || {
            let printer = Printer { prefixes: &sparql.prologue.prefixes };
            let written = printer.inline(&name.value);
            let known = windows(sparql).iter().flatten().map(|window| printer.inline(window));
            Diagnostic::error(&name.span, format!("there is no window {written}"))
                .help(format!(
                    "declare it before WHERE: `FROM NAMED WINDOW {written} ON <stream> [RANGE ...]`"
                ))
                .suggest(closest(&written, known))
        },
    )
}

/// The graph that a name stands for. Any other than these is one of a window's events.
fn graph(name: Spanned<Term>, sparql: &Sparql<'_>) -> Result<Term> {
    if name.value == *vocab::fyke::ARCHIVE {
        return Err(Diagnostic::error(
            &name.span,
            "only the Tail of a pattern query can read fyke:archive",
        )
        .help("feed this query's results to one"));
    }
    let is_knowledge = sparql.background.contains(&name.value) && find(&name, sparql).is_err();
    Ok(if is_knowledge { vocab::fyke::KNOWLEDGE.clone() } else { name.value })
}
