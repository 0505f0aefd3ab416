//! A world from above, and what is in it.

use crate::cli::emulate::{DEFAULT_DESK, set_up};
use crate::plot::{Block, GREY, Map, Mark, Page, Series, Style, circle};
use crate::sim::World;
use crate::train::arena;
use anyhow::Result;
use glam::{Vec2, vec2};
use khepera_calibration::Profile;

/// In characters, which are twice as high as wide.
const SKETCH: Vec2 = vec2(72.0, 28.0);

fn sketch(world: &World) -> String {
    let width = (world.size / (SKETCH * vec2(1.0, 2.0))).max_element();
    let cell = vec2(width, 2.0 * width);
    let [columns, rows] = (world.size / cell).ceil().to_array().map(|count| count as usize);
    let cell = world.size / vec2(columns as f32, rows as f32);
    let starts = world
        .starts
        .iter()
        .zip(1..)
        .map(|(start, number)| (start.position, char::from_digit(number, 10).unwrap_or('S')));
    let things: Vec<(Vec2, char)> = starts
        .chain(world.lamp.map(|lamp| (lamp.at, '*')))
        .chain(world.movers.iter().map(|mover| (mover.centre, 'o')))
        .collect();
    let symbol = |column: usize, row: usize| {
        let corner = vec2(column as f32, row as f32);
        let thing = things.iter().find(|(at, _)| (*at / cell).floor() == corner);
        // Just short of the arena's own walls.
        let is_free = [0.25, 0.75]
            .into_iter()
            .all(|up| world.has_room((corner + vec2(0.5, up)) * cell, 0.49 * cell.x.min(cell.y / 2.0)));
        thing.map_or(if is_free { ' ' } else { '#' }, |(_, symbol)| *symbol)
    };
    let line = |row| format!("|{}|\n", (0..columns).map(|column| symbol(column, row)).collect::<String>());
    let edge = format!("+{}+\n", "-".repeat(columns));
    format!(
        "{edge}{}{edge}# obstacle, * lamp, o mover, 1 the first start",
        (0..rows).rev().map(line).collect::<String>()
    )
}

pub fn page(name: &str, seed: u64) -> Result<Page> {
    let profile = Profile::default();
    let (trial, ..) = set_up(name, 0, DEFAULT_DESK, &profile, None, seed)?;
    let (world, radius) = (&trial.world, profile.geometry.radius());
    let place = |at: Vec2| format!("{:.0},{:.0}", at.x + 0.0, at.y + 0.0);
    let facts = Block::measures([
        ("Size", format!("{:.0} by {:.0} mm", world.size.x, world.size.y)),
        ("Obstacles", (world.polygons().len() + world.discs.len()).to_string()),
        ("Movers", world.movers.len().to_string()),
        ("Lamp", world.lamp.map_or("none".into(), |lamp| format!("at {}", place(lamp.at)))),
    ]);
    let row = |(start, number): (&khepera_calibration::Pose, usize)| {
        let [as_goal, way] = world.lamp.map_or(["-".into(), "-".into()], |lamp| {
            let way = world.shortest_path(start.position, lamp.at, radius, profile.light.arrival_radius_mm.0);
            [place(start.to_local(lamp.at).round()), way.map_or("there is no way".into(), |mm| format!("{mm:.0}"))]
        });
        [number.to_string(), place(start.position), format!("{:.0}", start.heading.to_degrees()), as_goal, way]
    };
    let starts = Block::table(
        ["start", "at (mm)", "heading (°)", "the lamp as --goal", "shortest way (mm)"],
        world.starts.iter().zip(1..).map(row),
    );
    let robots = world
        .starts
        .iter()
        .flat_map(|start| circle(Vec2::ZERO, radius).chain([Vec2::ZERO, Vec2::NAN]).map(|point| start.to_world(point)));
    let movers = world.movers.iter().flat_map(|mover| circle(mover.centre, mover.radius).chain([Vec2::NAN]));
    let series = vec![
        Series::line("robot", 0, robots).styled(Style::Path),
        Series::line("mover", GREY, movers).styled(Style::Faint),
        Mark::Start.at([trial.start.position]),
    ];
    let map = Map { arena: Some(arena(&trial)), series }.to_svg()?;
    let figure = Block::figure(
        "world",
        map,
        format!("The world {name}, with a robot of {} at each start.", profile.geometry.diameter_mm),
    );
    Ok(Page { title: format!("The world {name}"), blocks: vec![facts, Block::Sketch(sketch(world)), figure, starts] })
}
