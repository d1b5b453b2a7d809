//! The delimiters of RDF Messages: logs in which each message is a small document of its own.

use memchr::memmem;

/// Whether a line or statement is `MESSAGE` or `@message .`.
pub(in crate::read) fn is_delimiter(text: &[u8]) -> bool {
    let text = text.split(|&byte| byte == b'#').next().unwrap_or_default().trim_ascii();
    text.eq_ignore_ascii_case(b"message")
        || text.strip_prefix(b"@message").is_some_and(|rest| rest.trim_ascii() == b".")
}

/// Whether a line is a directive like `VERSION "1.2"`.
pub(in crate::read) fn is_version(line: &[u8]) -> bool {
    let line = line.trim_ascii_start();
    line.starts_with(b"@version")
        || line.get(..8).is_some_and(|start| start.eq_ignore_ascii_case(b"version "))
}

/// Whether a document that starts with `head` announces messages, or plainly has them.
pub(super) fn is_log(head: &[u8]) -> bool {
    let has = |text: &[u8], word: &str| memmem::find(text, word.as_bytes()).is_some();
    (has(head, "message") || has(head, "MESSAGE"))
        && head.split(|&byte| byte == b'\n').any(|line| {
            is_version(line) && has(line, "-messages") || is_delimiter(line) && !has(head, "\"\"\"")
        })
}

/// The length of the whole messages at the start of some N-Quads.
pub(super) fn whole_messages(bytes: &[u8], is_all: bool) -> Option<usize> {
    let mut end = super::whole_lines(bytes, is_all)?;
    loop {
        let start = memchr::memrchr(b'\n', &bytes[..end.saturating_sub(1)]).map_or(0, |at| at + 1);
        if is_all || is_delimiter(&bytes[start..end]) {
            return Some(end);
        }
        end = Some(start).filter(|&start| start > 0)?;
    }
}
