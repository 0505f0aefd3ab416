//! Users' text in a CSV file.

use serde::{Serialize, Serializer};

/// A spreadsheet shows it as text, even if it starts as a formula does.
#[derive(Clone, Copy, Debug)]
pub struct TextCell<'a>(pub &'a str);

impl Serialize for TextCell<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let is_formula = self.0.trim_start().starts_with(['=', '+', '-', '@']);
        serializer.collect_str(&format_args!("{}{}", if is_formula { "'" } else { "" }, self.0))
    }
}
