//! A run as one page.

mod events;
mod learning;
mod outages;
mod rule_use;
mod signals;

use super::{Digest, Entry, EventKind, LogReader, thinning::Scatter, track::Track};
use crate::control::{Change, Goal, Route};
use crate::plot::{Arena, Block, GREY, Map, Mark, Page, Series, Style};
use anyhow::Result;
use glam::Vec2;
use khepera_calibration::Robot;
use khepera_protocol::WheelSpeeds;
use std::time::Duration;
use {events::EventList, learning::Curves, outages::Outages, rule_use::RuleUse, signals::Signals};

/// What is on the map, in the odometry frame.
struct Places {
    track: Track,
    sensed: Scatter,
    route: Route,
    last_target: Option<Vec2>,
}

impl Places {
    fn figure(&self, arena: Option<Arena>) -> Result<Block> {
        let start = arena.as_ref().map(|arena| arena.start).unwrap_or_default();
        let place_of = |goal: &Goal| match goal {
            Goal::Point(point) => Some(*point),
            Goal::Light => self.last_target.filter(|lamp| self.route.goals().len() == 1 && lamp.length() < 1e6),
            Goal::Wander | Goal::Wall => None,
        };
        let sensed = self.sensed.points().into_iter().map(|point| start.to_world(point));
        let mut series =
            vec![Series::line("sensed obstacle", GREY, sensed).styled(Style::Dots), self.track.path("path", 0, start)];
        series.extend(self.track.marks(start));
        series.push(Mark::Goal.at(self.route.goals().iter().filter_map(place_of).map(|goal| start.to_world(goal))));
        let over = if arena.is_some() { " over the true arena" } else { "" };
        let caption = format!("The path{over}. It and what the robot found are placed by odometry.");
        Ok(Block::figure("path", Map { arena, series }.to_svg()?, caption))
    }
}

/// `arena` is drawn under the path, instead of any that the log holds.
pub fn report(reader: LogReader, name: &str, arena: Option<Arena>) -> Result<(Page, Digest)> {
    let header = reader.header.clone();
    let (setup, robot) = (&header.setup, Robot::new(header.setup.profile.clone()));
    let mut places = Places {
        track: Track::new(&header),
        sensed: Scatter::default(),
        route: setup.route.clone(),
        last_target: None,
    };
    let (mut signals, mut outages, mut curves) = (Signals::new(), Outages::new(setup.tick), Curves::new(setup.learn));
    let (mut rule_use, mut events) = (RuleUse::new(&header), EventList::new(header.has_stages()));
    let digest = Digest::read(reader, |entry, trip_began| {
        places.track.follow(entry, trip_began);
        curves.follow(entry);
        match entry {
            Entry::Tick(tick) => {
                places.last_target = tick.decision.guidance.target.map(|target| target.position);
                signals.tick(tick, &robot);
                outages.tick(tick);
                if !outages.is_settling() {
                    tick.decision.obstacle_points(&robot).for_each(|point| places.sensed.add(point));
                }
                rule_use.tick(tick, outages.wheels_may_turn && tick.decision.speeds() == WheelSpeeds::ZERO);
            }
            Entry::Event(event) => {
                events.add(event);
                match &event.kind {
                    EventKind::Change(Change::Install(file)) => rule_use.install(file.clone()),
                    EventKind::Change(Change::SetRoute(route)) => places.route = route.clone(),
                    _ => {}
                }
            }
        }
    })?;
    outages.finish(Duration::from_secs_f64(digest.seconds));

    let mut blocks = vec![Block::measures(digest.measures())];
    blocks.extend(digest.warning().map(|warning| Block::Text(format!("Note: {warning}."))));
    blocks.push(places.figure(arena.or(header.scene.arena.clone()))?);
    blocks.push(Block::table(["The run", ""], digest.details().into_iter().map(|(name, value)| [name.into(), value])));
    blocks.extend(outages.blocks());
    blocks.extend(curves.blocks(header.has_stages())?);
    blocks.extend(signals.blocks(&robot, &outages.shades(), digest.tick_ms)?);
    blocks.extend([Block::Heading("Rule use".into()), rule_use.table()]);
    blocks.extend(events.blocks());
    Ok((Page { title: format!("Khepera run {name}"), blocks }, digest))
}
