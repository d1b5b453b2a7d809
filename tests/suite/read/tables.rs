//! CSV, TSV and JSON through mappings.

use fyke::model::Event;
use fyke::order::{Batch, FeedError, Survey, read_all};
use fyke::read::{DecimalMark, Format, Input, Mapping, Options, RejectWriter};

use super::{PREFIXES, reasons};

const MAPPING: &str = "CONSTRUCT { [] sosa:resultTime ?read_at ; :place ?place ; :heat ?v }
    WHERE { BIND(xsd:decimal(?heat) AS ?v) }";
const CLEAN: &str =
    "read at,place,heat\n2026-01-02T03:04:00,Café,1234.5\n2026-01-13T00:00:00,\"a, b\",-2\n";

fn options(mapping: &str) -> Options {
    Options { mapping: Some(format!("{PREFIXES}{mapping}").parse().unwrap()), ..Options::default() }
}

fn read(
    format: Format,
    text: impl AsRef<[u8]>,
    options: &Options,
) -> Result<Batch<Event>, FeedError> {
    read_all(Input::bytes("dir/in", format, text), options)
}

/// The values of each event.
fn values(batch: &Batch<Event>) -> Vec<String> {
    let values = |event: &Event| {
        event
            .triples()
            .iter()
            .filter_map(|triple| triple.object.lexical())
            .collect::<Vec<_>>()
            .join("|")
    };
    batch.events.iter().map(values).collect()
}

#[test]
fn a_table_as_people_save_it_gives_the_clean_result() {
    let expected = ["2026-01-02T03:04:00|Café|1234.5", "2026-01-13T00:00:00|a, b|-2"];
    let utf16 = format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_be_bytes).collect();
    let texts = [
        CLEAN,
        "Export, 2026\r\n\r\nReadAt;PLACE ;Heat;\r\n13.01.2026 00:00;a, b;-2;\r\n;;;\r\n02.01.2026 03:04;Café;1.234,50;\r\n",
        "heat\tread-at\tplace\r1,234.5\t1/2/2026 3:04 AM\tCafé\r(2)\t1/13/2026\ta, b",
        "sep=|\nread_at|place|heat\n02/01/2026 03:04| Café |1.2345E3\nread_at|place|heat\n13/01/2026| \"a, b\" |−2\n",
    ];
    for bytes in texts
        .map(|text| text.as_bytes().to_vec())
        .into_iter()
        .chain([utf16, encoding_rs::WINDOWS_1252.encode(CLEAN).0.into()])
    {
        let batch = read(Format::Csv, &bytes, &options(MAPPING)).unwrap();
        assert_eq!(
            (values(&batch), reasons(&batch)),
            (expected.map(String::from).into(), vec![]),
            "{}",
            bytes.escape_ascii()
        );
    }
}

#[test]
fn json_records_lie_in_lines_or_arrays() {
    let (a, b) = (
        r#"{"read": {"at": "2026-01-01 00:00:01"}, "heat": 1.5}"#,
        r#"{"readAt": 1767225602000, "heat": "2", "place": null}"#,
    );
    for (format, text) in [
        (Format::JsonLines, format!("{a}\r\n{b}")),
        (Format::Json, format!("{a}\n{b}\n")),
        (Format::Json, format!("[{a}, {b}]")),
        (
            Format::Json,
            format!("{{\"page\": [{{}}], \"result\": {{\"rows\": [\n{a},\n{b}]}}, \"next\": 2}}"),
        ),
        (Format::JsonLines, [a, b].join("\n").replace('{', "{\n  ")),
    ] {
        let batch = read(format, &text, &options(MAPPING)).unwrap();
        assert_eq!(values(&batch), ["2026-01-01T00:00:01|1.5", "2026-01-01T00:00:02Z|2"], "{text}");
        assert_eq!(reasons(&batch), [""; 0], "{text}");
        assert!(batch.set_aside.warnings[0].contains("?place"));
    }
}

