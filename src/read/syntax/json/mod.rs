//! Finds the records of JSON without parsing them: its lines, its values, or the items of an array.

mod scan;

use std::mem;
use std::ops::Range;
use std::sync::Arc;

use memchr::{memchr_iter, memchr2};

use self::scan::{is_too_deep, members, skip_gaps, value_end};
use super::count_lines;
use crate::read::limits::Limit;
use crate::read::source::Chunk;

pub(in crate::read) struct Record {
    pub(in crate::read) span: Range<usize>,
    is_too_deep: bool,
}

impl Record {
    /// Its bytes, if a parser can take them safely.
    pub(in crate::read) fn text<'a>(&self, bytes: &'a [u8]) -> Result<&'a [u8], String> {
        match &bytes[self.span.clone()] {
            _ if self.is_too_deep => Err(Limit::Nesting.to_string()),
            [] => Err("the file ends before its array of records is closed".into()),
            text => Ok(text),
        }
    }
}

/// What is wrong with a record, without the place in it.
pub(in crate::read) fn describe(error: &impl ToString) -> String {
    let text = error.to_string();
    format!("this is not JSON: {}", text.split(" at line ").next().unwrap_or_default())
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    /// One record a line, so that a broken one costs no other.
    Lines,
    /// Values one after another; the items of an array count as such.
    Values,
    /// The items of an array inside the document's object.
    Items,
    /// After that array.
    Done,
}

#[derive(Clone)]
pub(in crate::read) struct Splitter {
    state: State,
    /// The bytes before the first record.
    skip: usize,
    /// Those bytes, if they hold a JSON-LD context.
    opening: Option<Arc<[u8]>>,
    count: u64,
    /// The arrays of records that have not been closed yet.
    open_arrays: usize,
    /// Whether another array of objects has been seen beside that of the records.
    has_rival: bool,
}

pub(in crate::read) struct Layout {
    pub(in crate::read) records: Vec<Record>,
    pub(in crate::read) records_before: u64,
    /// Whether this is the first chunk to pass over another array of objects.
    pub(in crate::read) shows_rival: bool,
    /// What a record of JSON-LD must be put between, with `]}`, to be read alone.
    pub(super) opening: Option<Arc<[u8]>>,
}

impl Layout {
    pub(in crate::read) fn with_lines(
        &self,
        chunk: &Chunk,
    ) -> impl Iterator<Item = (u64, &Record)> {
        self.records.iter().scan((chunk.line, 0), |(line, counted), record| {
            *line += count_lines(&chunk.bytes[*counted..record.span.start]);
            *counted = record.span.start;
            Some((*line, record))
        })
    }
}

impl Splitter {
    /// Decides how the records lie. Unless the file's name says that it `is_lines`, a lone object
    /// is searched for an array of records.
    pub(super) fn new(head: &[u8], is_lines: bool, is_linked_data: bool) -> Self {
        let start = skip_gaps(head, 0);
        let mut splitter = Self {
            state: State::Values,
            skip: 0,
            opening: None,
            count: 0,
            open_arrays: 0,
            has_rival: false,
        };
        if head.get(start) == Some(&b'[') {
            return splitter;
        }
        let end = value_end(head, start).map(|(end, _)| end);
        let is_alone = end.is_none_or(|end| skip_gaps(head, end) == head.len());
        let mut lines =
            head[start..].split(|&byte| byte == b'\n').filter(|line| !line.trim_ascii().is_empty());
        // In JSON Lines the second line starts a record too, even if the first is broken.
        let is_by_line = lines.next().is_some_and(|line| !line.trim_ascii_end().ends_with(b"["))
            && lines.next().is_some_and(|line| line.starts_with(b"{"));
        if is_by_line
            || is_lines && !head[start..].starts_with(b"{\n") && !head[start..].starts_with(b"{\r")
        {
            splitter.state = State::Lines;
        } else if is_alone
            && let Some(array) = if is_linked_data {
                graph(head, start)
            } else {
                largest_array(head, start, 3).map(|span| span.start)
            }
        {
            (splitter.state, splitter.skip, splitter.open_arrays) = (State::Items, array + 1, 1);
            splitter.opening = is_linked_data.then(|| head[..=array].into());
        }
        splitter
    }

    /// Whether each record is a document of its own.
    pub(super) fn is_framed(&self) -> bool {
        self.state == State::Lines
    }

