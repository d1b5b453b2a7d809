//! `xsd:dateTime` values, and their usual spellings.

use std::cell::Cell;
use std::fmt;

use chrono::{Datelike, NaiveDate, NaiveDateTime, Timelike};
use oxsdatatypes::DateTime;

use super::{DAY, Duration, MINUTE, SECOND, Time};

thread_local! {
    /// The date that was read last, and its count of days since 1970. The next is nearly always the same.
    static LAST_DAY: Cell<([u8; 10], i32)> = const { Cell::new((*b"1970-01-01", 0)) };
}

/// The value of an `xsd:dateTime`, which may lack a zone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Timestamp {
    /// The reading of the clock on the wall, as if it were in UTC.
    pub local: Time,
    /// Minutes east of UTC.
    pub offset: Option<i16>,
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
    pub(in crate::model) fn parse_plain(text: &str) -> Option<(Self, u8)> {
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
    pub(in crate::model) fn decimals(self) -> u8 {
        (0..6).find(|&n| self.local.0 % 10_i64.pow(6 - u32::from(n)) == 0).unwrap_or(6)
    }

    /// Whether the year has the four digits that [`Self::parse_plain`] expects.
    pub(in crate::model) fn is_plain(self) -> bool {
        (-719_528 * DAY..2_932_897 * DAY).contains(&self.local.0)
    }

    pub(in crate::model) fn spell(self, decimals: u8) -> String {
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
