//! The zone of times that name none.

use std::str::FromStr;

use chrono::{DateTime, FixedOffset, Offset, TimeDelta, TimeZone};
use chrono_tz::{TZ_VARIANTS, Tz};

use crate::model::{Duration, Time, Timestamp};

/// A zone such as `Europe/Copenhagen` or `+01:00`. The default is UTC.
#[derive(Clone, Copy, Debug)]
pub struct Zone(Rules);

#[derive(Clone, Copy, Debug)]
enum Rules {
    /// Seconds east of UTC.
    Fixed(i32),
    Named(Tz),
}

/// A name that stands for no [`Zone`].
#[derive(Debug, thiserror::Error)]
#[error("not a time zone; write it like Europe/Copenhagen, UTC or +01:00")]
pub struct ZoneError;

impl Default for Zone {
    fn default() -> Self {
        Self(Rules::Fixed(0))
    }
}

impl FromStr for Zone {
    type Err = ZoneError;

    fn from_str(name: &str) -> Result<Self, ZoneError> {
        match TZ_VARIANTS.iter().find(|zone| zone.name().eq_ignore_ascii_case(name)) {
            Some(&zone) => Ok(Self(Rules::Named(zone))),
            None => (name.parse::<FixedOffset>())
                .map(|offset| Self(Rules::Fixed(offset.local_minus_utc())))
                .map_err(|_| ZoneError),
        }
    }
}

impl Zone {
    #[inline]
    pub(super) fn time(self, timestamp: Timestamp) -> Time {
        let seconds_east = match self.0 {
            _ if timestamp.offset.is_some() => return timestamp.time(),
            Rules::Fixed(seconds) => seconds,
            Rules::Named(zone) => seconds_east(zone, timestamp.local).unwrap_or(0),
        };
        timestamp.local - Duration::seconds(seconds_east.into())
    }
}

/// An hour that clocks repeat or skip is read by the offset before the change, as in RFC 5545.
fn seconds_east(zone: Tz, local: Time) -> Option<i32> {
    let local = DateTime::from_timestamp_micros(local.0)?.naive_utc();
    let offset = match zone.offset_from_local_datetime(&local).earliest() {
        Some(offset) => offset,
        None => zone.offset_from_utc_datetime(&local.checked_sub_signed(TimeDelta::days(1))?),
    };
    Some(offset.fix().local_minus_utc())
}
