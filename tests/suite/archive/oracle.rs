//! Holds random queries over random archives to Oxigraph's in-memory store.

use oxigraph::sparql::{QueryResults, SparqlEvaluator};
use oxigraph::store::Store;
use oxrdf::{GraphName, NamedNode};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use super::*;

/// An event or a match to be archived.
#[derive(Clone, Debug)]
struct Entry {
    name: String,
    times: [i64; 2],
    turtle: String,
    /// For a match, which of the earlier entries it took.
    took: Option<Vec<usize>>,
    commits: bool,
}

fn word(words: &'static str) -> BoxedStrategy<String> {
    let spelled = |word: &str| match word.strip_prefix('@') {
        Some(second) => format!("'1970-01-01T00:00:0{second}Z'^^xsd:dateTime"),
        None => word.into(),
    };
    select(words.split_whitespace().map(spelled).collect::<Vec<_>>()).boxed()
}

fn graph() -> impl Strategy<Value = String> {
    let subject = word(":x :y :z :x :y :e1");
    let predicate = word(":p :q :p :q :p :q :p :q a fyke:end");
    let object = word(":x :y :z :e2 1 2 3 's' @2 @5 fyke:Match");
    let triple = (subject, predicate, object).prop_map(|(s, p, o)| format!("{s} {p} {o} ."));
    vec(triple, 0..5).prop_map(|lines| lines.join(" "))
}

fn entry() -> impl Strategy<Value = Entry> {
    let took = proptest::option::weighted(0.25, vec(0..9_usize, 0..3));
    (0..12, 0..7_i64, 0..3_i64, graph(), took, proptest::bool::weighted(0.15)).prop_map(
        |(name, start, length, turtle, took, commits)| Entry {
            name: format!("e{name}"),
            times: [start, start + length],
            turtle,
            took,
            commits,
        },
    )
}

/// Fills the `$`s of one of the templates with `parts`, each `%` with a variable and each `#` with a time.
fn compose(
    templates: &'static [&'static str],
    parts: BoxedStrategy<String>,
) -> BoxedStrategy<String> {
    (
        select(templates),
        vec(parts, 2),
        vec(word("?a ?b ?c ?e ?t"), 3),
        vec(word("@1 @2 @4 @5 @7"), 2),
    )
        .prop_map(|(template, parts, variables, times)| {
            let fill = |text, mark, values: Vec<String>| {
                values.iter().fold(text, |text: String, value| text.replacen(mark, value, 1))
            };
            fill(fill(fill(template.into(), '#', times), '%', variables), '$', parts)
        })
        .boxed()
}

fn pattern() -> BoxedStrategy<String> {
    let triple = |subjects, predicates, objects| {
        (word(subjects), word(predicates), word(objects))
            .prop_map(|(s, p, o)| format!("{s} {p} {o} ."))
    };
    let plain = triple("?a ?b ?a :x []", ":p :q :p ?c", "?a ?b ?c ?t ?e :y 2").boxed();
    let in_graph = compose(
        &[
            "GRAPH ?e { $ }",
            "GRAPH ?e { $ $ }",
            "GRAPH ?c { $ }",
            "GRAPH :e1 { $ }",
            "GRAPH fyke:knowledge { $ }",
            // Oxigraph, unlike the standard, binds a graph's name before its body.
            "GRAPH ?g { $ OPTIONAL { $ } }",
            "GRAPH ?e { { $ } UNION { $ } }",
            "GRAPH ?e { $ FILTER(?t <= #) }",
            "GRAPH ?e { $ GRAPH ?c { $ } }",
            "GRAPH ?e { }",
        ],
        plain.clone(),
    );
    let leaf = prop_oneof![
        3 => plain,
        3 => in_graph,
        2 => triple("?e ?e ?c :e2", "fyke:start fyke:end", "?t ?t ?b @2"),
        1 => triple("?e ?c", "prov:wasDerivedFrom fyke:step:A fyke:name fyke:stream fyke:query a ?b", "?e ?a :e1 :q fyke:Match"),
    ];
    let templates = &[
        "$ $",
        "$ $",
        "$ { $ }",
        "{ $ } UNION { $ }",
        "$ OPTIONAL { $ }",
        "$ OPTIONAL { $ FILTER(?t > #) }",
        "$ MINUS { $ }",
        "$ FILTER(?t >= #)",
        "$ FILTER(# < ?t && ?t <= #)",
        "$ FILTER(?t = # || % > #)",
        "$ FILTER(!(?t < #))",
        "$ ?e fyke:start ?b ; fyke:end ?t FILTER(?b <= # && ?t >= #)",
        "$ FILTER(% IN (:x, :e1, 's'))",
        "$ FILTER(% = :y || !BOUND(%))",
        "$ BIND(% AS %)",
        "$ FILTER NOT EXISTS { % :p % }",
        "$ FILTER EXISTS { GRAPH ?e { ?a :q % } }",
        "$ VALUES % { :x :e2 2 }",
        "$ VALUES (?a ?e) { (:x UNDEF) (UNDEF :e1) (:y :e2) }",
        "$ { SELECT DISTINCT % { $ } }",
        "$ OPTIONAL { SELECT ?a ?t { $ } }",
        "$ { SELECT ?e (COUNT(*) AS ?b) { $ } GROUP BY ?e }",
        "$ { SELECT ?t { ?e fyke:start ?t } ORDER BY DESC(?t) LIMIT 2 }",
        "$ % :p+ % .",
        "$ :x (:p|^:q)* % .",
        "$ % prov:wasDerivedFrom+/fyke:end % .",
    ];
    leaf.prop_recursive(3, 6, 2, |inner| compose(templates, inner)).boxed()
}

