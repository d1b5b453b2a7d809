//! Times as people and programs spell them.

use std::str::FromStr;

use chrono::{Month, NaiveDate, Weekday};

use crate::model::{Term, Time, Timestamp, View};

/// Which comes first in a date like 01/02/2026.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DateOrder {
    /// The first of February.
    DayFirst,
    /// The second of January.
    MonthFirst,
}

impl FromStr for DateOrder {
    type Err = &'static str;

    /// Reads `dmy` or `mdy`.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.to_ascii_lowercase().as_str() {
            "dmy" => Ok(Self::DayFirst),
            "mdy" => Ok(Self::MonthFirst),
            _ => Err("use dmy for the day first, or mdy for the month first"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Misspelled {
    #[error("write it like 2026-01-31T12:00:00Z, or as an epoch number from 1973 on")]
    Unknown,
    #[error(
        "it is ambiguous, as either the day or the month may come first; say which with \
        --date-order dmy or mdy"
    )]
    Ambiguous,
    #[error(
        "it may be a spreadsheet's number for a day; format the column as dates, and save it again"
    )]
    Serial,
}

/// Reads a literal of any datatype as a date, a time or an epoch number.
pub(super) fn of_term(term: &Term, order: Option<DateOrder>) -> Result<Timestamp, Misspelled> {
    let text = match term.view() {
        View::Typed { value, .. } => value,
        View::Tagged { value, .. } => value.into(),
        _ => return Err(Misspelled::Unknown),
    };
    // Some published data sets repeat the datatype inside the quotes.
    of_text(text.split("^^").next().unwrap_or_default().trim(), order)
}

/// Reads a date, a time or an epoch number.
#[inline]
pub(crate) fn of_text(text: &str, order: Option<DateOrder>) -> Result<Timestamp, Misspelled> {
    if let Some(timestamp) = Timestamp::of_plain_text(text) {
        return Ok(timestamp);
    }
    match compact(text).or_else(|| epoch(text)) {
        Some(timestamp) => Ok(timestamp),
        None if text.parse::<f64>().is_ok_and(|days| (2e4..8e4).contains(&days)) => {
            Err(Misspelled::Serial)
        }
        None => date(text, order),
    }
}

pub(crate) fn looks_like_time(term: &Term) -> bool {
    term.as_timestamp().is_some()
        || matches!(of_term(term, None), Ok(_) | Err(Misspelled::Ambiguous))
}

/// Seconds, milli-, micro- or nanoseconds since 1970. From 1973 on, their size tells them apart.
fn epoch(text: &str) -> Option<Timestamp> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let whole: i64 = whole.parse().ok().filter(|_| fraction.bytes().all(|c| c.is_ascii_digit()))?;
    let fraction = i64::from(micros(fraction.as_bytes()));
    let micros = match whole.checked_ilog10()? {
        ..8 => return None,
        8..11 => whole * 1_000_000 + fraction,
        11..14 => whole * 1000 + fraction / 1000,
        14..17 => whole,
        17.. => whole / 1000,
    };
    Some(Time(micros).into())
}

/// ISO 8601 without separators: `20260131`, `20260131120000` or `20260131T120000Z`.
fn compact(text: &str) -> Option<Timestamp> {
    let part =
        |range| text.get(range).filter(|part: &&str| part.bytes().all(|c| c.is_ascii_digit()));
    let day =
        [part(0..4).filter(|year| ("1900".."2200").contains(year))?, part(4..6)?, part(6..8)?]
            .join("-");
    let at = if text[8..].starts_with(['T', ' ']) { 9 } else { 8 };
    let full = match text.len() {
        8 => day,
        _ => {
            let clock = [part(at..at + 2)?, part(at + 2..at + 4)?, part(at + 4..at + 6)?].join(":");
            format!("{day}T{clock}{}", &text[at + 6..])
        }
    };
    date(&full, None).ok()
}

/// Reads a date in numbers or with an English month, then any time of day and zone.
pub(crate) fn date(text: &str, order: Option<DateOrder>) -> Result<Timestamp, Misspelled> {
    let mut cursor = Cursor(text.as_bytes());
    let days = cursor.days().ok_or(Misspelled::Unknown)?;
    let (micros, offset) = cursor.clock_and_zone().ok_or(Misspelled::Unknown)?;
    let day = match (days, order) {
        (Days::Sure(day), _) => Some(day),
        (Days::Either([day, _]), Some(DateOrder::DayFirst)) => day,
        (Days::Either([_, day]), Some(DateOrder::MonthFirst)) => day,
        (Days::Either([Some(a), Some(b)]), None) if a != b => return Err(Misspelled::Ambiguous),
        (Days::Either([a, b]), None) => a.or(b),
    };
    let midnight = i64::from(day.ok_or(Misspelled::Unknown)?.to_epoch_days()) * 86_400_000_000;
    Ok(Timestamp { local: Time(midnight + micros), offset })
}

enum Days {
    Sure(NaiveDate),
    /// With the day first, and with the month first.
    Either([Option<NaiveDate>; 2]),
}

#[derive(Clone, Copy)]
enum Field {
    /// A value and its count of digits.
    Number(u32, usize),
    Month(u32),
}

struct Cursor<'a>(&'a [u8]);

