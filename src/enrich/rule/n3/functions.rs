//! What N3's computing built-ins mean, as SPARQL expressions.

use oxrdf::vocab::xsd;
use oxrdf::{Literal, NamedNode};
use spargebra::algebra::{Expression as E, Function as F};

use super::library::{PRIVATE, REAL};
use crate::model::Term;
use crate::model::vocab::fyke;

const SWAP: &str = "http://www.w3.org/2000/10/swap/";
const MODULES: [&str; 7] = ["math", "string", "log", "list", "time", "crypto", "os"];
const OWN: [&str; 6] = ["cell", "forEach", "isDatatype", "inside", "outside", "sameValue"];

pub(super) type Test = fn(E, E) -> E;
type Map = Box<dyn Fn(E) -> E>;

/// `same` compares a result with an object that is already known.
pub(super) enum Meaning {
    /// A condition on the subject and the object.
    Test(Test),
    /// The object is a function of the subject, and perhaps the other way round.
    Map { forward: Map, backward: Option<Map>, same: Test },
    /// The object is a function of the members of the subject, if there are the right number.
    Fold { fold: fn(Vec<E>) -> Option<E>, same: Test },
}

/// The prefixed name of a predicate that is, or looks like, a built-in.
pub(super) fn name(iri: &str) -> Option<String> {
    if let Some(own) = iri.strip_prefix(fyke::NAMESPACE) {
        return OWN.contains(&own).then(|| format!("fyke:{own}"));
    }
    let (module, name) = iri.strip_prefix(SWAP)?.split_once('#')?;
    (MODULES.contains(&module) && name != "implies").then(|| format!("{module}:{name}"))
}

pub(super) fn meaning(name: &str) -> Option<Meaning> {
    match name.split_once(':')? {
        ("math", name) => math(name),
        ("string", name) => string(name),
        ("log", name) => log(name),
        ("time", name) => time(name),
        ("list", "length") => Some(Meaning::Fold {
            fold: |all| Some(Literal::from(all.len() as i64).into()),
            same: same_number,
        }),
        ("fyke", "isDatatype") => Some(map(|a| own("isDatatype", [a]), same_term)),
        ("fyke", "inside") => Some(Meaning::Test(|a, b| own("inside", [a, b]))),
        ("fyke", "outside") => Some(Meaning::Test(|a, b| not(own("inside", [a, b])))),
        ("fyke", "sameValue") => Some(Meaning::Test(|a, b| own("sameValue", [a, b]))),
        _ => None,
    }
}

fn math(name: &str) -> Option<Meaning> {
    let fold = |fold| Meaning::Fold { fold, same: same_number };
    let both = |forward: Map, backward: Map| Meaning::Map {
        forward,
        backward: Some(backward),
        same: same_number,
    };
    let whole =
        |round: F| map(move |a| cast_integer(call(round.clone(), [number(a)])), same_number);
    let real = |name: &'static str| Box::new(move |a| own(name, [number(a)]));
    let negate = || Box::new(|a| E::UnaryMinus(Box::new(number(a))));
    Some(match name {
        "equalTo" => Meaning::Test(same_number),
        "notEqualTo" => Meaning::Test(|a, b| not(same_number(a, b))),
        "greaterThan" => Meaning::Test(|a, b| numeric(E::Greater, a, b)),
        "lessThan" => Meaning::Test(|a, b| numeric(E::Less, a, b)),
        "notGreaterThan" => Meaning::Test(|a, b| numeric(E::LessOrEqual, a, b)),
        "notLessThan" => Meaning::Test(|a, b| numeric(E::GreaterOrEqual, a, b)),
        "sum" => fold(|all| Some(reduce(E::Add, all, 0))),
        "product" => fold(|all| Some(reduce(E::Multiply, all, 1))),
        "difference" => fold(|all| pair(all, |a, b| numeric(E::Subtract, a, b))),
        "quotient" => fold(|all| pair(all, |a, b| numeric(E::Divide, a, b))),
        "integerQuotient" => {
            fold(|all| pair(all, |a, b| cast_integer(call(F::Floor, [numeric(E::Divide, a, b)]))))
        }
        "remainder" => fold(|all| pair(all, |a, b| own("remainder", [number(a), number(b)]))),
        "exponentiation" => fold(|all| pair(all, |a, b| own("power", [number(a), number(b)]))),
        "max" => fold(|all| Some(own("max", all.into_iter().map(number)))),
        "min" => fold(|all| Some(own("min", all.into_iter().map(number)))),
        "negation" => both(negate(), negate()),
        "absoluteValue" => map(|a| call(F::Abs, [number(a)]), same_number),
        "rounded" => map(|a| call(F::Round, [number(a)]), same_number),
        "ceiling" => whole(F::Ceil),
        "floor" => whole(F::Floor),
        _ => match *REAL
            .iter()
            .find(|(function, inverse, ..)| [function, inverse].contains(&&name))?
        {
            (function, inverse, ..) if function == name => both(real(function), real(inverse)),
            (function, inverse, ..) => both(real(inverse), real(function)),
        },
    })
}

