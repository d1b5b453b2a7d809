//! Which statements make up an event, and what is set aside.

use fyke::read::{Format, Options, RejectWriter};

use super::{PREFIXES, outline, read, read_with, reasons};

#[test]
fn graphs_find_their_times_in_every_layout() {
    for (text, expected) in [
        (":a AT @1 . :a { :s :v 1 } :b AT @2 . :b { :s :v 2 }", "a@1[1] b@2[2]"),
        (":a { :s :v 1 } :a AT @1 . :b { :s :v 2 } :b AT @2 .", "a@1[1] b@2[2]"),
        (":b { :s :v 2 } :a { :s :v 1 } :a AT @1 . :b AT @2 .", "a@1[1] b@2[2]"),
        (":a AT @1 . :a { :s :v 1 } :b AT @2 . :b { :s :v 2 } :a { :s :v 3 }", "a@1[1, 3] b@2[2]"),
        (":g AT @1 . :g { :s :v 1 } :g AT @2 . :g { :s :v 2 }", "g@1[1] g@2[2]"),
        (":g { :s :v 1 } :g AT @1 . :g { :s :v 2 } :g AT @2 .", "g@1[1] g@2[2]"),
        (":g {} :g AT @1 . :g { :s :v 2 } :g AT @2 .", "g@1[] g@2[2]"),
        (":g AT @1 . :g {} :g AT @2 . :g { :s :v 2 }", "g@1[] g@2[2]"),
        (
            ":g { :s :v 1 ; sosa:resultTime @2 } :g { :s :v 2 ; sosa:resultTime @1 }",
            "g@1[2] g@2[1]",
        ),
        (":a { :s :v 1 } :a AT @1 . :a { :s :v 2 }", "a@1[1, 2]"),
        (
            ":a { :s :v 1 ; sosa:resultTime @5 } :b AT @2 . :b { :s :v 2 } :a AT @1 .",
            "a@1[1] b@2[2]",
        ),
        (
            ":a time:hasTime :t . :a { :s :v 1 } :b time:hasTime :t . :b { :s :v 2 } :t time:inXSDDateTime @3 .",
            "a@3[1] b@3[2]",
        ),
        (":a AT @1 ; :by [ :v 7 ] . GRAPH :a { :s :v 1 }", "a@1[1, 7]"),
        (
            ":b AT @1 . :b { :s :v 2 } :a AT @1 . :a { :s :v 1 } :c AT @0 . :c {}",
            "c@0[] b@1[2] a@1[1]",
        ),
    ] {
        let batch = read(Format::TriG, text);
        assert_eq!(outline(&batch), expected, "{text}");
        assert_eq!(batch.set_aside, Default::default(), "{text}");
    }
}

#[test]
fn without_graphs_each_resource_with_a_time_is_an_event() {
    for (text, expected) in [
        (":b :v 2 ; sosa:resultTime @2 . :a :v 1 ; sosa:resultTime @1 .", "a@1[1] b@2[2]"),
        (":a :v 1 . :b :v 2 ; sosa:resultTime @2 . :a sosa:resultTime @1 .", "a@1[1] b@2[2]"),
        ("[ :v 1 ; :r [ :v 2 ] ; sosa:resultTime @1 ] .", "_@1[1, 2]"),
        (":a sosa:hasResult :r ; sosa:resultTime @1 . :r :v 5 ; sosa:isResultOf :a .", "a@1[5]"),
        (
            ":a :v 1 ; sosa:resultTime @1 . :b :v 2 ; :after :a ; sosa:resultTime @2 .",
            "a@1[1] b@2[2]",
        ),
        (":s :w 9 ; :made :a, :b . :a :v 1 ; AT @1 . :b :v 2 ; AT @2 .", "a@1[1, 9] b@2[2, 9]"),
        ("_:a :v 1 ; AT @1 . _:b :v 2 ; :after _:a ; AT @2 .", "_@1[1] _@2[2]"),
        (":a AT @1 ; :result [ :v 5 ; AT @1 ] .", "a@1[5]"),
        (":o :v 1 ; AT @1 . :o :v 2 ; AT @2 .", "o@1[1] o@2[2]"),
        (":o :v 1 ; AT @2 .\n:o :w 2 ; AT @1 ; :v 3 .\n:s :v 9 ; :of :o .", "o@1[2, 3] o@2[1, 9]"),
        (":o AT @1 .\n:o :v 1 .\n:o AT @2 .\n:o :v 2 .", "o@1[1] o@2[2]"),
        (":a :v 1 ; sosa:phenomenonTime :t . :t time:inXSDDateTime @4 .", "a@4[1]"),
        (
            "PREFIX ldes: <https://w3id.org/ldes#> PREFIX tree: <https://w3id.org/tree#>
             :s ldes:timestampPath :when ; tree:member :a, :b ; tree:view :page .
             :page tree:relation [ tree:value @9 ] .
             :a :v 1 ; :when @2 ; AT @7 . :b :v 2 ; :when @1 .",
            "b@1[2] a@2[1]",
        ),
    ] {
        let batch = read(Format::Turtle, text);
        assert_eq!(outline(&batch), expected, "{text}");
        assert_eq!(batch.set_aside, Default::default(), "{text}");
    }
}

#[test]
fn statements_outside_events_are_counted() {
    let batch = read(Format::TriG, "\n:data :by :us ; :licence :free .\n:a AT @1 . :a { :s :v 1 }");
    assert_eq!(outline(&batch), "a@1[1]");
    let unused = batch.set_aside.unused.unwrap();
    assert_eq!((unused.line, unused.count), (2, 2));
}