    pub(in crate::read) fn split(&mut self, bytes: &[u8], is_all: bool) -> Option<(usize, Layout)> {
        let mut records = Vec::new();
        let mut length = self.skip.min(bytes.len());
        self.skip -= length;
        let mut has_rival = has_array_of_objects(&bytes[..length]);
        while self.state != State::Done {
            let start = skip_gaps(bytes, length);
            let (end, is_too_deep) = match (self.state, bytes.get(start)) {
                (_, None) => break,
                (State::Values, Some(mark @ (b'[' | b']'))) => {
                    self.open_arrays =
                        self.open_arrays.saturating_add_signed(if *mark == b'[' { 1 } else { -1 });
                    length = start + 1;
                    continue;
                }
                (State::Items, Some(b']')) => {
                    (self.state, length) = (State::Done, start + 1);
                    continue;
                }
                (State::Lines, _) => match memchr2(b'\n', b'\r', &bytes[start..])
                    .map(|end| start + end)
                    .or(is_all.then_some(bytes.len()))
                {
                    Some(end) => (end, is_too_deep(&bytes[start..end])),
                    None => break,
                },
                _ => match value_end(bytes, start) {
                    Some(found) => found,
                    None if is_all => (bytes.len(), is_too_deep(&bytes[start..])),
                    None => break,
                },
            };
            records.push(Record { span: start..end, is_too_deep });
            length = end;
        }
        if self.state == State::Done {
            // A table's further members are about the table. Those of JSON-LD change its meaning.
            let is_closing = |byte: &u8| byte.is_ascii_whitespace() || *byte == b'}';
            if self.opening.is_some() && !bytes[length..].iter().all(is_closing) {
                records.push(Record {
                    span: length..bytes.len(),
                    is_too_deep: is_too_deep(&bytes[length..]),
                });
            }
            has_rival |= has_array_of_objects(&bytes[length..]);
            length = bytes.len();
        } else if is_all
            && self.open_arrays > 0
            && records.last().is_none_or(|last| value_end(bytes, last.span.start).is_some())
        {
            // The array was cut off between items; an empty record reports that.
            records.push(Record { span: bytes.len()..bytes.len(), is_too_deep: false });
        }
        let length =
            if is_all || skip_gaps(bytes, length) == bytes.len() { bytes.len() } else { length };
        let records_before = self.count;
        self.count += records.len() as u64;
        let shows_rival = has_rival && !mem::replace(&mut self.has_rival, true);
        let layout = Layout { records, records_before, shows_rival, opening: self.opening.clone() };
        (is_all || length > 0).then_some((length, layout))
    }
}

fn has_array_of_objects(text: &[u8]) -> bool {
    memchr_iter(b'[', text).any(|at| text[at + 1..].trim_ascii_start().starts_with(b"{"))
}

/// Where the array of a JSON-LD document starts that has only a context and a graph, in this order.
fn graph(bytes: &[u8], start: usize) -> Option<usize> {
    match &members(bytes, start).take(3).collect::<Vec<_>>()[..] {
        [(b"@context", _), (b"@graph", array)] => {
            (bytes.get(array.start) == Some(&b'[')).then_some(array.start)
        }
        _ => None,
    }
}

/// Cuts a whole object whose first member is `@context` into the text up to the end of that, and
/// the other members with the closing brace.
pub(super) fn split_context(object: &[u8]) -> Option<(&[u8], &[u8])> {
    let (b"@context", value) = members(object, 0).next()? else { return None };
    let rest = object[value.end..].trim_ascii_start().strip_prefix(b",")?;
    Some((&object[..value.end], rest))
}

/// Whether the brackets and quotes of a text close at its end, and no sooner.
pub(super) fn is_one_value(text: &[u8]) -> bool {
    value_end(text, 0) == Some((text.trim_ascii_end().len(), false))
}

/// The longest array of objects in the object at `start`, to some `depth`.
fn largest_array(bytes: &[u8], start: usize, depth: usize) -> Option<Range<usize>> {
    let arrays = members(bytes, start).filter_map(|(_, value)| match bytes.get(value.start)? {
        b'[' => (bytes.get(skip_gaps(bytes, value.start + 1)) == Some(&b'{')).then_some(value),
        _ => largest_array(bytes, value.start, depth.checked_sub(1)?),
    });
    arrays.max_by_key(Range::len)
}
