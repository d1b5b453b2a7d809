//! Outcomes as JUnit XML, with a suite for each file.

use fyke::testing::{Outcome, Verdict};

use crate::text::printable_lines;

pub fn xml(outcomes: &[Outcome]) -> String {
    let mut xml =
        format!("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {}>\n", totals(outcomes));
    for suite in outcomes.chunk_by(|a, b| a.file == b.file) {
        let file = escape(&suite[0].file.display().to_string());
        xml += &format!("  <testsuite name=\"{file}\" {}>\n", totals(suite));
        for Outcome { name, line, verdict, time, .. } in suite {
            let (name, time) = (escape(name), time.as_secs_f64());
            let details = match verdict {
                Verdict::Passed => String::new(),
                Verdict::Failed(failures) => element("failure", failures),
                Verdict::Broken(error) => element("error", &format!("{error:#}")),
            };
            xml += &format!(
                "    <testcase name=\"{name}\" classname=\"{file}\" file=\"{file}\" line=\"{line}\" time=\"{time:.3}\">{details}</testcase>\n"
            );
        }
        xml += "  </testsuite>\n";
    }
    xml + "</testsuites>\n"
}

fn totals(outcomes: &[Outcome]) -> String {
    let count =
        |is: fn(&Verdict) -> bool| outcomes.iter().filter(|outcome| is(&outcome.verdict)).count();
    let failures = count(|verdict| matches!(verdict, Verdict::Failed(_)));
    let errors = count(|verdict| matches!(verdict, Verdict::Broken(_)));
    let time: f64 = outcomes.iter().map(|outcome| outcome.time.as_secs_f64()).sum();
    format!(
        "tests=\"{}\" failures=\"{failures}\" errors=\"{errors}\" time=\"{time:.3}\"",
        outcomes.len()
    )
}

fn element(tag: &str, text: &str) -> String {
    let message = escape(text.lines().next().unwrap_or_default());
    format!("<{tag} message=\"{message}\">{}</{tag}>", escape(text))
}

/// XML has no way to write most control characters, so they are replaced.
fn escape(text: &str) -> String {
    quick_xml::escape::escape(printable_lines(text)).into()
}
