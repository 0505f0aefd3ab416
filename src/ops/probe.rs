//! Finding out what is on a port, without moving it.

use crate::control::suspect_sensors;
use crate::daemon::{Connection, Errand, Platform, connect, identify_robot, shut_down};
use crate::link::{Address, Port, choose_tick, serial};
use anyhow::Result;
use khepera_calibration::Robot;
use khepera_protocol::{Battery, Baud, Dialect, Ground, Light, Proximity, Sense};
use serde::Serialize;
use std::{sync::Arc, time::Duration};

/// For a port that nothing else holds. `opened` is that port, if the caller has it.
pub async fn stop_robot(address: &Address, baud: Option<Baud>, opened: Option<Port>) -> Result<()> {
    // Carrying on is the quickest way to a stop, so nothing makes this errand quit.
    let mut errand = Errand::begin("stop", address, baud, Arc::default())?;
    let port = match opened {
        Some(port) => port,
        None => errand.platform.open().await?,
    };
    let (link, _) = identify_robot(&mut errand.platform, port).await?;
    Ok(shut_down(&mut errand.platform, link).await?)
}

#[derive(Debug, Serialize)]
pub struct Probe {
    pub port: String,
    pub robot: &'static str,
    pub dialect: Dialect,
    pub baud: Baud,
    pub stop_bits: u8,
    pub version: String,
    /// The two parts of a Khepera I's or II's version.
    pub bios: Option<String>,
    pub protocol: Option<String>,
    pub suggested_profile: &'static str,
    pub proximity: Proximity,
    /// The proximity sensors whose readings their neighbours deny.
    pub suspect_sensors: Vec<String>,
    pub light: Option<Light>,
    pub ground: Ground,
    pub battery: Option<Battery>,
    /// A whole `N` exchange, and the part of any exchange that is not wire time.
    pub round_trip_ms: f64,
    pub delay_ms: f64,
    pub jitter_ms: f64,
    pub latency_timer_ms: Option<u32>,
    pub shortest_tick_ms: f64,
    pub default_tick_ms: f64,
}

impl Probe {
    pub async fn take(address: &Address, baud: Option<Baud>) -> Result<Self> {
        let mut errand = Errand::begin("probe", address, baud, Arc::default())?;
        let connection = connect(&mut errand.platform).await?;
        let robot = Robot::new(Arc::new(connection.usual_profile()));
        let Connection { mut link, identity, round_trip } = connection;
        let light = link.probe_light().await.ok().flatten();
        let exchange = link.phrases.read(Sense::Proximity).map(|order| link.last_time(&order)).unwrap_or_default();
        shut_down(&mut errand.platform, link).await?;
        let ms = |time: Duration| (time.as_secs_f64() * 1e5).round() / 100.0;
        let parts = identity.version.split_once(',').filter(|_| identity.dialect == Dialect::Khepera);
        let (bios, protocol) = parts.map(|(bios, protocol)| (bios.into(), protocol.into())).unzip();
        Ok(Self {
            port: address.to_string(),
            robot: identity.name(),
            dialect: identity.dialect,
            baud: round_trip.wire.baud,
            stop_bits: round_trip.wire.stop_bits,
            bios,
            protocol,
            suggested_profile: identity.likely_model(),
            proximity: identity.proximity,
            suspect_sensors: suspect_sensors(&identity.proximity, &robot).iter().map(ToString::to_string).collect(),
            light,
            ground: identity.ground,
            battery: identity.battery,
            version: identity.version,
            round_trip_ms: ms(exchange),
            delay_ms: ms(round_trip.delay),
            jitter_ms: ms(round_trip.jitter),
            latency_timer_ms: address.path().and_then(serial::latency_timer),
            shortest_tick_ms: ms(round_trip.shortest_tick()),
            default_tick_ms: ms(choose_tick(None, &round_trip)?),
        })
    }
}
