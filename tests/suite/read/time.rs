//! The ways to state an event's time.

use fyke::read::{DateOrder, Format, Options};

use super::{PREFIXES, expand, read_with, reasons};

/// The interval of the only event, or the reason why there is none.
fn time(text: &str, options: &Options) -> String {
    let batch = read_with(Format::TriG, format!("{PREFIXES}{}", expand(text)), options);
    match &batch.events[..] {
        [event] if event.interval.start == event.interval.end => event.interval.end.to_string(),
        [event] => format!("{} {}", event.interval.start, event.interval.end),
        _ => reasons(&batch).join("\n"),
    }
}

#[test]
fn properties() {
    for (text, expected) in [
        (":g prov:startedAtTime @1 ; prov:endedAtTime @3 . :g {}", "01Z 03Z"),
        (":g prov:startedAtTime @1 . :g { :s :v 1 } :g prov:endedAtTime @3 .", "01Z 03Z"),
        (":g fyke:start @1 ; fyke:end @2 ; AT @9 . :g {}", "01Z 02Z"),
        (
            ":g prov:startedAtTime @1 ; time:hasXSDDuration \"PT4S\"^^xsd:duration . :g {}",
            "01Z 05Z",
        ),
        (
            ":g time:hasTime [ time:hasBeginning [ time:inXSDDateTime @1 ] ; time:hasEnd [ time:inXSDDateTime @2 ] ] . :g {}",
            "01Z 02Z",
        ),
        (
            ":g time:hasBeginning [ time:inXSDDateTime @1 ] ; time:hasDuration [ time:numericDuration 2 ; time:unitType time:unitSecond ] . :g {}",
            "01Z 03Z",
        ),
        (":g { :a sosa:resultTime @1 . :b sosa:resultTime @4 }", "01Z 04Z"),
        (":g { :a sosa:resultTime @4 ; sosa:phenomenonTime @1 }", "04Z"),
        (":g { :a :timestamp @4 ; :time 12 }", "04Z"),
        (":g AT \"2026-01-01\"^^xsd:date . :g {}", "00Z"),
        (":g AT @1 ; prov:atTime @2 . :g {}", "several properties could be its time"),
        (":g AT @1, @2 . :g {}", "two different times"),
        (":g prov:startedAtTime @3 ; prov:endedAtTime @1 . :g {}", "before its start"),
    ] {
        let found = time(text, &Options::default()).replace("2026-01-01T00:00:", "");
        assert!(
            found == expected || expected.len() > 9 && found.contains(expected),
            "{text}: {found}"
        );
    }
}

#[test]
fn paths() {
    let text = ":g AT @9 . :g { :s :when [ :is @1 ] ; :then @2 . :x :of :s ; :is @3 }";
    for (path, second) in [
        ("<http://e.org/when>/<http://e.org/is>", 1),
        ("http://e.org/then", 2),
        ("^<http://e.org/of>+/(<http://e.org/is>|prov:no)", 3),
    ] {
        let options = Options { time_property: Some(path.parse().unwrap()), ..Options::default() };
        assert_eq!(time(text, &options), format!("2026-01-01T00:00:0{second}Z"));
    }
}

#[test]
fn spellings() {
    let spelled =
        |text: &str, options: &Options| time(&format!(":g AT \"{text}\" . :g {{}}"), options);
    for text in [
        "2026-01-31 14:05:00",
        "2026/1/31 14:05",
        "31.01.2026 14:05:00",
        "31/01/2026 14:05",
        "1/31/26 2:05 PM",
        "31-Jan-2026 14:05",
        "January 31st, 2026 2:05pm",
        "Sat, 31 Jan 2026 15:05:00 +0100",
        "31/Jan/2026:14:05:00 +0000",
        "20260131T140500Z",
        "20260131140500",
        "2026-01-31 14:05:00,000 UTC",
        "2026-01-31 16:05:00+02",
        "1769868300",
        "1769868300.0",
        "1769868300000",
        "1769868300000000",
        "1769868300000000000",
    ] {
        assert_eq!(spelled(text, &Options::default()), "2026-01-31T14:05:00Z", "{text}");
    }
    for text in ["2026-02-30", "14:05", "46053", "2026-01-31 25:00", "2026-01-31 14:05 CET"] {
        assert!(spelled(text, &Options::default()).contains("is no time"), "{text}");
    }
    assert!(spelled("01/02/2026", &Options::default()).contains("--date-order"));
    let options = Options { date_order: Some(DateOrder::MonthFirst), ..Options::default() };
    assert_eq!(spelled("01/02/2026", &options), "2026-01-02T00:00:00Z");
}

#[test]
fn zones() {
    let options = Options { timezone: "Europe/Copenhagen".parse().unwrap(), ..Options::default() };
    for (local, utc) in [
        ("2026-07-01T12:00:00", "2026-07-01T10:00:00Z"),
        ("2026-07-01T12:00:00Z", "2026-07-01T12:00:00Z"),
        ("2026-03-29T02:30:00", "2026-03-29T01:30:00Z"),
        ("2026-10-25T02:30:00", "2026-10-25T00:30:00Z"),
    ] {
        assert_eq!(time(&format!(":g AT \"{local}\"^^xsd:dateTime . :g {{}}"), &options), utc);
    }
}