impl<'a> Cursor<'a> {
    fn take(&mut self, fits: impl Fn(&u8) -> bool) -> &'a [u8] {
        let taken;
        (taken, self.0) = self.0.split_at(self.0.iter().take_while(|c| fits(c)).count());
        taken
    }

    fn skip(&mut self, marks: &[u8]) -> &'a [u8] {
        self.take(|c| marks.contains(c))
    }

    fn number(&mut self, most_digits: usize) -> Option<(u32, usize)> {
        let digits = self.take(u8::is_ascii_digit);
        (1..=most_digits).contains(&digits.len()).then(|| (value(digits), digits.len()))
    }

    /// Takes a word if `read` knows it.
    fn word<T>(&mut self, read: impl Fn(&str) -> Option<T>) -> Option<T> {
        let mut ahead = Self(self.0);
        let word = ahead.take(u8::is_ascii_alphabetic);
        let value = read(str::from_utf8(word).ok().filter(|word| !word.is_empty())?)?;
        *self = ahead;
        Some(value)
    }

    fn keyword(&mut self, words: &[&str]) -> Option<usize> {
        self.word(|word| words.iter().position(|known| known.eq_ignore_ascii_case(word)))
    }

    fn field(&mut self) -> Option<Field> {
        if let Some(month) = self.word(|word| word.parse::<Month>().ok()) {
            return Some(Field::Month(month.number_from_month()));
        }
        let (value, digits) = self.number(4)?;
        self.keyword(&["st", "nd", "rd", "th"]);
        Some(Field::Number(value, digits))
    }

    fn days(&mut self) -> Option<Days> {
        use Field::{Month, Number};
        if self.word(|word| word.parse::<Weekday>().ok()).is_some() {
            self.skip(b", ");
        }
        let (first, mark) = (self.field()?, self.skip(b"-/., "));
        let (second, second_mark) = (self.field()?, self.skip(b"-/., "));
        let third = self.field()?;
        let day = |year: u32, month, day| {
            let century = match year {
                0..69 => 2000,
                69..100 => 1900,
                _ => 0,
            };
            NaiveDate::from_ymd_opt((century + year) as i32, month, day)
        };
        let is_even = mark == second_mark && !matches!(mark, b" " | b"," | b", ");
        Some(Days::Sure(match (first, second, third) {
            (Number(y, 4), Month(m), Number(d, 1 | 2))
            | (Number(d, 1 | 2), Month(m), Number(y, 2 | 4))
            | (Month(m), Number(d, 1 | 2), Number(y, 2 | 4)) => day(y, m, d)?,
            _ if !is_even => return None,
            (Number(y, 4), Number(m, 1 | 2), Number(d, 1 | 2)) => day(y, m, d)?,
            // Where dates have dots, the day comes first. 1.2.10 is more likely a version.
            (Number(d, 1 | 2), Number(m, 1 | 2), Number(y, 4))
            | (Number(d, 2), Number(m, 2), Number(y, 2))
                if mark[0] == b'.' =>
            {
                day(y, m, d)?
            }
            (Number(a, 1 | 2), Number(b, 1 | 2), Number(y, digits))
                if digits == 4 || digits == 2 && mark == b"/" =>
            {
                return Some(Days::Either([day(y, b, a), day(y, a, b)]));
            }
            _ => return None,
        }))
    }

    /// Microseconds since midnight and any minutes east of UTC, to the text's end.
    fn clock_and_zone(&mut self) -> Option<(i64, Option<i16>)> {
        self.skip(b"Tt ,:_");
        let micros = if self.0.first().is_some_and(u8::is_ascii_digit) { self.clock()? } else { 0 };
        self.skip(b" ");
        let mut offset = self.keyword(&["z", "utc", "gmt"]).map(|_| 0);
        if let [sign] = self.skip(b"+-") {
            let (hours, minutes) = match (self.number(4)?, self.skip(b":")) {
                ((both, 4), b"") => (both / 100, both % 100),
                ((hours, 1 | 2), b"") => (hours, 0),
                ((hours, 1 | 2), _) => (hours, self.number(2)?.0),
                _ => return None,
            };
            let east = (hours <= 14 && minutes < 60).then_some((hours * 60 + minutes) as i16)?;
            offset = Some(if *sign == b'-' { -east } else { east });
            self.skip(b" ");
            self.keyword(&["utc"]);
        }
        self.0.is_empty().then_some((micros, offset))
    }

    fn clock(&mut self) -> Option<i64> {
        let mut hours = self.number(2)?.0;
        let mut sixtieths = || match self.skip(b":") {
            [] => Some(None),
            _ => self.number(2).filter(|&(value, _)| value < 60).map(|(value, _)| Some(value)),
        };
        let (minutes, seconds) = (sixtieths()??, sixtieths()?);
        let has_fraction = seconds.is_some() && !self.skip(b".,").is_empty();
        let fraction = if has_fraction { micros(self.take(u8::is_ascii_digit)) } else { 0 };
        // Recent systems put a narrow no-break space before AM and PM.
        self.skip(" \u{202f}".as_bytes());
        if let Some(half) = self.keyword(&["am", "pm"]) {
            hours = (1..=12).contains(&hours).then_some(hours % 12 + 12 * half as u32)?;
        }
        let seconds = (hours * 60 + minutes) * 60 + seconds.unwrap_or(0);
        (seconds <= 86_400).then_some(i64::from(seconds) * 1_000_000 + i64::from(fraction))
    }
}

fn value(digits: &[u8]) -> u32 {
    digits.iter().fold(0, |sum, digit| sum * 10 + u32::from(digit - b'0'))
}

/// The millionths in the digits after a decimal point.
fn micros(fraction: &[u8]) -> u32 {
    let kept = &fraction[..fraction.len().min(6)];
    value(kept) * 10_u32.pow(6 - kept.len() as u32)
}
