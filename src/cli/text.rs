//! Words for people to read on a terminal.

use indicatif::HumanCount;

/// Such as `1 match` or `2,000 matches`.
pub fn counted(count: u64, noun: &str) -> String {
    let plural = if noun.ends_with("ch") { "es" } else { "s" };
    format!("{} {noun}{}", HumanCount(count), if count == 1 { "" } else { plural })
}

/// One line of moderate length, with nothing in it that a terminal would act on.
pub fn printable(text: &str) -> String {
    const LONGEST: usize = 600;
    let mut line: String =
        text.chars().take(LONGEST).map(|c| if c.is_control() { '\u{fffd}' } else { c }).collect();
    line.extend(text.chars().nth(LONGEST).map(|_| '…'));
    line
}

/// Each line as [`printable`] makes it.
pub fn printable_lines(text: &str) -> String {
    text.lines().map(printable).collect::<Vec<_>>().join("\n")
}
