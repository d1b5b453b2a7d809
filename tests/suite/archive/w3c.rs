//! The W3C's query evaluation suites, over an archive. Every case that Oxigraph passes must pass.
//!
//! `FYKE_SUITES=DIR cargo test -- --ignored w3c`, where `DIR/w3c-rdf-tests` is a copy of
//! <https://github.com/w3c/rdf-tests>.

use std::fs;

use oxigraph::sparql::{QueryResults, SparqlEvaluator};
use oxigraph::store::Store;
use oxrdf::dataset::CanonicalizationAlgorithm;
use oxrdfio::{RdfFormat, RdfParser};
use sparesults::{QueryResultsFormat, QueryResultsParser, SliceQueryResultsParserOutput as Parsed};

use super::*;
use fyke::archive::Form;
use fyke::model::Graph;

const MANIFEST: &str = "http://www.w3.org/2001/sw/DataAccess/tests/test-manifest#";
const ACTION: &str = "http://www.w3.org/2001/sw/DataAccess/tests/test-query#";
const RESULTS: &str = "http://www.w3.org/2001/sw/DataAccess/tests/result-set#";

/// Each solution's variables and values. A boolean or a triple is a solution too.
type Solutions = Vec<Vec<(String, Term)>>;

fn bytes(url: &Term) -> Vec<u8> {
    fs::read(url.as_iri().unwrap().strip_prefix("file://").unwrap()).unwrap()
}

fn extension(url: &Term) -> &str {
    url.as_iri().unwrap().rsplit('.').next().unwrap()
}

fn load(url: &Term) -> Graph {
    let parser = RdfParser::from_format(RdfFormat::from_extension(extension(url)).unwrap());
    let parser = parser.with_base_iri(url.as_iri().unwrap()).unwrap().rename_blank_nodes();
    let bytes = bytes(url);
    parser
        .for_slice(&bytes)
        .map(|quad| oxrdf::TripleRef::from(quad.unwrap().as_ref()).into())
        .collect()
}

fn values(graph: &Graph, subject: Option<&Term>, namespace: &str, local: &str) -> Vec<Term> {
    let predicate = Term::iri(&format!("{namespace}{local}"));
    graph.matching([subject, Some(&predicate), None]).map(|triple| triple.object.clone()).collect()
}

fn named<C: Into<Option<Term>>>(
    columns: &[impl AsRef<str>],
    cells: impl IntoIterator<Item = C>,
) -> Vec<(String, Term)> {
    let bound = |(column, cell): (_, C)| Some((AsRef::<str>::as_ref(column).into(), cell.into()?));
    columns.iter().zip(cells).filter_map(bound).collect()
}

fn of_triple(triple: &Triple) -> Vec<(String, Term)> {
    named(&["s", "p", "o"], triple.terms().map(Term::clone))
}

fn of_solution(solution: sparesults::QuerySolution) -> Vec<(String, Term)> {
    solution.iter().map(|(variable, value)| (variable.as_str().into(), value.into())).collect()
}

fn published(url: &Term) -> Solutions {
    if let Some(format) = QueryResultsFormat::from_extension(extension(url)) {
        return match QueryResultsParser::from_format(format).for_slice(&bytes(url)).unwrap() {
            Parsed::Boolean(holds) => vec![named(&["holds"], [Term::from(holds)])],
            Parsed::Solutions(rows) => rows.map(|row| of_solution(row.unwrap())).collect(),
        };
    }
    let graph = load(url);
    let of = |subject, local| values(&graph, subject, RESULTS, local);
    if let Some(holds) = of(None, "boolean").pop() {
        return vec![named(&["holds"], [holds])];
    }
    if graph.estimate([None, None, Some(&Term::iri(&format!("{RESULTS}ResultSet")))]) == 0 {
        return graph.iter().map(of_triple).collect();
    }
    let of = |subject: &Term, local| values(&graph, Some(subject), RESULTS, local);
    let mut solutions = values(&graph, None, RESULTS, "solution");
    solutions.sort_by_key(|solution| of(solution, "index"));
    let binding = |binding: &Term| {
        (of(binding, "variable")[0].as_string().unwrap().into(), of(binding, "value").remove(0))
    };
    solutions.iter().map(|solution| of(solution, "binding").iter().map(binding).collect()).collect()
}

/// A form that is equal for answers that differ only in blank nodes and in the spelling of values.
fn canonical(solutions: Solutions, is_ordered: bool) -> oxrdf::Graph {
    let mut graph = oxrdf::Graph::new();
    for (index, mut solution) in solutions.into_iter().enumerate() {
        let row = oxrdf::BlankNode::default();
        solution.push(("row".into(), (if is_ordered { index as i64 } else { 0 }).into()));
        for (variable, value) in solution {
            let value =
                oxrdf::Term::from(spareval::ExpressionTerm::from(oxrdf::Term::from(&value)));
            let predicate = oxrdf::NamedNode::new_unchecked(format!("urn:x:{variable}"));
            graph.insert(&oxrdf::Triple::new(row.clone(), predicate, value));
        }
    }
    graph.canonicalize(CanonicalizationAlgorithm::Unstable);
    graph
}

struct Case {
    text: String,
    default: Vec<Triple>,
    graphs: Vec<(Term, Vec<Triple>)>,
    has_from: bool,
}

