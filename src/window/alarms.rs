//! When each instance closes next. Closes that cannot report anything are skipped, so a gap in the
//! input, or a leap of the clock, costs nothing.

use super::Windows;
use crate::results::{Moment, Phase};
use crate::rewrite::WindowProgram;

impl Windows {
    /// The next close.
    pub fn alarm(&self) -> Moment {
        match self.stop {
            Some(_) => Phase::Closes.at(self.now()),
            None => self.alarms.first().map_or(Moment::END, |&(time, ..)| Phase::Closes.at(time)),
        }
    }

    /// The next close at the end of the input, when only windows that hold events still close.
    pub fn last_alarm(&mut self, program: &WindowProgram) -> Moment {
        let now = self.now();
        while let Some(&(time, ..)) = self.alarms.first() {
            let is_spent = |&(.., id): &(_, _, usize)| {
                let instance = &mut self.instances[id];
                let mut windows = instance.buffers.iter().zip(&program.windows);
                let has_more =
                    windows.any(|(buffer, spec)| buffer.has_more_closes(spec.extent, now));
                instance.alarm.take_if(|_| !has_more).is_some()
            };
            // All keys that close together are looked at, so that none closes because another does.
            self.alarms.extract_if(..=(time, u64::MAX, usize::MAX), is_spent).for_each(drop);
            if self.alarms.first().is_some_and(|&(next, ..)| next == time) {
                break;
            }
        }
        self.alarm()
    }

    pub(super) fn schedule(&mut self, program: &WindowProgram, id: usize) {
        let instance = &self.instances[id];
        let skips_empty = !(program.reports_empty
            || self.has_keyed_content && instance.key.is_empty()
            || !instance.previous.is_empty()
            || instance.buffers.iter().any(|buffer| !buffer.content().is_empty()));
        self.set_alarm(program, id, skips_empty);
    }

    /// With `skips_empty`, a time window closes only when it has events to show.
    pub(super) fn set_alarm(&mut self, program: &WindowProgram, id: usize, skips_empty: bool) {
        let now = self.now();
        let instance = &mut self.instances[id];
        let next = (instance.buffers.iter().zip(&program.windows))
            .filter(|(_, spec)| spec.is_keyed != instance.key.is_empty())
            .filter_map(|(buffer, spec)| buffer.next_close(spec.extent, now, skips_empty))
            .min()
            .filter(|&next| next < Moment::END.time);
        let old = std::mem::replace(&mut instance.alarm, next);
        if old != next {
            if let Some(old) = old {
                self.alarms.remove(&(old, instance.serial, id));
            }
            self.alarms.extend(next.map(|next| (next, instance.serial, id)));
        }
    }
}
