"""Follows the README and each page of the manual as a reader would, each in an empty folder.

Usage, with the Python package installed: KHEPERA=PATH manual.py [PAGE.md...]

Every indented `khepera` command is run, and every Python example. A fenced block whose first line
is `# NAME.toml` is saved under that name. A command that says "leave it running" lasts until the
next one of its kind, or the next heading. PORT is an emulated robot, set down as the command needs.
"""

import contextlib
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from processes import KHEPERA
from waiting import eventually

ROOT = Path(__file__).parents[2]
PARTS = re.compile(
    r"^```(?P<language>\w*)\n(?P<block>(?s:.*?))^```$|^(?P<heading>## )|^ {4,}(?:khepera|cargo run --release --) (?P<command>.*)",
    re.MULTILINE,
)
ENDED_HELD = 3


class Reader:
    def __init__(self, folder):
        self.folder, self.running, self.count = folder, {}, 0
        self.environment = os.environ | {
            "PATH": f"{Path(KHEPERA).parent}:{os.environ['PATH']}",
            "DBUS_SYSTEM_BUS_ADDRESS": f"unix:path={folder}/no-bus",
            **dict.fromkeys(["KHEPERA_SCOPE", "XDG_RUNTIME_DIR", "XDG_STATE_HOME"], str(folder)),
        }

    def spawn(self, *command):
        with tempfile.NamedTemporaryFile(dir=self.folder, prefix=".", delete=False) as terminal:
            streams = {"stdin": subprocess.PIPE, "stdout": terminal, "stderr": terminal}
            process = subprocess.Popen(command, cwd=self.folder, env=self.environment, **streams)
        process.printed = Path(terminal.name).read_text
        return process

    def finish(self, process, codes=(0,)):
        try:
            process.communicate(b"\n", timeout=1800)
        finally:
            process.kill()
        assert process.returncode in codes, f"{process.args[-1]} gave {process.returncode}:\n{process.printed()}"

    def leave_running(self, command):
        kind = command.split()[0]
        self.end(kind)
        process = self.running[kind] = self.spawn("bash", "-c", f"exec khepera {command}")
        eventually(command, lambda: process.poll() is not None or re.search("socket: | is at ", process.printed()))
        # A reader takes a moment to change terminals, in which the run logs its first ticks.
        time.sleep(1)
        assert process.poll() is None, process.printed()

    def end(self, *kinds):
        for process in [self.running.pop(kind) for kind in kinds if kind in self.running]:
            process.send_signal(signal.SIGINT)
            self.finish(process, (0, ENDED_HELD))

    def end_all(self):
        self.end("run", "emulate")

    def type(self, command):
        self.count += 1
        if "PORT" in command:
            world = "lamp" if "calibrate light" in command else "wall" if "calibrate " in command else "three-box"
            self.end("run")
            self.leave_running(f"emulate --link {self.folder}/port --world {world}")
        command = command.replace("PORT", "/tmp/khepera").replace("/tmp/khepera", f"{self.folder}/port")
        if "leave it running" in command:
            self.leave_running(command)
        else:
            # One of many trials may end held, and the page says so.
            codes = (0, ENDED_HELD) if "--trials" in command else (0,)
            self.finish(self.spawn("bash", "-c", f"khepera {command}"), codes)

    def follow(self, part):
        if part["heading"]:
            self.end_all()
        elif part["command"]:
            self.type(part["command"])
        elif part["language"] == "python":
            self.count += 1
            self.finish(self.spawn(sys.executable, "-c", part["block"]))
        elif named := re.match(r"# (\w+\.(toml|csv))\n", part["block"]):
            (self.folder / named[1]).write_text(part["block"])


def read(page):
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        reader = Reader(Path(folder))
        stack.callback(reader.end_all)
        for part in PARTS.finditer(page.read_text()):
            reader.follow(part)
    return reader.count


def broken_links(page):
    def anchors(target):
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
        return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]

    for file, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", page.read_text()):
        target = page.parent / file if file else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            yield f"{page.name}: {file}#{anchor}"


pages = [Path(name) for name in sys.argv[1:]] or [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
broken = [link for page in [*pages, ROOT / "CHANGELOG.md"] for link in broken_links(page)]
assert not broken, broken
# Most of the time goes on waiting for robots.
with ThreadPoolExecutor(4) as pool:
    readings = {page: pool.submit(read, page) for page in pages}
for page, reading in readings.items():
    print(f"{page.name}: {reading.exception() or f'{reading.result()} examples ran'}")
assert sum(reading.result() for reading in readings.values()) > 0
