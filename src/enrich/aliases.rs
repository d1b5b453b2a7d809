//! The groups of terms that `owl:sameAs` makes one individual.

use indexmap::IndexSet;

use super::pattern::{Pattern, selector};
use crate::model::vocab::{owl, rdf, rdfs};
use crate::model::{Event, Term, TermMap, Triple};

/// A union-find whose look-ups take constant time, since merging relabels the smaller group.
#[derive(Clone, Default)]
pub(crate) struct Aliases {
    group_of: TermMap<usize>,
    groups: Vec<Group>,
}

#[derive(Clone)]
struct Group {
    representative: Term,
    members: Vec<Term>,
}

impl Aliases {
    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.groups.is_empty()
    }

    #[inline]
    pub(crate) fn representative<'a>(&'a self, term: &'a Term) -> &'a Term {
        self.group_of.get(term).map_or(term, |&group| &self.groups[group].representative)
    }

    /// Whether the triple calls some individual by another name than its representative.
    #[inline]
    pub(super) fn renames(&self, triple: &Triple) -> bool {
        !self.is_empty()
            && triple.terms().into_iter().any(|term| {
                self.group_of
                    .get(term)
                    .is_some_and(|&group| self.groups[group].representative != *term)
            })
    }

    /// Whether the triple speaks of an individual that has several names.
    pub(super) fn touches(&self, triple: &Triple) -> bool {
        !self.is_empty() && triple.terms().iter().any(|term| self.group_of.contains_key(term))
    }

    #[inline]
    pub(super) fn rename(&self, triple: Triple) -> Triple {
        if !self.renames(&triple) {
            return triple;
        }
        let [subject, predicate, object] = triple.terms().map(|t| self.representative(t).clone());
        Triple::new(subject, predicate, object)
    }

    pub(super) fn rename_pattern(&self, pattern: &Pattern) -> Pattern {
        selector(pattern).map(|term| Some(self.representative(term?).clone()))
    }

    /// Makes two terms one individual. If they were two, returns the representative that gave way.
    ///
    /// The choice depends only on the terms: RDF's and OWL's own come first, then those that are
    /// `established`, then IRIs before blank nodes, then the alphabet.
    pub(super) fn merge(
        &mut self,
        a: &Term,
        b: &Term,
        established: impl Fn(&Term) -> bool,
    ) -> Option<Term> {
        if self.representative(a) == self.representative(b) {
            return None;
        }
        let mut pair = [self.group(a), self.group(b)];
        let mut names = pair.map(|group| self.groups[group].representative.clone());
        names.sort_by_key(|name| {
            (!is_vocabulary(name), !established(name), name.as_blank().is_some(), name.clone())
        });
        pair.sort_by_key(|&group| self.groups[group].members.len());
        let ([small, large], [winner, loser]) = (pair, names);
        let moved = std::mem::take(&mut self.groups[small].members);
        self.group_of.extend(moved.iter().map(|member| (member.clone(), large)));
        self.groups[large].members.extend(moved);
        self.groups[large].representative = winner;
        Some(loser)
    }

    pub(crate) fn members(&self) -> impl Iterator<Item = &Term> {
        self.groups.iter().flat_map(|group| &group.members)
    }

    /// `representative owl:sameAs member` for each member of each group, so queries can list them.
    pub(super) fn listing(&self) -> impl Iterator<Item = Triple> {
        self.groups.iter().flat_map(|Group { representative, members }| {
            let link = |member| Triple::new(representative.clone(), owl::SAME_AS.clone(), member);
            members.iter().cloned().map(link)
        })
    }

    /// An event that has been enriched under these aliases, with each of `names` in place of its
    /// representative.
    pub(crate) fn view(&self, event: &Event, names: &[&Term]) -> Event {
        let mut spellings = TermMap::<Vec<Term>>::default();
        for &name in names {
            spellings.entry(self.representative(name).clone()).or_default().push(name.clone());
        }
        let mut triples = IndexSet::new();
        for triple in event.triples() {
            let [subjects, predicates, objects] = triple
                .terms()
                .map(|term| spellings.get(term).map_or(std::slice::from_ref(term), Vec::as_slice));
            // The object of a link lists the names.
            let is_link = triple.predicate == *owl::SAME_AS;
            let objects = if is_link { std::slice::from_ref(&triple.object) } else { objects };
            for subject in subjects {
                for predicate in predicates {
                    let with = |object| Triple::new(subject.clone(), predicate.clone(), object);
                    triples.extend(objects.iter().cloned().map(with));
                }
            }
        }
        let mut view = event.clone();
        view.forget_inferences();
        view.hide(|triple| !triples.contains(triple));
        view.triples().iter().for_each(|triple| _ = triples.swap_remove(triple));
        triples.into_iter().for_each(|triple| view.infer(triple));
        view
    }

    fn group(&mut self, term: &Term) -> usize {
        *self.group_of.entry(term.clone()).or_insert_with(|| {
            self.groups.push(Group { representative: term.clone(), members: vec![term.clone()] });
            self.groups.len() - 1
        })
    }
}

fn is_vocabulary(term: &Term) -> bool {
    let namespaces = [rdf::NAMESPACE, rdfs::NAMESPACE, owl::NAMESPACE];
    term.as_iri().is_some_and(|iri| namespaces.iter().any(|namespace| iri.starts_with(namespace)))
}
