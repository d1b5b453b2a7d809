//! Tokens.

use super::size::{Depth, LONGEST_PREFIX, check_length};
use super::{Diagnostic, Result, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Iri,
    /// A prefixed name or a blank node label.
    Prefixed,
    Variable,
    Word,
    Number,
    String,
    Language,
    Symbol,
    End,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub start: usize,
}

impl Token<'_> {
    pub fn span(&self) -> Span {
        self.start..self.start + self.text.len()
    }

    /// Whether this is the given symbol, or the given keyword in any case.
    pub fn is(&self, text: &str) -> bool {
        matches!(self.kind, Kind::Word | Kind::Symbol) && self.text.eq_ignore_ascii_case(text)
    }

    /// 1 for an opening bracket, -1 for a closing one, else 0.
    pub fn nesting(&self) -> isize {
        match (self.kind, self.text) {
            (Kind::Symbol, "(" | "[" | "{") => 1,
            (Kind::Symbol, ")" | "]" | "}") => -1,
            _ => 0,
        }
    }
}

/// The span from the first token to the last.
pub fn span_of(tokens: &[Token<'_>]) -> Option<Span> {
    Some(tokens.first()?.start..tokens.last()?.span().end)
}

/// Splits a query into tokens whose brackets match.
pub fn lex(text: &str) -> Result<Vec<Token<'_>>> {
    check_length(text)?;
    let tokens = tokens(text).collect::<Result<Vec<_>>>()?;
    check_brackets(&tokens)?;
    Ok(tokens)
}

pub fn tokens(text: &str) -> impl Iterator<Item = Result<Token<'_>>> {
    let mut rest = text;
    std::iter::from_fn(move || {
        rest = rest.trim_start();
        while rest.starts_with('#') {
            rest = rest.trim_start_matches(|c| c != '\n' && c != '\r').trim_start();
        }
        let start = text.len() - rest.len();
        let Some((kind, length)) = measure(rest, rest.chars().next()?) else {
            rest = "";
            return Some(Err(Diagnostic::error(
                &(start..start + 1),
                "this string is never closed",
            )
            .help("end it with the same quote, on the same line")));
        };
        let token = Token { kind, text: &rest[..length], start };
        rest = &rest[length..];
        Some(Ok(token))
    })
}

fn is_name(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '\u{b7}' | '\u{300}'..='\u{36f}')
}

/// The length of the longest start of `text` whose characters all pass.
fn run(text: &str, passes: impl Fn(char) -> bool) -> usize {
    text.find(|c| !passes(c)).unwrap_or(text.len())
}

fn measure(text: &str, first: char) -> Option<(Kind, usize)> {
    let after = &text[first.len_utf8()..];
    Some(match first {
        '"' | '\'' => (Kind::String, string(text)?),
        '?' | '$' if after.starts_with(is_name) => (Kind::Variable, 1 + run(after, is_name)),
        '@' => (Kind::Language, 1 + run(after, |c| c.is_ascii_alphanumeric() || c == '-')),
        '0'..='9' => (Kind::Number, number(text)),
        '.' if after.starts_with(|c: char| c.is_ascii_digit()) => (Kind::Number, number(text)),
        '<' => match run(after, |c| c > ' ' && !"<>\"{}|^`".contains(c)) {
            length if after[length..].starts_with('>') => (Kind::Iri, length + 2),
            _ => (Kind::Symbol, 1),
        },
        _ if first == ':' || is_name(first) => name(text),
        _ => (Kind::Symbol, first.len_utf8()),
    })
}

fn string(text: &str) -> Option<usize> {
    let quote =
        if text.starts_with("\"\"\"") || text.starts_with("'''") { &text[..3] } else { &text[..1] };
    let mut characters = text.char_indices().skip(quote.len());
    while let Some((at, c)) = characters.next() {
        match c {
            '\\' => drop(characters.next()),
            '\n' if quote.len() == 1 => return None,
            _ if text[at..].starts_with(quote) => return Some(at + quote.len()),
            _ => {}
        }
    }
    None
}

fn number(text: &str) -> usize {
    let digits_after = |at: usize, marks: &[&str]| {
        let lengths = marks.iter().filter_map(|mark| {
            Some((mark.len(), run(text[at..].strip_prefix(mark)?, |c| c.is_ascii_digit())))
        });
        lengths
            .filter(|&(_, digits)| digits > 0)
            .map(|(mark, digits)| at + mark + digits)
            .max()
            .unwrap_or(at)
    };
    digits_after(digits_after(digits_after(0, &[""]), &["."]), &["e", "E", "e+", "E+", "e-", "E-"])
}

fn name(text: &str) -> (Kind, usize) {
    // Without a bound, each word of `a-a-a-...` would look for a colon as far as the end.
    let near = &text[..text.floor_char_boundary(LONGEST_PREFIX)];
    let prefix = run(near, |c| is_name(c) || c == '-' || c == '.');
    if !text[prefix..].starts_with(':') || text[..prefix].ends_with('.') {
        let word = run(text, is_name);
        // The seconds of a duration may have decimals: PT0.5S.
        let decimals = text.starts_with("PT")
            && text[word..]
                .strip_prefix('.')
                .is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
        return (
            Kind::Word,
            if decimals { word + 1 + run(&text[word + 1..], is_name) } else { word },
        );
    }
    let (mut end, mut escaped) = (prefix, false);
    for (at, c) in text[prefix..].char_indices() {
        if !(escaped || is_name(c) || "-.:%\\".contains(c)) {
            break;
        }
        if escaped || c != '.' {
            end = prefix + at + c.len_utf8();
        }
        escaped = !escaped && c == '\\';
    }
    (Kind::Prefixed, end)
}

fn check_brackets(tokens: &[Token<'_>]) -> Result<()> {
    let closer = |opener: &Token<'_>| match opener.text {
        "(" => ")",
        "[" => "]",
        _ => "}",
    };
    let unclosed = |opener: &Token<'_>| {
        Diagnostic::error(&opener.span(), format!("this `{}` is never closed", opener.text))
            .help(format!("add the `{}` that ends it", closer(opener)))
    };
    let (mut open, mut depth) = (Vec::new(), Depth::default());
    for token in tokens {
        depth.pass(token)?;
        match token.nesting() {
            1 => open.push(token),
            -1 => match open.pop() {
                Some(opener) if closer(opener) == token.text => {}
                Some(opener) if open.iter().any(|outer| closer(outer) == token.text) => {
                    return Err(unclosed(opener));
                }
                _ => {
                    return Err(Diagnostic::error(
                        &token.span(),
                        format!("this `{}` closes nothing", token.text),
                    )
                    .help("remove it, or add the bracket that opens it"));
                }
            },
            _ => {}
        }
    }
    open.pop().map_or(Ok(()), |opener| Err(unclosed(opener)))
}
