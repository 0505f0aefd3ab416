"""Stop, the keys and the pad, and that they can be seen and reached."""

import pytest
from playwright.sync_api import expect
from waiting import eventually

DELAY_NEXT_REQUEST = """() => {
    const send = WebSocket.prototype.send;
    WebSocket.prototype.send = function (line) {
        WebSocket.prototype.send = send;
        setTimeout(() => send.call(this, line), 2000);
    };
}"""

# Gives each text whose contrast, by WCAG 2's formula, is under 4.5 to 1, and how many texts there are.
FAINT_TEXTS = """() => {
    const channels = (colour) => colour.match(/[\\d.]+/g).map(Number);
    const linear = (c) => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4);
    const luminance = (colour) => [0.2126, 0.7152, 0.0722].reduce((sum, w, i) => sum + w * linear(channels(colour)[i] / 255), 0);
    const behind = (node) => {
        const colour = getComputedStyle(node).backgroundColor;
        return channels(colour)[3] === 0 ? behind(node.parentElement) : colour;
    };
    const hasText = (node) => [...node.childNodes].some(child => child.nodeType === Node.TEXT_NODE && child.data.trim());
    const texts = [...document.body.querySelectorAll('*')].filter(node => hasText(node) && node.checkVisibility());
    const isFaint = (node) => {
        const style = getComputedStyle(node);
        const pair = [node instanceof SVGElement ? style.fill : style.color, behind(node)].map(c => luminance(c) + 0.05);
        return Math.max(...pair) / Math.min(...pair) < 4.5 || style.opacity !== '1';
    };
    return [texts.filter(isFaint).map(node => node.textContent), texts.length];
}"""


def at_rest(desk):
    desk.plug()
    desk.run("--port tty --goal 0,0 --stay")
    expect(desk("#state")).to_have_text("arrived")


def test_the_button_and_the_space_bar_stop_whatever_else_is_down(desk):
    desk.wander()
    presses = [lambda keys=keys: desk.page.keyboard.press(keys) for keys in ("Space", "Control+Space", "Shift+Space")]
    for stop in (desk("#stop").click, lambda: desk("#stop").press("Enter"), *presses):
        desk.until_moving(True)
        stop()
        expect(desk("#receipt")).to_contain_text("Stop got through")
        desk.until_moving(False)
        expect(desk("#state")).to_have_text("held")
        desk("#resume").click()
        expect(desk("#receipt")).to_be_hidden()


def test_a_resume_that_was_held_up_is_dropped(desk):
    desk.wander()
    desk("#stop").click()
    expect(desk("#state")).to_have_text("held")
    desk.page.evaluate(DELAY_NEXT_REQUEST)
    desk("#resume").click()
    expect(desk("#refusal")).to_contain_text("held up")
    assert desk.wheels() == (0, 0) and desk("#state").inner_text() == "held"


def test_keys_drive_until_they_are_let_go_or_the_page_is_left(desk):
    at_rest(desk)
    keyboard = desk.page.keyboard
    desk("[data-way=left]").focus()
    for key, let_go in (
        ("ArrowLeft", lambda: keyboard.up("ArrowLeft")),
        ("Enter", lambda: keyboard.up("Enter")),
        ("a", lambda: desk.page.evaluate("dispatchEvent(new Event('blur'))")),
        ("ArrowLeft", desk.page.close),
    ):
        keyboard.down(key)
        eventually(f"a left turn by {key}", lambda: desk.wheels() == (-3, 3))
        let_go()
        desk.until_moving(False)


def test_only_the_left_mouse_button_drives(desk):
    at_rest(desk)
    for button in ("right", "middle"):
        desk("[data-way=forward]").click(button=button, delay=300)
    desk("[data-way=right]").hover()
    desk.page.mouse.down()
    eventually("a right turn", lambda: desk.wheels() == (3, -3))
    desk.page.mouse.up()
    desk.until_moving(False)
    assert '"left":7' not in (desk.folder / "trace").read_text().replace(" ", "")


@pytest.mark.parametrize(("width", "height"), [(320, 568), (667, 375), (1280, 720)])
def test_stop_the_pad_and_the_map_are_in_view_together_and_still(desk, width, height):
    desk.page.set_viewport_size({"width": width, "height": height})
    desk.wander()
    parts = [desk(selector) for selector in ("#stop", "#pad", "#map", "#wander")]
    first = [part.bounding_box() for part in parts]
    assert first[2]["width"] > 250 and first[2]["height"] > 200

    def check():
        assert [part.bounding_box() for part in parts] == first
        assert desk.page.evaluate("document.documentElement.scrollWidth") <= width
        for part in parts:
            expect(part).to_be_in_viewport(ratio=1)
        # Nothing lies over them.
        for selector in ("#stop", "[data-way=forward]", "[data-way=left]"):
            desk(selector).click(trial=True)

    desk("[data-way=left]").hover()
    desk.page.mouse.down()
    expect(desk("#state")).to_have_text("manual")
    assert [part.bounding_box() for part in parts] == first
    desk.page.mouse.up()
    expect(desk("#cause")).to_contain_text("let go")
    check()
    desk("#resume").click()
    desk.until_moving(True)
    desk.robot.kill()
    desk("#stop").click()
    expect(desk("#receipt")).to_be_visible()
    check()


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_all_text_has_a_contrast_of_four_and_a_half(desk, scheme):
    def check():
        faint, count = desk.page.evaluate(FAINT_TEXTS)
        assert not faint and count > 50

    desk.page.emulate_media(color_scheme=scheme)
    desk.wander("--fault unplug=5s:60s")
    check()
    expect(desk("#alarm")).to_be_visible()
    desk("#stop").click()
    expect(desk("#receipt")).to_contain_text("not acknowledged it")
    check()
    desk.daemon.kill()
    expect(desk("#state")).to_have_text("no data")
    check()
