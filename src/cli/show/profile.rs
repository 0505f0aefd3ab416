//! A profile: its body, its thresholds and its curves.

use crate::plot::{Block, Chart, GREY, Map, Page, Series, Shape, Style, circle, edges_in_words, range_in_words};
use anyhow::Result;
use glam::Vec2;
use khepera_calibration::{Profile, Robot, Sensor};
use std::sync::Arc;

fn facts(profile: &Profile) -> Block {
    let placed = profile.thresholds;
    let facts = [
        ("Model", format!("{}, {}", profile.model, if profile.nominal { "nominal" } else { "calibrated" })),
        ("Diameter", profile.geometry.diameter_mm.to_string()),
        ("Wheelbase", profile.odometry.wheelbase_mm.to_string()),
        ("Top speed", format!("{:.0} mm/s", profile.top_speed_mm_s())),
        ("Bumper", placed.block_mm.to_string()),
        ("RCS edges", edges_in_words(placed.rcs_edges_mm)),
        ("CbMU near-bump", placed.near_bump_mm.to_string()),
        ("CbMU edges", edges_in_words(placed.cbmu_edges_mm)),
        ("Arrival radius", profile.light.arrival_radius_mm.to_string()),
    ];
    Block::measures(facts)
}

fn body(robot: &Robot) -> Map {
    let sight = |(i, sensor): (usize, &Sensor)| {
        let end = sensor.position + sensor.axis * (sensor.inset + robot.profile.proximity.sensor(i).range().0);
        Series::line(sensor.name, i, [sensor.position, end])
    };
    let mut series =
        vec![Series::line("", GREY, circle(Vec2::ZERO, robot.profile.geometry.radius())).styled(Style::Faint)];
    series.extend(robot.sensors.iter().enumerate().map(sight));
    series.push(Series::line("centre", GREY, [Vec2::ZERO]).styled(Style::Marks(Shape::Cross)));
    Map { arena: None, series }
}

pub fn page(name: &str, profile: Profile) -> Result<Page> {
    let robot = Robot::new(Arc::new(profile));
    let (profile, transforms) = (&robot.profile, &robot.profile.proximity);
    let row = |(i, sensor): (usize, &Sensor)| {
        let transform = transforms.sensor(i);
        [
            sensor.name.to_string(),
            format!("{},{}", sensor.position.x, sensor.position.y),
            transform.floor.to_string(),
            range_in_words(&transform.curve),
        ]
    };
    let curve = |i: usize| {
        let name =
            if transforms.sensors.len() == 1 { "every sensor".into() } else { robot.sensors[i].name.to_string() };
        Series::line(name, i, transforms.sensor(i).curve.knots().to_vec())
    };
    let proximity = Chart::new(["gap (mm)", "reading"], (0..transforms.sensors.len()).map(curve).collect());
    let light = Chart::new(
        ["distance from the centre (mm)", "reading"],
        vec![Series::line("", 0, profile.light.curve.knots().to_vec())],
    );
    let blocks = vec![
        facts(profile),
        Block::table(["sensor", "at (mm)", "floor", "useful range"], robot.sensors.iter().enumerate().map(row)),
        Block::figure(
            "body",
            body(&robot).to_svg()?,
            "The robot from above, facing right, and how far each sensor sees.",
        ),
        Block::figure("proximity", proximity.to_svg()?, "Proximity readings at each gap from the rim."),
        Block::figure("light", light.to_svg()?, "The light reading at each distance from the lamp."),
    ];
    Ok(Page { title: format!("The profile {name}"), blocks })
}
