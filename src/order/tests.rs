//! However events are laid out, shuffled and cut into chunks, a feed gives the same ones.

use proptest::prelude::*;

use super::*;
use crate::model::Triple;
use crate::read::Format;

/// A second and some values.
pub(super) type Sketch = (i64, Vec<i64>);

/// Where the time is stated.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Layout {
    Before,
    After,
    Inside,
    InNode,
}

pub(super) fn iri(name: impl std::fmt::Display) -> Term {
    Term::iri(&format!("http://e.org/{name}"))
}

/// The lines of an event, and the event.
pub(super) fn write(
    name: Term,
    number: usize,
    (second, values): &Sketch,
    layout: Layout,
    format: Format,
) -> (Vec<String>, Event) {
    let time = Time(second * 1_000_000);
    let mut triples: Vec<_> =
        values.iter().map(|&value| Triple::new(iri("s"), iri(number), value.into())).collect();
    let at = Term::iri("http://www.w3.org/ns/prov#generatedAtTime");
    if layout == Layout::Inside {
        triples.push(Triple::new(iri("s"), at.clone(), time.into()));
    }
    let mut lines: Vec<_> = match format {
        Format::NQuads => triples.iter().map(|triple| format!("{triple} {name} .\n")).collect(),
        _ => vec![format!(
            "{name} {{\n{}}}\n",
            triples.iter().map(|triple| format!("{triple} .\n")).collect::<String>()
        )],
    };
    let time_line =
        |subject: &str, property: &str| format!("{subject} {property} {} .\n", Term::from(time));
    match layout {
        Layout::Before => lines.insert(0, time_line(&name.to_string(), &at.to_string())),
        Layout::After => lines.push(time_line(&name.to_string(), &at.to_string())),
        Layout::Inside => {}
        Layout::InNode => {
            lines
                .insert(0, format!("{name} <http://www.w3.org/2006/time#hasTime> _:t{number} .\n"));
            lines.insert(
                0,
                time_line(&format!("_:t{number}"), "<http://www.w3.org/2006/time#inXSDDateTime>"),
            );
        }
    }
    (lines, Event::new(name, time, triples))
}

fn read(sources: &Sources, chunk_bytes: usize) -> Result<Vec<u64>, FeedError> {
    let read = |pass| {
        Feed::in_chunks_of(
            chunk_bytes,
            sources,
            &vocab::fyke::INPUT,
            pass,
            Arc::new(|event| event),
        )?
        .into_batch()
    };
    let batch = match read(Pass::Hopeful) {
        Err(FeedError::Restart) => read(Pass::Sorting),
        outcome => outcome,
    }?;
    assert_eq!((batch.set_aside.rejects, batch.set_aside.unused), (Vec::new(), None));
    Ok(batch.events.iter().map(Event::digest).collect())
}

fn sketches() -> impl Strategy<Value = Vec<Sketch>> {
    prop::collection::vec((0..8_i64, prop::collection::vec(0..5_i64, 1..4)), 0..12)
}

pub(super) fn layouts() -> impl Strategy<Value = Layout> {
    prop::sample::select(&[Layout::Before, Layout::After, Layout::Inside, Layout::InNode][..])
}

proptest! {
    #![proptest_config(crate::seeded(150))]

    #[test]
    fn inputs_merge_by_time_then_input_then_position(
        inputs in prop::collection::vec((sketches(), layouts(), any::<[bool; 3]>()), 1..4),
        chunk_bytes in 1..2000_usize,
    ) {
        let (mut sources, mut expected) = (Sources::new([]), Vec::new());
        for (mut sketches, layout, [in_order, is_trig, reuses_names]) in inputs {
            let format = if is_trig { Format::TriG } else { Format::NQuads };
            let reuses_names = reuses_names && (is_trig || layout != Layout::Inside);
            if in_order {
                sketches.sort();
            }
            let mut text = String::new();
            for (number, sketch) in sketches.iter().enumerate() {
                let (lines, event) = write(iri(if reuses_names { number / 3 % 2 } else { number }), number, sketch, layout, format);
                text.extend(lines);
                expected.push(event);
            }
            sources.inputs.push(Input::bytes("in", format, text));
        }
        expected.sort_by_key(Event::end);
        prop_assert_eq!(read(&sources, chunk_bytes)?, expected.iter().map(Event::digest).collect::<Vec<_>>());
    }

    #[test]
    fn quads_may_be_in_any_order(sketches in sketches(), layout in layouts(), seed: u64, chunk_bytes in 1..2000_usize) {
        let (lines, events): (Vec<_>, Vec<_>) =
            sketches.iter().enumerate().map(|(number, sketch)| write(iri(number), number, sketch, layout, Format::NQuads)).unzip();
        let mut lines = lines.concat();
        lines.sort_by_key(|line| xxhash_rust::xxh3::xxh3_64_with_seed(line.as_bytes(), seed));
        let mut found = read(&Sources::new([Input::bytes("in", Format::NQuads, lines.concat())]), chunk_bytes)?;
        let mut expected: Vec<_> = events.iter().map(Event::digest).collect();
        found.sort_unstable();
        expected.sort_unstable();
        prop_assert_eq!(found, expected);
    }
}

#[test]
fn disorder_in_a_sorted_input_names_the_line() {
    let event = |number, second| {
        write(iri(number), number, &(second, vec![1]), Layout::Inside, Format::NQuads).0.concat()
    };
    let input =
        Input::bytes("in.nq", Format::NQuads, [event(0, 5), event(1, 6), event(2, 4)].concat());
    let error = read(&Sources { sorted: true, ..Sources::new([input]) }, 100).unwrap_err();
    assert!(error.to_string().starts_with("in.nq:5: "), "{error}");
}
