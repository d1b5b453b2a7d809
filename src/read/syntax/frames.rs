//! Cuts a growing text into documents that can be read alone, each of whole events.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{messages, statements, whole_lines, words};
use crate::read::Format;
use crate::read::source::Ending;
use crate::read::table::csv::whole_rows;

/// What the text so far has said that the rest needs: directives, or the names of columns.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Framer {
    preamble: Vec<Vec<u8>>,
}

/// The start of a text as a document.
pub(crate) struct Frame {
    /// How much of the text it stands for.
    pub length: usize,
    /// `None` if that has nothing to read.
    pub document: Option<Vec<u8>>,
}

struct Statement<'a> {
    span: Range<usize>,
    role: Role<'a>,
}

#[derive(Clone, Copy, PartialEq)]
enum Role<'a> {
    Directive,
    Delimiter,
    /// Triples in the graph of this name.
    Graph(&'a [u8]),
    /// Triples about this subject, in no graph.
    Note(&'a [u8]),
}

impl Framer {
    /// The whole events at the start of `text`, which goes on from the last frame. The last event
    /// may not be over, so it is left unless the text has paused after a whole statement, or ended.
    pub fn cut(&mut self, format: Format, text: &[u8], ending: Ending) -> Option<Frame> {
        let is_all = ending == Ending::End;
        let text_of_lines = &text[..whole_lines(text, is_all)?];
        let all = match format {
            Format::Csv | Format::Tsv => return self.rows(text_of_lines, is_all),
            Format::NQuads | Format::NTriples => lines(text_of_lines),
            Format::TriG | Format::Turtle => statements(text_of_lines, is_all),
            _ => return self.frame(text_of_lines, !text_of_lines.trim_ascii().is_empty()),
        };
        let rest = &text[all.last().map_or(0, |last| last.span.end)..];
        let is_whole = is_all || ending == Ending::Pause && is_blank(rest);
        let is_log = self.preamble.iter().any(|line| messages::is_log(line));
        let count = match all.iter().rposition(|it| it.role == Role::Delimiter) {
            _ if is_whole => all.len(),
            Some(last) => last + 1,
            None if is_log || messages::is_log(text) => return None,
            None => start_of_last_event(&all)?,
        };
        let length = if is_whole { text_of_lines.len() } else { all[..count].last()?.span.end };
        let has_triples = |it: &Statement| matches!(it.role, Role::Graph(_) | Role::Note(_));
        let frame = self.frame(&text[..length], all[..count].iter().any(has_triples));
        for directive in all[..count].iter().filter(|it| it.role == Role::Directive) {
            let directive = text[directive.span.clone()].trim_ascii();
            let subject = |text: &[u8]| text.split(|&byte| byte == b'<').next().map(Vec::from);
            self.preamble.retain(|earlier| subject(earlier) != subject(directive));
            self.preamble.push(directive.into());
        }
        frame
    }

    fn rows(&mut self, text: &[u8], is_all: bool) -> Option<Frame> {
        let Some(names) = self.preamble.first() else {
            let names = text.split_inclusive(|&byte| byte == b'\n').next()?;
            self.preamble.extend((!is_blank(names)).then(|| names.trim_ascii_end().into()));
            return Some(Frame { length: names.len(), document: None });
        };
        let separator = names.iter().copied().find(|byte| b",;\t|".contains(byte));
        let rows = &text[..whole_rows(text, separator.unwrap_or(b','), is_all)?];
        self.frame(rows, !rows.trim_ascii().is_empty())
    }

    fn frame(&self, text: &[u8], has_records: bool) -> Option<Frame> {
        let parts = self.preamble.iter().map(Vec::as_slice).chain([text]);
        let document = has_records.then(|| Vec::from_iter(parts).join(&b'\n'));
        (!text.is_empty()).then_some(Frame { length: text.len(), document })
    }
}

fn is_blank(text: &[u8]) -> bool {
    text.split(|&byte| byte == b'\n').all(|line| matches!(line.trim_ascii(), [] | [b'#', ..]))
}

fn lines(text: &[u8]) -> Vec<Statement<'_>> {
    let mut start = 0;
    let statement = |line| {
        let line: &[u8] = line;
        let span = start..start + line.len();
        start = span.end;
        let mut words = words(line.trim_ascii_end().strip_suffix(b".").unwrap_or(line));
        let subject = words.next().filter(|word| word[0] != b'#')?;
        let is_name = |word: &&[u8]| matches!(word[0], b'<' | b'_') && !word.contains(&b'"');
        let role = match words.nth(1).and(words.next_back()).filter(is_name) {
            Some(graph) => Role::Graph(graph),
            None if messages::is_delimiter(line) => Role::Delimiter,
            None if messages::is_version(line) => Role::Directive,
            None => Role::Note(subject),
        };
        Some(Statement { span, role })
    };
    text.split_inclusive(|&byte| byte == b'\n').filter_map(statement).collect()
}

fn statements(text: &[u8], is_all: bool) -> Vec<Statement<'_>> {
    let describe = |found: statements::Statement| {
        let own = &text[found.span.clone()];
        let role = match found.opening.map(|at| words(&own[..at]).next_back()) {
            _ if found.is_delimiter => Role::Delimiter,
            _ if found.is_directive => Role::Directive,
            Some(Some(name)) => Role::Graph(name),
            _ if matches!(own[0], b'[' | b'{') => Role::Note(own),
            _ => Role::Note(words(own).next().unwrap_or(own)),
        };
        Statement { span: found.span, role }
    };
    statements::all(text, is_all).map(describe).collect()
}

