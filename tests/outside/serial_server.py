"""Drives emulated robots through Debian's ser2net on loopback, and watches the wheels from the robot's side.

Usage: KHEPERA=PATH serial_server.py
"""
import json
import os
import signal
import socket
import subprocess
import tempfile

from processes import KHEPERA, khepera, last_wheels, running
from waiting import eventually

ROBOTS = [("khepera2", "38400n82", "khepera2"), ("khepera3", "115200n81", "khepera3"), ("e-puck2", "115200n81", "e-puck")]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def check(folder, port, baud, profile):
    def moving():
        return last_wheels(folder) != (0, 0)

    def probe():
        return subprocess.run([KHEPERA, "probe", "--json", "--port", port], capture_output=True, check=False).stdout

    found = json.loads(eventually("the server", probe))
    assert (found["baud"], found["suggested_profile"]) == (baud, profile), found

    with khepera(folder, f"run --port {port} --goal none --no-log --auto-resume") as daemon:
        eventually("driving", moving)
        daemon.send_signal(signal.SIGSTOP)
        eventually("the guardian's stop in a freeze", lambda: not moving())
        daemon.send_signal(signal.SIGCONT)
        eventually("driving on", moving)
        daemon.kill()
        eventually("the guardian's stop after a kill", lambda: not moving())

    eventually("the server's next client", probe)
    line = [KHEPERA, "run", "--port", port, "--no-log", "--json", "--auto-resume", "--goal", "60,0"]
    summary = json.loads(subprocess.run(line, capture_output=True, check=True).stdout)
    assert summary["stop_confirmed"], summary
    eventually("the closing stop", lambda: not moving())


for model, framing, profile in ROBOTS:
    with tempfile.TemporaryDirectory() as folder, khepera(folder, f"emulate --link tty --trace trace --model {model}"):
        eventually("the emulator", lambda folder=folder: os.path.exists(f"{folder}/tty"))
        number = free_port()
        config = [
            "connection: &robot",
            f"  accepter: tcp,127.0.0.1,{number}",
            f"  connector: serialdev,{folder}/tty,{framing},local",
            "  options: {chardelay: false}",
        ]
        with running(["/usr/sbin/ser2net", "-n", "-u", *(part for line in config for part in ("-Y", line))], folder):
            check(folder, f"tcp://127.0.0.1:{number}", int(framing.split("n")[0]), profile)
print("robots are driven and guarded through ser2net")
