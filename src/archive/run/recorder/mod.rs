//! Archives what an engine sees and finds, and shows the archive to its queries' Tails.

#[cfg(feature = "cluster")]
pub(super) mod drafts;
#[cfg(feature = "server")]
mod serving;

use std::sync::Arc;

use hashbrown::HashMap;

use super::provenance::{Provenance, encode_given};
use super::{Level, Policy, RunError};
use crate::archive::record::{Kind, Link, STEP};
use crate::archive::sparql::Past;
use crate::archive::{Archive, ArchiveError, state};
use crate::enrich::{EVERYTHING, Enricher, Knowledge, Scratch};
use crate::model::{Event, Term, Time, Triple, binary, vocab};
use crate::results::{Match, Taken};
use crate::{Engine, Prepared};

/// Stands between an engine and an archive. The engine must have been made with [`Policy::keep`].
pub struct Recorder {
    pub(in crate::archive) archive: Archive,
    policy: Policy,
    /// Whether each of the policy's rules has applied to anything.
    has_applied: Vec<bool>,
    /// Infers all that follows from a match, which the engine does only as far as steps need.
    enricher: Enricher,
    scratch: Scratch,
    /// The IRIs of each query's steps, by the digest of its text.
    steps: HashMap<u64, Vec<Term>>,
    past: Option<Arc<Past>>,
    /// The knowledge before any update.
    given: Knowledge,
    provenance: Provenance,
    /// Whether every match so far has become a new record.
    has_every_match: bool,
}

/// How many records have been added.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Added {
    /// Events.
    pub events: u64,
    /// Matches.
    pub matches: u64,
}

impl Recorder {
    /// Attaches an archive to an engine that has its queries, and has not been restored yet.
    pub fn new(archive: Archive, policy: Policy, engine: &mut Engine) -> Result<Self, RunError> {
        let given = engine.knowledge().clone();
        let mut recorder = Self {
            provenance: state::decode(archive.state(state::PROVENANCE)?)?.unwrap_or_default(),
            archive,
            has_applied: vec![false; policy.rules.len()],
            policy,
            enricher: Enricher::new(&given, EVERYTHING),
            scratch: Scratch::default(),
            steps: HashMap::new(),
            past: None,
            given,
            has_every_match: true,
        };
        recorder.show_history(engine)?;
        Ok(recorder)
    }

    /// The archive that it writes to.
    pub fn archive(&self) -> &Archive {
        &self.archive
    }

    /// The IRIs of the policy's rules that have applied to nothing so far.
    pub fn idle_rules(&self) -> impl Iterator<Item = &Term> {
        self.policy.rules.iter().zip(&self.has_applied).filter(|rule| !rule.1).map(|rule| &rule.0.0)
    }

    /// Whether a run that went on from here could give all of its results, the earlier ones from
    /// the archive.
    pub(crate) fn can_resume(&self, engine: &Engine) -> bool {
        self.has_every_match && engine.stopped().next().is_none()
    }

    /// Pushes events into the engine, adds what the policy keeps, and hands over the results.
    pub fn push(
        &mut self,
        engine: &mut Engine,
        batch: Vec<Prepared>,
        results: &mut Vec<Match>,
    ) -> Result<(), RunError> {
        // A Tail may read any event before its match, so then each is archived before the next comes.
        if self.past.is_some() {
            return batch.into_iter().try_for_each(|event| {
                engine.push_prepared(vec![event])?;
                self.collect(engine, results)
            });
        }
        engine.push_prepared(batch)?;
        self.collect(engine, results)
    }

    /// Adds what the engine has found since it was last asked, as after [`Engine::advance`].
    pub fn collect(
        &mut self,
        engine: &mut Engine,
        results: &mut Vec<Match>,
    ) -> Result<(), RunError> {
        self.past.as_deref().map_or(Ok(()), Past::check)?;
        self.add_events(engine)?;
        let first = results.len();
        results.extend(engine.results());
        let knowledge = engine.knowledge();
        results[first..].iter().try_for_each(|found| self.add_match(found, knowledge))?;
        if let (Some(past), Some(tap)) = (&self.past, &mut self.archive.tap) {
            past.extend(std::mem::take(tap));
        }
        Ok(())
    }

    /// Adds the input events that the engine has seen since it was last asked, as far as they are kept.
    pub(crate) fn add_events(&mut self, engine: &mut Engine) -> Result<(), RunError> {
        for event in engine.kept_events() {
            if self.keeps_input(&event) {
                self.archive.add_event(event)?;
            }
        }
        Ok(())
    }

