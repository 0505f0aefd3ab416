"""What the page tells of a run: events, advice, decisions, progress, learning and the map."""

import json
import re
import socket
import subprocess

from playwright.sync_api import expect
from processes import KHEPERA
from waiting import eventually

HOSTILE_NAME = "<img src=x id=injected>"
PEN = "version = 1\nsize = [300, 300]\nstart = [{ at = [150, 150], degrees = 0 }]\n"


def test_a_silence_is_folded_and_the_advice_follows_it(desk):
    desk.plug("--fault silence=5s:5s")
    desk.run("--port tty --goal 9000,0")
    desk("#wander").click()
    expect(desk("#cause")).to_contain_text("check its power and cable, then press Resume")
    expect(desk("#cause")).to_contain_text("the robot answers again, so press Resume")
    desk.page.reload()
    expect(desk("#events li").last).to_contain_text("goal none")
    expect(desk("#events")).to_contain_text(re.compile(r"\d{3} like this"))
    assert desk("#events li").count() < 15
    assert not re.search("`|check its power", desk("body").inner_text())

    desk.page.keyboard.press("ArrowUp")
    expect(desk("#refusal")).to_contain_text("press Resume")


def test_the_last_decisions_stay_while_held(desk):
    desk.wander()
    expect(desk("#decisions li")).to_have_count(6)
    desk("#stop").click()
    expect(desk("#receipt")).to_contain_text("Stop got through")
    before = desk("#decisions").inner_text()
    assert "Rule" in before and "Saw:" in before and "Held" not in before
    desk.page.reload()
    expect(desk("#decisions")).to_have_text(before, use_inner_text=True)


def test_decisions_change_at_most_once_a_second(desk):
    desk.wander()
    times = desk("#decisions").evaluate("""list => new Promise(resolve => {
        const times = [];
        new MutationObserver(() => times.push(performance.now()) === 4 && resolve(times)).observe(list, { childList: true });
    })""")
    assert times[-1] - times[0] > 2000


def test_a_goal_outside_the_walls_shows_no_progress_and_then_the_hold(desk):
    (desk.folder / "pen.toml").write_text(PEN)
    desk.run("--emulate --world pen.toml --desk plain --goal none")
    # Each frame replaces the element, and a detached one has no bounding box.
    walls = eventually("the walls' bounding box", desk("#map .walls").bounding_box)
    desk.page.mouse.click(walls["x"] + 1.1 * walls["width"], walls["y"] + walls["height"] / 2)
    expect(desk("#progress")).to_have_text(re.compile(r"Goal, at 18\d,-?\d: \d+ mm away, and no nearer for \d+ s."))
    expect(desk("#cause")).to_contain_text("gave up", timeout=300_000)
    expect(desk("#cause")).to_contain_text("clicking the map")


def test_learning_shows_its_episodes_and_a_save_and_a_log_that_fail(desk):
    (desk.folder / "kept").mkdir()
    desk.run("--emulate --desk plain --learn --goal 100,0 --save kept/learned.toml --log /dev/full")
    expect(desk("#disk")).to_contain_text("Logging has stopped")
    (desk.folder / "kept").rename(desk.folder / "moved")
    (desk.folder / "kept").touch()
    expect(desk("#learned circle")).to_have_count(2, timeout=200_000)
    expect(desk("#disk")).to_contain_text("The learning cannot be saved")
    desk.page.reload()
    expect(desk("#events")).to_contain_text("number 2 ")
    seconds = re.search(r"number 1 reached the goal after ([\d.]+) s", desk("#events").inner_text())[1]
    shown = re.search(r"number 1 took (\d+) s", desk("#learning-note").inner_text())[1]
    assert abs(int(shown) - float(seconds)) < 0.6
    assert len(desk("#learned .curve").get_attribute("points").split()) >= 2


def test_failures_are_events_and_a_curve(desk):
    (desk.folder / "pen.toml").write_text(PEN)
    desk.run("--emulate --world pen.toml --desk plain --learn --controller cbmu-paper --goal none")
    expect(desk("#events")).to_contain_text("came too near an obstacle", timeout=100_000)
    expect(desk("#learning-note")).to_have_text(re.compile(r"[1-9]\d* failures? in all"))


def test_the_map_has_a_key_a_true_scale_the_doubt_and_each_sensors_health(desk):
    desk.run("--emulate --desk plain --goal none --fault proximity-stuck=6,1020")
    for words in ("true robot", "true obstacle", "its doubt", "stuck sensor"):
        expect(desk("#key")).to_contain_text(words)
    expect(desk("#sensors tr").nth(6)).to_contain_text("proximity stuck")
    expect(desk("#sensors tr").nth(2)).to_contain_text("no fault seen")
    expect(desk("#map .stuck")).to_have_count(1)
    desk("#stop").click()
    expect(desk("#receipt")).to_contain_text("Stop got through")
    status = json.loads(desk.command("status --json"))
    walls, bar, doubt, fills = desk.page.evaluate("""() => {
        const one = (selector) => document.querySelector(selector);
        const walls = one('#map .walls');
        const fills = ['circle.true-robot', '.obstacle'].map(kind => getComputedStyle(one(`#map ${kind}, #key ${kind}`)).fill);
        return [walls.getCTM().a, one('#scale').offsetWidth, one('#map .doubt').r.baseVal.value, fills];
    }""")
    assert abs(bar / walls - int(desk("#scale").inner_text().removesuffix(" mm"))) < 1
    assert abs(doubt - 35 - status["pose_doubt_mm"]) < 0.5 < status["pose_doubt_mm"]
    assert fills[0] == "none" != fills[1]


def test_waypoints_and_another_robots_body_are_shown(desk):
    desk.plug("--model khepera3")
    desk.run("--port tty --goal 0,0 --goal 5000,0 --goal 300,300")
    expect(desk("#map .waypoint")).to_have_text(["1", "2", "3"])
    expect(desk("#map .waypoint.next")).to_have_text("2")
    expect(desk("#progress")).to_contain_text("Goal 2 of 3")
    expect(desk("#map .body")).to_have_attribute("r", "70")
    for part, count in (("#map .sensor", 9), ("#map .floor", 2), ("#sensors tr", 9)):
        expect(desk(part)).to_have_count(count)
    expect(desk("#battery")).to_contain_text(" V")


def test_an_outside_programs_lateness_is_shown(desk):
    desk.run("--emulate --controller external")
    expect(desk("#missed")).to_have_text("0")
    with socket.socket(socket.AF_UNIX) as program, program.makefile("rw") as lines:
        program.connect(str(desk.folder / "socket"))
        print(json.dumps({"command": "control", "name": "slow"}), file=lines, flush=True)
        _welcome, first, *_later = (json.loads(lines.readline()) for _ in range(5))
        print(json.dumps({"tick": first["tick"], "left_mm_s": 0, "right_mm_s": 0}), file=lines, flush=True)
        expect(desk("#late-answers")).to_have_text("1")
        eventually("missed ticks", lambda: int(desk("#missed").inner_text()) > 0)


def test_a_controllers_name_stays_text(desk):
    rules = subprocess.check_output([KHEPERA, "show", "rcs", "--toml"], text=True)
    (desk.folder / "named.toml").write_text(rules.replace('name = "rcs"', f'name = "{HOSTILE_NAME}"'))
    desk.run("--emulate --controller named.toml")
    expect(desk("#controller")).to_contain_text(HOSTILE_NAME)
    assert desk("#injected").count() == 0