fn string(name: &str) -> Option<Meaning> {
    let fold = |fold| Meaning::Fold { fold, same: same_text };
    Some(match name {
        "contains" => Meaning::Test(|a, b| call(F::Contains, [text(a), text(b)])),
        "startsWith" => Meaning::Test(|a, b| call(F::StrStarts, [text(a), text(b)])),
        "endsWith" => Meaning::Test(|a, b| call(F::StrEnds, [text(a), text(b)])),
        "matches" => Meaning::Test(|a, b| call(F::Regex, [text(a), text(b)])),
        "notMatches" => Meaning::Test(|a, b| not(call(F::Regex, [text(a), text(b)]))),
        "containsIgnoringCase" => Meaning::Test(|a, b| call(F::Contains, [lower(a), lower(b)])),
        "equalIgnoringCase" => Meaning::Test(|a, b| same_term(lower(a), lower(b))),
        "notEqualIgnoringCase" => Meaning::Test(|a, b| not(same_term(lower(a), lower(b)))),
        "greaterThan" => Meaning::Test(|a, b| E::Greater(text(a).into(), text(b).into())),
        "lessThan" => Meaning::Test(|a, b| E::Less(text(a).into(), text(b).into())),
        "notGreaterThan" => Meaning::Test(|a, b| E::LessOrEqual(text(a).into(), text(b).into())),
        "notLessThan" => Meaning::Test(|a, b| E::GreaterOrEqual(text(a).into(), text(b).into())),
        "concatenation" => fold(|all| Some(call(F::Concat, all.into_iter().map(text)))),
        "replace" => {
            fold(|all| (all.len() == 3).then(|| call(F::Replace, all.into_iter().map(text))))
        }
        "scrape" => fold(|all| pair(all, scrape)),
        "format" => fold(|all| Some(own("format", all.into_iter().map(text)))),
        "length" => map(|a| call(F::StrLen, [text(a)]), same_number),
        "lowerCase" => map(lower, same_text),
        "upperCase" => map(|a| call(F::UCase, [text(a)]), same_text),
        _ => return None,
    })
}

fn log(name: &str) -> Option<Meaning> {
    let fold = |fold| Meaning::Fold { fold, same: same_term };
    let both = |forward: Map, backward: Map| Meaning::Map {
        forward,
        backward: Some(backward),
        same: same_term,
    };
    Some(match name {
        "equalTo" => both(Box::new(|a| a), Box::new(|a| a)),
        "notEqualTo" => Meaning::Test(|a, b| not(same_term(a, b))),
        "uri" => both(Box::new(text), Box::new(|a| call(F::Iri, [a]))),
        "dtlit" => fold(|all| pair(all, |a, b| call(F::StrDt, [text(a), b]))),
        "langlit" => fold(|all| pair(all, |a, b| call(F::StrLang, [text(a), text(b)]))),
        "rawType" => map(
            |a| {
                let kind =
                    |name| Box::new(NamedNode::new_unchecked(format!("{SWAP}log#{name}")).into());
                E::If(call(F::IsLiteral, [a]).into(), kind("Literal"), kind("Other"))
            },
            same_term,
        ),
        _ => return None,
    })
}

fn time(name: &str) -> Option<Meaning> {
    let part = match name {
        "year" => F::Year,
        "month" => F::Month,
        "day" => F::Day,
        "hour" => F::Hours,
        "minute" => F::Minutes,
        "second" => F::Seconds,
        _ => return None,
    };
    let time = |a| call(F::Custom(xsd::DATE_TIME.into()), [a]);
    Some(map(move |a| cast_integer(call(part.clone(), [time(a)])), same_number))
}

fn map(forward: impl Fn(E) -> E + 'static, same: Test) -> Meaning {
    Meaning::Map { forward: Box::new(forward), backward: None, same }
}

fn call(function: F, arguments: impl IntoIterator<Item = E>) -> E {
    E::FunctionCall(function, arguments.into_iter().collect())
}

fn own(name: &str, arguments: impl IntoIterator<Item = E>) -> E {
    call(F::Custom(NamedNode::new_unchecked(format!("{PRIVATE}{name}"))), arguments)
}

fn not(condition: E) -> E {
    E::Not(Box::new(condition))
}

/// N3 takes a string that spells a number as that number.
fn number(value: E) -> E {
    match &value {
        E::Literal(literal) if Term::from(literal).as_number().is_some() => value,
        _ => own("number", [value]),
    }
}

fn text(value: E) -> E {
    match &value {
        E::Literal(literal) if literal.datatype() == xsd::STRING => value,
        _ => own("text", [value]),
    }
}

fn lower(value: E) -> E {
    call(F::LCase, [text(value)])
}

fn cast_integer(value: E) -> E {
    call(F::Custom(xsd::INTEGER.into()), [value])
}

fn numeric(operator: fn(Box<E>, Box<E>) -> E, a: E, b: E) -> E {
    operator(Box::new(number(a)), Box::new(number(b)))
}

fn same_number(a: E, b: E) -> E {
    numeric(E::Equal, a, b)
}

fn same_term(a: E, b: E) -> E {
    E::SameTerm(Box::new(a), Box::new(b))
}

fn same_text(a: E, b: E) -> E {
    same_term(a, text(b))
}

fn pair(all: Vec<E>, combine: Test) -> Option<E> {
    <[E; 2]>::try_from(all).ok().map(|[a, b]| combine(a, b))
}

fn reduce(operator: fn(Box<E>, Box<E>) -> E, all: Vec<E>, unit: i64) -> E {
    let all = all.into_iter().map(number);
    all.reduce(|a, b| operator(a.into(), b.into())).unwrap_or_else(|| Literal::from(unit).into())
}

/// The first group of the first match; with no match, an error.
fn scrape(subject: E, pattern: E) -> E {
    let string = |text: String| E::from(Literal::from(text));
    let whole = match &pattern {
        E::Literal(pattern) => string(format!("^(?s:.*?)(?:{})(?s:.*)$", pattern.value())),
        _ => call(
            F::Concat,
            [string("^(?s:.*?)(?:".into()), pattern.clone(), string(")(?s:.*)$".into())],
        ),
    };
    let found = call(F::Regex, [text(subject.clone()), text(pattern)]);
    let group = call(F::Replace, [text(subject), whole, string("$1".into())]);
    E::If(found.into(), group.into(), E::Coalesce(Vec::new()).into())
}
