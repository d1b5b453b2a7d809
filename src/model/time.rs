//! Event time, kept to the microsecond.

use std::cell::Cell;
use std::fmt;
use std::ops::{Add, Sub};
use std::str::FromStr;

use chrono::{Datelike, NaiveDate, NaiveDateTime, Timelike};
use oxsdatatypes::{DateTime, DayTimeDuration, Decimal};
use serde::{Deserialize, Serialize};

const SECOND: i64 = 1_000_000;
const MINUTE: i64 = 60 * SECOND;
const DAY: i64 = 24 * 60 * MINUTE;
/// `oxsdatatypes` holds a decimal as a count of 10^-18.
const DECIMAL_UNITS_PER_MICRO: i128 = 1_000_000_000_000;

thread_local! {
    /// The date that was read last, and its count of days since 1970. The next is nearly always the same.
    static LAST_DAY: Cell<([u8; 10], i32)> = const { Cell::new((*b"1970-01-01", 0)) };
}

/// A point in time, in microseconds since 1970-01-01T00:00:00Z. Arithmetic saturates.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Time(pub i64);

/// A length of time, in microseconds.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Duration(pub i64);

/// The closed interval `[start, end]`; the two are equal for an instant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Interval {
    /// The first moment.
    pub start: Time,
    /// The last moment, which decides stream order.
    pub end: Time,
}

/// The value of an `xsd:dateTime`, which may lack a zone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Timestamp {
    /// The reading of the clock on the wall, as if it were in UTC.
    pub local: Time,
    /// Minutes east of UTC.
    pub offset: Option<i16>,
}

/// Text that is not a time or a duration.
#[derive(Debug, thiserror::Error)]
pub enum TimeError {
    /// Not an `xsd:dateTime` in range.
    #[error("`{0}` is not a time; write it like 2026-01-31T12:00:00Z")]
    Time(String),
    /// Not a duration of fixed length.
    #[error("`{0}` is not a duration; write it like 500ms, 10s, 5 minutes or PT1H30M")]
    Duration(String),
}

impl Time {
    /// Before every event.
    pub const MIN: Self = Self(i64::MIN);
    /// After every event.
    pub const MAX: Self = Self(i64::MAX);
}

impl Interval {
    /// An interval of no length.
    pub fn instant(at: Time) -> Self {
        Self { start: at, end: at }
    }
}

impl From<Time> for Interval {
    fn from(at: Time) -> Self {
        Self::instant(at)
    }
}

impl Timestamp {
    /// The point in time, taking a missing zone as UTC.
    pub fn time(self) -> Time {
        self.local - Duration(i64::from(self.offset.unwrap_or(0)) * MINUTE)
    }

    /// Reads any `xsd:dateTime`. Digits past the microsecond are cut off.
    pub fn parse(text: &str) -> Option<Self> {
        match Self::parse_plain(text) {
            Some((timestamp, _)) => Some(timestamp),
            None => Self::from_xsd(text.parse().ok()?),
        }
    }

    fn from_xsd(value: DateTime) -> Option<Self> {
        let year = value.year().try_into().ok()?;
        let day = NaiveDate::from_ymd_opt(year, value.month().into(), value.day().into())?;
        let minutes = i64::from(value.hour()) * 60 + i64::from(value.minute());
        let micros = minutes * MINUTE + Duration::from_seconds(value.second())?.0;
        Some(Self {
            local: Time(i64::from(day.to_epoch_days()) * DAY + micros),
            offset: value.timezone().map(|zone| (zone.hours() * 60 + zone.minutes()) as i16),
        })
    }

