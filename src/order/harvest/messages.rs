//! Makes events of a broker's messages, each of which is a document.

use std::sync::Arc;

use super::{Harvest, Parsed, Policy, Stamp};
use crate::model::Event;
use crate::order::{Batch, read_all};
use crate::read::Input;
use crate::read::source::{Ending, Messages, Source};

impl Parsed<Event> {
    /// Nothing in a message fails the run, which would then never get past it.
    pub(in crate::order) fn of_messages(
        Messages { document, payloads, warning }: Messages,
        source: &Source,
        policy: &Arc<Policy<Event>>,
    ) -> Self {
        let mut body = Harvest::new(Arc::clone(&document), policy);
        body.batch.set_aside.warnings.extend(warning);
        for (line, payload) in payloads {
            let input = Input::document(document.name.clone(), None, &payload);
            match read_all(input.on(source.stream.clone()), &source.options) {
                Ok(Batch { events, mut set_aside }) => {
                    body.stamps.extend(events.iter().map(|_| Stamp { line, open_name: 0 }));
                    body.batch.events.extend(events);
                    set_aside.rejects.iter_mut().for_each(|reject| reject.line = line);
                    set_aside.unused.iter_mut().for_each(|unused| unused.line = line);
                    body.batch.set_aside.extend(set_aside);
                }
                Err(error) => {
                    let reason = error.to_string();
                    let reason = reason.trim_start_matches(&format!("{}: ", document.name));
                    body.batch.set_aside.rejects.push(document.reject(line, reason, &payload));
                }
            }
        }
        Self { head: Vec::new(), body, tail: None, ending: Ending::End }
    }
}