/// Puts the same dataset into an archive and into a store.
fn build(folder: &Path, knowledge: &str, entries: &[Entry], block: usize) -> (Archive, Store) {
    let (mut archive, store) =
        (Archive::create(folder).unwrap().with_block_size(block), Store::new().unwrap());
    let add = |name: Option<&Term>, triples: &[Triple]| {
        let name = name.map(|name| NamedNode::new(name.as_iri().unwrap()).unwrap());
        name.iter().for_each(|name| store.insert_named_graph(name).unwrap());
        for graph in name.map(GraphName::from).into_iter().chain([GraphName::DefaultGraph]) {
            for triple in triples {
                store.insert(triple.to_oxrdf().unwrap().as_ref().in_graph(&graph)).unwrap();
            }
        }
    };
    archive.set_knowledge(Event::new(name("k"), Time(0), triples(knowledge))).unwrap();
    add(Some(&Term::iri("urn:fyke:knowledge")), &triples(knowledge));
    let mut names: Vec<Term> = Vec::new();
    for entry in entries {
        let event = event(&entry.name, entry.times, &entry.turtle);
        let (start, end) = (Term::from(event.interval.start), Term::from(event.interval.end));
        let mut said = format!("fyke:start {start} ; fyke:end {end} ;");
        let archived = if let Some(took) = &entry.took {
            let took: Vec<Term> = took.iter().filter_map(|&at| names.get(at).cloned()).collect();
            took.iter()
                .for_each(|e| said += &format!("prov:wasDerivedFrom {e} ; fyke:step:A {e} ;"));
            said += "a fyke:Match ; fyke:query :q ; fyke:stream :q ;";
            // A match's name stands for what it took, so no two have the same.
            add_match(&mut archive, &format!("m{}", names.len()), entry.times, &took)
        } else {
            said += "fyke:stream fyke:input ;";
            let archived = archive.add_event(event.clone()).unwrap();
            if archived != event.name {
                said += &format!("fyke:name {} ;", event.name);
            }
            add(Some(&archived), event.triples());
            archived
        };
        add(Some(&archived), &[]);
        add(None, &triples(&format!("{archived} {said} .")));
        names.push(archived);
        if entry.commits {
            archive.commit(&[]).unwrap();
        }
    }
    archive.commit(&[]).unwrap();
    (archive, store)
}

fn expected(store: &Store, text: &str) -> Option<Rows> {
    // The optimiser moves filters across scopes, so the plain evaluation is the reference.
    let prepared = SparqlEvaluator::new().without_optimizations().parse_query(text).ok()?;
    let Ok(QueryResults::Solutions(solutions)) = prepared.on_store(store).execute() else {
        panic!("Oxigraph cannot answer {text}");
    };
    let row = |row: sparesults::QuerySolution| {
        row.values().iter().map(|cell| cell.as_ref().map(Term::from)).collect()
    };
    Some(solutions.map(|solution| row(solution.unwrap())).collect())
}

proptest! {
    #![proptest_config(Config {
        cases: 24,
        rng_seed: RngSeed::Fixed(4),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn queries_agree_with_oxigraph(
        knowledge in graph(),
        entries in vec(entry(), 0..14),
        block in select(vec![8, 16, 32, 1000]),
        patterns in vec(pattern(), 1..40),
    ) {
        let folder = tempfile::tempdir().unwrap();
        let (archive, store) = build(folder.path(), &knowledge, &entries, block);
        let snapshot = archive.snapshot().unwrap();
        for pattern in patterns {
            let text = format!("SELECT ?a ?b ?c ?e ?t {{ {pattern} }}");
            if let Some(mut expected) = expected(&store, &format!("{PROLOGUE} {text}")) {
                let (mut rows, _) = run(&query(&text), &snapshot, Limits::default()).unwrap();
                rows.sort();
                expected.sort();
                prop_assert_eq!(rows, expected, "{}", text);
            }
        }
    }
}
