//! JSON-LD, RDF/XML, RDF Messages and RDF 1.2.

use std::sync::Arc;

use fyke::order::read_all;
use fyke::read::{Format, Input, Options};

use super::{outline, read, read_with, reasons};

const CONTEXT: &str = r#"{"@vocab": "http://e.org/", "@base": "http://e.org/", "at": "http://www.w3.org/ns/prov#generatedAtTime"}"#;

fn json(format: Format, text: &str) -> fyke::order::Batch<fyke::model::Event> {
    let text = text
        .replace("CONTEXT", &format!("\"@context\": {CONTEXT}"))
        .replace("AT ", "\"at\": \"2026-01-01T00:00:0");
    read_with(format, text, &Options::default())
}

#[test]
fn json_ld_in_every_shape() {
    let (a, b) = (
        r#""@id": "a", AT 1Z", "@graph": [{"v": 1}]"#,
        r#""@graph": {"v": 2}, "@id": "b", AT 2Z""#,
    );
    let (c, d) = (r#""@id": "a", AT 1Z", "r": {"v": 1}"#, r#""@id": "b", AT 2Z", "v": 2"#);
    for (one, other) in [(a, b), (c, d)] {
        for (format, text) in [
            (Format::JsonLines, format!("{{CONTEXT, {other}}}\n\n{{CONTEXT, {one}}}")),
            (Format::JsonLd, format!("{{CONTEXT, {one}}}\n{{CONTEXT, {other}}}\n")),
            (Format::Json, format!("[\n{{CONTEXT, {one}}},\n{{CONTEXT, {other}}}\n]")),
            (Format::JsonLd, format!("{{CONTEXT, \"@graph\": [\n{{{one}}},\n{{{other}}}]}}")),
            (Format::JsonLd, format!("{{\"@graph\": [{{{one}}}, {{{other}}}], CONTEXT}}")),
            (Format::JsonLines, format!("{{\"@graph\": [{{{one}}}, {{{other}}}], CONTEXT}}")),
        ] {
            let batch = json(format, &text);
            assert_eq!(
                (outline(&batch).as_str(), reasons(&batch)),
                ("a@1[1] b@2[2]", vec![]),
                "{text}"
            );
        }
    }
}

#[test]
fn records_that_share_a_context_give_what_each_gives_alone() {
    let plain = r#""@id": "a", AT 1Z", "r": [{"v": 1}, {"@id": "_:x", "v": 2}]}"#;
    for other in [
        plain,
        r#""@graph": [{"@id": "b", AT 2Z", "v": 3}]}"#,
        r#""@id": "g", AT 2Z", "@graph": [{"v": 3}]}"#,
        r#""@id": "b", AT 2Z", "urn:fyke:record": 0}"#,
        r#""@id": "b", "@context": {}, AT 2Z"}"#,
        r#""@id": 5}"#,
        r#""v": [{}"#,
        r#""v": 1}, {"v": 2}"#,
    ] {
        // The place of a space is enough to keep records apart.
        let [together, alone] = ["{ CONTEXT,", "{CONTEXT ,"].map(|head| {
            let text = format!("{{ CONTEXT,{plain}\n{head}{other}\n{{ CONTEXT,{plain}\n");
            let batch = json(Format::JsonLines, &text);
            // The labels of blank nodes begin with a hash of the file.
            let (file, events) =
                (regex::Regex::new("_:b.{12}").unwrap(), format!("{:?}", batch.events));
            (batch.set_aside.rejects.len(), file.replace_all(&events, "_:").into_owned())
        });
        assert!(alone.1.contains("<http://e.org/a>"));
        assert_eq!(together, alone, "{other}");
    }
}

#[test]
fn a_bad_record_of_json_ld_costs_no_other() {
    let deep = format!("{{\"v\": {}", "[".repeat(100));
    for bad in
        ["{\"@id\": ", "{\"plain\": 1}", "{CONTEXT, \"@id\": \"http://e.org/a b\", AT 2Z\"}", &deep]
    {
        let batch = json(
            Format::JsonLines,
            &format!(
                "{{CONTEXT, \"@id\": \"a\", AT 1Z\"}}\n{bad}\n{{CONTEXT, \"@id\": \"b\", AT 3Z\"}}"
            ),
        );
        assert_eq!(outline(&batch), "a@1[] b@3[]");
        assert!(matches!(&reasons(&batch)[..], [only] if only.starts_with("in:2: ")), "{bad}");
    }
}

#[test]
fn a_remote_context_is_supplied_and_not_fetched() {
    let text = r#"{"@context": "https://e.org/context", "@id": "http://e.org/a", "at": "2026-01-01T00:00:01Z", "v": 1}"#;
    let batch = read_with(Format::JsonLd, text, &Options::default());
    assert!(
        reasons(&batch)[0].contains("--context https://e.org/context=FILE"),
        "{:?}",
        reasons(&batch)
    );
    let saved = ("https://e.org/context".into(), format!("{{\"@context\": {CONTEXT}}}").into());
    let options = Options { contexts: Arc::new([saved].into()), ..Options::default() };
    assert_eq!(outline(&read_with(Format::JsonLd, text, &options)), "a@1[1]");
}

#[test]
fn rdf_xml() {
    let document = |doctype: &str, value: &str| {
        format!(
            r#"<?xml version="1.0"?>{doctype}
            <rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns="http://e.org/" xmlns:sosa="http://www.w3.org/ns/sosa/">
              <Reading rdf:about="http://e.org/b"><v>{value}</v><sosa:resultTime>2026-01-01T00:00:02Z</sosa:resultTime></Reading>
              <Reading><r rdf:parseType="Resource"><v>1</v></r><sosa:resultTime>2026-01-01T00:00:01Z</sosa:resultTime></Reading>
            </rdf:RDF>"#
        )
    };
    let read = |text: String| read_with(Format::RdfXml, text, &Options::default());
    assert_eq!(
        outline(&read(document("<!DOCTYPE r [<!ENTITY two \"2\">]>", "&two;"))),
        "_@1[1] b@2[2]"
    );
    let laughs: String = (1..30)
        .map(|n| format!("<!ENTITY e{n} \"{}\">", format!("&e{};", n - 1).repeat(9)))
        .collect();
    let batch = read(document(&format!("<!DOCTYPE r [<!ENTITY e0 \"ha\">{laughs}]>"), "2"));
    assert!(reasons(&batch)[0].contains("entities"));
    assert!(reasons(&read(document("", &"<R><v>".repeat(99))))[0].contains("nesting"));
}

#[test]
fn each_message_is_an_event_with_blank_nodes_of_its_own() {
    let text = "\nVERSION \"1.2-messages\"\n_:o :v 1 ; AT @1 . :other :v 5 .\nMESSAGE\nMESSAGE\n_:o :v 2 ; AT @2 .\n@message .\n:g AT @3 . :g { :s :v 3 }";
    let batch = read(Format::TriG, text);
    assert_eq!((outline(&batch).as_str(), reasons(&batch)), ("_@1[1, 5] _@2[2] g@3[3]", vec![]));
    assert_ne!(batch.events[0].name, batch.events[1].name);

    let message = |second| {
        format!(
            "_:o <http://www.w3.org/ns/sosa/resultTime> \"2026-01-01T00:00:0{second}Z\" .\n<x:s> <x:v> \"{second}\" .\n"
        )
    };
    let text = format!("VERSION \"1.2-messages\"\n{}MESSAGE\n{}", message(2), message(1));
    assert_eq!(outline(&read_with(Format::NTriples, text, &Options::default())), "_@1[1] _@2[2]");
}

#[test]
fn rdf_1_2_terms_pass_through_a_sort() {
    let batch = read(
        Format::TriG,
        ":b AT @2 . :b { :s :says <<( :x :v \"hi\"@en--ltr )>> } :a AT @1 . :a {}",
    );
    assert_eq!(
        batch.events[1].triples()[0].object.to_string(),
        "<<( <http://e.org/x> <http://e.org/v> \"hi\"@en--ltr )>>"
    );
}

#[test]
fn a_folder_is_read_by_path_and_says_what_it_passes_over() {
    let folder = tempfile::tempdir().unwrap();
    let event = |name: &str, second| {
        format!(
            "<http://e.org/{name}> <http://www.w3.org/ns/prov#atTime> \"2026-01-01T00:00:0{second}Z\" .\n"
        )
    };
    for (file, text) in [
        ("2.nt", event("c", 2)),
        ("1.TTL", event("b", 2)),
        ("3.nq", event("a", 1)),
        ("notes.txt", String::new()),
        (".hidden.nt", event("x", 0)),
    ] {
        std::fs::write(folder.path().join(file), text).unwrap();
    }
    let batch = read_all(Input::path(folder.path()), &Options::default()).unwrap();
    assert_eq!(outline(&batch), "a@1[] b@2[] c@2[]");
    assert!(matches!(&batch.set_aside.warnings[..], [only] if only.contains("notes.txt")));
}

#[test]
fn a_format_is_told_from_the_contents() {
    let folder = tempfile::tempdir().unwrap();
    let time = "<http://e.org/a> <http://www.w3.org/ns/prov#atTime> \"2026-01-01T00:00:01Z\" .\n";
    for text in [
        format!("{time}<oops .\n<x:s> <x:v> \"1\" <http://e.org/a> .\n"),
        format!("{time}<http://e.org/a> {{ <x:s> <x:v> 1 }}"),
        format!(
            "{{\"@context\": {CONTEXT}, \"@id\": \"a\", \"at\": \"2026-01-01T00:00:01Z\", \"v\": 1}}"
        ),
    ] {
        let path = folder.path().join("events");
        std::fs::write(&path, &text).unwrap();
        assert_eq!(
            outline(&read_all(Input::path(path), &Options::default()).unwrap()),
            "a@1[1]",
            "{text}"
        );
    }
}
