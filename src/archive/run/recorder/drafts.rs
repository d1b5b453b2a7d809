//! Records that wait until the processes of a cluster have agreed on their names and numbers.

use std::sync::Arc;

use super::Recorder;
use crate::archive::ArchiveError;
use crate::archive::record::{Kind, Link};
use crate::archive::writer::Claim;
use crate::enrich::Knowledge;
use crate::model::Event;
use crate::results::Match;

/// A record that may prove to be in the archive already.
pub(crate) struct Draft {
    pub event: Arc<Event>,
    /// [`Event::digest`].
    pub digest: u64,
    pub role: Role,
}

pub(crate) enum Role {
    /// An event that is kept for its own sake.
    Input,
    /// An event that the next match among the drafts took, by its link of this index.
    Taken(usize),
    /// A match, with links to the names that its events came with.
    Match(Vec<Link>),
}

impl Draft {
    pub fn kind(&self) -> Kind {
        if matches!(self.role, Role::Match(_)) { Kind::Match } else { Kind::Event }
    }
}

impl Recorder {
    /// The draft of an input event, if the policy keeps it.
    pub(crate) fn draft_event(&mut self, event: Arc<Event>) -> Option<Draft> {
        self.keeps_input(&event).then(|| Draft { digest: event.digest(), event, role: Role::Input })
    }

    /// Adds the drafts of the events that a match took, and then its own, as far as the policy keeps them.
    pub(crate) fn draft_match(
        &mut self,
        found: &Match,
        knowledge: &Knowledge,
        drafts: &mut Vec<Draft>,
    ) -> Result<(), ArchiveError> {
        let described = self.describe(found, knowledge, |_, link, event, digest| {
            drafts.push(Draft { event: Arc::clone(event), digest, role: Role::Taken(link) });
            Ok(event.name.clone())
        })?;
        self.has_every_match &= described.is_some();
        let draft = |(event, took): (Event, _)| Draft {
            digest: event.digest(),
            event: Arc::new(event),
            role: Role::Match(took),
        };
        drafts.extend(described.map(draft));
        Ok(())
    }

    /// Adds the drafts that are new, given a claim for each draft and a sequence number for each new one.
    pub(crate) fn add_drafts(
        &mut self,
        mut drafts: Vec<Draft>,
        claims: Vec<Claim>,
        sequences: Vec<u64>,
    ) -> Result<(), ArchiveError> {
        let mut links: &mut [Link] = &mut [];
        for (draft, claim) in drafts.iter_mut().zip(&claims).rev() {
            match &mut draft.role {
                Role::Input => {}
                Role::Taken(link) => links[*link].event.clone_from(&claim.name),
                Role::Match(took) => {
                    self.has_every_match &= claim.is_new;
                    links = took;
                }
            }
        }
        let new = drafts.into_iter().zip(claims).filter(|(_, claim)| claim.is_new);
        let mut numbered: Vec<_> = sequences.into_iter().zip(new).collect();
        numbered.sort_by_key(|(sequence, _)| *sequence);
        for (sequence, (draft, claim)) in numbered {
            let kind = draft.kind();
            let took = if let Role::Match(took) = draft.role { took } else { Vec::new() };
            self.archive.skip_to(kind, sequence);
            self.archive.add(kind, claim, draft.event, took)?;
        }
        Ok(())
    }
}
