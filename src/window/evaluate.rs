//! The results of a close.

use std::borrow::Cow;
use std::sync::Arc;

use hashbrown::HashMap;
use smallvec::SmallVec;

use super::buffer::{Buffer, Closed};
use super::setting::Setting;
use super::{Context, Values, Windows, body};
use crate::language::syntax::Emit;
use crate::limits::Stop;
use crate::model::{Interval, Term, Time, mix};
use crate::plan::Row;
use crate::results::Match;
use crate::rewrite::WindowProgram;

impl Windows {
    /// Makes the results of an instance that has just closed.
    pub(super) fn evaluate(&mut self, context: &Context<'_>, id: usize) -> Result<(), Stop> {
        let (program, now) = (context.program, self.now());
        let mut sliding = self.instances[id].sliding.take();
        let (instance, unused) = (&self.instances[id], Buffer::default());
        let shared = || self.by_key.get(&[][..]).map(|&shared| &self.instances[shared]);
        let closed: SmallVec<_, 2> = (program.windows.iter().enumerate())
            .map(|(window, spec)| {
                let owner = if spec.is_keyed { Some(instance) } else { shared() };
                owner.map_or(&unused, |owner| &owner.buffers[window]).content()
            })
            .collect();

        let rows = if program.reports_empty || closed.iter().any(|content| !content.is_empty()) {
            let parameters = parameters(program, &instance.key, &closed, now);
            body::rows(&Setting { context, parameters, now }, &closed, &mut sliding)?
        } else {
            sliding = None;
            Vec::new()
        };
        context.limits.check_backlog(rows.len())?;
        let close = digest(&instance.key, &closed);
        for (index, row) in (0..).zip(reported(program.emit, &rows, &instance.previous)) {
            let variant = row.iter().flatten().map(Term::digest).fold(mix(close, index), mix);
            let shape = Arc::clone(&program.shape);
            let mut result = Match::new(shape, Interval::instant(now), SmallVec::new(), variant);
            program.action.apply(&mut result, row, 0);
            self.results.push_back(result);
        }
        // Until the next event, further closes would report nothing.
        let is_dormant = program.is_steady
            && (rows.is_empty() || program.emit != Emit::All)
            && (program.windows.iter().zip(&closed))
                .all(|(spec, content)| !spec.extent.is_timed() || content.is_empty());
        drop(closed);

        if program.emit != Emit::All {
            self.instances[id].previous = rows.into_iter().map(Cow::into_owned).collect();
        }
        self.instances[id].sliding = sliding;
        if is_dormant {
            self.set_alarm(program, id, true);
        }
        self.retire(program, id);
        Ok(())
    }
}

/// The key, then each window's bounds.
fn parameters(program: &WindowProgram, key: &Row, closed: &[Closed<'_>], now: Time) -> Values {
    let bounds = program.windows.iter().zip(closed).flat_map(|(spec, content)| {
        let bounds = content.bounds(spec.extent, now);
        [bounds.map(|bounds| bounds.start.into()), bounds.map(|bounds| bounds.end.into())]
    });
    key.iter().cloned().chain(bounds).collect()
}

/// Tells apart closes at one instant, which count windows can have with the same rows.
fn digest(key: &Row, closed: &[Closed<'_>]) -> u64 {
    let last_events = closed.iter().filter_map(|content| content.events().next_back());
    let key = key.iter().flatten().map(Term::digest);
    key.chain(last_events.map(|held| held.event.digest())).fold(0, mix)
}

fn reported<'a>(emit: Emit, rows: &'a [Cow<'_, Row>], previous: &'a [Values]) -> Vec<&'a Row> {
    let (rows, previous) = (rows.iter().map(|row| &**row), previous.iter().map(Vec::as_slice));
    match emit {
        Emit::All => rows.collect(),
        Emit::New => difference(rows, previous),
        Emit::Gone => difference(previous, rows),
    }
}

/// The rows of `a` that `b` does not have as often.
fn difference<'a>(
    a: impl Iterator<Item = &'a Row>,
    b: impl ExactSizeIterator<Item = &'a Row>,
) -> Vec<&'a Row> {
    let mut counts = HashMap::<_, usize>::with_capacity(b.len());
    b.for_each(|row| *counts.entry(row).or_default() += 1);
    let is_left_over = |row: &&Row| match counts.get_mut(*row) {
        None | Some(0) => true,
        Some(count) => {
            *count -= 1;
            false
        }
    };
    a.filter(is_left_over).collect()
}
