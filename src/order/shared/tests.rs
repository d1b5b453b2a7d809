//! However a file is striped, the shares merge into the stream that one process reads.

use proptest::prelude::*;

use super::*;
use crate::model::vocab;
use crate::order::tests::{Layout, iri, layouts, write};
use crate::order::{Batch, read_all};
use crate::read::{Format, Input, Options};

/// The digests of the events in order, and the lines of the rejects.
fn digests(batch: Batch<crate::model::Event>) -> (Vec<u64>, Vec<u64>) {
    let mut lines: Vec<_> = batch.set_aside.rejects.iter().map(|reject| reject.line).collect();
    lines.sort_unstable();
    (batch.events.iter().map(|event| event.digest()).collect(), lines)
}

fn merged(
    sources: &Sources,
    pass: SharedPass,
    of: usize,
) -> Result<Batch<crate::model::Event>, FeedError> {
    let (mut placed, mut all) = (Vec::new(), Batch::default());
    for index in 0..of {
        let (seat, stream) = (Seat { index, of }, &vocab::fyke::INPUT);
        let share = Feed::share(sources, stream, pass, seat, |event| event)?.into_batch()?;
        assert!(share.events.is_sorted_by_key(|event| (event.end(), event.rank)));
        placed.extend(share.events);
        all.set_aside.extend(share.set_aside);
    }
    placed.sort_by_key(|event| (event.end(), event.rank));
    all.events.extend(placed.into_iter().map(|event| event.item));
    Ok(all)
}

proptest! {
    #![proptest_config(crate::seeded(120))]

    #[test]
    fn shares_merge_into_the_whole(
        mut sketches in prop::collection::vec((0..8_i64, prop::collection::vec(0..50_i64, 1..9)), 0..24),
        layout in layouts(),
        [in_order, is_trig, reuses_names, has_mistakes]: [bool; 4],
        processes in 1..9_usize,
    ) {
        let format = if is_trig { Format::TriG } else { Format::NQuads };
        let reuses_names = reuses_names && (is_trig || layout != Layout::Inside);
        if in_order {
            sketches.sort();
        }
        let mut text = String::new();
        for (number, sketch) in sketches.iter().enumerate() {
            let name = iri(if reuses_names { number / 3 % 2 } else { number });
            text.extend(write(name, number, sketch, layout, format).0);
            text += if has_mistakes && number % 5 == 3 { "nonsense .\n" } else { "" };
        }
        let file = tempfile::Builder::new().suffix(&format!(".{}", format.extension())).tempfile()?;
        std::fs::write(&file, text)?;
        let input = Input::path(file.path());
        let sources = Sources::new([input.clone()]);
        let shares = match merged(&sources, SharedPass::Hopeful, processes) {
            Err(FeedError::Restart) if !in_order => merged(&sources, SharedPass::Sorting, processes),
            outcome => outcome,
        };
        prop_assert_eq!(digests(shares?), digests(read_all(input, &Options::default())?));
    }
}
