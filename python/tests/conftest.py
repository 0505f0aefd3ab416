"""These tests need the `khepera` binary: set KHEPERA to it, or have it on the PATH."""

import json
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

BINARY = os.path.abspath(os.environ.get("KHEPERA") or shutil.which("khepera") or "khepera")


class Desk:
    """A folder of its own, with daemons that no other test and no real robot shares."""

    def __init__(self, folder):
        self.folder, self.running = folder, []

    def start(self, line):
        process = subprocess.Popen(
            [BINARY, *line.split()],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self.running.append(process)
        return process

    def daemon(self, options=""):
        return self.start(f"run --emulate --controller external --log log {options}")

    def ok(self, line):
        return subprocess.run([BINARY, *line.split()], check=True, stdout=subprocess.PIPE, text=True).stdout

    def json(self, line):
        return json.loads(self.ok(f"{line} --json"))

    def eventually(self, look):
        deadline = time.monotonic() + 60
        while not (found := look()):
            assert time.monotonic() < deadline
            time.sleep(0.01)
        return found


@pytest.fixture
def desk(monkeypatch):
    # Not pytest's own folders, which are too deep for a socket's path.
    with tempfile.TemporaryDirectory() as folder:
        for name in ("KHEPERA_SCOPE", "XDG_RUNTIME_DIR", "XDG_STATE_HOME"):
            monkeypatch.setenv(name, folder)
        monkeypatch.setenv("DBUS_SYSTEM_BUS_ADDRESS", f"unix:path={folder}/no-bus")
        monkeypatch.chdir(folder)
        desk = Desk(Path(folder))
        yield desk
        for process in desk.running:
            with process:
                process.terminate()
