//! The requests that users may send to a robot that is being driven. None can move the wheels or do lasting harm.

use crate::{Dialect, Order, Purpose, fields::values};
use std::ops::RangeInclusive;

/// How a request starts, the range of each of its numbers, and the most bytes of its reply.
type Pattern = (&'static str, &'static [RangeInclusive<i64>], usize);

const KHEPERA: &[Pattern] = &[
    ("B", &[], 15),
    ("E", &[], 13),
    ("H", &[], 27),
    ("I", &[0..=5], 8),
    ("K", &[], 39),
    ("L", &[0..=1, 0..=2], 3),
    ("N", &[], 43),
    ("O", &[], 43),
    ("T,1,B", &[], 19),
    ("T,1,D", &[0..=1], 7),
    // Beyond this the arm may strike the robot or the floor.
    ("T,1,E", &[190..=240], 7),
    ("T,1,F", &[], 11),
    ("T,1,G", &[], 11),
    ("T,1,H", &[0..=1], 11),
    ("T,1,J", &[], 11),
    ("T,2,B", &[], 19),
    ("T,2,L", &[], 15),
    ("T,2,M", &[], 135),
    ("T,2,N", &[], 263),
    ("T,2,O", &[], 10),
    ("T,2,P", &[], 10),
    ("T,2,Q", &[0..=64], 39),
    ("T,2,R", &[0..=64], 71),
    ("T,2,S", &[], 135),
    ("T,2,T", &[], 71),
    ("T,2,U", &[0..=7], 7),
];

const KHEPERA3: &[Pattern] = &[
    ("B", &[], 15),
    ("E", &[], 17),
    ("G", &[1..=5], 121),
    ("K", &[0..=1, 0..=2], 3),
    ("M", &[], 3),
    ("N", &[], 69),
    ("O", &[], 69),
    ("R", &[], 27),
    ("V", &[0..=5], 14),
];

/// Not `S` or `T`: their replies overflow the server's buffer, and it crashes with the wheels turning.
const KHEPERA4: &[Pattern] = &[
    ("B", &[], 15),
    ("E", &[], 15),
    ("G", &[], 28),
    ("K", &[const { 0..=63 }; 9], 3),
    ("N", &[], 63),
    ("O", &[], 63),
    ("R", &[], 27),
    ("V", &[0..=7], 10),
];

const EPUCK: &[Pattern] = &[
    ("A", &[], 21),
    ("B", &[0..=2], 3),
    ("C", &[], 6),
    ("E", &[], 15),
    ("F", &[0..=2], 3),
    ("L", &[0..=7, 0..=2], 3),
    ("M", &[], 33),
    ("N", &[], 53),
    ("O", &[], 53),
    ("Q", &[], 27),
    ("T", &[0..=5], 3),
    ("U", &[], 23),
    ("b", &[], 18),
];

/// K-Team's servers print each reply into a buffer of this size, unchecked, with a NUL after it.
const SERVER_BUFFER_BYTES: usize = 128;

const fn fits_server_buffer(patterns: &[Pattern]) -> bool {
    match patterns {
        [] => true,
        [(_, _, reply_bytes), rest @ ..] => *reply_bytes < SERVER_BUFFER_BYTES && fits_server_buffer(rest),
    }
}

const _: () = assert!(fits_server_buffer(KHEPERA3) && fits_server_buffer(KHEPERA4));

#[derive(Debug, thiserror::Error)]
#[error("\"{}\" is not known to be harmless to {}, which takes: {}", request.escape_debug(), dialect.name(), listed(*dialect))]
pub struct NotAnExtra {
    dialect: Dialect,
    request: String,
}

fn patterns(dialect: Dialect) -> &'static [Pattern] {
    [KHEPERA, KHEPERA3, KHEPERA4, EPUCK][dialect as usize]
}

fn listed(dialect: Dialect) -> String {
    let shown = |&(start, ranges, _): &Pattern| {
        ranges.iter().fold(start.to_owned(), |text, range| format!("{text},{}-{}", range.start(), range.end()))
    };
    patterns(dialect).iter().map(shown).collect::<Vec<_>>().join("  ")
}

pub fn order(dialect: Dialect, request: &str) -> Result<Order, NotAnExtra> {
    let order = |&(start, ranges, reply): &Pattern| {
        let given = values(request.strip_prefix(start)?.as_bytes()).ok()?;
        let fits =
            given.len() == ranges.len() && ranges.iter().zip(&*given).all(|(range, value)| range.contains(value));
        // Written afresh, as K-Team's servers overflow on a number with many leading zeros.
        let line = fits.then(|| given.iter().fold(start.to_owned(), |line, value| format!("{line},{value}")) + "\n")?;
        let longest = line.len() + reply;
        Some(Order::new(Purpose::Extra, line, longest))
    };
    patterns(dialect).iter().find_map(order).ok_or_else(|| NotAnExtra { dialect, request: request.into() })
}
