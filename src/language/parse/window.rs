//! Window queries, in the spellings of RSP-QL, RSP4J, rsp-js and C-SPARQL.

use super::clauses::{once, partition};
use super::extent::bracketed;
use super::head;
use crate::language::cursor::Cursor;
use crate::language::sparql::{Selection, Sparql};
use crate::language::syntax::{Emit, Extent, Head, Spanned, Window, Windowed};
use crate::language::{Diagnostic, Result};
use crate::model::Duration;

const MOST_WINDOWS: usize = 64;

pub(super) const EMITS: [(&str, Emit); 3] =
    [("RSTREAM", Emit::All), ("ISTREAM", Emit::New), ("DSTREAM", Emit::Gone)];

/// Whether a query, from its head on, declares or reads a window and has no sequence.
pub(super) fn is_windowed(mut cursor: Cursor<'_>) -> bool {
    let has_sequence = cursor.rest().windows(2).any(|pair| pair[0].is("{") && pair[1].is("SEQ"));
    let reads_window = cursor.rest().iter().any(|token| token.is("WINDOW"));
    cursor.take_until(|token| token.is("["));
    !has_sequence && (reads_window || !cursor.is_done())
}

pub(super) fn windowed(
    cursor: &mut Cursor<'_>,
    sparql: &mut Sparql<'_>,
    mut emit: Option<Emit>,
    period: Option<Spanned<Duration>>,
) -> Result<(Spanned<Head>, Windowed)> {
    let (head, selection) = window_head(cursor, sparql, &mut emit)?;
    let (mut windows, mut keyed, mut reports_empty) = (Vec::<Window>::new(), None, false);
    while !cursor.eat("WHERE") && !cursor.peek().is("{") {
        let keyword = cursor.peek();
        if cursor.eat("FROM") {
            windows.extend(window(cursor, sparql, &windows)?);
        } else if cursor.eat("PARTITION") {
            once(&mut keyed, partition(cursor, sparql)?.0, keyword)?;
        } else if cursor.eat("REPORT") {
            cursor.expect("EMPTY")?;
            reports_empty = true;
        } else {
            return Err(cursor
                .expected("a clause or WHERE")
                .help("the clauses of a window query are FROM, PARTITION BY and REPORT EMPTY"));
        }
    }
    if windows.is_empty() {
        return Err(Diagnostic::error(
            &head.span,
            "this query has neither a window nor a sequence",
        )
        .help(
            "declare a window before WHERE, like `FROM NAMED WINDOW :w ON :stream [RANGE PT1M]`",
        ));
    }

    if let Some(period) = period {
        windows.iter_mut().try_for_each(|window| compute_every(&period, &mut window.extent))?;
    }

    sparql.windows = Some(windows.iter().map(|window| window.name.clone()).collect());
    let keys: Vec<_> =
        keyed.iter().flat_map(|partition| &partition.keys).map(|key| key.value.clone()).collect();
    let inside = cursor.group("{")?;
    let body = sparql.select(selection, &keys, inside, cursor.take_until(|_| false))?;
    let emit = emit.unwrap_or(Emit::All);
    Ok((head, Windowed { windows, emit, partition: keyed, reports_empty, body }))
}

/// The head, and what the body must select for it. An `ISTREAM` or the like in it sets `emit`.
fn window_head<'a>(
    cursor: &mut Cursor<'a>,
    sparql: &Sparql<'_>,
    emit: &mut Option<Emit>,
) -> Result<(Spanned<Head>, Selection<'a>)> {
    let with_variables = |head: Head| {
        let templates = head.templates().into_iter();
        let variables = templates.flat_map(|template| template.spots.variables.clone()).collect();
        (head, Selection::Template(variables))
    };
    let first = cursor.peek();
    let (value, selection) = if cursor.eat("SELECT") {
        *emit = cursor.eat_any(&EMITS).or(*emit);
        let columns =
            cursor.take_until(|token| token.is("FROM") || token.is("WHERE") || token.is("{"));
        (Head::SelectAll, Selection::Written(columns))
    } else if cursor.eat("ASK") {
        (Head::SelectAll, Selection::Ask)
    } else if cursor.eat("CONSTRUCT") {
        *emit = cursor.eat_any(&EMITS).or(*emit);
        with_variables(Head::Construct(sparql.template(cursor.group("{")?)?))
    } else {
        with_variables(head::head(cursor, sparql)?.value)
    };
    Ok((Spanned { value, span: cursor.since(first) }, selection))
}

/// C-SPARQL's `COMPUTED EVERY` keeps those closes that fall on a multiple of the period.
fn compute_every(period: &Spanned<Duration>, extent: &mut Extent) -> Result<()> {
    match extent {
        Extent::Time { step, .. } if period.value.0 > 0 && period.value.0 % step.0 == 0 => {
            *step = period.value;
            Ok(())
        }
        _ => {
            let help = "a query runs when its windows close; make the period a multiple of each \
                window's STEP, or remove it";
            Err(Diagnostic::error(&period.span, "the windows do not all close this often")
                .help(help))
        }
    }
}

/// What follows `FROM`. A plain graph name means the knowledge, and is no window.
fn window(
    cursor: &mut Cursor<'_>,
    sparql: &mut Sparql<'_>,
    earlier: &[Window],
) -> Result<Option<Window>> {
    let is_named = cursor.eat("NAMED");
    let mut written_first = None;
    let (name, stream) = if cursor.eat("WINDOW") {
        let name = sparql.loose_name(cursor)?;
        written_first = cursor.peek().is("[").then(|| bracketed(cursor)).transpose()?;
        cursor.expect("ON")?;
        cursor.eat("STREAM");
        (Some(name), sparql.loose_name(cursor)?)
    } else if cursor.eat("STREAM") {
        let stream = sparql.loose_name(cursor)?;
        (is_named.then(|| stream.clone()), stream)
    } else {
        let graph = sparql.loose_name(cursor)?;
        if cursor.peek().is("[") {
            return Err(Diagnostic::error(&graph.span, "only a stream can have a window").help(
                "write `FROM STREAM <stream> [...]`, or `FROM NAMED WINDOW :w ON <stream> [...]`",
            ));
        }
        sparql.background.push(graph.value);
        return Ok(None);
    };
    if let Some(name) = name
        .as_ref()
        .filter(|name| earlier.iter().any(|window| window.name.as_ref() == Some(&name.value)))
    {
        return Err(Diagnostic::error(&name.span, "another window already has this name")
            .help("give each window a name of its own"));
    }
    if earlier.len() == MOST_WINDOWS {
        let message = format!("a query may have {MOST_WINDOWS} windows at most");
        return Err(Diagnostic::error(&stream.span, message)
            .help("split it into queries that feed each other"));
    }
    let extent = written_first.map_or_else(|| bracketed(cursor), Ok)?;
    Ok(Some(Window { name: name.map(|name| name.value), stream, extent }))
}