#[test]
fn a_mistake_costs_only_its_own_event() {
    for (middle, reason) in [
        (":x AT @2 .\n:x { :s :v }", "in:3: "),
        (":x AT @2 .\n:x {\n:s :v 1 .\n:s no:v 1 }", "in:5: The prefix no: has not been declared"),
        (":x AT @2 .\n:x { :s :v \"open }", "in:3: a string has no closing quote"),
        (":x AT @2 .\n:x { :s :v <open }", "in:3: an IRI has a space"),
        (":x AT @2 .\n:x { :s :v 1 .", "in:3: this graph has no closing"),
        (":x AT @2 .\n:x { :s :v <http://e.org/%zz> }", "is not an IRI"),
        (":x AT @2 .\n:x { :s :v \"\\U1\" }", "in:3: "),
        (":x AT \"soon\" . :x { :s :v 2 }", "\"soon\" is no time"),
        (":x { :s :seen @2 }", "choose among <http://e.org/seen> with --time-property"),
        (":x { :s :v 2 }", "<http://e.org/x> has no time"),
        (&format!(":x AT @2 . :x {{ :s :v {}1{} }}", "(".repeat(99), ")".repeat(99)), "nesting"),
    ] {
        let batch = read(
            Format::TriG,
            &format!(":a AT @1 . :a {{ :s :v 1 }}\n{middle}\n:b AT @3 .\n:b {{ :s :v 3 }}"),
        );
        assert_eq!(outline(&batch), "a@1[1] b@3[3]", "{middle}");
        assert!(
            matches!(&reasons(&batch)[..], [only] if only.contains(reason)),
            "{:?}",
            reasons(&batch)
        );
    }
}

#[test]
fn a_mistake_under_a_reused_name_is_charged_to_its_own_event() {
    let batch = read(
        Format::TriG,
        ":g { :s :v 1 } :g AT @1 . :g { :s } :g AT @2 . :g { :s :v 3 } :g AT @3 .",
    );
    assert_eq!((outline(&batch).as_str(), reasons(&batch).len()), ("g@1[1] g@3[3]", 1));
}

#[test]
fn a_broken_quad_is_set_aside_with_the_rest_of_its_event() {
    let time = |name| {
        format!(
            "<http://e.org/{name}> <http://www.w3.org/ns/prov#atTime> \"2026-01-01T00:00:01Z\" .\n"
        )
    };
    let quad = |value, name| format!("<x:s> <x:v> {value} <http://e.org/{name}> .\n");
    let text = [
        time("a"),
        quad("\"1\"", "a"),
        quad("oops", "a"),
        time("b"),
        "junk\n".into(),
        quad("\"2\"", "b"),
    ];
    let batch = read_with(Format::NQuads, text.concat(), &Options::default());
    assert_eq!(outline(&batch), "b@1[2]");
    let mut rejects = batch.set_aside.rejects;
    rejects.sort_by_key(|reject| reject.line);
    assert_eq!(rejects.iter().map(|reject| reject.line).collect::<Vec<_>>(), [3, 5]);
    assert_eq!(rejects[0].text, text[..3].concat().trim_end());
}

#[test]
fn a_resource_like_the_events_but_with_no_time_is_set_aside() {
    let batch = read(
        Format::Turtle,
        ":s :made :a, :x . :a a :Reading ; :v 1 ; AT @1 .\n:x a :Reading ; :v 2 .",
    );
    assert_eq!(outline(&batch), "a@1[1]");
    assert!(reasons(&batch)[0].starts_with("in:2: the resource <http://e.org/x> has no time"));
}

#[test]
fn rejects_can_be_mended_and_read_again() {
    let batch =
        read(Format::TriG, ":a AT @1 . :a { :s :v 1 ; :v oops }\n:b AT \"soon\" . :b { :s :v 2 }");
    let mut writer = RejectWriter::new(Vec::new());
    batch.set_aside.rejects.iter().for_each(|reject| writer.write(reject).unwrap());
    let text = String::from_utf8_lossy(writer.get_mut())
        .replace("oops", "5")
        .replace("soon", "2026-01-01T00:00:02Z");
    assert_eq!(outline(&read_with(Format::TriG, text, &Options::default())), "a@1[1, 5] b@2[2]");
}

#[test]
fn blank_nodes_have_the_same_labels_on_every_read() {
    let text = "[] { _:x :v [ :v (1) ] ; sosa:resultTime @1 } _:g AT @2 . _:g { _:x :v [] }";
    let events = read(Format::TriG, text).events;
    assert_eq!(events, read(Format::TriG, text).events);
    let shared = &events[1].triples()[0];
    assert!(events[0].triples().iter().any(|triple| triple.subject == shared.subject));
    assert!(events[0].triples().iter().all(|triple| triple.object != shared.object));
}

#[test]
fn packed_and_marked_files_read_as_plain_ones() {
    use std::io::Write;
    let text =
        format!("{PREFIXES}:a prov:atTime \"2026-01-01T00:00:01Z\" . :a {{ :s :v 1, \"é\" }}");
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    gzip.write_all(text.as_bytes()).unwrap();
    let utf16 = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [
        gzip.finish().unwrap(),
        zstd::encode_all(text.as_bytes(), 0).unwrap(),
        format!("\u{feff}{text}").into(),
        utf16,
    ] {
        assert_eq!(outline(&read_with(Format::TriG, bytes, &Options::default())), "a@1[1]");
    }
}
