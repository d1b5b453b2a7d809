//! The lane of an input that is expected to be in order.

use hashbrown::HashSet;

use super::harvest::{self, Harvest, Policy, Scatter};
use super::{FeedError, Lane, Prepare, Timed};
use crate::model::Time;
use crate::read::source::Source;

pub(super) fn lane<T: Timed + Send + 'static>(
    source: &Source,
    may_restart: bool,
    prepare: Prepare<T>,
) -> Lane<T> {
    let scatter = if may_restart { Scatter::Restart } else { Scatter::Settle };
    let policy = Policy { prepare: Box::new(move |event| prepare(event)), scatter };
    let (mut order, mut ties) = (Order::default(), Ties::default());
    Box::new(harvest::all(source, policy).map(move |harvest| {
        let harvest = harvest?;
        match order.check(&harvest) {
            Ok(()) if may_restart && ties.split_a_graph(&harvest) => Err(FeedError::Restart),
            Ok(()) => Ok(harvest.batch),
            Err(_) if may_restart => Err(FeedError::Restart),
            Err(disorder) => Err(disorder),
        }
    }))
}

/// The end of the latest event so far.
pub(super) struct Order(Time);

impl Default for Order {
    fn default() -> Self {
        Self(Time::MIN)
    }
}

impl Order {
    pub(super) fn check<T: Timed>(&mut self, harvest: &Harvest<T>) -> Result<(), FeedError> {
        for (event, stamp) in harvest.batch.events.iter().zip(&harvest.stamps) {
            let (end, latest) = (event.end(), self.0);
            if end < latest {
                return Err(FeedError::Disorder {
                    file: harvest.document.name.clone(),
                    line: stamp.line,
                    end,
                    latest,
                });
            }
            self.0 = end;
        }
        Ok(())
    }
}

/// The names of the open events that end at one time. Two runs of quads with the same name and
/// time are one event.
#[derive(Default)]
struct Ties {
    end: Time,
    names: HashSet<u64>,
}

impl Ties {
    fn split_a_graph<T: Timed>(&mut self, harvest: &Harvest<T>) -> bool {
        let mut open = harvest
            .stamps
            .iter()
            .zip(&harvest.batch.events)
            .filter(|(stamp, _)| stamp.open_name != 0);
        open.any(|(stamp, event)| {
            if std::mem::replace(&mut self.end, event.end()) != event.end() {
                self.names.clear();
                self.names.shrink_to(16);
            }
            !self.names.insert(stamp.open_name)
        })
    }
}
