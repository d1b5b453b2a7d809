//! Many queries, each of which wants about one event in 5,000.

use crate::job::{Job, ask_all};

/// Makes a job of so many queries.
type Maker = fn(usize) -> Job;

pub const KINDS: [(&str, Maker); 3] =
    [("by equality", by_equality), ("by range", by_range), ("by a threshold", by_threshold)];

fn twice(count: usize, condition: impl Fn(usize) -> String) -> Job {
    ask_all((0..count).map(|nth| {
        let step = condition(nth);
        format!(
            "SELECT (EVENT(A) AS ?first) WITHIN 10 SECONDS
             WHERE {{ SEQ(A, B) DEFINE A {{ {} }} DEFINE B {{ {} }} }}",
            step.replace('$', "?a"),
            step.replace('$', "?b")
        )
    }))
}

fn by_equality(count: usize) -> Job {
    twice(count, |nth| format!("[] a :A ; sosa:madeBySensor :s{nth}"))
}

fn by_range(count: usize) -> Job {
    twice(count, |nth| {
        format!("[] a :A ; sosa:hasSimpleResult $v FILTER($v >= {nth} && $v < {nth} + 1)")
    })
}

/// Of each ten thresholds, the highest values pass four.
pub fn by_threshold(count: usize) -> Job {
    let rule = |nth| format!("GRAPH fyke:knowledge {{ :rule{nth} :above $limit }}");
    let limits = (0..count).map(|nth| format!(":rule{nth} :above {} .\n", 995 + nth % 10));
    twice(count, |nth| {
        format!("[] a :A ; sosa:hasSimpleResult $v {} FILTER($v > $limit)", rule(nth))
    })
    .knowing(limits.collect::<String>())
}
