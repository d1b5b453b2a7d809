//! The tables, in Markdown, and their place in the docs.

use std::path::Path;

use indicatif::HumanCount;

use crate::chart;
use crate::checks::Goal;
use crate::measure::Figures;

pub const ROWS_HEAD: &str = "\
| Row | Results | Library, events/s | Command, events/s | ns a triple | Against plain | Peak MB | Small run, ms | HTTP, events/s |
|---|--:|--:|--:|--:|--:|--:|--:|--:|";

pub const CHECKS_HEAD: &str = "| Check | Measured | Goal | Met |\n|---|--:|--:|---|";

pub struct Line {
    pub group: &'static str,
    pub name: &'static str,
    pub figures: Figures,
    /// The command's time a triple, over that of the plain sequence in the same format.
    pub ratio: f64,
}

impl std::fmt::Display for Line {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { group, name, figures: Figures { library, http, process }, ratio } = self;
        let cells = [
            Some(format!("{group}: {name}")),
            Some(HumanCount(process.large.results).to_string()),
            Some(rate(*library)),
            Some(rate(process.rate)),
            Some(format!("{:.0}", process.nanos_a_triple)),
            Some(format!("{ratio:.1}")),
            process.large.memory.map(|bytes| (bytes / 1_000_000).to_string()),
            process.small.map(|time| time.as_millis().to_string()),
            http.map(rate),
        ];
        write!(f, "| {} |", cells.map(Option::unwrap_or_default).join(" | "))
    }
}

/// To two figures, which is all that a run on a shared machine is good for.
fn rate(events_a_second: f64) -> String {
    let unit = 10_f64.powf(events_a_second.log10().floor() - 1.0);
    HumanCount(((events_a_second / unit).round() * unit) as u64).to_string()
}

pub fn check(name: &str, value: f64, goal: Goal) -> String {
    let (sign, bound, is_met) = match goal {
        Goal::AtLeast(bound) => ('≥', bound, value >= bound),
        Goal::AtMost(bound) => ('≤', bound, value <= bound),
    };
    let decimals = if value < 10.0 { 2 } else { 0 };
    format!(
        "| {name} | {value:.decimals$} | {sign} {bound} | {} |",
        if is_met { "yes" } else { "no" }
    )
}

/// Rewrites the chart, and what stands between the page's `<!-- name -->` and `<!-- end -->`.
pub fn write_docs(lines: &[Line], checks: &[String]) -> std::io::Result<()> {
    let docs = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs");
    let mut page = std::fs::read_to_string(docs.join("performance.md"))?;
    let rows: String = lines.iter().map(|line| format!("\n{line}")).collect();
    for (name, text) in [
        ("machine", machine()),
        ("checks", format!("{CHECKS_HEAD}\n{}", checks.join("\n"))),
        ("rows", format!("{ROWS_HEAD}{rows}")),
    ] {
        let mark = format!("<!-- {name} -->");
        let start = page.find(&mark).expect("the page has its marks") + mark.len();
        let end = start + page[start..].find("<!-- end -->").expect("each mark has an end");
        page.replace_range(start..end, &format!("\n\n{text}\n\n"));
    }
    std::fs::write(docs.join("performance.md"), page)?;
    std::fs::write(docs.join("performance.svg"), chart::draw(lines))
}

fn machine() -> String {
    let field = |file, name| {
        let text = std::fs::read_to_string(file).ok()?;
        Some(text.lines().find(|line| line.starts_with(name))?.split_once(':')?.1.trim().to_owned())
    };
    let processor = field("/proc/cpuinfo", "model name").unwrap_or(std::env::consts::ARCH.into());
    let memory = field("/proc/meminfo", "MemTotal")
        .and_then(|total| total.trim_end_matches(" kB").parse::<f64>().ok())
        .map_or(String::new(), |kib| format!(", {:.0} GiB", kib / f64::from(1 << 20)));
    let (cores, system) = (rayon::current_num_threads(), std::env::consts::OS);
    format!("The machine: {processor}, {cores} cores{memory}, {system}.")
}
