//! Finds where the rules of a file start and end, which the parsers do not tell.

use std::ops::Range;

/// How deep brackets may nest. The parsers recurse, so there must be a limit.
pub(super) const DEEPEST: usize = 32;

/// A word, string, IRI or punctuation mark of SPARQL or N3.
pub(crate) struct Token<'a> {
    pub text: &'a str,
    pub span: Range<usize>,
    /// How many brackets are open around it.
    pub depth: usize,
}

/// All but the comments and the white space.
pub(crate) fn tokens(text: &str) -> impl Iterator<Item = Token<'_>> {
    let (mut at, mut open) = (0, 0_usize);
    std::iter::from_fn(move || {
        loop {
            at = text.len() - text[at..].trim_start().len();
            let rest = &text[at..];
            let first = rest.chars().next()?;
            let length = match first {
                '#' => rest.find(['\n', '\r']).unwrap_or(rest.len()),
                '"' | '\'' => string(rest),
                '<' => iri(rest).unwrap_or(1),
                _ => word(rest).max(first.len_utf8()),
            };
            let span = at..at + length;
            at = span.end;
            open = open.saturating_sub(usize::from(matches!(first, '}' | ')' | ']')));
            let depth = open;
            open += usize::from(matches!(first, '{' | '(' | '['));
            if first != '#' {
                return Some(Token { text: &rest[..length], span, depth });
            }
        }
    })
}

fn string(text: &str) -> usize {
    let quote = text.get(..3).filter(|q| matches!(*q, "\"\"\"" | "'''")).unwrap_or(&text[..1]);
    let mut characters = text.char_indices().skip(quote.len());
    while let Some((at, character)) = characters.next() {
        match character {
            '\\' => drop(characters.next()),
            '\n' if quote.len() == 1 => return at,
            _ if text[at..].starts_with(quote) => return at + quote.len(),
            _ => {}
        }
    }
    text.len()
}

fn iri(text: &str) -> Option<usize> {
    let end = 1 + text[1..].find(|c: char| c.is_whitespace() || "<>\"{}|^`".contains(c))?;
    text[end..].starts_with('>').then_some(end + 1)
}

/// A variable, a name or a number. It may have dots inside, but not at its end.
fn word(text: &str) -> usize {
    if text.starts_with(['?', '$']) {
        return 1 + text[1..]
            .find(|c: char| !c.is_alphanumeric() && c != '_')
            .unwrap_or(text.len() - 1);
    }
    if text.starts_with('-') {
        return 1;
    }
    let mut escaped = false;
    let end = text.find(|c: char| {
        let inside = escaped || c.is_alphanumeric() || "_-:.%\\@".contains(c);
        escaped = !escaped && c == '\\';
        !inside
    });
    let word = &text[..end.unwrap_or(text.len())];
    let starts_number = word.as_bytes().get(1).is_some_and(u8::is_ascii_digit);
    if word.starts_with('.') && !starts_number { 0 } else { word.trim_end_matches('.').len() }
}

/// The name in a comment such as `# too-hot` or `# too-hot: over its limit` right above a place.
pub(super) fn name_above(text: &str, at: usize) -> Option<String> {
    let mut above = text[..at].rsplit('\n');
    above.next().filter(|before| before.trim().is_empty())?;
    let comment = above.map_while(|line| line.trim().strip_prefix('#')).last()?;
    let name = comment.split(':').next()?.trim();
    (!name.is_empty() && !name.contains([' ', '#'])).then(|| name.into())
}
