//! What every stored text format shares: a version, and errors that point at a line.

use serde::de::{DeserializeOwned, IntoDeserializer};
use serde::{Deserialize, Deserializer, Serialize};
use std::{fmt::Display, ops::RangeInclusive};
use toml_parser::{Source, lexer::TokenKind};

/// Parsing takes about 100 bytes for each word or sign, and 1 kB for each table. The largest rule
/// set has 890,000 words and signs, of which 66,000 could open a table.
const MOST_TOKENS: usize = 1_200_000;
const MOST_OPENINGS: usize = 100_000;

/// The `version` key. Only the number 1 deserialises.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "i64", into = "i64")]
pub struct Version1;

impl TryFrom<i64> for Version1 {
    type Error = String;

    fn try_from(version: i64) -> Result<Self, String> {
        match version {
            1 => Ok(Self),
            _ => Err(format!("this khepera reads version 1, not {version}; upgrade khepera to open the file")),
        }
    }
}

impl From<Version1> for i64 {
    fn from(_: Version1) -> i64 {
        1
    }
}

/// For `deserialize_with`: a name in any letter case.
pub fn any_case<'de, D: Deserializer<'de>, T: Deserialize<'de>>(deserializer: D) -> Result<T, D::Error> {
    T::deserialize(String::deserialize(deserializer)?.to_lowercase().into_deserializer())
}

/// serde names the Rust type that it wanted, which tells a user nothing.
fn in_plain_words(message: &str) -> String {
    match message.rsplit_once("expected ") {
        Some((found, "f32")) => format!("{found}expected a number, without quotes"),
        Some((found, "i8" | "u8" | "u32" | "i32" | "i64" | "u64" | "usize")) => {
            format!("{found}expected a whole number in range, without quotes")
        }
        _ => message.into(),
    }
}

/// A value that is well-formed but impossible.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("`{key}` {complaint}")]
pub struct Invalid {
    /// The path from the top of the file, such as `disc.2.radius`. Lists count from 0.
    pub key: String,
    pub complaint: String,
}

pub fn ensure(holds: bool, key: impl Display, complaint: impl Display) -> Result<(), Invalid> {
    if holds { Ok(()) } else { Err(Invalid { key: key.to_string(), complaint: complaint.to_string() }) }
}

/// Refuses NaN too.
pub fn ensure_within<T: PartialOrd + Display>(
    key: impl Display,
    value: T,
    range: RangeInclusive<T>,
) -> Result<(), Invalid> {
    ensure(
        range.contains(&value),
        key,
        format_args!("is {value}; set it between {} and {}", range.start(), range.end()),
    )
}

#[derive(Debug, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct FileError {
    pub line: usize,
    pub message: String,
}

/// A TOML format whose values are checked as it is read.
pub trait Stored: DeserializeOwned {
    fn check(&self) -> Result<(), Invalid>;

    fn from_toml(text: &str) -> Result<Self, FileError> {
        let at = |offset: usize, message| FileError {
            line: 1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count(),
            message,
        };
        if let Some(offset) = where_too_dense(text) {
            let complaint = "there are more values than any khepera file holds; check that it is the file you meant";
            return Err(at(offset, complaint.into()));
        }
        let at_span =
            |error: toml::de::Error| at(error.span().map_or(0, |span| span.start), in_plain_words(error.message()));
        let at_key = |invalid: Invalid| at(offset_of(text, &invalid.key), invalid.to_string());
        // Only a `toml::Value` refuses a list that is too long, and only the text's own deserializer has spans.
        let document = toml::Value::Table(text.parse().map_err(at_span)?);
        let value: Self = match serde_path_to_error::deserialize(document) {
            Ok(value) => value,
            Err(error) => match find_surplus(&error) {
                Some(invalid) => return Err(at_key(invalid)),
                None => toml::from_str(text).map_err(at_span)?,
            },
        };
        value.check().map_err(at_key)?;
        Ok(value)
    }
}

/// The error again, if it is about a list with more values than its key takes.
fn find_surplus(error: &serde_path_to_error::Error<toml::de::Error>) -> Option<Invalid> {
    let message = error.inner().message();
    let count = message.strip_prefix("invalid length ")?.strip_suffix(", expected fewer elements in array")?;
    let key = error.path().to_string().replace('[', ".").replace(']', "");
    let complaint = format!(
        "has {count} values, which is too many; remove the surplus, and write decimals with a point, as in 60.5"
    );
    Some(Invalid { key, complaint })
}

/// Where the text passes a limit. Looking takes no memory.
fn where_too_dense(text: &str) -> Option<usize> {
    let mut openings = 0;
    let (_, excess) = Source::new(text).lex().enumerate().find(|(count, token)| {
        let may_open = [TokenKind::Dot, TokenKind::LeftSquareBracket, TokenKind::LeftCurlyBracket];
        openings += usize::from(may_open.contains(&token.kind()));
        *count > MOST_TOKENS || openings > MOST_OPENINGS
    })?;
    Some(excess.span().start())
}

/// Where the key's value starts, or else its nearest parent's.
fn offset_of(text: &str, key: &str) -> usize {
    let Ok(table) = toml::de::DeTable::parse(text) else {
        return 0;
    };
    let root = toml::de::DeValue::Table(table.into_inner());
    let (mut value, mut offset) = (&root, 0);
    for part in key.split('.') {
        let Some(child) = part.parse::<usize>().map_or_else(|_| value.get(part), |index| value.get(index)) else {
            break;
        };
        (value, offset) = (child.get_ref(), child.span().start);
    }
    offset
}
