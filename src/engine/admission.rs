//! What is checked of the queries together: their names, the streams that they read, and cycles.

use super::query::Query;
use crate::language::{Diagnostic, closest};

/// Refuses a query whose name is taken, or that would close a cycle.
pub(super) fn admit(new: &Query, queries: &[Query]) -> Result<(), Diagnostic> {
    if let Some(twin) = queries.iter().find(|query| query.name() == new.name()) {
        return Err(Diagnostic::error(
            &(0..0),
            format!("this query and {} are both called {}", twin.text.file(), new.name()),
        )
        .help("give each a name of its own with `REGISTER <iri> AS`")
        .within(&new.text));
    }
    let all: Vec<_> = queries.iter().chain([new]).collect();
    let mut visited = vec![false; all.len()];
    let mut paths = vec![vec![queries.len()]];
    while let Some(path) = paths.pop() {
        let last = all[path[path.len() - 1]];
        if let Some(stream) = new.fed_by(last) {
            let names: Vec<_> =
                path.iter().chain(&path[..1]).map(|&query| all[query].name().to_string()).collect();
            return Err(Diagnostic::error(&stream.span, format!("queries feed each other in a cycle: {}", names.join(" -> ")))
                .help("a query cannot read what it leads to itself, fyke:changes included; keep what must be carried round in the knowledge")
                .within(&new.text));
        }
        let onward = (0..queries.len()).filter(|&next| {
            all[next].fed_by(last).is_some() && !std::mem::replace(&mut visited[next], true)
        });
        paths.extend(onward.map(|next| [&path[..], &[next]].concat()));
    }
    Ok(())
}

/// Refuses a stream that is written as a query's, if there is no such query.
///
/// Any other stream may be an input's, and a relative name is also how other engines write one.
pub(super) fn check_streams(queries: &[Query]) -> Result<(), Diagnostic> {
    let streams =
        queries.iter().flat_map(|query| query.streams.iter().map(move |stream| (query, stream)));
    for (reader, stream) in streams {
        let written = &reader.text.text()[stream.span.clone()];
        let is_a_query = written.contains(':')
            && stream.value.as_iri().is_some_and(|iri| iri.starts_with("urn:fyke:query:"));
        if is_a_query && queries.iter().all(|query| *query.name() != stream.value) {
            let names = queries.iter().filter_map(|query| query.name().as_iri());
            return Err(Diagnostic::error(
                &stream.span,
                format!("no query is called {}", stream.value),
            )
            .help("give its file on the command line too")
            .suggest(
                closest(stream.value.as_iri().unwrap_or_default(), names)
                    .map(|name| format!("<{name}>")),
            )
            .within(&reader.text));
        }
    }
    Ok(())
}
