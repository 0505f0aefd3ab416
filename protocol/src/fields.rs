//! The grammar of replies: a letter, then comma-separated fields.

use crate::{MOST_SENSORS, PerSensor};
use nom::{
    IResult, Parser,
    bytes::complete::tag,
    character::complete::{char, digit1, i64 as integer},
    combinator::{all_consuming, opt, recognize},
    multi::{fold_many0, many0_count},
    sequence::{delimited, preceded},
};
use std::ops::RangeInclusive;

/// A line that is not what it should be, with the line itself.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{problem} in \"{}\"", received.escape_ascii())]
pub struct ParseError {
    pub problem: Problem,
    pub received: Vec<u8>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Problem {
    #[error("no answer to any request")]
    Unasked,
    #[error("expected {expected} values but found {found}")]
    WrongCount { expected: usize, found: usize },
    #[error("{value} is outside {range:?}")]
    OutOfRange { value: i64, range: RangeInclusive<i64> },
    #[error("something other than comma-separated values")]
    Malformed,
    #[error("a line of more than {} bytes", crate::MAX_LINE)]
    TooLong,
}

impl Problem {
    pub fn within(self, line: &[u8]) -> ParseError {
        ParseError { problem: self, received: line.to_vec() }
    }
}

pub const COUNTER: RangeInclusive<i64> = i32::MIN as i64..=i32::MAX as i64;

/// Stricter than nom's own: a digit garbled into '+' must not pass.
fn number(input: &[u8]) -> IResult<&[u8], i64> {
    recognize((opt(char('-')), digit1)).and_then(integer).parse(input)
}

fn whole<'a, T>(
    parser: impl Parser<&'a [u8], Output = T, Error = nom::error::Error<&'a [u8]>>,
    input: &'a [u8],
) -> Result<T, Problem> {
    all_consuming(parser).parse(input).map(|(_, value)| value).map_err(|_| Problem::Malformed)
}

/// Numbers, each after a comma. No reply that is read has more than a robot has sensors.
pub fn values(input: &[u8]) -> Result<PerSensor<i64>, Problem> {
    let collect = |(mut values, count): ([i64; MOST_SENSORS], usize), value| {
        if let Some(slot) = values.get_mut(count) {
            *slot = value;
        }
        (values, count + 1)
    };
    match whole(fold_many0(preceded(char(','), number), || ([0; _], 0), collect), input)? {
        (values, count @ ..=MOST_SENSORS) => Ok(PerSensor::from_fn(count, |i| values[i])),
        _ => Err(Problem::Malformed),
    }
}

pub fn counted(values: &[i64], expected: usize) -> Result<&[i64], Problem> {
    if values.len() == expected { Ok(values) } else { Err(Problem::WrongCount { expected, found: values.len() }) }
}

fn check(value: i64, range: &RangeInclusive<i64>) -> Result<(), Problem> {
    if range.contains(&value) { Ok(()) } else { Err(Problem::OutOfRange { value, range: range.clone() }) }
}

/// Exactly `N` numbers, each inside its range.
pub fn numbers<const N: usize>(input: &[u8], ranges: [RangeInclusive<i64>; N]) -> Result<[i64; N], Problem> {
    let values = values(input)?;
    counted(&values, N)?.iter().zip(&ranges).try_for_each(|(&value, range)| check(value, range))?;
    Ok(std::array::from_fn(|i| values[i]))
}

/// Any below zero become zero.
pub fn readings(values: &[i64], range: RangeInclusive<i64>) -> Result<PerSensor<u16>, Problem> {
    values.iter().try_for_each(|&value| check(value, &range))?;
    Ok(PerSensor::from_fn(values.len(), |i| values[i].max(0) as u16))
}

/// How many numbers there are, each after a comma.
pub fn count(input: &[u8]) -> Option<usize> {
    whole(many0_count(preceded(char(','), number)), input).ok()
}

/// The raw reading and the per cent of `,2400 (67%)`.
pub fn epuck_battery(input: &[u8]) -> Result<(i64, i64), Problem> {
    whole((preceded(char(','), number), delimited(tag(" ("), number, tag("%)"))), input)
}

/// A letter, alone or with printable fields.
pub fn text(line: &[u8]) -> Result<String, Problem> {
    let printable = line.iter().all(|byte| (b' '..=b'~').contains(byte));
    let whole = printable && matches!(line, [_] | [_, b',', _, ..]);
    whole.then(|| String::from_utf8_lossy(line).into_owned()).ok_or(Problem::Malformed)
}

pub fn contains(line: &[u8], text: &str) -> bool {
    line.windows(text.len()).any(|window| window == text.as_bytes())
}