    fn add_match(&mut self, found: &Match, knowledge: &Knowledge) -> Result<(), ArchiveError> {
        let before = self.archive.last_match();
        let described = self.describe(found, knowledge, |archive, _, event, digest| {
            let claim = archive.claim(event, digest as u32)?;
            archive.add(Kind::Event, claim, event.clone(), Vec::new())
        })?;
        if let Some((event, took)) = described {
            self.archive.add_match(Arc::new(event), took)?;
        }
        self.has_every_match &= self.archive.last_match() > before;
        Ok(())
    }

    /// A match as an event with its links, if the policy keeps it. `keep` gives the name of each event
    /// that is kept with it, from the index of its link, the event and its digest.
    fn describe(
        &mut self,
        found: &Match,
        knowledge: &Knowledge,
        mut keep: impl FnMut(&mut Archive, usize, &Arc<Event>, u64) -> Result<Term, ArchiveError>,
    ) -> Result<Option<(Event, Vec<Link>)>, ArchiveError> {
        let mut event = found.to_event();
        self.enricher.enrich(knowledge, &mut event, &mut self.scratch);
        if self.level(&event).or(self.policy.level) == Some(Level::None) {
            return Ok(None);
        }
        let shape = found.shape();
        let mut took = Vec::with_capacity(found.taken().len());
        for Taken { step, digest, event, .. } in found.taken() {
            let Some(event) = event else { continue };
            let name = match self.level(event) {
                Some(Level::None) => event.name.clone(),
                _ => keep(&mut self.archive, took.len(), event, *digest)?,
            };
            let steps = self.steps.entry(shape.digest).or_insert_with(|| {
                shape.steps.iter().map(|name| Term::iri(&format!("{STEP}{name}")).pin()).collect()
            });
            took.push(Link { step: steps[*step as usize].clone(), event: name });
        }
        Ok(Some((event, took)))
    }

    /// Whether an input event is kept even if no match takes it.
    #[inline]
    fn keeps_input(&mut self, event: &Event) -> bool {
        self.level(event).or(self.policy.level) == Some(Level::All)
    }

    /// The level that a rule gives an event.
    #[inline]
    fn level(&mut self, event: &Event) -> Option<Level> {
        let rule = self.policy.rule(event)?;
        self.has_applied[rule] = true;
        Some(self.policy.rules[rule].1)
    }

    /// Commits what was added, the knowledge if that has changed, and some named values.
    pub fn commit(
        &mut self,
        engine: &mut Engine,
        state: &[(&str, Option<&[u8]>)],
    ) -> Result<(), RunError> {
        let knowledge = engine.knowledge();
        let mut provenance = Provenance {
            given: self.given.digest(),
            is_partial: self.provenance.is_partial
                || self.policy.levels().any(|level| level != Level::All),
            ..self.provenance
        };
        let mut own = Vec::new();
        // A run that has no knowledge leaves that of an earlier one.
        let has_any = |knowledge: &Knowledge| knowledge.asserted().next().is_some();
        if provenance.current != knowledge.digest() && (has_any(knowledge) || has_any(&self.given))
        {
            provenance.current = knowledge.digest();
            self.archive.set_knowledge(as_event(knowledge))?;
            let is_updated = provenance.given != provenance.current;
            own.push((state::GIVEN, is_updated.then(|| encode_given(as_event(&self.given)))));
        }
        let has_new_knowledge = !own.is_empty();
        if provenance != self.provenance {
            own.push((state::PROVENANCE, Some(binary::encode(&provenance))));
        }
        let own = own.iter().map(|(name, value)| (*name, value.as_deref()));
        self.archive.commit(&own.chain(state.iter().copied()).collect::<Vec<_>>())?;
        self.provenance = provenance;
        if has_new_knowledge || self.past.as_deref().is_some_and(Past::is_heavy) {
            self.show_history(engine)?;
        }
        Ok(())
    }

    /// Lets the engine read what has been committed or staged. Call it when the queries have changed,
    /// right after a commit.
    pub fn show_history(&mut self, engine: &mut Engine) -> Result<(), RunError> {
        (self.past, self.archive.tap) = (None, None);
        if engine.reads_archive() {
            let past = Arc::new(Past::new(&self.archive.snapshot()?));
            engine.set_history(past.clone());
            (self.past, self.archive.tap) = (Some(past), Some(Vec::new()));
        }
        Ok(())
    }
}

fn as_event(knowledge: &Knowledge) -> Event {
    let asserted: Vec<Triple> =
        knowledge.asserted().filter(|triple| triple.is_rdf()).cloned().collect();
    let known: hashbrown::HashSet<&Triple> = knowledge.asserted().collect();
    let mut event = Event::new(vocab::fyke::KNOWLEDGE.clone(), Time::MIN, asserted);
    knowledge
        .graph()
        .iter()
        .filter(|triple| !known.contains(triple))
        .for_each(|triple| event.infer(triple.clone()));
    event
}
