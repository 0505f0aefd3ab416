//! The robot measuring itself. Each routine changes its own part of a profile and keeps the rest.

mod bench;
mod failure;
mod light;
mod odometry;
mod proximity;
mod proximity_fit;
mod samples;

pub use failure::FailedCalibration;
pub use proximity_fit::fit_proximity;
pub use samples::{Samples, read_samples};

use crate::daemon::{Connection, Platform, guardian::patience, shut_down};
use crate::link::choose_tick;
use crate::plot::Page;
use anyhow::Result;
use bench::{Bench, Glimpse};
use khepera_calibration::{Profile, Robot, stored::Stored};
use std::sync::{Arc, atomic::AtomicBool};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Routine {
    /// Proximity and then odometry, from one placing.
    Wall,
    Proximity,
    Light,
    Odometry,
}

/// What a routine measures.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Part {
    Proximity,
    Light,
    Odometry,
}

/// Room that is this many mm for a Khepera II, for the profile's robot.
fn room_in_words(mm: f32, profile: &Profile) -> String {
    format!("{:.0} cm", (mm * profile.geometry.scale() / 100.0).round() * 10.0)
}

pub struct Calibrated {
    pub profile: Profile,
    pub report: Page,
}

impl Calibrated {
    fn checked(profile: Profile, report: Page) -> Result<Self> {
        profile.check().map_err(|invalid| {
            anyhow::anyhow!(
                "the measurements give an impossible profile ({invalid}); check the set-up and measure again"
            )
        })?;
        Ok(Self { profile, report })
    }

    /// `later` was fitted on top of this one.
    fn followed_by(self, later: Self) -> Self {
        let blocks = self.report.blocks.into_iter().chain(later.report.blocks).collect();
        Self { profile: later.profile, report: Page { title: "Calibration".into(), blocks } }
    }
}

impl Part {
    pub const ALL: [Self; 3] = [Self::Proximity, Self::Light, Self::Odometry];

    pub fn name(self) -> &'static str {
        ["proximity", "light", "odometry"][self as usize]
    }

    /// Whether two profiles differ in this part.
    pub fn tells_apart(self, a: &Profile, b: &Profile) -> bool {
        match self {
            Self::Proximity => a.proximity != b.proximity,
            Self::Light => a.light != b.light,
            Self::Odometry => a.odometry != b.odometry,
        }
    }

    /// Whether this part is the robot's own, and not its model's.
    pub fn is_measured_in(self, profile: &Profile) -> bool {
        Profile::built_in(&profile.model).is_none_or(|model| self.tells_apart(profile, &model))
    }
}

impl Routine {
    pub fn parts(self) -> &'static [Part] {
        match self {
            Self::Wall => &[Part::Proximity, Part::Odometry],
            Self::Proximity => &[Part::Proximity],
            Self::Light => &[Part::Light],
            Self::Odometry => &[Part::Odometry],
        }
    }

    pub fn name(self) -> &'static str {
        if let [part] = self.parts() { part.name() } else { "wall" }
    }

    pub fn instructions(self, profile: &Profile) -> String {
        match self {
            Self::Wall | Self::Proximity | Self::Odometry => {
                let room = room_in_words(200.0, profile);
                format!("Set the robot against a white wall, facing it squarely, with {room} free around it.")
            }
            Self::Light => format!(
                "Switch the lamp on. Face the robot towards it, with its centre {} from the point under it and {} free behind.",
                profile.light.arrival_radius_mm,
                room_in_words(700.0, profile)
            ),
        }
    }

    /// Runs under the guardian, and stops the wheels however it ends. Once the robot has moved, the error
    /// is a [`FailedCalibration`].
    pub async fn run<P: Platform>(
        self,
        platform: &mut P,
        mut connection: Connection<P::Port>,
        profile: &Profile,
        quit: &AtomicBool,
    ) -> Result<Calibrated> {
        connection.adopt(profile)?;
        let Connection { mut link, round_trip, .. } = connection;
        let robot = &Robot::new(Arc::new(profile.clone()));
        let guardian_timeout = patience(choose_tick(None, &round_trip)?);
        let mut bench = Bench::new(platform, &mut link, robot, quit, self == Self::Light, guardian_timeout)?;
        let mut sweep_count = 0;
        let measured = self.measure(&mut bench, &mut sweep_count).await;
        let glimpses = bench.into_glimpses();
        let stopped = shut_down(platform, link).await;
        let fitted = stopped.map_err(Into::into).and(measured).and_then(|()| self.fit(&glimpses, sweep_count, robot));
        fitted.map_err(|cause| FailedCalibration::new(cause, &glimpses, sweep_count, robot).into())
    }

    /// `sweep_count` becomes the number of glimpses from the proximity sweeps, which come first.
    async fn measure<P: Platform>(self, bench: &mut Bench<'_, P>, sweep_count: &mut usize) -> Result<()> {
        match self {
            Self::Wall | Self::Proximity => {
                let swept = proximity::measure(bench).await;
                *sweep_count = bench.glimpse_count();
                swept?;
            }
            Self::Odometry => odometry::check_wall(bench).await?,
            Self::Light => return light::measure(bench).await,
        }
        if self.parts().contains(&Part::Odometry) {
            odometry::measure(bench).await?;
        }
        // Facing as it was set down, so that the cable is unwound.
        if self != Self::Odometry {
            bench.turn_to(0.0).await?;
        }
        Ok(())
    }

    fn fit(self, glimpses: &[Glimpse], sweep_count: usize, robot: &Robot) -> Result<Calibrated> {
        let (sweeps, pivots) = glimpses.split_at(sweep_count);
        let fit_sweeps = || fit_proximity(&proximity::samples(sweeps, robot), &robot.profile);
        match self {
            Self::Wall => {
                let swept = fit_sweeps()?;
                odometry::fit(pivots, &swept.profile).map(|pivoted| swept.followed_by(pivoted))
            }
            Self::Proximity => fit_sweeps(),
            Self::Light => light::fit(glimpses, robot),
            Self::Odometry => odometry::fit(pivots, &robot.profile),
        }
    }
}
