//! Telling the robots of the family apart, as the same letters mean other things to each.

use crate::{Dialect, fields};

/// A robot that answers on this kind of line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kin {
    Driven(Dialect),
    Koala,
    Koala25,
}

/// The shape of a reply to `B`.
#[derive(Clone, Copy, PartialEq)]
enum Versions {
    Dotted,
    /// Webots' Khepera I gives these.
    Zeros,
    Whole,
    LetterAndNumber,
    Dashed,
    Absent,
}

/// Each shape, with the number of values that `N` gives.
const ROWS: [(Versions, usize, Kin); 8] = [
    (Versions::Dotted, 8, Kin::Driven(Dialect::Khepera)),
    (Versions::Zeros, 8, Kin::Driven(Dialect::Khepera)),
    (Versions::Dotted, 16, Kin::Koala),
    (Versions::Dashed, 30, Kin::Koala25),
    (Versions::Whole, 12, Kin::Driven(Dialect::Khepera3)),
    (Versions::LetterAndNumber, 12, Kin::Driven(Dialect::Khepera4)),
    (Versions::Absent, 8, Kin::Driven(Dialect::EPuck)),
    (Versions::Absent, 10, Kin::Driven(Dialect::EPuck)),
];

impl Versions {
    fn of(line: &[u8]) -> Option<Self> {
        let whole = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
        let letter = |text: &str| matches!(text.as_bytes(), [b'A'..=b'Z']);
        let dotted = |text: &str| text.split_once('.').is_some_and(|(major, minor)| whole(major) && whole(minor));
        let dashed = |text: &str| text.split_once('-').is_some_and(|(major, minor)| letter(major) && whole(minor));
        match str::from_utf8(line).ok()?.split(',').collect::<Vec<_>>()[..] {
            ["b"] => Some(Self::Absent),
            ["b", "0", "0"] => Some(Self::Zeros),
            ["b", first, second] if dotted(first) && dotted(second) => Some(Self::Dotted),
            ["b", first, second] if whole(first) && whole(second) => Some(Self::Whole),
            ["b", first, second] if letter(first) && whole(second) => Some(Self::LetterAndNumber),
            ["b", only] if dashed(only) => Some(Self::Dashed),
            _ => None,
        }
    }
}

impl Kin {
    /// From the replies to `B` and `N`. Both must fit: an e-puck gives eight values too.
    pub fn of(versions: &[u8], proximity: &[u8]) -> Option<Self> {
        let seen = (Versions::of(versions)?, fields::count(proximity.strip_prefix(b"n")?)?);
        ROWS.into_iter().find(|&(versions, values, _)| (versions, values) == seen).map(|(.., kin)| kin)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Driven(dialect) => dialect.name(),
            Self::Koala => "a Koala",
            Self::Koala25 => "a Koala 2.5",
        }
    }
}
