//! Holds the scanners of N-Quads and TriG to `oxttl`, reading whole documents strictly.

use std::path::{Path, PathBuf};

use oxrdf::dataset::CanonicalizationAlgorithm;
use oxrdf::{Dataset, GraphName, NamedOrBlankNode, Quad};
use proptest::prelude::*;

use crate::model::{Term, Triple};
use crate::read::piece::Piece;
use crate::read::source::Source;
use crate::read::{Format, Input};

fn canonical(quads: impl IntoIterator<Item = Quad>) -> Dataset {
    let mut dataset: Dataset = quads.into_iter().collect();
    dataset.canonicalize(CanonicalizationAlgorithm::Unstable);
    dataset
}

/// The quads, and the lines of the records that were set aside.
fn ours(format: Format, text: &[u8], chunk_bytes: usize) -> (Dataset, Vec<u64>) {
    let source = Source::new(&Input::bytes("in", format, text), &Default::default()).unwrap();
    let (mut quads, mut rejected) = (Vec::new(), Vec::new());
    let mut add = |triple: &Triple, graph: Option<&Term>| {
        let graph = graph.map(|name| NamedOrBlankNode::try_from(oxrdf::Term::from(name)).unwrap());
        quads.push(
            triple.to_oxrdf().unwrap().in_graph(graph.map_or(GraphName::DefaultGraph, Into::into)),
        );
    };
    for chunk in (Source { chunk_bytes, ..source }).chunks() {
        chunk.unwrap().parse(&mut |piece| match piece {
            Piece::Note(note) => add(&note.triple, None),
            Piece::Block(block) => {
                block.triples.iter().for_each(|triple| add(triple, Some(&block.name)));
                rejected.extend(block.fault.map(|reject| reject.line));
            }
            Piece::Rejected(reject) => rejected.push(reject.line),
            Piece::Warning(_) => {}
            other => panic!("{other:?}"),
        });
    }
    (canonical(quads), rejected)
}

fn nquads(text: &[u8]) -> Option<Vec<Quad>> {
    oxttl::NQuadsParser::new().for_slice(text).collect::<Result<_, _>>().ok()
}

fn trig(text: &[u8]) -> Option<Vec<Quad>> {
    let parser = oxttl::TriGParser::new().with_base_iri(super::BASE).unwrap();
    parser.for_slice(text).collect::<Result<_, _>>().ok()
}

const RESOURCE: &str = "<http://e\\.org/[ab]>|<(http://|https://e|urn:|x:|)[a/#%:?@]{0,3}(long-enough-name)?[a/#%:?@. 0é\\[^`{]{0,4}>|<http://e/\\\\u00(41|20)>|_:[ab]|_:[a0_.é-]{1,3}";
const LITERAL: &str = "\"([a é#>0.-]|\\\\[ntr\"\\\\'bx]|\\\\u(00e9|D800|\\+123)){0,4}\"(|@[a-zA-Z]{2}|@en-(GB|-ltr|-x|)|\\^\\^<http://www\\.w3\\.org/2001/XMLSchema#(integer|decimal|string|x)>|\\^\\^<[ux]:?>)";

fn line() -> impl Strategy<Value = Vec<u8>> {
    let resource = || prop_oneof![4 => "<http://e/[ab]>|_:[ab]", 1 => RESOURCE];
    let object = prop_oneof![4 => resource(), 4 => LITERAL, 1 => "<<\\( _:a <x:p> 1?\"v\" \\)>>"];
    let parts = (resource(), "<http://e/(p|pq|q)>", object, prop::option::of(resource()));
    let damage = prop::option::weighted(0.1, (any::<prop::sample::Index>(), 14..=255_u8));
    (parts, " | | | |\t|  |", "||||| # note", damage).prop_map(
        |((s, p, o, g), space, tail, damage)| {
            let terms: Vec<_> = [s, p, o].into_iter().chain(g).chain([".".into()]).collect();
            let mut line = (terms.join(&space) + &tail).into_bytes();
            if let Some((index, byte)) = damage {
                *index.get_mut(&mut line) = byte;
            }
            line
        },
    )
}

fn statement() -> impl Strategy<Value = String> {
    let object = prop::sample::select(
        &[
            ":o",
            "-1",
            "-.5",
            "1e3",
            "1.e3",
            "true",
            "<http://e/a/../b>",
            "\"1\"^^:t",
            "\"\\n\"@EN-gb",
            "[]",
            "1, :o",
            "[ a :C ; ]",
            ":a.b",
            ":a\\.",
            "1.5",
            "1",
            "<#x>",
            "\"a. }\"",
            "'#'",
            "\"\"",
            "\"\"\"a\"\n. \\\"\"\" }\"\"\"",
            "[ :p 1 ]",
            "(1 [])",
            "<<( :s :p :o )>>",
            ":o {| :p 1 |}",
            "_:b",
            "\"a\"@en",
        ][..],
    );
    let triples = ("(:s|\\[\\]|_:b|<< :s :p 1 >>) :p", object, "| # it's \\{ \\.\n| ;")
        .prop_map(|(start, object, end)| format!("{start} {object}{end}"));
    prop_oneof![
        triples.clone().prop_map(|triples| triples + " ."),
        ("(:g|GRAPH :h|\\[\\]|) ?", prop::collection::vec(triples, 0..3))
            .prop_map(|(name, all)| format!("{name}{{ {} }}", all.join(" .\n"))),
        "(@prefix : <x:[ab]#> ?\\.|[Pp]refix : <x:c>|BASE ?<http://e/[ab]>)",
    ]
}

