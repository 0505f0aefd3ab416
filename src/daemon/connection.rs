//! Finding the robot on a port, and fitting it to a profile.

use super::Platform;
use crate::link::{HandshakeError, Identity, Link, Patience, RoundTrip};
use anyhow::{Result, bail, ensure};
use khepera_calibration::Profile;
use khepera_protocol::{Dialect, Wire};

/// A III's pulses are half as long again under its older firmware.
const PULSE_TOLERANCE: f32 = 0.2;

/// A robot that has been identified and stands still.
pub struct Connection<S> {
    pub link: Link<S>,
    pub identity: Identity,
    pub round_trip: RoundTrip,
}

fn build_default_profile(identity: &Identity) -> Profile {
    let mut profile = Profile::built_in(identity.likely_model()).expect("each likely model has a profile");
    profile.light.rises = identity.light_rises();
    profile
}

/// Refuses a profile that is for another kind of robot.
pub fn check_profile(profile: &Profile, identity: &Identity) -> Result<()> {
    const HINT: &str = "give its own profile, or leave out --calibration";
    let dialect = identity.dialect;
    ensure!(
        profile.dialect == dialect,
        "the profile is for {}, and this is {}; {HINT}",
        profile.dialect.name(),
        dialect.name()
    );
    let (expected, found) = (profile.geometry.sensors.len(), identity.proximity.0.len());
    ensure!(expected == found, "the profile has {expected} sensors and the robot has {found}; {HINT}");
    let default = build_default_profile(identity);
    let pulse_ratio = profile.odometry.left_mm_per_pulse / default.odometry.left_mm_per_pulse;
    ensure!(
        dialect != Dialect::Khepera3 || (pulse_ratio - 1.0).abs() < PULSE_TOLERANCE,
        "this robot's firmware counts as the profile {} does, and this profile does not; {HINT}",
        default.model
    );
    Ok(())
}

impl<S> Connection<S> {
    pub fn usual_profile(&self) -> Profile {
        build_default_profile(&self.identity)
    }

    /// Sets the link's speeds by the profile, if that is for this kind of robot.
    pub fn adopt(&mut self, profile: &Profile) -> Result<()> {
        check_profile(profile, &self.identity)?;
        self.link.phrases.gear(profile.odometry.pulse_rate);
        Ok(())
    }
}

/// Stops and identifies the robot, and then finds its capabilities and its timing.
pub async fn connect<P: Platform>(platform: &mut P) -> Result<Connection<P::Port>> {
    let port = platform.open().await?;
    let (mut link, mut identity) = identify_robot(platform, port).await?;
    let candidate_wires: Vec<Wire> = if platform.sets_wire() {
        vec![link.wire]
    } else {
        platform.wires().into_iter().map(|wire| identity.dialect.wire(wire)).collect()
    };
    let measure = async {
        link.detect_capabilities(&mut identity).await?;
        link.measure(&candidate_wires).await
    };
    let round_trip = measure.await.map_err(|failure| platform.explain(failure.into()))?;
    // Only now, as blocking waits would distort the measurement.
    link.nap = P::NAP;
    Ok(Connection { link, identity, round_trip })
}

/// On success the robot has confirmed a stop.
pub async fn identify_robot<P: Platform>(platform: &mut P, port: P::Port) -> Result<(Link<P::Port>, Identity)> {
    try_each_wire(platform, port).await.map_err(|failure| platform.explain(failure))
}

/// The port stays open throughout.
async fn try_each_wire<P: Platform>(platform: &mut P, mut port: P::Port) -> Result<(Link<P::Port>, Identity)> {
    let wires = platform.wires();
    let tried = if platform.sets_wire() { &wires[..] } else { &wires[..1] };
    // A runaway robot at the last rate must not wait for all the others to time out.
    let glances = tried.iter().filter(|_| tried.len() > 1).map(|&wire| (wire, Patience::Glance));
    for (wire, patience) in glances.chain(tried.iter().map(|&wire| (wire, Patience::Full))) {
        platform.tune(&mut port, wire)?;
        let mut link = Link::new(port, wire);
        match link.identify(patience).await {
            Ok(identity) => {
                link.wire = identity.dialect.wire(wire);
                platform.tune(link.port.stream_mut().expect("a new link has its port"), link.wire)?;
                return Ok((link, identity));
            }
            Err(HandshakeError::Silent(_) | HandshakeError::Garbled(..)) if patience == Patience::Glance => {}
            Err(HandshakeError::Silent(_)) if !platform.sets_wire() => {
                bail!(
                    "the server takes the connection, but no robot answers; check the robot's power and cable, and the rate and the stop bits that the server is set to"
                )
            }
            Err(error @ (HandshakeError::Silent(_) | HandshakeError::Garbled(..)))
                if wire.baud == tried[0].baud && Some(&wire) == tried.last() =>
            {
                return Err(error.into());
            }
            Err(HandshakeError::Silent(_) | HandshakeError::Garbled(..)) => tracing::info!("no robot at {wire}"),
            Err(error) => return Err(error.into()),
        }
        port = link.port.detach().expect("a new link has its port");
    }
    bail!("no Khepera answers at any baud rate; check its power and its cable, and set its mode selector to 3")
}
