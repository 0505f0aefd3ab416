"""The dashboard in headless Chromium, with the wheels watched from the robot's side.

Usage: KHEPERA=PATH pytest tests/outside/dashboard
"""

import contextlib
import re
import shutil
import subprocess

import pytest
from playwright.sync_api import expect, sync_playwright
from processes import KHEPERA, khepera, last_wheels
from relay import Relay
from waiting import eventually

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]

expect.set_options(timeout=30_000)


class Desk:
    """One robot, one daemon and the page that shows it."""

    def __init__(self, folder, page, stack):
        self.folder, self.page, self.stack = folder, page, stack

    def plug(self, options=""):
        self.robot = self.stack.enter_context(khepera(self.folder, f"emulate --link tty --trace trace {options}"))
        eventually("the emulator", (self.folder / "tty").exists)

    def run(self, options):
        """Starts the daemon, and opens its page through a relay."""
        log = "" if "--log" in options else "--no-log"
        self.daemon = self.stack.enter_context(khepera(self.folder, f"run --web --socket socket {log} {options}"))
        address = eventually("the address", lambda: re.search(r"dashboard: http://[\d.]+:(\d+)(\S+)\n", self.terminal()))
        self.relay = self.stack.enter_context(contextlib.closing(Relay(int(address[1]))))
        self.page.goto(f"http://127.0.0.1:{self.relay.port}{address[2]}")
        expect(self.page.locator("#ticks")).not_to_be_empty()

    def wander(self, robot_options=""):
        self.plug(robot_options)
        self.run("--port tty --goal none")
        self.until_moving(True)

    def wheels(self):
        return last_wheels(self.folder)

    def until_moving(self, moving):
        eventually(f"moving is {moving}", lambda: (self.wheels() != (0, 0)) == moving)

    def terminal(self):
        return self.daemon.terminal.read_text()

    def command(self, line):
        words = [KHEPERA, *line.split(), "--socket", "socket"]
        return subprocess.run(words, cwd=self.folder, capture_output=True, text=True, check=True).stdout

    def __call__(self, selector):
        return self.page.locator(selector)


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)


@pytest.fixture
def desk(browser, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setenv("KHEPERA_SCOPE", tmp_path.name)
    errors = []
    with contextlib.ExitStack() as stack:
        page = stack.enter_context(browser.new_context()).new_page()
        page.on("pageerror", lambda error: errors.append(error))
        yield Desk(tmp_path, page, stack)
    assert not errors
