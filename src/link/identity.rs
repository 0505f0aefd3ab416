//! What a robot has shown of itself.

use khepera_protocol::{Battery, Dialect, Ground, Light, Proximity};

#[derive(Clone, Debug, Default)]
pub struct Identity {
    pub dialect: Dialect,
    /// In its own words, such as `5.02,5.01`.
    pub version: String,
    pub proximity: Proximity,
    pub ground: Ground,
    pub light: Option<Light>,
    pub battery: Option<Battery>,
}

impl Identity {
    pub fn name(&self) -> &'static str {
        match self.dialect {
            Dialect::EPuck if self.version.contains("2008") => "an e-puck 1",
            Dialect::EPuck if self.version.starts_with("Version 2.0 ") => "an e-puck 2",
            dialect => dialect.name(),
        }
    }

    /// The built-in profile for it.
    pub fn likely_model(&self) -> &'static str {
        let major = self.version.split(',').next().and_then(|major| major.parse::<u32>().ok());
        match self.dialect {
            Dialect::Khepera if self.idles_like_a_second() => "khepera2",
            Dialect::Khepera => "khepera1",
            Dialect::Khepera3 if major < Some(3) => "khepera3-old",
            dialect => dialect.key(),
        }
    }

    /// `B` does not tell a I from a II, but their idle readings do. All zeros may be a II that is
    /// blinded by the sun, and only its profile would notice that.
    fn idles_like_a_second(&self) -> bool {
        let Proximity(readings) = self.proximity;
        let raised = readings.iter().filter(|&&reading| reading >= 20).count();
        let in_fours = readings.iter().all(|reading| reading % 4 == 0);
        let all_zero = readings.iter().all(|&reading| reading == 0);
        raised == readings.len() || (in_fours && raised > readings.len() / 2) || all_zero
    }

    /// A IV's manual says both that 0 is dark and that it is bright. Half of the sensors face away from
    /// any lamp, so the middle reading is near the dark end.
    pub fn light_rises(&self) -> bool {
        let middle = |Light(mut readings): Light| {
            readings.sort_unstable();
            readings[readings.len() / 2 - 1].midpoint(readings[readings.len() / 2])
        };
        self.dialect == Dialect::Khepera4 && self.light.is_some_and(|light| middle(light) < 400)
    }
}
