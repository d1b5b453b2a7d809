//! Casts that read numbers, dates and truth values as people write them in tables.

use std::io::{self, BufRead};
use std::str::FromStr;
use std::sync::LazyLock;

use oxrdf::{NamedNode, Variable};
use regex::bytes::Regex;
use spargebra::algebra::Function;
use sparopt::algebra::Expression;

use crate::model::{Number, Term};
use crate::plan::Functions;
use crate::read::DateOrder;
use crate::read::dating::spelling::{self, Misspelled};

pub(super) const XSD: &str = "http://www.w3.org/2001/XMLSchema#";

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

/// A datatype that has a lenient cast.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Cast {
    Integer,
    Decimal,
    Double,
    Float,
    Boolean,
    Date,
    DateTime,
}

impl Cast {
    const ALL: [Self; 7] = [
        Self::Integer,
        Self::Decimal,
        Self::Double,
        Self::Float,
        Self::Boolean,
        Self::Date,
        Self::DateTime,
    ];

    pub(super) fn name(self) -> &'static str {
        ["integer", "decimal", "double", "float", "boolean", "date", "dateTime"][self as usize]
    }

    pub(super) fn of(datatype: &str) -> Option<Self> {
        let name = datatype.strip_prefix(XSD)?;
        Self::ALL.into_iter().find(|cast| cast.name() == name)
    }

    fn iri(self) -> String {
        [XSD, self.name()].concat()
    }

    /// SPARQL's own cast.
    fn strictly(self, value: &Term) -> Option<Term> {
        let variable = Variable::new_unchecked("value");
        let function = Function::Custom(NamedNode::new_unchecked(self.iri()));
        let call = Expression::FunctionCall(function, vec![variable.clone().into()]);
        let result =
            spareval::QueryEvaluator::new().evaluate_expression(&call, [(&variable, value.into())]);
        result.as_ref().map(Term::from)
    }
}

/// How one file writes what could be read in two ways, as far as that is known.
#[derive(Clone, Copy, Default)]
pub(super) struct Locale {
    pub(super) mark: Option<DecimalMark>,
    pub(super) order: Option<DateOrder>,
}

impl Locale {
    /// SPARQL's functions, with lenient casts.
    pub(super) fn functions(self) -> Functions {
        Cast::ALL.into_iter().fold(Functions::default(), |functions, cast| {
            functions.with_function(&cast.iri(), move |arguments| match arguments {
                [value] => self.cast(cast, value),
                _ => None,
            })
        })
    }

    #[inline]
    pub(super) fn cast(self, cast: Cast, value: &Term) -> Option<Term> {
        if let Some(text) = value.as_string() {
            return self.read(cast, text);
        }
        match (cast, value.as_number()) {
            (Cast::Integer, Some(number @ Number::Integer(_)))
            | (Cast::Decimal, Some(number @ Number::Decimal(_))) => Some(number.into()),
            (Cast::Decimal, Some(Number::Integer(whole))) => {
                Some(Number::Decimal(whole.into()).into())
            }
            (Cast::Double, Some(number)) => Some(number.to_f64().into()),
            (Cast::DateTime | Cast::Date, Some(_)) => self.read(cast, &value.lexical()?),
            _ => cast.strictly(value),
        }
    }

    pub(super) fn read(self, cast: Cast, text: &str) -> Option<Term> {
        let plainly = |text: &str| match cast {
            Cast::Integer => text.parse::<i64>().ok().map(Term::from),
            Cast::Decimal => Term::of_plain_decimal(text)
                .or_else(|| Some(Number::Decimal(text.parse().ok()?).into())),
            Cast::Float => Some(Number::Float(text.parse().ok()?).into()),
            _ => text.parse::<f64>().ok().map(Term::from),
        };
        match cast {
            Cast::Boolean => match text.to_ascii_lowercase().as_str() {
                "true" | "yes" | "1" => Some(true.into()),
                "false" | "no" | "0" => Some(false.into()),
                _ => None,
            },
            Cast::DateTime => spelling::of_text(text, self.order).ok().map(Term::from),
            Cast::Date => Some(Term::typed(
                spelling::of_text(text, self.order).ok()?.to_string().split('T').next()?,
                &cast.iri(),
            )),
            _ => (self.mark != Some(DecimalMark::Comma) || !text.contains('.'))
                .then(|| plainly(text))
                .flatten()
                .or_else(|| plainly(&plain_number(text, self.mark)?)),
        }
    }

    /// Why `text` could not be read, if it is because there are two ways to.
    pub(super) fn doubt(self, text: &str) -> Option<String> {
        if spelling::date(text, self.order) == Err(Misspelled::Ambiguous) {
            return Some(Misspelled::Ambiguous.to_string());
        }
        (plain_number(text, self.mark).is_none() && plain_number(text, Some(DecimalMark::Point)).is_some()).then(|| {
            "it is ambiguous, as its comma may mark decimals or thousands; say which with --decimal-mark comma or point".into()
        })
    }
}

/// Whether `text` is a way to say that there is no value.
pub(super) fn is_missing(text: &str) -> bool {
    ["na", "n/a", "#n/a", "nan", "null", "none", "\\n", "-"]
        .iter()
        .any(|word| word.eq_ignore_ascii_case(text))
}

/// A number in the plainest spelling, from one with groups of thousands, a decimal comma, an
/// exponent, or an accountant's minus sign.
fn plain_number(text: &str, mark: Option<DecimalMark>) -> Option<String> {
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

fn unanimous<T: PartialEq>(mut votes: impl Iterator<Item = T>) -> Option<T> {
    votes.next().filter(|first| votes.all(|vote| vote == *first))
}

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
