//! Makes one interval of what several properties say.

use smallvec::SmallVec;

use super::roles::Part;
use super::{Dated, Fault};
use crate::model::{Duration, Interval, Term, Triple};

/// What properties of one rank say. Each may speak of several resources, and then spans them all.
#[derive(Default)]
pub(super) struct Bounds<'a> {
    pub(super) first_subject: Option<&'a Term>,
    properties: SmallVec<(Part, &'a Triple, Interval), 2>,
}

impl<'a> Bounds<'a> {
    pub(super) fn add(
        &mut self,
        part: Part,
        triple: &'a Triple,
        interval: Interval,
    ) -> Result<(), Fault> {
        self.first_subject.get_or_insert(&triple.subject);
        match self.properties.iter_mut().find(|(_, first, _)| first.predicate == triple.predicate) {
            Some((_, first, all)) if first.subject == triple.subject && *all != interval => {
                return Err(Fault::Twice(triple.predicate.clone()));
            }
            Some((_, last, all)) => {
                (*last, *all) = (triple, span(Some(*all), Some(interval)).unwrap_or(interval))
            }
            None => self.properties.push((part, triple, interval)),
        }
        Ok(())
    }

    /// What the properties for `part` say, if they agree.
    fn agreed(&self, part: Part) -> Result<Option<(&Term, Interval)>, Fault> {
        let mut all = (self.properties.iter().filter(|property| property.0 == part))
            .map(|&(_, triple, interval)| (&triple.predicate, interval));
        let first = all.next();
        match first.and_then(|first| Some((first.0, all.find(|other| other.1 != first.1)?.0))) {
            Some((one, other)) => Err(Fault::Rivals(one.clone(), other.clone())),
            None => Ok(first),
        }
    }

    pub(super) fn interval(&self, length: Option<Result<Duration, Fault>>) -> Dated {
        let whole = self.agreed(Part::Whole)?;
        let (first, last) = (self.agreed(Part::Start)?, self.agreed(Part::End)?);
        let Some((property, any)) = first.or(last).or(whole) else { return Ok(None) };
        let interval = match (first, last, length) {
            (Some((_, first)), Some((_, last)), _) => {
                Interval { start: first.start, end: last.end }
            }
            (None, Some(_), Some(length)) => Interval { start: any.end - length?, end: any.end },
            (_, _, Some(length)) => Interval { start: any.start, end: any.start + length? },
            _ => any,
        };
        match whole {
            _ if interval.end < interval.start => Err(Fault::Backwards(interval)),
            // A time of the whole that lies within the bounds adds nothing to them.
            Some((rival, whole)) if whole.start < interval.start || whole.end > interval.end => {
                Err(Fault::Rivals(rival.clone(), property.clone()))
            }
            _ => Ok(Some(interval)),
        }
    }
}

/// The shortest interval that covers both.
pub(super) fn span(a: Option<Interval>, b: Option<Interval>) -> Option<Interval> {
    let both = |(a, b): (Interval, Interval)| Interval {
        start: a.start.min(b.start),
        end: a.end.max(b.end),
    };
    a.zip(b).map(both).or(a).or(b)
}
