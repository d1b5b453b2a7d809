//! A mapping, compiled for one file: from the values of a row to its event.

use oxrdf::Variable;
use spargebra::term::{NamedNodePattern, TriplePattern};

use super::Mapping;
use super::casts::{Cast, Locale, is_missing};
use crate::model::{Event, Term, Time, Triple, View};
use crate::plan::{Dataset, MORE, Plan, Row, STOP, Slot, Source, Template};
use crate::read::Document;
use crate::read::dating::Dating;
use crate::read::limits::{EVENT_TRIPLES, Limit};
use crate::read::syntax::unlabelled;

pub(super) struct Mapper {
    pub(super) mapping: Mapping,
    locale: Locale,
    plan: Plan,
    template: Template,
    /// The slots of each computation's result and operands.
    computations: Vec<(Slot, Vec<Slot>)>,
    /// The template's properties that may state a time. Their values become `xsd:dateTime`s.
    time_properties: Vec<Term>,
}

/// A row of the plan, and room for its blank nodes.
pub(super) struct Scratch {
    /// The values of the mapping's inputs come first.
    pub(super) row: Vec<Option<Term>>,
    blanks: Vec<Term>,
    label: String,
}

impl Mapper {
    pub(super) fn new(mapping: &Mapping, locale: Locale, dating: &Dating) -> Result<Self, String> {
        let parts = &mapping.0;
        let plan = parts.plan(locale).map_err(|error| error.to_string())?;
        let slot = |variable: &Variable| plan.slot(variable);
        let computations = (parts.computations.iter())
            .filter_map(|it| {
                Some((slot(&it.result)?, it.operands.iter().map(slot).collect::<Option<_>>()?))
            })
            .collect();
        let property = |triple: &TriplePattern| match &triple.predicate {
            NamedNodePattern::NamedNode(node) => Some(Term::from(node).pin()),
            NamedNodePattern::Variable(_) => None,
        };
        let takes_time = |property: &Term| {
            dating.is_about_time(&Triple::new(property.clone(), property.clone(), Time(0).into()))
        };
        let time_properties: Vec<_> =
            parts.template.iter().filter_map(property).filter(takes_time).collect();
        if time_properties.is_empty()
            && parts.template.iter().all(|triple| property(triple).is_some())
        {
            return Err(
                "the mapping gives its events no time; add one like `sosa:resultTime ?time` to \
                its CONSTRUCT, or name its property with --time-property"
                    .into(),
            );
        }
        let template = Template::compile(&parts.template, slot);
        Ok(Self { mapping: mapping.clone(), locale, template, computations, time_properties, plan })
    }

    pub(super) fn scratch(&self) -> Scratch {
        Scratch { row: self.plan.row(), blanks: Vec::new(), label: String::new() }
    }

    /// The event of the row at `offset`; `None` if the mapping filters it out.
    pub(super) fn event(
        &self,
        document: &Document,
        offset: u64,
        scratch: &mut Scratch,
    ) -> Result<Option<Event>, String> {
        let Scratch { row, blanks, label } = scratch;
        let mut triples = Vec::with_capacity(self.mapping.0.template.len());
        let (mut failure, mut count) = (None, 0_usize);
        let mut blank = || {
            count += 1;
            unlabelled(label, &document.scope, offset, count)
        };
        let no_triples = Dataset::new(&[Source::Slice(&[])], Time(0));
        let flow = self.plan.run(&no_triples, row, |solution| {
            blanks.clear();
            blanks.resize_with(self.template.blanks(), &mut blank);
            triples.extend(self.template.fill(solution, blanks));
            failure = self
                .failed_computation(solution)
                .or_else(|| (triples.len() > EVENT_TRIPLES).then(|| Limit::Event.to_string()));
            if failure.is_some() { STOP } else { MORE }
        });
        if let Some(reason) = failure.filter(|_| flow.is_break()) {
            return Err(reason);
        }
        if triples.is_empty() {
            // Either a filter spoke, or the row has none of the values that the template needs.
            return match self.plan.holds(&no_triples, row) {
                true => Err("the mapping makes no triple of this record".into()),
                false => Ok(None),
            };
        }
        let mut name = None;
        for triple in &mut triples {
            self.mend(triple)?;
            if name.is_none() && self.time_properties.contains(&triple.predicate) {
                name = Some(triple.subject.clone());
            }
        }
        let name = name.unwrap_or_else(blank);
        match document.dating.date(&name, &[], &triples) {
            Ok(Some(date)) => {
                Ok(Some(Event::new(name, date.interval, triples).on(document.stream.clone())))
            }
            Ok(None) => Err(self.why_undated(&triples, row, &document.dating)),
            Err(fault) => Err(fault.to_string()),
        }
    }

    /// Reads a time that is still text, and a literal that `STRDT` only labelled with a datatype.
    #[inline]
    fn mend(&self, triple: &mut Triple) -> Result<(), String> {
        if !triple.is_rdf() {
            return Err(format!(
                "the mapping makes `{triple}`, which is not RDF; make an IRI with IRI(CONCAT(…))"
            ));
        }
        let object = &mut triple.object;
        if self.time_properties.contains(&triple.predicate)
            && (object.as_string().is_some() || object.as_number().is_some())
        {
            if let Some(time) = self.locale.cast(Cast::DateTime, object) {
                *object = time;
            }
        } else if self.mapping.0.labels_datatypes
            && matches!(
                (object.as_number(), object.as_timestamp(), object.as_boolean()),
                (None, None, None)
            )
            && let View::Typed { value, datatype } = object.view()
            && let Some(cast) = Cast::of(datatype)
        {
            *object = self
                .locale
                .read(cast, &value)
                .ok_or_else(|| format!("{value:?} is no xsd:{}", cast.name()))?;
        }
        Ok(())
    }

    /// Names a `BIND` that failed on values that are there. SPARQL would drop its triples in silence.
    #[inline]
    fn failed_computation(&self, solution: &Row) -> Option<String> {
        let is_there = |&slot: &Slot| {
            solution[slot].as_ref().is_some_and(|value| !value.as_string().is_some_and(is_missing))
        };
        let failed = self.computations.iter().find(|(result, operands)| {
            solution[*result].is_none() && operands.iter().all(is_there)
        })?;
        let computation = self
            .mapping
            .0
            .computations
            .iter()
            .find(|it| self.plan.slot(&it.result) == Some(failed.0))?;
        let values: Vec<_> = failed.1.iter().filter_map(|&slot| solution[slot].as_ref()).collect();
        let operands: Vec<_> = (computation.operands.iter().zip(&values))
            .map(|(name, value)| format!("{name} = {value}"))
            .collect();
        let reason =
            format!("the mapping cannot make {} of {}", computation.result, operands.join(", "));
        Some(match values.iter().find_map(|value| self.locale.doubt(value.as_string()?)) {
            Some(doubt) => format!("{reason}: {doubt}"),
            None => reason,
        })
    }

    fn why_undated(&self, triples: &[Triple], row: &Row, dating: &Dating) -> String {
        let mut texts = row.iter().flatten().filter_map(Term::as_string);
        match texts.find_map(|text| Some((text, self.locale.doubt(text)?))) {
            Some((text, doubt)) => {
                format!("this record has no time; {text:?} could be one, but {doubt}")
            }
            None if self.time_properties.is_empty() => {
                format!("this record {}", dating.advice(triples))
            }
            None => {
                format!("this record has no time: nothing gives {} a date", self.time_properties[0])
            }
        }
    }
}
