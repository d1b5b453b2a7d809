//! Where a run stands in a sequence, and how it can go on from there.

use super::model::{Item, Negation};

/// What is left of the sequence.
#[derive(Clone, Default)]
pub struct Place {
    /// The steps that the current `AND` has taken, and those that it still needs.
    pub siblings: (Vec<usize>, Vec<usize>),
    pub items: Vec<Item>,
}

/// One way on from a place.
#[derive(Default)]
pub struct Move {
    /// The negations that stand on the way.
    pub passes: Vec<Negation>,
    /// The step that takes the next event; `None` for the way to the end of the sequence.
    pub step: Option<usize>,
    pub to: Place,
}

impl Place {
    pub fn moves(&self) -> Vec<Move> {
        match &self.siblings {
            (taken, needed) if !needed.is_empty() => one_of(taken, needed, &self.items),
            _ => moves(&self.items),
        }
    }
}

fn one_of(taken: &[usize], needed: &[usize], rest: &[Item]) -> Vec<Move> {
    let take = |index| {
        let mut needed = needed.to_vec();
        let step = needed.remove(index);
        let to = Place { siblings: ([taken, &[step]].concat(), needed), items: rest.to_vec() };
        Move { passes: Vec::new(), step: Some(step), to }
    };
    (0..needed.len()).map(take).collect()
}

fn moves(items: &[Item]) -> Vec<Move> {
    let Some((first, rest)) = items.split_first() else { return vec![Move::default()] };
    let through = |items: &[Item]| moves(&[items, rest].concat());
    match first {
        Item::Step(step) => one_of(&[], &[*step], rest),
        Item::And(steps) => one_of(&[], steps, rest),
        Item::Or(items) => items.chunks(1).flat_map(through).collect(),
        Item::Seq(items) => through(items),
        Item::Not(negation) => {
            let mut moves = moves(rest);
            moves.iter_mut().for_each(|next| next.passes.push(*negation));
            moves
        }
        Item::Repeat { max: Some(0), .. } => moves(rest),
        Item::Repeat { item, min, max } => {
            let (round, max) = ((**item).clone(), max.map(|max| max - 1));
            let others = Item::Repeat { item: item.clone(), min: min.saturating_sub(1), max };
            if *min > 0 {
                return through(&[round, others]);
            }
            // A round that is not needed counts only if it takes an event.
            let mut rounds = moves(&[round]);
            rounds.retain(|next| next.step.is_some());
            for next in &mut rounds {
                next.to.items.extend([&others].into_iter().chain(rest).cloned());
            }
            rounds.extend(moves(rest));
            rounds
        }
    }
}
