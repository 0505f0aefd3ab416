"""PyPI's mcap and Rerun must get every tick of a run that SIGKILL ended, and Rerun a robot to draw.

Usage: killed_log.py KHEPERA
"""
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from mcap.reader import make_reader
from waiting import eventually

KHEPERA = sys.argv[1]
RERUN = Path(sys.executable).with_name("rerun")


def logged_ticks(log):
    info = subprocess.run([KHEPERA, "log", "info", log, "--json"], capture_output=True, check=False)
    return json.loads(info.stdout)["ticks"] if info.returncode == 0 else 0


with tempfile.TemporaryDirectory() as folder:
    log, converted = Path(folder, "run.mcap"), Path(folder, "run.rrd")
    with subprocess.Popen([KHEPERA, "run", "--emulate", "--goal", "none", "--duration", "60s", "--log", log]) as run:
        eventually("logged ticks", lambda: logged_ticks(log) >= 40)
        run.kill()
    ticks = logged_ticks(log)

    with log.open("rb") as file:
        messages = make_reader(file, validate_crcs=True).iter_messages(topics="/khepera/tick")
        assert [message.sequence for _, _, message in messages] == list(range(1, ticks + 1))

    # Its settings go in the folder, and it is told to send no usage data.
    private = {"HOME": folder}
    subprocess.run([RERUN, "analytics", "disable"], env=private, capture_output=True, check=True)
    subprocess.run([RERUN, "mcap", "convert", "--recover", log, "-o", converted], env=private, check=True)
    stats = subprocess.check_output([RERUN, "rrd", "stats", converted], env=private, text=True)
    assert int(re.search(r"num_rows = (\d+)", stats)[1]) >= 2 * ticks
    # These are what Rerun draws. It keeps a message that it does not know as plain data.
    chunks = subprocess.check_output([RERUN, "rrd", "print", converted], env=private, text=True)
    for topic, drawn_as in (
        ("/tf", "Transform3D"),
        ("/tf_static", "Transform3D"),
        ("/khepera/body", "Points3D"),
        ("/khepera/obstacles", "Points3D"),
        ("/khepera/range_7", "Scalars"),
    ):
        assert f"- {topic} - data columns: [{drawn_as}:" in chunks, topic
print("mcap and Rerun read a killed run's log")
