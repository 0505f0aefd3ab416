use super::{Ending, assert_all, evaluation};
use crate::support::{built_in_world, open_floor};
use khepera::sim::{Desk, Family, Lamp, World};
use khepera::train::Worlds;

fn lamp_ahead() -> World {
    open_floor("lamp = { at = [10600, 10100] }")
}

#[test]
fn a_bulb_of_any_height_and_power_is_reached() {
    for (height, strength) in [(15, 0.4), (15, 5.0), (50, 1.0), (90, 0.4), (90, 5.0)] {
        let bulb = format!("lamp = {{ at = [10450, 10150], height = {height}, falloff = 2, strength = {strength} }}");
        assert_all(&open_floor(&bulb), &[], Ending::arrived);
    }
}

#[test]
fn a_strong_lamp_does_not_stop_the_robot_early() {
    let mut world = built_in_world("three-box");
    world.lamp = world.lamp.map(|lamp| Lamp { strength: 2.0, ..lamp });
    assert_all(&world, &[], Ending::arrived);
}

#[test]
fn after_a_hand_turns_the_robot_or_moves_the_lamp_it_is_found_again() {
    for mishap in ["turned=90@3s:300ms", "turned=-90@4s:2s", "lamp-moved=90@3s:300ms", "lamp-moved=-120@5s:2s"] {
        assert_all(&lamp_ahead(), &[mishap], Ending::arrived);
    }
}

#[test]
fn low_sun_and_flicker_are_no_lamp() {
    for light in ["sun=150,30", "sun=380,-100", "flicker=20"] {
        assert_all(&open_floor(""), &[light], |ending| {
            ending.hold == "no-lamp" && ending.status.seconds < 90.0 && ending.status.pose.position.length() < 1200.0
        });
    }
}

#[test]
fn a_stuck_light_sensor_is_named_and_the_robot_goes_on_without_it() {
    for (sensor, reading) in [(0, 0), (2, 0), (3, 1023), (6, 1023)] {
        assert_all(&lamp_ahead(), &[&format!("light-stuck={sensor},{reading}")], |ending| {
            ending.arrived() && ending.status.faulty_sensors.light.iter().eq([sensor])
        });
    }
}

#[test]
fn a_hidden_lamp_is_searched_for() {
    let hidden =
        "lamp = { at = [10400, 10000], shadows = true }\nbox = [{ centre = [10150, 10000], size = [80, 160] }]";
    assert_all(&open_floor(hidden), &[], Ending::arrived);
}

#[test]
fn unseen_lamps_and_walls_are_mastered_and_no_mishap_brings_a_false_claim() {
    let convex = Worlds::Generated(Family::Convex);
    let sound = evaluation("rcs", Desk::Unseen, &[]).score(&convex, 1000);
    assert!(sound.goal_rate >= 0.98 && sound.holds.values().sum::<usize>() <= 5, "{sound:?}");
    let harmed = evaluation("rcs", Desk::Unseen, &["any"]).score(&convex, 1000);
    assert!(sound.false_claims + harmed.false_claims <= 2 && harmed.holds.len() >= 5, "{harmed:?}");
}
