//! `fyke inspect`: what a file holds, and for a table a first mapping.

use std::cmp::Reverse;
use std::process::ExitCode;

use fyke::model::{Term, View, vocab};
use fyke::order::{Disorder, Survey};
use fyke::read::Input;
use miette::IntoDiagnostic;

use crate::input::ReadArgs;
use crate::output::print;
use crate::text::{counted, printable};

const MOST_ROWS: usize = 50;
const MOST_REJECTS: usize = 3;
const LONGEST_SAMPLE: usize = 48;

/// Show what a file holds: its format, times, classes and properties; for a table, a first mapping
#[derive(clap::Args)]
pub struct Inspect {
    /// A file, a folder, or - for standard input
    #[arg(value_name = "FILE")]
    input: Input,
    #[command(flatten)]
    reading: ReadArgs,
}

impl Inspect {
    pub fn run(mut self) -> miette::Result<ExitCode> {
        self.reading.attach_mappings(std::slice::from_mut(&mut self.input))?;
        let survey = Survey::of(&self.input, &self.reading.options()?).into_diagnostic()?;
        // With the report as comments, the whole output is a mapping that can be saved as it is.
        let margin = if survey.starter.is_some() { "# " } else { "" };
        let mut text: String = report(&survey)
            .iter()
            .map(|line| format!("{}\n", printable(&format!("{margin}{line}")).trim_end()))
            .collect();
        if let Some(starter) = &survey.starter {
            text += &format!(
                "#\n# Save this output in a file, edit it as you like, and give it with --mapping.\n\n{starter}"
            );
        }
        print(&text)?;
        Ok(ExitCode::SUCCESS)
    }
}

fn report(survey: &Survey) -> Vec<String> {
    let formats: Vec<_> = survey.formats.iter().map(ToString::to_string).collect();
    let mut lines = vec![
        format!("format     {}", formats.join(", ")),
        format!("events     {}, with {} triples in all", survey.events, survey.triples),
    ];
    for place in &survey.time_places {
        let whence = if place.is_outside { "outside the graphs" } else { "inside the events" };
        lines.push(format!("time       {}, {whence}", place.property));
    }
    if let Some(span) = survey.span {
        lines.push(format!(
            "span       {} to {} ({})",
            span.start,
            span.end,
            span.end - span.start
        ));
        lines.push(match survey.disorder {
            None => {
                "disorder   an event's statements are not all together, so a run sorts the input"
                    .into()
            }
            Some(Disorder { count: 0, .. }) => {
                "disorder   none; --sorted prints results as they come".into()
            }
            Some(Disorder { count, delay }) => {
                format!(
                    "disorder   {} after a later one, by up to {delay}",
                    counted(count, "event")
                )
            }
        });
    }
    let set_aside = &survey.set_aside;
    if survey.rejected > 0 {
        lines.push(format!("set aside  {}", counted(survey.rejected, "record")));
        lines.extend(
            set_aside
                .rejects
                .iter()
                .take(MOST_REJECTS)
                .map(|reject| format!("           {reject}")),
        );
    }
    let warnings = set_aside
        .warnings
        .iter()
        .cloned()
        .chain(set_aside.unused.as_ref().map(ToString::to_string));
    lines.extend(warnings.map(|warning| format!("warning    {warning}")));
    lines.extend(table(
        "types",
        survey.classes.iter().map(|(class, &count)| (count, class.to_string())),
    ));
    let properties = survey.properties.iter().map(|(property, usage)| {
        let samples: Vec<_> = usage.samples.iter().map(sample).collect();
        (usage.count, format!("{property}  {}", samples.join(", ")))
    });
    lines.extend(table("predicates", properties));
    lines
}

/// The most frequent rows under a title.
fn table(title: &str, rows: impl Iterator<Item = (u64, String)>) -> Vec<String> {
    let mut rows: Vec<_> = rows.collect();
    rows.sort_by_key(|row| Reverse(row.0));
    let Some(width) = rows.first().map(|row| row.0.to_string().len()) else { return Vec::new() };
    let mut lines = vec![String::new(), title.into()];
    lines.extend(
        rows.iter().take(MOST_ROWS).map(|(count, text)| format!("  {count:>width$}  {text}")),
    );
    lines
        .extend((rows.len() > MOST_ROWS).then(|| format!("  and {} more", rows.len() - MOST_ROWS)));
    lines
}

/// A value as a query would write it, cut short if it is long.
fn sample(term: &Term) -> String {
    let text = match term.view() {
        View::Blank(_) => "[]".into(),
        View::Typed { value, datatype } => match datatype.strip_prefix(vocab::xsd::NAMESPACE) {
            Some("integer" | "decimal" | "boolean") => value.into(),
            Some("string") | None => term.to_string(),
            Some(name) => format!("{value:?}^^xsd:{name}"),
        },
        _ => term.to_string(),
    };
    abridged(text)
}

/// Leaves out the middle of a long text, since IRIs mostly differ at their end.
fn abridged(text: String) -> String {
    let characters: Vec<_> = text.chars().collect();
    if characters.len() <= LONGEST_SAMPLE {
        return text;
    }
    let start = &characters[..LONGEST_SAMPLE / 3];
    let end = &characters[characters.len() - 2 * LONGEST_SAMPLE / 3..];
    start.iter().chain(&['…']).chain(end).collect()
}
