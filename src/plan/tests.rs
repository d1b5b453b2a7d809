//! Holds the plans to Oxigraph's evaluator, on random patterns, expressions and graphs.

use oxrdf::{GraphName, NamedNode, Variable};
use proptest::prelude::*;
use proptest::sample::select;
use spareval::{QueryEvaluator, QueryResults};
use spargebra::Query;

use super::*;
use crate::model::{Graph, Time, Triple};

const PROLOGUE: &str = "PREFIX : <urn:x:> PREFIX xsd: <http://www.w3.org/2001/XMLSchema#>";

type Solutions = Vec<Vec<Option<Term>>>;

fn parse(query: &str) -> Option<Query> {
    Functions::default().parser().parse_query(&format!("{PROLOGUE} {query}")).ok()
}

fn triples(turtle: &str) -> Vec<Triple> {
    let text = format!("{PROLOGUE} {turtle}");
    let graph: Graph = oxttl::TurtleParser::new()
        .for_slice(&text)
        .map(|triple| triple.unwrap().as_ref().into())
        .collect();
    graph.iter().cloned().collect()
}

fn columns() -> [Variable; 4] {
    ["a", "b", "c", "d"].map(Variable::new_unchecked)
}

fn ours(query: &Query, event: &[Triple], knowledge: &[Triple]) -> Solutions {
    let Query::Select { pattern, .. } = query else { unreachable!() };
    let (functions, names) = (Functions::default(), [Term::iri("urn:x:k")]);
    let plan = Plan::compile(pattern, Scope { graphs: &names, ..Scope::new(&functions) }).unwrap();
    let knowledge = knowledge.iter().cloned().collect();
    let graphs = [Source::Slice(event), Source::Graph(&knowledge)];
    let (mut row, mut solutions) = (plan.row(), Solutions::new());
    let dataset = Dataset::new(&graphs, Time(0));
    let _ = plan.run(&dataset, &mut row, |row| {
        solutions.push(columns().iter().map(|column| row[plan.slot(column)?].clone()).collect());
        MORE
    });
    for (index, column) in columns().iter().enumerate() {
        let (Some(slot), mut cells) = (plan.slot(column), Vec::new()) else { continue };
        Extraction::new(&plan, &[slot]).run(&plan, &dataset, &mut row, &mut cells, usize::MAX);
        assert_eq!(cells, Vec::from_iter(solutions.iter().map(|it| it[index].clone())));
    }
    assert_eq!(row, plan.row(), "a plan must leave its row as it was");
    solutions.sort();
    solutions
}

fn oxigraphs(query: &Query, event: &[Triple], knowledge: &[Triple]) -> Solutions {
    let graphs =
        [(event, GraphName::DefaultGraph), (knowledge, NamedNode::new_unchecked("urn:x:k").into())];
    let quads = graphs.iter().flat_map(|(triples, name)| {
        triples.iter().map(|triple| triple.to_oxrdf().unwrap().in_graph(name.clone()))
    });
    let dataset: oxrdf::Dataset = quads.collect();
    // The optimiser itself moves filters across scopes, so the plain evaluation is the reference.
    let Ok(QueryResults::Solutions(solutions)) =
        QueryEvaluator::new().without_optimizations().prepare(query).execute(&dataset)
    else {
        unreachable!()
    };
    let row = |solution: spareval::QuerySolution| {
        columns().iter().map(|column| solution.get(column).map(Term::from)).collect()
    };
    let mut solutions: Solutions = solutions.map(|solution| row(solution.unwrap())).collect();
    solutions.sort();
    solutions
}

fn one_of(words: &'static str) -> BoxedStrategy<String> {
    select(words.split_whitespace().map(String::from).collect::<Vec<_>>()).boxed()
}