#[test]
fn an_array_of_objects_that_is_not_read_is_reported() {
    let rows = r#""rows": [{"read_at": "2026-01-01", "place": "x", "heat": 1}]"#;
    for (members, warnings) in [
        (format!(r#""tags": ["a"], {rows}, "next": {{}}"#), 0),
        (format!(r#""old": [ {{}}], {rows}"#), 1),
        (format!(r#"{rows}, "more": [{{}}]"#), 1),
    ] {
        let batch = read(Format::Json, format!("{{{members}}}"), &options(MAPPING)).unwrap();
        assert_eq!(
            (batch.events.len(), batch.set_aside.warnings.len()),
            (1, warnings),
            "{members}"
        );
    }
}

#[test]
fn json_numbers_keep_their_digits_and_are_text_to_string_functions() {
    let mapping = "CONSTRUCT { [] sosa:resultTime ?at ; :id ?id ; :hash ?hash }
        WHERE { FILTER(CONTAINS('5 6', ?kind)) BIND(SUBSTR(SHA256(?user), 1, 8) AS ?hash) }";
    let text = r#"{"at": "2026-01-01", "id": 18446744073709551615, "kind": 5, "user": 1}"#;
    let batch = read(Format::JsonLines, text, &options(mapping)).unwrap();
    assert_eq!(values(&batch), ["2026-01-01T00:00:00|18446744073709551615|6b86b273"]);
}

#[test]
fn an_array_that_was_cut_off_is_reported() {
    for text in [r#"[{"read_at": "2026-01-01"},"#, r#"{"rows": [{"read_at": "2026-01-01"}"#] {
        let batch = read(Format::Json, text, &options(MAPPING)).unwrap();
        assert_eq!(batch.events.len(), 1);
        assert!(reasons(&batch)[0].contains("ends before its array"), "{text}");
    }
}

#[test]
fn the_file_and_the_row_are_variables_and_filters_drop_rows() {
    let mapping = "CONSTRUCT { ?row sosa:resultTime ?column1 ; :from ?file ; :n ?rownum }
        WHERE { FILTER(?column2 != 'skip') BIND(IRI(CONCAT('http://e.org/', ?column2)) AS ?row) }";
    let batch =
        read(Format::Csv, "2026-01-01,skip,0\n2026-01-02,b,0\n", &options(mapping)).unwrap();
    assert_eq!(values(&batch), ["2026-01-02T00:00:00|in|2"]);
    assert_eq!(batch.events[0].name.as_iri(), Some("http://e.org/b"));
}

#[test]
fn a_bad_row_is_set_aside_and_can_be_fed_back() {
    for (row, reason) in [
        ("2026-01-03,x,warm", "cannot make ?v of ?heat = \"warm\""),
        ("2026-01-03,\"x,1", "never closed"),
        ("2026-01-03,x,1,5", "4 cells"),
        ("2026-01-03,x", "2 cells"),
        ("Total,,3", "\"Total\" is no time"),
        (",x,3", "has no time"),
        ("03/01/2026,x,1", "--date-order"),
    ] {
        let text = CLEAN.replace("\n2026-01-13", &format!("\n{row}\n2026-01-13"));
        let batch = read(Format::Csv, text, &options(MAPPING)).unwrap();
        assert_eq!(batch.events.len(), 2, "{row}");
        assert!(
            matches!(&reasons(&batch)[..], [only] if only.starts_with("dir/in:3: ") && only.contains(reason)),
            "{:?}",
            reasons(&batch)
        );

        let mut writer = RejectWriter::new(Vec::new());
        writer.write(&batch.set_aside.rejects[0]).unwrap();
        let mended = String::from_utf8_lossy(writer.get_mut())
            .replace(&format!("\n{row}"), "\n2026-01-03,x,1");
        let batch = read(Format::Csv, mended, &options(MAPPING)).unwrap();
        assert_eq!(
            (values(&batch), reasons(&batch)),
            (vec!["2026-01-03T00:00:00|x|1".into()], vec![])
        );
    }
}

#[test]
fn what_could_be_read_in_two_ways_is_not_guessed() {
    let text = "read_at;place;heat\n2026-01-01;x;1,234\n2026-01-02;x;n/a\n";
    let batch = read(Format::Csv, text, &options(MAPPING)).unwrap();
    assert_eq!(values(&batch), ["2026-01-02T00:00:00|x"]);
    assert!(reasons(&batch)[0].contains("--decimal-mark"));
    let options = Options { decimal_mark: Some(DecimalMark::Comma), ..options(MAPPING) };
    assert_eq!(
        values(&read(Format::Csv, text, &options).unwrap())[0],
        "2026-01-01T00:00:00|x|1.234"
    );
}

#[test]
fn a_date_far_down_shows_the_order_of_all() {
    let text = format!("read_at,place,heat\n{}13/02/2026,x,1\n", "01/02/2026,x,1\n".repeat(6000));
    let batch = read(Format::Csv, text, &options(MAPPING)).unwrap();
    assert_eq!((batch.events.len(), values(&batch)[0].as_str()), (6001, "2026-02-01T00:00:00|x|1"));
}

#[test]
fn mistakes_in_a_mapping_are_named() {
    let error = |options| read(Format::Csv, CLEAN, &options).unwrap_err().to_string();
    assert!(error(Options::default()).contains("--mapping"));
    assert!(error(options(&MAPPING.replace("?heat", "?heats"))).contains("did you mean \"heat\"?"));
    assert!(error(options("CONSTRUCT { [] :heat ?heat } {}")).contains("gives its events no time"));
    for (text, message) in [
        ("SELECT * {}", "CONSTRUCT"),
        (&format!("CONSTRUCT {{}} {}", "{".repeat(9999)), "32"),
        ("CONSTRUCT {} { ?s ?p ?o }", "triple pattern"),
        ("CONSTRUCT {} { BIND(xsd:integer(?v) AS ?v) }", "reads ?v"),
        ("CONSTRUCT {} { BIND(<x:f>(?v) AS ?w) }", "no function"),
    ] {
        assert!(text.parse::<Mapping>().unwrap_err().to_string().contains(message), "{text}");
    }
}

#[test]
fn a_starter_mapping_works_as_it_is() {
    let text = "Day;Clock;Zip code;Heat (°C);ok;heat c;\n13.01.2026;10:00;0421;1,5;yes;x;\n14.01.2026;11:00;8000;2;no;y;\n";
    let survey = Survey::of(&Input::bytes("in", Format::Csv, text), &Options::default()).unwrap();
    let options =
        Options { mapping: Some(survey.starter.unwrap().parse().unwrap()), ..Options::default() };
    let batch = read(Format::Csv, text, &options).unwrap();
    assert_eq!(
        values(&batch)[0],
        "http://www.w3.org/ns/sosa/Observation|2026-01-13T10:00:00|0421|1.5|true|x"
    );
    assert_eq!((survey.events, survey.rejected), (2, 0));
}
