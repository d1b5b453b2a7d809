//! `REGEX` and `REPLACE`. Oxigraph would compile the pattern again on every call.

use std::borrow::Cow;
use std::cell::RefCell;

use hashbrown::HashMap;
use regex::{Captures, Regex, RegexBuilder, Replacer};

use super::shortcuts::{like, text};
use crate::model::Term;

/// How many patterns that are not constants a thread remembers, and the bytes that each may take.
const MOST_KEPT: usize = 512;
const LARGEST_KEPT: usize = 1 << 17;

/// By the pattern and the flags. `None` is a pattern that is too large to keep, or invalid.
type Kept = HashMap<(Term, Option<Term>), Option<XpathRegex>>;

thread_local! {
    static KEPT: RefCell<Kept> = RefCell::default();
}

#[derive(Debug)]
pub(in crate::plan) struct XpathRegex {
    regex: Regex,
    /// Kept whole, since plans are told apart by their `Debug` text.
    flags: String,
}

impl XpathRegex {
    /// Compiles a pattern with XPath's flags.
    pub fn new(pattern: &str, flags: &str) -> Result<Self, String> {
        Self::build(pattern, flags, None)
    }

    fn build(pattern: &str, flags: &str, largest: Option<usize>) -> Result<Self, String> {
        if let Some(flag) = flags.chars().find(|&flag| !"smixq".contains(flag)) {
            return Err(format!("`{flag}` is not one of the flags s, m, i, x and q"));
        }
        let pattern = if flags.contains('q') { &regex::escape(pattern) } else { pattern };
        let mut builder = RegexBuilder::new(pattern);
        builder.dot_matches_new_line(flags.contains('s')).multi_line(flags.contains('m'));
        builder.case_insensitive(flags.contains('i')).ignore_whitespace(flags.contains('x'));
        if let Some(bytes) = largest {
            builder.size_limit(bytes).dfa_size_limit(bytes);
        }
        let regex = builder.build().map_err(|error| {
            let message = error.to_string();
            message.lines().last().unwrap_or_default().trim_start_matches("error: ").to_owned()
        })?;
        Ok(Self { regex, flags: flags.into() })
    }

    /// `REPLACE` if there is a replacement, and else `REGEX`.
    pub(super) fn apply(&self, subject: &Term, replacement: Option<&Term>) -> Option<Term> {
        let text = text(subject)?;
        Some(match replacement {
            Some(replacement) => {
                let replacement = Replacement {
                    text: replacement.as_string()?,
                    is_literal: self.flags.contains('q'),
                };
                like(subject, &self.regex.replace_all(text, replacement))
            }
            None => self.regex.is_match(text).into(),
        })
    }
}

/// The same as [`XpathRegex::apply`], for a pattern that comes from the knowledge or an event.
pub(super) fn apply(
    subject: &Term,
    pattern: &Term,
    replacement: Option<&Term>,
    flags: Option<&Term>,
) -> Option<Term> {
    let (source, letters) = (pattern.as_string()?, flags.map_or(Some(""), Term::as_string)?);
    let afresh = || XpathRegex::new(source, letters).ok()?.apply(subject, replacement);
    if source.len() + letters.len() > LARGEST_KEPT {
        return afresh();
    }
    KEPT.with_borrow_mut(|kept| {
        if kept.len() > MOST_KEPT {
            kept.clear();
        }
        let build = || XpathRegex::build(source, letters, Some(LARGEST_KEPT)).ok();
        let known = kept.entry((pattern.clone(), flags.cloned())).or_insert_with(build);
        known.as_ref().map_or_else(afresh, |known| known.apply(subject, replacement))
    })
}

/// A replacement as XPath reads it. The `regex` crate would take `$1_` for a group named `1_`.
struct Replacement<'a> {
    text: &'a str,
    is_literal: bool,
}

impl Replacer for Replacement<'_> {
    fn no_expansion(&mut self) -> Option<Cow<'_, str>> {
        (self.is_literal || !self.text.contains(['$', '\\'])).then(|| self.text.into())
    }

    fn replace_append(&mut self, groups: &Captures<'_>, out: &mut String) {
        let mut characters = self.text.chars().peekable();
        while let Some(character) = characters.next() {
            let digit = |character: Option<&char>| Some(character?.to_digit(10)? as usize);
            match (character, digit(characters.peek())) {
                ('$', Some(mut number)) => {
                    characters.next();
                    // A further digit belongs to the number only if there is such a group.
                    while let Some(next) = digit(characters.peek())
                        && 10 * number + next < groups.len()
                    {
                        number = 10 * number + next;
                        characters.next();
                    }
                    out.push_str(groups.get(number).map_or("", |group| group.as_str()));
                }
                ('\\', _) => {
                    out.push(characters.next_if(|&c| c == '$' || c == '\\').unwrap_or('\\'))
                }
                _ => out.push(character),
            }
        }
    }
}
