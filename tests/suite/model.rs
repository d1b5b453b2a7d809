//! Terms, graphs and times, against plain counterparts.

use std::collections::BTreeSet;

use fyke::model::{Duration, Graph, Term, Time, Timestamp, Triple};
use oxrdf::{BlankNode, Literal, NamedNode};
use oxsdatatypes::DateTime;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use crate::patterns::seeded;

/// One piece from each list in turn.
fn spelling(parts: &'static [&'static [&'static str]]) -> impl Strategy<Value = String> {
    Vec::from_iter(parts.iter().map(|part| select(*part))).prop_map(|pieces| pieces.concat())
}

fn date_time() -> impl Strategy<Value = String> {
    spelling(&[
        &["1969", "2024", "0001", "12026"],
        &["-02-28T", "-12-31T"],
        &["00:00:00", "23:59:59", "24:00:00"],
        &["", ".0", ".500", ".000001"],
        &["", "Z", "+00:00", "-00:00", "+05:30", "-14:00"],
    ])
}

/// Mostly literals that are, or nearly are, spelled so that a term holds their value inline.
fn term() -> impl Strategy<Value = oxrdf::Term> {
    let number = spelling(&[
        &["", "", "-", "+"],
        &["", "0", "1", "01", "9007199254740993", "9223372036854775808"],
        &["", "", ".", ".0", ".50", ".0000000000000000001", "e0"],
    ]);
    let duration = spelling(&[&["P", "-P"], &["", "0D", "1D"], &["", "T60S", "T1M", "T0.50S"]]);
    let other = spelling(&[&["true", "1", "NaN", "INF", "", "a\0b", "é\n\""]]);
    let numeric = select(&["integer", "decimal", "double", "float", "int"][..]);
    let typed = prop_oneof![
        3 => (number, numeric),
        2 => (date_time(), Just("dateTime")),
        1 => (duration, select(&["duration", "dayTimeDuration"][..])),
        2 => (other, select(&["string", "boolean", "double", "unknown"][..])),
    ];
    let name = || select(&["a", "b"][..]);
    prop_oneof![
        9 => typed.prop_map(|(value, datatype)| {
            let datatype = format!("http://www.w3.org/2001/XMLSchema#{datatype}");
            Literal::new_typed_literal(value, NamedNode::new_unchecked(datatype)).into()
        }),
        1 => name().prop_map(|it| Literal::new_language_tagged_literal_unchecked(it, "en").into()),
        1 => name().prop_map(|it| NamedNode::new_unchecked(format!("urn:{it}")).into()),
        1 => name().prop_map(|it| BlankNode::new_unchecked(it).into()),
    ]
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn a_term_comes_back_exactly(terms in vec(term(), 10)) {
        for given in terms {
            let term = Term::from(&given);
            prop_assert_eq!(term.to_string(), given.to_string());
            prop_assert_eq!(oxrdf::Term::from(&term), given);
            prop_assert_eq!((term.pin().digest(), &term.pin()), (term.digest(), &term));
        }
    }

    #[test]
    fn the_order_of_terms_is_total(given in vec(term(), 20)) {
        let mut terms: Vec<_> = given.iter().map(|given| (Term::from(given), given)).collect();
        terms.sort_by(|a, b| a.0.cmp(&b.0));
        for (index, (a, given_a)) in terms.iter().enumerate() {
            for (b, given_b) in &terms[index..] {
                prop_assert!(a.cmp(b).is_le() && b.cmp(a).is_ge(), "{a} and {b}");
                prop_assert_eq!([a == b, a.cmp(b).is_eq()], [given_a == given_b; 2]);
            }
        }
    }

    #[test]
    fn a_graph_is_a_set(edits in vec((any::<bool>(), [0..3_i64, 0..3, 0..3], any::<[bool; 3]>()), 40)) {
        let (mut graph, mut set) = (Graph::default(), BTreeSet::new());
        for (inserts, numbers, is_given) in edits {
            let [subject, predicate, object] = numbers.map(Term::from);
            let triple = Triple::new(subject, predicate, object);
            match inserts {
                true => prop_assert_eq!(graph.insert(triple.clone()), set.insert(triple.clone())),
                false => prop_assert_eq!(graph.remove(&triple), set.remove(&triple)),
            }
            let selector = [0, 1, 2].map(|at| is_given[at].then_some(triple.terms()[at]));
            let agrees = |it: &&Triple| (0..3).all(|at| !is_given[at] || it.terms()[at] == triple.terms()[at]);
            let mut found: Vec<_> = graph.matching(selector).collect();
            found.sort();
            prop_assert_eq!(found, set.iter().filter(agrees).collect::<Vec<_>>());
            prop_assert_eq!(graph.len(), set.len());
        }
    }

    #[test]
    fn times_and_durations_are_read_as_they_are_written(micros in -(1_i64 << 58)..1 << 58) {
        let (time, duration) = (Time(micros), Duration(micros.abs()));
        prop_assert_eq!(time.to_string().parse::<Time>()?, time);
        prop_assert_eq!(duration.to_string().parse::<Duration>()?, duration);
    }

    #[test]
    fn a_time_is_the_one_that_xml_schema_means(text in date_time()) {
        let time = text.parse::<DateTime>().ok();
        let zone = if time.is_some_and(|time| time.timezone().is_some()) { "Z" } else { "" };
        let epoch: DateTime = format!("1970-01-01T00:00:00{zone}").parse()?;
        let seconds = time.and_then(|time| time.checked_sub(epoch)).map(|since| since.as_seconds());
        prop_assert_eq!(Timestamp::parse(&text).map(|it| (it.time() - Time(0)).as_seconds()), seconds);
    }
}