impl Case {
    fn read(manifest: &Graph, action: &Term) -> Option<Self> {
        let of = |local| values(manifest, Some(action), ACTION, local);
        let url = of("query").pop()?;
        let text = format!("BASE {url} {}", String::from_utf8(bytes(&url)).unwrap());
        let from = spargebra::SparqlParser::new().parse_query(&text).ok()?.dataset().cloned();
        let mut names = of("graphData");
        for from in from.iter() {
            names.extend(from.default.iter().chain(from.named.iter().flatten()).map(Term::from));
        }
        names.sort();
        names.dedup();
        let list = |url: &Term| load(url).iter().cloned().collect::<Vec<_>>();
        let graphs = names.into_iter().map(|name| (name.clone(), list(&name))).collect();
        Some(Self {
            text,
            default: of("data").iter().flat_map(list).collect(),
            graphs,
            has_from: from.is_some(),
        })
    }

    fn oxigraphs(&self) -> Option<Solutions> {
        let store = Store::new().unwrap();
        let graph = |name: &Term| oxrdf::NamedNode::new_unchecked(name.as_iri().unwrap()).into();
        let graphs = self.graphs.iter().map(|(name, triples)| (graph(name), triples));
        for (name, triples) in graphs.chain([(oxrdf::GraphName::DefaultGraph, &self.default)]) {
            store
                .extend(triples.iter().map(|t| t.to_oxrdf().unwrap().in_graph(name.clone())))
                .unwrap();
        }
        match SparqlEvaluator::new()
            .parse_query(&self.text)
            .ok()?
            .on_store(&store)
            .execute()
            .ok()?
        {
            QueryResults::Boolean(holds) => Some(vec![named(&["holds"], [Term::from(holds)])]),
            QueryResults::Solutions(rows) => rows.map(|row| row.ok().map(of_solution)).collect(),
            QueryResults::Graph(triples) => {
                triples.map(|t| Some(of_triple(&t.ok()?.as_ref().into()))).collect()
            }
        }
    }

    /// The case's default graph is the knowledge. With no other graph in the archive, that is all
    /// of its default graph; otherwise the dataset is named, as the SPARQL Protocol would.
    fn ours(&self) -> Option<Solutions> {
        let folder = tempfile::tempdir().unwrap();
        let mut archive = Archive::create(&folder).unwrap().with_block_size(8);
        archive.set_knowledge(Event::new(name("k"), Time(0), self.default.clone())).unwrap();
        for (name, triples) in &self.graphs {
            archive
                .add_event(Arc::new(Event::new(name.clone(), Time(0), triples.clone())))
                .unwrap();
        }
        archive.close().unwrap();
        let mut query =
            Query::parse(&fyke::QueryText::new("case", &self.text), &Functions::default()).ok()?;
        if !self.has_from && (!self.graphs.is_empty() || self.text.to_uppercase().contains("GRAPH"))
        {
            let names = self.graphs.iter().map(|(name, _)| name.clone()).collect();
            query = query.with_dataset(vec![Term::iri("urn:fyke:knowledge")], Some(names));
        }
        let (rows, _) = run(&query, &Snapshot::open(&folder).unwrap(), Limits::default()).ok()?;
        let row = |row| match query.form() {
            Form::Select(columns) => named(columns, row),
            Form::Ask => named(&["holds"], row),
            Form::Graph => named(&["s", "p", "o"], row),
        };
        Some(rows.into_iter().map(row).collect())
    }
}

/// The manifests that one includes, at any depth.
fn manifests(url: &Term) -> Vec<Graph> {
    let manifest = load(url);
    let items = values(&manifest, None, "http://www.w3.org/1999/02/22-rdf-syntax-ns#", "first");
    let included =
        items.iter().filter(|item| item.as_iri().is_some_and(|iri| iri.ends_with("manifest.ttl")));
    included.flat_map(manifests).chain([manifest]).collect()
}

#[test]
#[ignore = "needs the W3C suites in FYKE_SUITES"]
fn the_w3c_query_evaluation_suites() {
    let suites = fs::canonicalize(std::env::var("FYKE_SUITES").unwrap()).unwrap();
    let roots = ["sparql10/manifest-evaluation.ttl", "sparql11/manifest-sparql11-query.ttl"];
    let url = |root| Term::iri(&format!("file://{}/w3c-rdf-tests/sparql/{root}", suites.display()));
    let (mut cases, mut passed, mut failures) = (0, [0, 0], Vec::new());
    for manifest in roots.map(url).iter().flat_map(manifests) {
        for Triple { subject: test, object: result, .. } in
            manifest.matching([None, Some(&Term::iri(&format!("{MANIFEST}result"))), None])
        {
            cases += 1;
            let Some(case) =
                Case::read(&manifest, &values(&manifest, Some(test), MANIFEST, "action")[0])
            else {
                continue;
            };
            let is_ordered = case
                .text
                .rsplit('}')
                .next()
                .is_some_and(|tail| tail.to_uppercase().contains("ORDER BY"));
            let lax = !values(&manifest, Some(test), MANIFEST, "resultCardinality").is_empty();
            let form = |mut solutions: Solutions| {
                if lax {
                    solutions.iter_mut().for_each(|solution| solution.sort());
                    solutions.sort();
                    solutions.dedup();
                }
                canonical(solutions, is_ordered)
            };
            let expected = Some(form(published(result)));
            let [ours, theirs] =
                [case.ours(), case.oxigraphs()].map(|answer| answer.map(form) == expected);
            passed = [passed[0] + u32::from(ours), passed[1] + u32::from(theirs)];
            if !ours {
                println!("{} {test}", if theirs { "FAILED" } else { "neither passes" });
                failures.extend(theirs.then(|| test.clone()));
            }
        }
    }
    println!("of {cases} cases, Fyke passes {} and Oxigraph {}", passed[0], passed[1]);
    assert!(cases > 400 && failures.is_empty(), "{failures:#?}");
}