proptest! {
    #![proptest_config(crate::seeded(400))]

    #[test]
    fn the_scanner_agrees_with_oxttl(lines in prop::collection::vec(line(), 0..8), end in "\n|\r\n", chunk_bytes in 1..600_usize) {
        let parsed: Vec<_> = lines.iter().map(|line| nquads(line)).collect();
        let wrong = (1..).zip(&parsed).filter(|(_, quads)| quads.is_none()).map(|(line, _)| line).collect();
        let expected = (canonical(parsed.into_iter().flatten().flatten()), wrong);
        prop_assert_eq!(ours(Format::NQuads, &lines.join(end.as_bytes()), chunk_bytes), expected);
    }

    #[test]
    fn damaged_trig_is_read_or_refused_as_by_oxttl(statement in statement(), at: prop::sample::Index, mark in "[]\\[{}.,;:\"<>_ a0-]?") {
        let at = at.index(statement.len());
        let text = format!("PREFIX : <x:>\n{}{mark}{}\n", &statement[..at], &statement[at + 1..]).into_bytes();
        let (quads, rejected) = ours(Format::TriG, &text, 1000);
        // A strict parser also refuses a wrong IRI that is never used, or that resolves to a right one.
        let lenient = oxttl::TriGParser::new().lenient().with_base_iri(super::BASE)?.for_slice(&text).collect::<Result<Vec<_>, _>>();
        let expected = trig(&text).or(lenient.ok().filter(|_| rejected.is_empty()));
        prop_assert_eq!(rejected.is_empty().then_some(quads), expected.map(canonical));
    }

    #[test]
    fn trig_in_chunks_agrees_with_oxttl(statements in prop::collection::vec(statement(), 0..6), gap in " |\n", chunk_bytes in 1..200_usize) {
        let text = format!("PREFIX : <x:>\n{}", statements.join(&gap)).into_bytes();
        prop_assert_eq!(ours(Format::TriG, &text, chunk_bytes), (canonical(trig(&text).unwrap()), Vec::new()));
    }
}

/// The files that a manifest of the W3C suites lists, each with whether it is well-formed.
fn suite(folder: &Path) -> Vec<(PathBuf, bool)> {
    let manifest = trig(&std::fs::read(folder.join("manifest.ttl")).unwrap()).unwrap();
    let actions = manifest.iter().filter(|quad| quad.predicate.as_str().ends_with("#action"));
    let case = |action: &Quad| {
        let is_negative = |quad: &Quad| {
            quad.subject == action.subject
                && quad.predicate == oxrdf::vocab::rdf::TYPE
                && quad.object.to_string().contains("Negative")
        };
        let name = Term::from(&action.object).as_iri().unwrap().replace(super::BASE, "");
        (folder.join(name), !manifest.iter().any(is_negative))
    };
    actions.map(case).collect()
}

#[test]
#[ignore = "needs the W3C suites, in the folder that FYKE_SUITES names"]
fn w3c_suites() {
    let root = PathBuf::from(std::env::var_os("FYKE_SUITES").unwrap()).join("w3c-rdf-tests/rdf");
    let mut failed = Vec::new();
    for entry in walkdir::WalkDir::new(root).sort_by_file_name() {
        let folder = entry.unwrap().into_path();
        let (format, reference): (_, fn(&[u8]) -> _) = match folder.to_string_lossy() {
            _ if !folder.join("manifest.ttl").exists() => continue,
            path if path.contains("rdf-n-") => (Format::NQuads, nquads),
            path if path.contains("rdf-trig") || path.contains("rdf-turtle") => {
                (Format::TriG, trig)
            }
            _ => continue,
        };
        let cases = suite(&folder);
        println!("{}: {} cases", folder.display(), cases.len());
        for (path, is_valid) in cases {
            let text = std::fs::read(&path).unwrap();
            let (quads, rejected) = ours(format, &text, 64);
            if rejected.is_empty() != is_valid
                || is_valid && Some(quads) != reference(&text).map(canonical)
            {
                failed.push(path);
            }
        }
    }
    // Turtle is read as TriG, so a graph in a file that is named as Turtle is no mistake.
    failed.retain(|path| !path.ends_with("turtle-syntax-bad-struct-01.ttl"));
    assert_eq!(failed, Vec::<PathBuf>::new());
}
