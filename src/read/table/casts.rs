//! Casts that read numbers, dates and truth values as people write them in tables.

use oxrdf::{NamedNode, Variable};
use spargebra::algebra::Function;
use sparopt::algebra::Expression;

use super::numbers::{DecimalMark, plain_number};
use crate::model::{Number, Term, vocab};
use crate::plan::Functions;
use crate::read::DateOrder;
use crate::read::dating::spelling::{self, Misspelled};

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
        let name = datatype.strip_prefix(vocab::xsd::NAMESPACE)?;
        Self::ALL.into_iter().find(|cast| cast.name() == name)
    }

    fn iri(self) -> String {
        [vocab::xsd::NAMESPACE, self.name()].concat()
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
        let reads = |mark| plain_number(text, mark).is_some();
        let doubt = "it is ambiguous, as its comma may mark decimals or thousands; say which with \
            --decimal-mark comma or point";
        (!reads(self.mark) && reads(Some(DecimalMark::Point))).then(|| doubt.into())
    }
}

/// Whether `text` is a way to say that there is no value.
pub(super) fn is_missing(text: &str) -> bool {
    ["na", "n/a", "#n/a", "nan", "null", "none", "\\n", "-"]
        .iter()
        .any(|word| word.eq_ignore_ascii_case(text))
}
