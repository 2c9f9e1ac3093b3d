//! How names and messages are written, so that any text can be one.

use std::fmt::Write;
use sylvite_runtime::{Error, Result};

/// The words that are never names. All other keywords are known by their place, so this list need never grow.
pub(super) const RESERVED: [&str; 6] = ["true", "false", "inf", "nan", "for", "where"];

/// Whether `name` can be written without quotes.
pub(super) fn is_plain(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_ascii_digit())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        && !RESERVED.contains(&name)
}

/// A name, in backticks if it needs them.
pub(super) fn name(name: &str) -> String {
    if is_plain(name) { name.to_owned() } else { quoted(name, '`') }
}

/// The name of a loop or reduction variable, which may have the form `r.x` or `r.4`.
pub(super) fn dotted_name(whole: &str) -> String {
    let is_number = |text: &str| text.parse::<u32>().is_ok_and(|number| number.to_string() == text);
    match whole.split_once('.') {
        Some((domain, axis)) if is_plain(domain) && (is_plain(axis) || is_number(axis)) => whole.to_owned(),
        _ => name(whole),
    }
}

/// `text` between two `mark`s, on one line.
pub(super) fn quoted(text: &str, mark: char) -> String {
    let mut out = String::from(mark);
    for character in text.chars() {
        match character {
            '\n' => out.push_str("\\n"),
            '\r' => out.push_str("\\r"),
            '\t' => out.push_str("\\t"),
            _ if character == mark || character == '\\' => out.extend(['\\', character]),
            _ if character.is_control() => _ = write!(out, "\\u{{{:x}}}", u32::from(character)),
            _ => out.push(character),
        }
    }
    out.push(mark);
    out
}

/// The text that a quoted token stands for.
pub(super) fn unquoted(token: &str) -> Result<String> {
    let (mut out, mut rest) = (String::new(), &token[1..token.len() - 1]);
    while let Some((before, escape)) = rest.split_once('\\') {
        let (character, after) = escaped(escape).ok_or_else(|| {
            Error::new("a backslash in quotes starts no known escape")
                .help(r#"the escapes are \\, \", \`, \n, \r, \t and \u{hex}"#)
        })?;
        out.push_str(before);
        out.push(character);
        rest = after;
    }
    Ok(out + rest)
}

/// The character that follows a backslash, and the text after it.
fn escaped(text: &str) -> Option<(char, &str)> {
    if let Some(code) = text.strip_prefix("u{") {
        let (digits, rest) = code.split_once('}')?;
        return Some((char::from_u32(u32::from_str_radix(digits, 16).ok()?)?, rest));
    }
    let character = match text.chars().next()? {
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        mark @ ('\\' | '"' | '`') => mark,
        _ => return None,
    };
    Some((character, &text[1..]))
}