/// Fills the `$`s of one of some templates with values of `parts`, and each `%` with a variable.
fn compose(templates: &[&'static str], parts: BoxedStrategy<String>) -> BoxedStrategy<String> {
    (
        select(templates.to_vec()),
        [parts.clone(), parts.clone(), parts],
        proptest::collection::vec(one_of("?a ?b ?c ?d"), 3),
    )
        .prop_map(|(template, parts, variables)| {
            let text =
                parts.iter().fold(template.to_owned(), |text, part| text.replacen('$', part, 1));
            variables.iter().fold(text, |text, variable| text.replacen('%', variable, 1))
        })
        .boxed()
}

fn graph() -> impl Strategy<Value = Vec<Triple>> {
    let triple = (one_of(":x :y :z"), one_of(":p :q"), one_of(":x :y :z 1 2 3"))
        .prop_map(|(s, p, o)| format!("{s} {p} {o} ."));
    proptest::collection::vec(triple, 1..10).prop_map(|lines| triples(&lines.join(" ")))
}

fn pattern() -> impl Strategy<Value = String> {
    let triple = (one_of("?a ?b ?c ?a :x []"), one_of(":p :q :p ?d"), one_of("?a ?b ?c ?b :y 2"));
    triple.prop_map(|(s, p, o)| format!("{s} {p} {o} .")).boxed().prop_recursive(
        4,
        12,
        2,
        |inner| {
            let templates = &[
                "$ $",
                "$ { $ }",
                "{ $ } UNION { $ }",
                "$ OPTIONAL { $ }",
                "$ OPTIONAL { $ FILTER(% != %) }",
                "$ MINUS { $ }",
                "$ GRAPH :k { ?a :p % }",
                "$ FILTER(% > 1)",
                "$ FILTER(!BOUND(%) || % = %)",
                "$ BIND(% + 1 AS %)",
                "$ BIND(% AS %)",
                "$ FILTER NOT EXISTS { % :p % }",
                "$ FILTER EXISTS { % :q % FILTER(% != 2) }",
                "$ VALUES % { :x 2 UNDEF }",
                "$ VALUES (?a ?b) { (:x 2) (:y UNDEF) (:x :y) (:x 2) (:z 1) }",
                "$ { SELECT DISTINCT % { $ } }",
                "$ { SELECT ?a (COUNT(%) AS ?b) { $ } GROUP BY ?a }",
                "$ { SELECT (MAX(%) AS %) { $ } }",
                "$ { SELECT (SUM(DISTINCT %) AS ?c) (COUNT(DISTINCT *) AS ?d) { ?a :p ?b } }",
                "$ { SELECT ?a { $ } ORDER BY DESC(?a) LIMIT 2 OFFSET 1 }",
                "$ % :p+ % .",
                "$ % (:p|^:q)* % .",
                "$ % :p?/:q % .",
                "$ % (!:p)+ % .",
            ];
            compose(templates, inner)
        },
    )
}

const CONSTANTS: &str = r#"0 1 -3 7 2.5 -0.25 1.0e0 2.5e3 9223372036854775807 true false "" "a" "Ab" "12" "a"@en :x ?unbound
    "4"^^xsd:int "1.5"^^xsd:float "x"^^:type "2026-01-01"^^xsd:date "2026-01-01T10:00:00Z"
    "2026-01-01T10:00:00Z"^^xsd:dateTime "2026-01-01T12:00:00.5+02:00"^^xsd:dateTime "2026-01-01T09:00:00"^^xsd:dateTime
    "PT1H"^^xsd:dayTimeDuration "PT90S"^^xsd:dayTimeDuration "-P1DT0.5S"^^xsd:dayTimeDuration "P1M"^^xsd:duration
    2 -2.5 -2.5e0 0.5e0 1e300 "07"^^xsd:int "én-GB" "en-GB" "EN" "*" "(" "i" "a/é" "Ab"@en-gb "a"@ar--rtl "1.50" xsd:int
    xsd:decimal xsd:string xsd:dateTime "2026-01-02Z"^^xsd:date "2026-01-01+02:00"^^xsd:date "10:00:00"^^xsd:time
    "09:00:00.5Z"^^xsd:time "1969-12-31T23:59:07.250+00:00"^^xsd:dateTime "2026-01-01T00:00:00-03:30"^^xsd:dateTime"#;

const CALLS: &str =
    "($ + $); ($ - $); ($ * $); (-($)); ($ = $); ($ != $); ($ < $); ($ <= $); ($ > $);
    ($ >= $); ($ IN ($, $)); (IF($, 1, 2) = 1 && $); ($ || $); (!($)); IF($, $, $);
    COALESCE($, $); ABS($); ROUND($); isIRI($); isLiteral($); isNumeric($); LANG($); STRLEN($);
    UCASE($); CONCAT($, $); CONTAINS($, $); STRSTARTS($, $); STRENDS($, $); STRBEFORE($, $);
    STRAFTER($, $); ENCODE_FOR_URI($); REGEX($, '^a', 'i'); REPLACE($, 'a|2', 'é'); HOURS($);
    DAY($); YEAR($); xsd:integer($); xsd:decimal($); xsd:double($); xsd:dateTime($);
    ($ IN (:x, 'a', 7, 'Ab', 12)); CEIL($); FLOOR($); (+($)); STRDT($, $);
    STRLANG($, $); LANGMATCHES($, $); LCASE($); SUBSTR($, $); SUBSTR($, 2, $);
    REGEX($, COALESCE(?unbound, $)); REGEX($, 'A', COALESCE(?unbound, $));
    REPLACE($, COALESCE(?unbound, $), 'é'); MD5($); SHA1($); SHA256($); SECONDS($); TZ($);
    TIMEZONE($); xsd:string($); xsd:float($); xsd:date($); xsd:time($)";

/// Oxigraph fails on many quotients of decimals and on their products, so these are not nested.
const DIVISIONS: [&str; 4] = ["($ / 4)", "($ / 0)", "($ / 2.5e0)", "(7 / $)"];

fn expression() -> impl Strategy<Value = String> {
    let calls = CALLS.split(';').collect::<Vec<_>>();
    one_of(CONSTANTS).prop_recursive(2, 6, 2, move |inner| compose(&calls, inner))
}

/// Oxigraph respells the constants that pass through an expression; the plans keep them.
fn respelled(solutions: Solutions) -> Vec<Option<Term>> {
    let respell = |term: Term| {
        Term::from(&oxrdf::Term::from(spareval::ExpressionTerm::from(oxrdf::Term::from(&term))))
    };
    solutions.into_iter().flatten().map(|value| value.map(respell)).collect()
}

proptest! {
    #![proptest_config(crate::seeded(1500))]

    #[test]
    fn patterns_agree_with_oxigraph(pattern in pattern(), event in graph(), knowledge in graph()) {
        if let Some(query) = parse(&format!("SELECT * {{ {pattern} }}")) {
            prop_assert_eq!(ours(&query, &event, &knowledge), oxigraphs(&query, &event, &knowledge));
        }
    }

    #[test]
    fn expressions_agree_with_oxigraph(expression in expression()) {
        let query = parse(&format!("SELECT ({expression} AS ?a) {{}}")).unwrap();
        prop_assert_eq!(respelled(ours(&query, &[], &[])), respelled(oxigraphs(&query, &[], &[])));
    }
}

#[test]
fn every_call_on_two_constants_agrees_with_oxigraph() {
    for call in CALLS.split(';').chain(DIVISIONS) {
        let nan = if call.contains(['<', '>']) { "" } else { "'NaN'^^xsd:double" };
        let rows = format!("{} {nan}", CONSTANTS.replace("?unbound", "UNDEF"));
        let second = if call.matches('$').count() > 1 { rows.as_str() } else { "0" };
        let call = call.replacen('$', "?b", 1).replace('$', "?c");
        let query = format!(
            "SELECT * {{ VALUES ?b {{ {rows} }} VALUES ?c {{ {second} }} BIND({call} AS ?a) }}"
        );
        let query = parse(&query).unwrap();
        let [mut ours, mut theirs] = [ours, oxigraphs].map(|solve| {
            solve(&query, &[], &[]).into_iter().map(|row| respelled(vec![row])).collect::<Vec<_>>()
        });
        for rows in [&mut ours, &mut theirs] {
            rows.sort_by(|a, b| (&a[1..], &a[0]).cmp(&(&b[1..], &b[0])));
        }
        assert_eq!(ours.iter().zip(&theirs).find(|(ours, theirs)| ours != theirs), None, "{call}");
    }
}

fn answer(query: &str, turtle: &str) -> String {
    let solutions = ours(&parse(query).unwrap(), &triples(turtle), &[]);
    solutions.iter().flatten().flatten().filter_map(Term::lexical).collect::<Vec<_>>().join(" ")
}

/// An expression's value; an error is the empty string.
fn value(expression: &str) -> String {
    answer(&format!("SELECT ({expression} AS ?a) {{}}"), "")
}

#[test]
fn decimals_are_cut_off_and_fail_only_when_too_large() {
    for (expression, expected) in [
        ("(1 / 3) * 1.5", "0.499999999999999999"),
        ("(-7 / 3) * (10 / 3)", "-7.777777777777777775"),
        ("0 / 0.5", "0"),
        ("-1000 / (1 / 3)", "-3000.000000000000003"),
        ("1.5 / 0", ""),
        ("100000000000000000000.5 * (7 / 3)", ""),
        ("100000000000000000000.5 / (1 / 3)", ""),
    ] {
        assert_eq!(value(expression), expected, "{expression}");
    }
}

/// Oxigraph makes these errors, so they are left out of the comparison with it.
#[test]
fn no_order_holds_with_nan() {
    let nan = "'NaN'^^xsd:double";
    for condition in [format!("{nan} < 1"), format!("1.5 >= {nan}"), format!("{nan} <= {nan}")] {
        assert_eq!(value(&format!("!({condition})")), "true", "{condition}");
    }
    assert_eq!(value(&format!("{nan} = {nan} || {nan}")), "false");
}

#[test]
fn a_literal_keeps_its_datatype_and_spelling() {
    assert_eq!(value("DATATYPE('4'^^xsd:int) = xsd:int"), "true");
    assert_eq!(value("DATATYPE(4 / 2) = xsd:decimal && DATATYPE('') = xsd:string"), "true");
    assert_eq!(value("STRENDS(STR(DATATYPE('a'@en)), '#langString')"), "true");
    assert_eq!(value("sameTerm(STRDT('04', xsd:int), '04'^^xsd:int)"), "true");
    assert_eq!(value("STRDT('a', DATATYPE('a'@en))"), "");
}

#[test]
fn a_replacement_is_read_as_xpath_says() {
    for (arguments, expected) in [
        ("'$2_$1x'", "b_ax"),
        ("'$10 $0 $3'", "a0 ab "),
        (r"'\\$1 \\\\$1'", r"$1 \a"),
        ("'$1', 'i'", "a"),
    ] {
        for pattern in ["'(a)(b)'", "COALESCE(?unbound, '(a)(b)')"] {
            assert_eq!(value(&format!("REPLACE('ab', {pattern}, {arguments})")), expected);
        }
    }
    assert_eq!(value("REPLACE('a.', '.', '$0', 'q')"), "a$0");
}

#[test]
fn the_extra_aggregates() {
    let query = "SELECT (fyke:first(?v) AS ?a) (fyke:last(?v) AS ?b) (fyke:median(?v) AS ?c) (fyke:variance(?v) AS ?d) { ?s :p ?v }";
    assert_eq!(answer(query, ":x :p 2, 9, 4 ."), "2 4 4 13");
    assert_eq!(answer(query, ":x :p 1, 2 ."), "1 2 1.5 0.5");
    assert_eq!(answer(query, ":x :p 5 ."), "5 5 5");
}

#[test]
fn the_time_functions() {
    let query = r#"SELECT * { BIND(fyke:local("2026-07-05T22:30:00Z"^^xsd:dateTime, "Europe/Copenhagen") AS ?a)
        BIND(fyke:weekday(?a) AS ?b) BIND(fyke:seconds("PT1M0.5S"^^xsd:duration) AS ?c) }"#;
    assert_eq!(answer(query, ""), "2026-07-06T00:30:00+02:00 1 60.5");
}

#[test]
fn triple_terms_are_matched_by_their_parts() {
    assert_eq!(
        answer(
            "SELECT ?a { :x :p <<( ?s :q ?a )>> }",
            ":x :p <<( :y :q 1 )>>, <<( :y :r 2 )>>, 3 ."
        ),
        "1"
    );
}

#[test]
fn a_long_aggregate_is_dropped_without_recursion() {
    let values: String = (0..100_001).map(|value| format!("{value} ")).collect();
    assert_eq!(
        answer(&format!("SELECT (fyke:median(?v) AS ?a) {{ VALUES ?v {{ {values} }} }}"), ""),
        "50000"
    );
}
