//! Event time, kept to the microsecond.

mod timestamp;

use std::fmt;
use std::ops::{Add, Sub};
use std::str::FromStr;

use oxsdatatypes::{DayTimeDuration, Decimal};
use serde::{Deserialize, Serialize};

pub use self::timestamp::Timestamp;

const SECOND: i64 = 1_000_000;
const MINUTE: i64 = 60 * SECOND;
const DAY: i64 = 24 * 60 * MINUTE;
/// `oxsdatatypes` holds a decimal as a count of 10^-18.
const DECIMAL_UNITS_PER_MICRO: i128 = 1_000_000_000_000;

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