    /// Reads the spellings that [`Self::spell`] gives back exactly, with their count of decimals.
    pub(super) fn parse_plain(text: &str) -> Option<(Self, u8)> {
        let (fixed, rest) = text.as_bytes().split_first_chunk::<19>()?;
        // Two overlapping blocks check at once that digits and marks stand where they should.
        let fits = |block: &[u8; 16], least: &[u8; 16], most: &[u8; 16]| {
            let block = wide::u8x16::from_array(*block);
            block.max((*least).into()).min((*most).into()) == block
        };
        let field = |at: usize| u32::from(fixed[at] & 15) * 10 + u32::from(fixed[at + 1] & 15);
        if !fits(fixed.first_chunk()?, b"0000-00-00T00:00", b"9999-19-39T29:59")
            || !fits(fixed.last_chunk()?, b"0-00-00T00:00:00", b"9-19-39T29:59:59")
            || field(11) > 23
        {
            return None;
        }
        let date = *fixed.first_chunk()?;
        let day = match LAST_DAY.get() {
            (last, day) if last == date => day,
            _ => {
                let year = (field(0) * 100 + field(2)) as i32;
                let day = NaiveDate::from_ymd_opt(year, field(5), field(8))?.to_epoch_days();
                LAST_DAY.set((date, day));
                day
            }
        };
        let seconds = (field(11) * 60 + field(14)) * 60 + field(17);

        let (mut micros, mut decimals, mut zone) = (0, 0, rest);
        if let [b'.', fraction @ ..] = rest {
            zone = fraction;
            while let [digit @ b'0'..=b'9', after @ ..] = zone {
                micros +=
                    u32::from(digit & 15) * [100_000, 10_000, 1000, 100, 10, 1].get(decimals)?;
                (decimals, zone) = (decimals + 1, after);
            }
            (decimals > 0).then_some(())?;
        }
        let offset = match *zone {
            [] => None,
            [b'Z'] => Some(0),
            [sign @ (b'+' | b'-'), h1, h2, b':', m1 @ b'0'..=b'5', m2] => {
                let minutes = (digits(&[h1, h2])? * 60 + digits(&[m1, m2])?) as i16;
                if !(1..=14 * 60).contains(&minutes) {
                    return None;
                }
                Some(if sign == b'-' { -minutes } else { minutes })
            }
            _ => return None,
        };
        let local = i64::from(day) * DAY + i64::from(seconds) * SECOND + i64::from(micros);
        Some((Self { local: Time(local), offset }, decimals as u8))
    }

    /// The fewest decimals that show the seconds exactly.
    pub(super) fn decimals(self) -> u8 {
        (0..6).find(|&n| self.local.0 % 10_i64.pow(6 - u32::from(n)) == 0).unwrap_or(6)
    }

    /// Whether the year has the four digits that [`Self::parse_plain`] expects.
    pub(super) fn is_plain(self) -> bool {
        (-719_528 * DAY..2_932_897 * DAY).contains(&self.local.0)
    }

    pub(super) fn spell(self, decimals: u8) -> String {
        let beyond = if self.local.0 < 0 { NaiveDateTime::MIN } else { NaiveDateTime::MAX };
        let at = chrono::DateTime::from_timestamp_micros(self.local.0)
            .map_or(beyond, |at| at.naive_utc());
        let mut text = String::with_capacity(32);
        let mut field = |mark: &str, value: u32, width: usize| {
            let mut buffer = itoa::Buffer::new();
            let digits = buffer.format(value);
            text.extend([mark, &"000000"[..width.saturating_sub(digits.len())], digits]);
        };
        field(if at.year() < 0 { "-" } else { "" }, at.year().unsigned_abs(), 4);
        for (mark, value) in [
            ("-", at.month()),
            ("-", at.day()),
            ("T", at.hour()),
            (":", at.minute()),
            (":", at.second()),
        ] {
            field(mark, value, 2);
        }
        if decimals > 0 {
            field(".", at.nanosecond() / 10_u32.pow(9 - u32::from(decimals)), decimals.into());
        }
        match self.offset {
            None => {}
            Some(0) => text.push('Z'),
            Some(minutes) => {
                let size = u32::from(minutes.unsigned_abs());
                field(if minutes < 0 { "-" } else { "+" }, size / 60, 2);
                field(":", size % 60, 2);
            }
        }
        text
    }
}

