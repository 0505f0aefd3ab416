//! Rules and messages in plain words.

use super::{Condition, MESSAGE_BITS, Rule};
use khepera_calibration::codify::Codification;

/// What the codes mean in one rule set.
#[derive(Clone, Copy, Debug, Default)]
pub struct Vocabulary(pub Codification);

impl Vocabulary {
    /// Each field's name, then its meanings for the codes 00, 01, 10 and 11.
    fn fields(self) -> [(&'static str, [&'static str; 4]); 10] {
        let gap = ["very near", "near", "clear", "far"];
        let speed = ["+5", "+10", "0", if self.0.reverse == -5 { "-5" } else { "-10" }];
        [
            ("front", gap),
            ("left", gap),
            ("right", gap),
            ("goal", ["slightly right", "right", "slightly left", "left"]),
            match self.0.setback_edges_mm {
                None => ("goal", ["reached", "near", "very far", "far"]),
                Some(_) => ("setback", ["none", "small", "large", "medium"]),
            },
            ("left wheel", speed),
            ("right wheel", speed),
            ("tag", ["00", "01", "10", "11"]),
            ("last left", speed),
            ("last right", speed),
        ]
    }

    fn condition(self, condition: Condition) -> String {
        let clauses: Vec<String> = self
            .fields()
            .iter()
            .zip((0..20).step_by(2).rev())
            .filter_map(|((name, meanings), shift)| {
                let field = condition.part(3 << shift);
                let allowed: Vec<&str> =
                    (0..4).filter(|code| field.matches(code << shift)).map(|code| meanings[code as usize]).collect();
                (field.care != 0).then(|| format!("{name} {}", allowed.join(" or ")))
            })
            .collect();
        if clauses.is_empty() { "always".into() } else { clauses.join(", ") }
    }

    pub fn environment(self, message: u16) -> String {
        self.condition(Condition::new(u32::MAX << MESSAGE_BITS, u32::from(message) << MESSAGE_BITS))
    }

    pub fn rule(self, rule: &Rule) -> String {
        let speeds = self.0.speeds(rule.message.0);
        let side = if speeds.right > speeds.left { "left" } else { "right" };
        let motion = match (speeds.advance().signum(), speeds.left == speeds.right) {
            (0, true) => "stop".into(),
            (0, false) => format!("spin {side}"),
            (1, true) => "forward".into(),
            (1, false) => format!("turn {side}"),
            (_, true) => "reverse".into(),
            (_, false) => format!("reverse turning {side}"),
        };
        format!(
            "{} -> {motion} ({}, {}), tag {:02b}",
            self.condition(rule.condition),
            speeds.left,
            speeds.right,
            rule.message.tag()
        )
    }
}
