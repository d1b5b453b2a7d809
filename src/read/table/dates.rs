//! Finds whether a table's dates have the day or the month first.

use std::io::{self, BufRead};
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::unanimous;
use crate::read::DateOrder;
use crate::read::dating::spelling;

static YEAR_LAST: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"(?-u)\b[0-9]{1,2}(/[0-9]{1,2}/([0-9]{2})?|-[0-9]{1,2}-[0-9]{2})[0-9]{2}\b").ok()
});

/// Whether `text` has a date whose day and month could be in either order.
pub(super) fn has_unordered_date(text: &str) -> bool {
    text.contains(['/', '-'])
        && YEAR_LAST.as_ref().is_some_and(|date| date.is_match(text.as_bytes()))
}

/// The order of the dates in `text` that can be read in only one way, if they all agree.
pub(super) fn shown_order(text: &[u8]) -> Option<DateOrder> {
    unanimous(YEAR_LAST.as_ref()?.find_iter(text).filter_map(|date| {
        let reads = |order| {
            str::from_utf8(date.as_bytes())
                .is_ok_and(|date| spelling::date(date, Some(order)).is_ok())
        };
        match (reads(DateOrder::DayFirst), reads(DateOrder::MonthFirst)) {
            (true, false) => Some(DateOrder::DayFirst),
            (false, true) => Some(DateOrder::MonthFirst),
            _ => None,
        }
    }))
}

/// Reads on until some dates show their order. A log may start with twelve days that do not.
pub(super) fn find_order(mut reader: impl BufRead) -> io::Result<Option<DateOrder>> {
    loop {
        let block = reader.fill_buf()?;
        // A date at either end of the block may be cut short.
        let is_inside = |byte: &u8| !byte.is_ascii_digit() && !b"/-".contains(byte);
        let inner = block.iter().position(is_inside).zip(block.iter().rposition(is_inside));
        match (block.len(), inner.and_then(|(start, end)| shown_order(&block[start..end]))) {
            (length @ 1.., None) => reader.consume(length),
            (_, order) => return Ok(order),
        }
    }
}
