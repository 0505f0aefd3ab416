//! The robots that can be emulated, as their makers and others have described them.

use khepera_calibration::Profile;
use khepera_protocol::{Dialect, MAX_READING};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Model {
    /// As measured on a real robot.
    Khepera2,
    /// As in its manual, against white paper.
    Khepera2White,
    Khepera1,
    /// The RCS experiments' ideal sensor: a straight line out to 50 mm.
    Paper,
    /// With firmware 3.0, and no KoreBot.
    Khepera3,
    /// With firmware 1.3, behind K-Team's server.
    Khepera3Old,
    Khepera4,
    EPuck,
    EPuck2,
}

/// What all robots of a model have in common. Counts are of ten bits.
#[derive(Clone, Copy, Debug)]
pub struct Build {
    /// Counts above the floor, by the gap in mm.
    knots: &'static [(f32, f32)],
    /// The least and the most that its proximity sensors idle at, and the reading at which they saturate.
    pub floors: (f32, f32),
    pub ceiling: f32,
    /// How many times as far as a Khepera II's its sensors see, and how many times the counts its light sensors give.
    pub reach: f32,
    pub light_span: f32,
    /// Of the speed controller, between two refreshes of the sensors.
    pub refresh_periods: u32,
    /// Otherwise its counters count the steps that its motors are told to make.
    pub has_encoders: bool,
    /// Any setting of the host's port reaches it.
    pub has_bluetooth: bool,
}

const KHEPERA2: Build = Build {
    knots: &[(0.0, 952.0), (10.0, 206.0), (20.0, 82.0), (30.0, 36.0), (40.0, 24.0), (50.0, 8.0), (80.0, 0.5)],
    floors: (20.0, 180.0),
    ceiling: MAX_READING as f32,
    reach: 1.0,
    light_span: 1.0,
    refresh_periods: 2,
    has_encoders: true,
    has_bluetooth: false,
};

const KHEPERA2_WHITE: Build = Build {
    knots: &[(10.0, 920.0), (20.0, 370.0), (30.0, 195.0), (40.0, 110.0), (50.0, 70.0), (60.0, 45.0), (80.0, 20.0)],
    ..KHEPERA2
};

#[rustfmt::skip]
const KHEPERA1: Build = Build {
    knots: &[(15.0, 1020.0), (17.0, 923.0), (19.0, 690.0), (21.0, 464.0), (23.0, 380.0), (25.0, 153.0), (29.0, 94.0), (31.0, 35.0), (33.0, 1.0)],
    floors: (0.0, 6.0),
    ..KHEPERA2
};

#[rustfmt::skip]
const KHEPERA3: Build = Build {
    knots: &[(9.0, 1150.0), (13.5, 890.0), (18.0, 661.0), (22.5, 486.0), (27.0, 356.0), (36.0, 210.0), (50.0, 105.0), (68.0, 48.0), (86.0, 25.0), (104.0, 15.0), (153.0, 5.7)],
    floors: (0.0, 40.0),
    ceiling: 990.0,
    reach: 2.0,
    light_span: 2.0,
    refresh_periods: 3,
    ..KHEPERA2
};

const KHEPERA4: Build = Build {
    knots: &[(25.0, 920.0), (40.0, 680.0), (50.0, 400.0), (60.0, 290.0), (80.0, 165.0), (100.0, 110.0), (160.0, 38.0)],
    floors: (40.0, 140.0),
    reach: 2.0,
    light_span: 2.0,
    refresh_periods: 1,
    has_bluetooth: true,
    ..KHEPERA2
};

#[rustfmt::skip]
const EPUCK: Build = Build {
    knots: &[(0.0, 1023.0), (5.0, 526.0), (10.0, 359.0), (15.0, 143.0), (20.0, 88.0), (30.0, 51.0), (40.0, 32.0), (50.0, 22.0), (70.0, 9.0)],
    floors: (0.0, 70.0),
    light_span: 2.0,
    has_encoders: false,
    has_bluetooth: true,
    ..KHEPERA2
};

impl Model {
    pub const ALL: [Self; 9] = [
        Self::Khepera2,
        Self::Khepera2White,
        Self::Khepera1,
        Self::Paper,
        Self::Khepera3,
        Self::Khepera3Old,
        Self::Khepera4,
        Self::EPuck,
        Self::EPuck2,
    ];

    pub fn name(self) -> &'static str {
        ["khepera2", "khepera2-white", "khepera1", "paper", "khepera3", "khepera3-old", "khepera4", "e-puck", "e-puck2"]
            [self as usize]
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|model| model.name().eq_ignore_ascii_case(name))
    }

    /// The one that a profile names, or else the first that speaks its dialect.
    pub fn of(profile: &Profile) -> Self {
        let mut candidates = Self::named(&profile.model).into_iter().chain(Self::ALL);
        candidates.find(|model| model.dialect() == profile.dialect).expect("each dialect has a model")
    }

    pub fn dialect(self) -> Dialect {
        match self {
            Self::Khepera2 | Self::Khepera2White | Self::Khepera1 | Self::Paper => Dialect::Khepera,
            Self::Khepera3 | Self::Khepera3Old => Dialect::Khepera3,
            Self::Khepera4 => Dialect::Khepera4,
            Self::EPuck | Self::EPuck2 => Dialect::EPuck,
        }
    }

    /// The built-in profile with this model's body.
    pub fn profile(self) -> Profile {
        let like = match self {
            Self::Khepera2White => Self::Khepera2,
            Self::EPuck2 => Self::EPuck,
            _ => self,
        };
        Profile::built_in(like.name()).expect("each model has a profile")
    }

    /// It is chosen for what its sensors make of a certain surface, so a desk does not repaint that.
    pub fn states_surfaces(self) -> bool {
        self.dialect() == Dialect::Khepera
    }

    #[inline]
    pub fn build(self) -> &'static Build {
        [&KHEPERA2, &KHEPERA2_WHITE, &KHEPERA1, &KHEPERA2, &KHEPERA3, &KHEPERA3, &KHEPERA4, &EPUCK, &EPUCK]
            [self as usize]
    }

    /// Counts above the floor. Reflected light falls by a ratio, not along a profile's straight lines.
    pub(super) fn signal(self, mm: f32) -> f32 {
        if self == Self::Paper {
            return f32::from(MAX_READING) * (1.0 - mm / 50.0).max(0.0);
        }
        let knots = self.build().knots;
        let index = knots.partition_point(|&(at, _)| at <= mm).clamp(1, knots.len() - 1);
        let ((near, strong), (far, weak)) = (knots[index - 1], knots[index]);
        strong * libm::powf(weak / strong, (mm - near) / (far - near))
    }
}
