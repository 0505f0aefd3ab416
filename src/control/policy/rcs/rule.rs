//! A classifier: a ternary condition, a message and a strength.

use serde::Deserialize;
use std::fmt;

/// `S1 S2 S3 Angle Distance V1 V2`, then the previous message.
pub const CONDITION_BITS: u32 = 20;
/// `Tag V1 V2`.
pub const MESSAGE_BITS: u32 = 6;
/// Tag 00 and both wheels still.
pub const FIRST_MESSAGE: Message = Message(0b00_10_10);
pub const MESSAGE_MASK: u32 = (1 << MESSAGE_BITS) - 1;

/// A clear bit in `care` is a `#`, and is clear in `value` too.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Condition {
    pub care: u32,
    pub value: u32,
}

impl Condition {
    pub fn new(care: u32, value: u32) -> Self {
        Self { care, value: value & care }
    }

    #[inline]
    pub fn matches(self, input: u32) -> bool {
        input & self.care == self.value
    }

    /// Only the symbols under `mask`.
    pub fn part(self, mask: u32) -> Self {
        Self::new(self.care & mask, self.value)
    }

    /// This condition, with `other`'s symbols under `mask`.
    pub fn splice(self, other: Self, mask: u32) -> Self {
        Self { care: self.care & !mask | other.care & mask, value: self.value & !mask | other.value & mask }
    }

    fn parse(text: &str) -> Result<(Self, u32), String> {
        text.chars().filter(|symbol| !symbol.is_whitespace()).try_fold(
            (Self::default(), 0),
            |(so_far, count), symbol| {
                let (care, value) = match symbol {
                    '0' => (1, 0),
                    '1' => (1, 1),
                    '#' => (0, 0),
                    _ => {
                        return Err(format!("'{symbol}' is not a symbol; use 0, 1 and #, with spaces as you like"));
                    }
                };
                Ok((Self { care: so_far.care << 1 | care, value: so_far.value << 1 | value }, count + 1))
            },
        )
    }

    fn write(self, f: &mut fmt::Formatter, width: u32) -> fmt::Result {
        (0..width).rev().try_for_each(|bit| {
            let symbol = if self.care >> bit & 1 == 0 {
                '#'
            } else if self.value >> bit & 1 == 0 {
                '0'
            } else {
                '1'
            };
            write!(f, "{symbol}{}", if bit % 2 == 0 && bit > 0 { " " } else { "" })
        })
    }
}

impl TryFrom<String> for Condition {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match Self::parse(&text)? {
            (condition, CONDITION_BITS) => Ok(condition),
            (_, count) => Err(format!(
                "this condition has {count} symbols; give 20, two each for S1 S2 S3 Angle Distance V1 V2 Tag V1dec V2dec"
            )),
        }
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.write(f, CONDITION_BITS)
    }
}

/// Six bits, or twenty in a traditional CS. The last four drive the wheels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Message(pub u32);

impl Message {
    pub fn tag(self) -> u32 {
        self.0 >> 4 & 3
    }
}

impl TryFrom<String> for Message {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match Condition::parse(&text)? {
            (bits, count @ (MESSAGE_BITS | CONDITION_BITS)) if bits.care.count_ones() == count => Ok(Self(bits.value)),
            _ => Err("a message is six bits of 0 or 1, two each for Tag V1 V2".into()),
        }
    }
}

impl fmt::Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        Condition::new(u32::MAX, self.0).write(f, if self.0 <= MESSAGE_MASK { MESSAGE_BITS } else { CONDITION_BITS })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    #[serde(rename = "if")]
    pub condition: Condition,
    #[serde(rename = "then")]
    pub message: Message,
    #[serde(default = "Rule::usual_strength")]
    pub strength: f32,
}

impl Rule {
    pub fn new(condition: Condition, message: Message) -> Self {
        Self { condition, message, strength: Self::usual_strength() }
    }

    pub fn usual_strength() -> f32 {
        300.0
    }
}
