//! Numbers as people write them, and which decimal mark a table uses.

use std::str::FromStr;

use super::unanimous;

/// What stands between the whole part of a number and its fraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DecimalMark {
    /// 1,234.5
    Point,
    /// 1.234,5
    Comma,
}

impl FromStr for DecimalMark {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.to_ascii_lowercase().as_str() {
            "point" | "." => Ok(Self::Point),
            "comma" | "," => Ok(Self::Comma),
            _ => Err("use point or comma"),
        }
    }
}

/// A number in the plainest spelling, from one with groups of thousands, a decimal comma, an
/// exponent, or an accountant's minus sign.
pub(super) fn plain_number(text: &str, mark: Option<DecimalMark>) -> Option<String> {
    let negative = (text.strip_prefix(['-', '−']).or_else(|| text.strip_suffix('-')))
        .or_else(|| text.strip_prefix('(')?.strip_suffix(')'));
    let size = negative.unwrap_or(text.strip_prefix('+').unwrap_or(text));
    let (digits, exponent) = size.split_at(size.find(['e', 'E']).unwrap_or(size.len()));
    let digits = match (ungrouped(digits, '.'), ungrouped(digits, ','), mark) {
        (Some(point), Some(comma), None) if point != comma => {
            digits.contains('.').then_some(point)?
        }
        (_, Some(comma), Some(DecimalMark::Comma)) => comma,
        (point, comma, _) => point.or(comma)?,
    };
    let size = match exponent {
        "" if digits.contains('.') => digits.trim_end_matches('0').trim_end_matches('.').into(),
        "" => digits,
        _ => (digits + exponent).parse::<f64>().ok().filter(|size| size.is_finite())?.to_string(),
    };
    Some(if negative.is_some() { format!("-{size}") } else { size })
}

/// The digits with a decimal point, if they are well-formed with `mark` before the fraction.
fn ungrouped(text: &str, mark: char) -> Option<String> {
    let (whole, fraction) = text.split_once(mark).unwrap_or((text, ""));
    let groups: Vec<_> = whole.split(['.', ',', ' ', '\u{a0}', '\u{202f}', '\'', '’']).collect();
    let are_even = match &groups[..] {
        [first, rest @ ..] if !rest.is_empty() => {
            (1..=3).contains(&first.len())
                && !first.starts_with('0')
                && rest.iter().all(|group| group.len() == 3)
        }
        _ => !whole.is_empty() || !fraction.is_empty(),
    };
    let whole = if whole.is_empty() { "0".into() } else { groups.concat() };
    let are_digits = whole.bytes().chain(fraction.bytes()).all(|byte| byte.is_ascii_digit());
    (are_even && are_digits)
        .then(|| if fraction.is_empty() { whole } else { format!("{whole}.{fraction}") })
}

/// The mark of the `cells` that can be read in only one way, if they all agree.
pub(super) fn shown_mark<'a>(cells: impl Iterator<Item = &'a str>) -> Option<DecimalMark> {
    let marks = cells.map(|cell| cell.trim_matches(['-', '−', '+', '(', ')'])).filter_map(
        |digits| match (ungrouped(digits, '.'), ungrouped(digits, ',')) {
            (Some(_), None) => Some(DecimalMark::Point),
            // Points alone may as well be those of an IP address.
            (None, Some(_)) if digits.contains(',') => Some(DecimalMark::Comma),
            _ => None,
        },
    );
    unanimous(marks)
}