/// How many statements come before the last event, if any do.
fn start_of_last_event(all: &[Statement<'_>]) -> Option<usize> {
    let has_graphs = all.iter().any(|it| matches!(it.role, Role::Graph(_)));
    let is_named = |it: &Statement| matches!(it.role, Role::Note([first, ..]) if *first != b'_');
    let has_names = all.iter().any(is_named);
    // The statements that show whose event they are part of.
    let owner = |it: &'_ Statement<'_>| match it.role {
        Role::Graph(name) => Some(name.to_vec()),
        Role::Note(name) if !has_graphs && (is_named(it) || !has_names) => Some(name.to_vec()),
        _ => None,
    };
    let last = all.iter().rev().find_map(owner)?;
    let Some(other) = all.iter().rposition(|it| owner(it).is_some_and(|name| name != last)) else {
        // One name may serve many events, each of which begins as the first does.
        let first = all.iter().position(|it| it.role != Role::Directive)?;
        let role = all[first].role;
        return (first + 1..all.len())
            .rfind(|&at| all[at].role == role && all[at - 1].role != role);
    };
    let is_own = |it: &Statement| [Role::Graph(&last), Role::Note(&last)].contains(&it.role);
    Some(other + all[other..].iter().position(is_own)?)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::order::read_all;
    use crate::read::{Input, Options};

    const AT: &str = "<http://www.w3.org/ns/prov#generatedAtTime>";

    fn read(format: Format, text: &[u8]) -> Vec<(i64, usize)> {
        let mapping = format!("CONSTRUCT {{ [] {AT} ?time ; <urn:p> ?note }} WHERE {{}}");
        let options = Options { mapping: mapping.parse().ok(), ..Options::default() };
        let batch = read_all(Input::bytes("text", format, text), &options).unwrap();
        assert_eq!(batch.set_aside.rejects, [], "{}", text.escape_ascii());
        batch.events.iter().map(|event| (event.interval.end.0, event.asserted().len())).collect()
    }

    /// `#` stands for the number of the event, and `@` for the property and value of its time.
    #[test]
    fn however_a_text_trickles_in_it_gives_the_events_of_the_whole() {
        for (format, head, event) in [
            (
                Format::NQuads,
                "",
                "<u:e#> @ .\n<u:s> <u:p> \"a <b>\" <u:e#> .\n_:b <u:q> _:c <u:e#>.\n",
            ),
            (Format::NQuads, "", "<u:s> <u:p> <u:o> _:e# .\n<u:s> <u:q> <u:o> _:e# .\n_:e# @ .\n"),
            (
                Format::NQuads,
                "",
                "<u:e> @ .\n<u:s> <u:p> <u:o> <u:e> .\n<u:s> <u:q> <u:o> <u:e> .\n",
            ),
            (
                Format::NTriples,
                "VERSION \"1.2-messages\"\n",
                "<u:e#> @ .\n<u:x> <u:p> \"#\" .\nMESSAGE\n",
            ),
            (
                Format::TriG,
                "PREFIX : <u:>\n",
                ":e# @ .\n\nGRAPH :e# {\n:s :p \"\"\"a\n}\n\"\"\" }\n",
            ),
            (Format::TriG, "", "@prefix : <u:#> .\n:e { :s @ ; :p 1 }\n"),
            (Format::Turtle, "PREFIX : <u:>\n", ":e# @ ; :p _:b# .\n_:b# :q 1 .\n"),
            (Format::Turtle, "PREFIX : <u:>\n", "[] @ ;\n :p 1 .\n"),
            (Format::Csv, "time;note\n", "2026-01-01T00:00:0#Z;\"a\nb\"\n"),
            (Format::JsonLines, "", "{\"time\": \"2026-01-01T00:00:0#Z\", \"note\": 1}\n"),
        ] {
            let event = |n: u8| {
                let time = format!("{AT} \"2026-01-01T00:00:0{n}Z\"");
                event.replace('#', &n.to_string()).replace(" @ ", &format!(" {time} "))
            };
            let text = (head.to_owned() + &String::from_iter((1..6).map(event))).into_bytes();
            for step in [1, 7, 150, 1000] {
                let (mut framer, mut done, mut events) = (Framer::default(), 0, Vec::new());
                let stops = (0..text.len()).step_by(step).map(|end| (end, Ending::MidRecord));
                for (end, ending) in stops.chain([(text.len(), Ending::Pause)]) {
                    assert!(ending != Ending::Pause || step > 7 || events.len() >= 3, "{format}");
                    while let Some(frame) = framer.cut(format, &text[done..end], ending) {
                        done += frame.length;
                        events.extend(frame.document.iter().flat_map(|text| read(format, text)));
                    }
                }
                assert_eq!(events.len(), 5, "{}", text.escape_ascii());
                assert_eq!(events, read(format, &text), "{}", text.escape_ascii());
            }
        }
    }

    #[test]
    fn a_pause_within_a_line_leaves_its_event() {
        let text = b"<u:s> <u:p> <u:o> <u:a> .\n<u:s> <u:p> <u:o> <u:b> .\n<u:s> <u:q";
        let cut = |ending| Framer::default().cut(Format::NQuads, text, ending).unwrap().length;
        assert_eq!([Ending::Pause, Ending::End].map(cut), [26, text.len()]);
    }
}