fn digits(text: &[u8]) -> Option<u32> {
    text.iter().try_fold(0, |sum, c| c.is_ascii_digit().then(|| sum * 10 + u32::from(c - b'0')))
}

impl From<Time> for Timestamp {
    fn from(time: Time) -> Self {
        Self { local: time, offset: Some(0) }
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.spell(self.decimals()))
    }
}

impl Duration {
    /// No time at all.
    pub const ZERO: Self = Self(0);
    /// Longer than any stream.
    pub const MAX: Self = Self(i64::MAX);

    /// A whole number of seconds.
    pub const fn seconds(seconds: i64) -> Self {
        Self(seconds.saturating_mul(SECOND))
    }

    /// The length of a unit such as `ms`, `s`, `MINUTES` or `day`.
    pub fn unit(name: &str) -> Option<Self> {
        Some(Self(match name.to_ascii_lowercase().as_str() {
            "ms" | "millisecond" | "milliseconds" => 1000,
            "s" | "sec" | "second" | "seconds" => SECOND,
            "m" | "min" | "minute" | "minutes" => MINUTE,
            "h" | "hour" | "hours" => 60 * MINUTE,
            "d" | "day" | "days" => DAY,
            _ => return None,
        }))
    }

    /// The length in seconds.
    pub fn as_seconds(self) -> Decimal {
        Decimal::from_be_bytes((i128::from(self.0) * DECIMAL_UNITS_PER_MICRO).to_be_bytes())
    }

    fn from_seconds(seconds: Decimal) -> Option<Self> {
        (i128::from_be_bytes(seconds.to_be_bytes()) / DECIMAL_UNITS_PER_MICRO)
            .try_into()
            .ok()
            .map(Self)
    }

    /// Reads an `xsd:duration` with no years or months, which have no fixed length.
    pub fn parse_xsd(text: &str) -> Option<Self> {
        let duration: oxsdatatypes::Duration = text.parse().ok()?;
        Self::from_seconds(DayTimeDuration::try_from(duration).ok()?.as_seconds())
    }

    fn parse_amount(text: &str) -> Option<Self> {
        let (amount, unit) = text.split_at(text.find(char::is_alphabetic)?);
        let amount: Decimal = amount.trim().parse().ok()?;
        Self::from_seconds(amount.checked_mul(Self::unit(unit)?.as_seconds())?)
    }
}

impl FromStr for Time {
    type Err = TimeError;

    /// Reads an `xsd:dateTime`, or a day for its first moment. No zone means UTC.
    fn from_str(text: &str) -> Result<Self, TimeError> {
        Timestamp::parse(text)
            .or_else(|| Timestamp::parse(&format!("{text}T00:00:00")))
            .map(Timestamp::time)
            .ok_or_else(|| TimeError::Time(text.into()))
    }
}

impl FromStr for Duration {
    type Err = TimeError;

    /// Reads `PT1M30S`, `90s`, `1.5 minutes` or `0`. A negative length is refused.
    fn from_str(text: &str) -> Result<Self, TimeError> {
        Self::parse_xsd(&text.to_ascii_uppercase())
            .or_else(|| Self::parse_amount(text))
            .or((text == "0").then_some(Self::ZERO))
            .filter(|duration| *duration >= Self::ZERO)
            .ok_or_else(|| TimeError::Duration(text.into()))
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Timestamp::from(*self).fmt(f)
    }
}

impl fmt::Display for Duration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        DayTimeDuration::new(self.as_seconds()).fmt(f)
    }
}

impl fmt::Debug for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl fmt::Debug for Duration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Add<Duration> for Time {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        Self(self.0.saturating_add(duration.0))
    }
}

impl Sub<Duration> for Time {
    type Output = Self;

    fn sub(self, duration: Duration) -> Self {
        Self(self.0.saturating_sub(duration.0))
    }
}

impl Sub for Time {
    type Output = Duration;

    fn sub(self, earlier: Self) -> Duration {
        Duration(self.0.saturating_sub(earlier.0))
    }
}

impl Add for Duration {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}
