//! The rows of a query's body over the windows' contents.

use std::borrow::Cow;

use super::buffer::{Closed, FOREVER};
use super::content::Content;
use super::setting::Setting;
use super::sliding::{self, Sliding};
use super::table::{self, Groups, Table};
use crate::limits::Stop;
use crate::plan::{Aggregate, Row, Source};
use crate::rewrite::{Collection, Core, Reading, WindowSpec};

/// Rows that `sliding` keeps for later closes are borrowed from it.
pub(super) fn rows<'a>(
    setting: &Setting<'_>,
    closed: &[Closed<'_>],
    sliding: &'a mut Option<Box<Sliding>>,
) -> Result<Vec<Cow<'a, Row>>, Stop> {
    let program = setting.context.program;
    let contents = || contents(&program.windows, closed);
    let finish = |contents: &[Content<'_>], table: &[&Row]| {
        setting.rows(&sources(contents), table).into_iter().map(Cow::Owned).collect()
    };
    let Some(core) = &program.core else { return Ok(finish(&contents(), &[])) };
    let Some(table) = sliding::table(sliding, setting, core, closed[0]) else {
        let contents = contents();
        let mut table = collect(setting, core, &contents);
        return Ok(finish(&contents, &table.rows(setting, FOREVER)?));
    };
    let table = table.rows(setting, closed[0].first_pane())?;
    Ok(if core.is_result {
        table.into_iter().map(Cow::Borrowed).collect()
    } else if core.leaves_more_to_read {
        finish(&contents(), &table)
    } else {
        finish(&[Content::new([])], &table)
    })
}

/// The graph of each window. Those with no name are one graph.
fn contents<'a>(specs: &'a [WindowSpec], closed: &[Closed<'a>]) -> Vec<Content<'a>> {
    let events = |part: usize| closed[part].events().map(move |held| (&specs[part], &*held.event));
    let content = |own: usize| {
        let is_part = |&part: &usize| part == own || !specs[part].is_named && !specs[own].is_named;
        Content::new((0..specs.len()).filter(is_part).flat_map(events))
    };
    (0..specs.len()).map(content).collect()
}

fn sources<'a>(contents: &'a [Content<'_>]) -> Vec<Source<'a>> {
    contents.iter().map(|content| Source::Other(content)).collect()
}

/// The core's table, worked out in full.
fn collect(setting: &Setting<'_>, core: &Core, contents: &[Content<'_>]) -> Box<dyn Table> {
    if let Collection::Groups(aggregates) = &core.collection
        && aggregates.iter().any(Aggregate::depends_on_order)
    {
        let mut groups = Groups::new(core.whole.columns.len(), aggregates);
        add_in_order(&mut groups, setting, &core.whole, contents);
        return Box::new(groups);
    }
    let mut table = table::empty(core);
    setting.solve(&core.whole.plan, &sources(contents), |solution| {
        table.add(setting, &core.whole, solution, FOREVER)
    });
    table
}

/// Solutions go by when their last triple came, and for `LAST` by when the first of their triples
/// was last said.
fn add_in_order(
    groups: &mut Groups,
    setting: &Setting<'_>,
    reading: &Reading,
    contents: &[Content<'_>],
) {
    let mut solutions = Vec::new();
    setting.solve(&reading.plan, &sources(contents), |solution| {
        let spans = (reading.support.fill(solution, &[]))
            .filter_map(|triple| contents.iter().find_map(|content| content.span(&triple)));
        let span = spans.reduce(|a, b| (a.0.max(b.0), a.1.min(b.1))).unwrap_or_default();
        solutions.push((span, solution.to_vec()));
    });
    for wants_last in [false, true] {
        solutions.sort_by_key(|&((first, last), _)| if wants_last { last } else { first });
        let takes = |aggregate: &Aggregate| aggregate.is_last() == wants_last;
        solutions.iter().for_each(|(_, solution)| groups.add_to(takes, reading, solution, FOREVER));
    }
}
