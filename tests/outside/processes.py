"""Running the binary under test, which `KHEPERA` names."""
import contextlib
import json
import os
import signal
import subprocess
import tempfile
from pathlib import Path

KHEPERA = os.path.abspath(os.environ["KHEPERA"])


@contextlib.contextmanager
def running(command, folder):
    """Its diagnostics go to the file `process.terminal`."""
    with tempfile.NamedTemporaryFile(dir=folder) as terminal:
        process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=terminal)
        process.terminal = Path(terminal.name)
        try:
            yield process
        finally:
            process.terminate()
            process.send_signal(signal.SIGCONT)
            process.wait()


def khepera(folder, line):
    return running([KHEPERA, *line.split()], folder)


def last_wheels(folder):
    """From the emulator's `--trace trace`."""
    last = json.loads(Path(folder, "trace").read_text().split("\n")[-2])["wheels"]
    return last["left"], last["right"]
