//! The shortest path for a round body, over a visibility graph.

use super::{Disc, Segment, World};
use glam::Vec2;
use pathfinding::prelude::astar;
use std::f32::consts::{PI, TAU};

/// Corners are rounded by a polygon of this many sides, which lengthens an arc by 1.3%.
const SIDES: usize = 16;
/// Costs are whole numbers of this many to the mm.
const RESOLUTION: f32 = 100.0;

#[derive(Clone, Copy)]
struct Node {
    at: Vec2,
    /// Away from the corner that it rounds.
    outward: Vec2,
}

impl World {
    /// The length of the shortest path to within `arrival` of the goal, past what stands still.
    pub fn shortest_path(&self, start: Vec2, goal: Vec2, radius: f32, arrival: f32) -> Option<f32> {
        let body = radius - 0.1;
        let corners = self.polygons().iter().flatten().map(|&centre| Disc { centre, radius: 0.0 });
        let rounding = corners.chain(self.discs.iter().copied()).flat_map(|corner| {
            (0..SIDES).map(move |side| {
                let outward = Vec2::from_angle(side as f32 * TAU / SIDES as f32);
                Node { at: corner.centre + outward * (corner.radius + radius) / libm::cosf(PI / SIDES as f32), outward }
            })
        });
        let nodes: Vec<Node> = [Node { at: start, outward: Vec2::ZERO }]
            .into_iter()
            .chain(rounding.filter(|node| self.has_room(node.at, body)))
            .collect();
        let arrived = nodes.len();
        let remaining = |from: Vec2| (from.distance(goal) - arrival).max(0.0);
        let cost = |mm: f32| (mm * RESOLUTION) as u64;
        let slack = libm::sinf(PI / SIDES as f32) + 0.01;

        let successors = |&index: &usize| {
            let from = nodes[index];
            let mut next: Vec<(usize, u64)> = Vec::new();
            for (other, to) in nodes.iter().enumerate() {
                let step = to.at - from.at;
                // A shortest path only ever touches a corner in passing.
                let tangent = |node: &Node| step.dot(node.outward).powi(2) <= slack * slack * step.length_squared();
                if tangent(&from)
                    && (tangent(to) || index == 0)
                    && self.is_clear(Segment { from: from.at, to: to.at }, body)
                {
                    next.push((other, cost(step.length())));
                }
            }
            let last_leg = Segment { from: from.at, to: from.at.move_towards(goal, remaining(from.at)) };
            next.extend(self.is_clear(last_leg, body).then(|| (arrived, cost(remaining(from.at)))));
            next
        };
        let estimate = |&index: &usize| nodes.get(index).map_or(0, |node| cost(remaining(node.at)));
        astar(&0, successors, estimate, |&index| index == arrived).map(|(_, length)| length as f32 / RESOLUTION)
    }
}
