//! Numbers whose spelling can be rebuilt from their value, and so need no string.

/// Reads an integer with no plus sign and no leading zero.
pub(super) fn integer(text: &str) -> Option<i64> {
    match text.as_bytes() {
        [b'0'] | [b'1'..=b'9', ..] | [b'-', b'1'..=b'9', ..] => text.parse().ok(),
        _ => None,
    }
}

/// Reads a decimal like `-21.50` as its digits and its count of decimals: `(-2150, 2)`.
pub(super) fn decimal(text: &str) -> Option<(i64, u8)> {
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    let (whole, fraction) = match unsigned.split_once('.') {
        Some((_, "")) => return None,
        Some(parts) => parts,
        None => (unsigned, ""),
    };
    if !matches!(whole.as_bytes(), [b'0'] | [b'1'..=b'9', ..]) || whole.len() + fraction.len() > 18
    {
        return None;
    }
    let digits = (whole.bytes().chain(fraction.bytes()))
        .try_fold(0, |sum, c| c.is_ascii_digit().then(|| sum * 10 + i64::from(c - b'0')))?;
    match (unsigned.len() < text.len(), digits) {
        (true, 0) => None,
        (true, _) => Some((-digits, fraction.len() as u8)),
        (false, _) => Some((digits, fraction.len() as u8)),
    }
}

/// The inverse of [`decimal`].
pub(super) fn spell_decimal(digits: i64, decimals: u8) -> String {
    let (size, unit) = (digits.unsigned_abs(), 10_u64.pow(decimals.into()));
    let sign = if digits < 0 { "-" } else { "" };
    match usize::from(decimals) {
        0 => digits.to_string(),
        width => format!("{sign}{}.{:0width$}", size / unit, size % unit),
    }
}
