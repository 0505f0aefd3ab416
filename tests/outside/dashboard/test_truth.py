"""The page claims only what the daemon knows, and only while it hears from the daemon."""

import re
import signal

import pytest
from playwright.sync_api import expect
from waiting import eventually

MOVING = "may still be moving"
GREY = "grayscale(1)"


def assert_warned(desk):
    expect(desk("#alarm")).to_contain_text(MOVING)
    expect(desk("#alarm")).to_contain_text("switch it off")
    expect(desk("#state")).to_have_attribute("data-tone", "bad")
    assert MOVING in desk.command("status").splitlines()[0]
    eventually("the terminal's warning", lambda: MOVING in desk.terminal().splitlines()[-1])


def assert_no_warning(desk):
    expect(desk("#alarm")).to_be_hidden()
    assert MOVING not in desk.command("status")


def test_a_stop_in_a_silence_is_not_claimed_until_it_is_acknowledged(desk):
    desk.wander("--fault silence=5s:12s")
    expect(desk("#alarm")).to_be_visible()
    desk("#stop").click()
    expect(desk("#receipt")).to_contain_text("the robot has not acknowledged it")
    expect(desk("#age")).to_contain_text("for 7 s")
    assert_warned(desk)
    assert desk.wheels() != (0, 0)
    expect(desk("#acknowledged")).to_have_text("–")

    expect(desk("#receipt")).to_contain_text("Stop got through")
    assert_no_warning(desk)
    desk.until_moving(False)


def test_an_unplug_warns_looks_stale_and_leaves_a_gap(desk):
    desk.wander("--fault unplug=5s:4s")
    expect(desk("#map")).to_have_css("filter", "none")
    assert_warned(desk)
    expect(desk("#cause")).to_contain_text("plug the adapter back in, then press Resume")
    for stale in ("#map", "#decisions", "#progress"):
        expect(desk(stale)).to_have_css("filter", GREY)
    expect(desk("#measured")).to_have_text("–")

    expect(desk("#cause")).to_contain_text("the robot answers again, so press Resume")
    assert_no_warning(desk)
    expect(desk("#map")).to_have_css("filter", "none")
    widest_gap, width = desk("#speeds").evaluate("""chart => {
        const boxes = [...chart.querySelectorAll('.measured.left')].map(line => line.getBBox());
        return [Math.max(...boxes.slice(1).map((box, i) => box.x - boxes[i].x - boxes[i].width)), chart.clientWidth];
    }""")
    # The chart spans ten seconds, and four of them were not read.
    assert widest_gap > 0.3 * width


def test_a_robot_that_was_stopped_before_its_unplug_raises_no_alarm(desk):
    desk.plug("--fault unplug=4s:60s")
    desk.run("--port tty --goal 0,0 --stay")
    expect(desk("#state")).to_have_text("reconnecting")
    assert_no_warning(desk)


def test_a_killed_daemon_leaves_nothing_looking_live(desk):
    desk.wander()
    desk.daemon.kill()
    expect(desk("#state")).to_have_text("no data")
    for stale in ("#map", "#decisions", "#speeds"):
        expect(desk(stale)).to_have_css("filter", GREY)
    for speeds in ("#wanted", "#acknowledged", "#measured"):
        expect(desk(speeds)).to_have_text("–")
    expect(desk("#age")).to_contain_text("for 2 s")
    end, width = desk("#speeds").evaluate(
        "chart => [Math.max(...[...chart.querySelectorAll('.left')].map(line => line.getBBox().x + line.getBBox().width)), chart.clientWidth]"
    )
    assert end < 0.9 * width


@pytest.mark.parametrize("trouble", ["freeze", "stall"])
def test_no_data_shows_within_a_second_and_stop_says_whether_it_got_through(desk, trouble):
    desk.page.clock.install(time=0)
    desk.wander()
    expect(desk("#state")).to_have_text("driving")
    desk.page.clock.pause_at(desk.page.evaluate("Date.now()") / 1000 + 1)
    if trouble == "freeze":
        desk.daemon.send_signal(signal.SIGSTOP)
    else:
        desk.relay.stall()
    # Frames that were on their way arrive while the page's clock stands still.
    desk.page.wait_for_timeout(500)
    desk.page.clock.run_for(1000)
    assert desk("#state").inner_text() == "no data"
    desk.page.clock.resume()

    desk("#stop").click()
    expect(desk("#receipt")).to_contain_text("Stop has not got through")
    expect(desk("#resume")).to_be_disabled()
    desk.daemon.send_signal(signal.SIGCONT)
    desk.relay.flow()
    expect(desk("#receipt")).to_contain_text("Stop got through")
    expect(desk("#cause")).to_contain_text("told to stop")
    desk.until_moving(False)


def test_the_page_comes_back_after_its_clock_has_stepped_ahead_of_the_daemons(desk):
    desk.page.clock.install(time=0)
    desk.wander()
    expect(desk("#state")).to_have_text("driving")
    desk.page.clock.fast_forward(1200)
    desk.command("stop")
    expect(desk("#cause")).to_contain_text("told to stop")


def test_a_stop_that_was_lost_on_its_way_is_sent_again(desk):
    desk.wander()
    desk.relay.stall()
    desk("#stop").click()
    expect(desk("#receipt")).to_contain_text("Stop has not got through")
    assert "driving" in desk.command("status")
    desk.relay.lose_what_waits()
    desk.relay.flow()
    expect(desk("#receipt")).to_contain_text("Stop got through")
    desk.until_moving(False)


def test_a_run_that_reaches_its_goal_ends_as_a_success(desk):
    desk.run("--emulate --desk plain")
    expect(desk("#state")).to_have_text("goal reached", timeout=150_000)
    assert desk.daemon.wait() == 0
    # Its connection has closed by now.
    desk.page.wait_for_timeout(1500)
    expect(desk("#state")).to_have_attribute("data-tone", "good")
    expect(desk("#cause")).to_have_text(re.compile(r"The run has ended: goal reached after [\d.]+ s and \d+ mm."))


def test_a_run_that_ends_with_the_robot_out_of_reach_keeps_its_warning(desk):
    desk.wander("--fault silence=4s:60s")
    expect(desk("#alarm")).to_be_visible()
    desk.daemon.terminate()
    expect(desk("#state")).to_have_text("interrupted")
    expect(desk("#state")).to_have_attribute("data-tone", "bad")
    expect(desk("#alarm")).to_contain_text(MOVING)
