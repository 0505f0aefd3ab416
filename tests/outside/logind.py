"""Sleep, announced on a private D-Bus by a stand-in for logind. Nothing really sleeps.

Usage: logind.py KHEPERA
"""
import contextlib
import json
import os
import select
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from jeepney import DBusAddress, MessageType, new_error, new_method_return, new_signal
from jeepney.bus_messages import message_bus
from jeepney.io.blocking import open_dbus_connection
from waiting import eventually

KHEPERA = os.path.abspath(sys.argv[1])
MANAGER = DBusAddress("/org/freedesktop/login1", interface="org.freedesktop.login1.Manager")


@contextlib.contextmanager
def running(*command):
    process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
    try:
        yield process
    finally:
        process.terminate()
        process.wait()


def khepera(*words):
    return subprocess.run([KHEPERA, *words], capture_output=True, text=True, check=False)


def hold():
    return json.loads(khepera("status", "--json").stdout)["hold"]


def moving():
    lines = Path("trace").read_text().split("\n")[:-1]
    return bool(lines) and any(json.loads(lines[-1])["wheels"].values())


class Logind:
    def __init__(self, address):
        self.bus = open_dbus_connection(address, enable_fds=True)
        self.bus.send_and_get_reply(message_bus.RequestName("org.freedesktop.login1"))
        self.lock = None

    def lock_request(self):
        call = self.bus.receive(timeout=30)
        while call.header.message_type != MessageType.method_call:
            call = self.bus.receive(timeout=30)
        what, _, _, mode = call.body
        assert (what, mode) == ("sleep", "delay")
        return call

    def grant_lock(self):
        call = self.lock_request()
        self.lock, theirs = os.pipe()
        self.bus.send(new_method_return(call, "h", (theirs,)))
        os.close(theirs)

    def released_within(self, seconds):
        return bool(select.select([self.lock], [], [], seconds)[0])

    def announce(self, sleeping):
        self.bus.send(new_signal(MANAGER, "PrepareForSleep", "b", (sleeping,)))


def sleep_waits_for_the_stop(logind):
    eventually("driving", moving)
    assert not logind.released_within(0.2)
    logind.announce(True)
    assert logind.released_within(30)
    eventually("a stop", lambda: not moving())


def check(logind):
    with running(KHEPERA, "run", "--port", "tty", "--goal", "none", "--auto-resume", "--no-log") as daemon:
        logind.grant_lock()
        for _ in range(2):
            eventually("driving", moving)
            # Its replacement must not inherit the lock.
            subprocess.run(["pkill", "-9", "-P", str(daemon.pid)], check=True)
            sleep_waits_for_the_stop(logind)
            assert hold() == "sleep" and "going to sleep" in khepera("resume").stderr
            logind.announce(False)
            logind.grant_lock()
            time.sleep(1.5)
            assert hold() == "sleep" and not moving()
            assert khepera("resume").returncode == 0

        eventually("driving", moving)
        assert khepera("stop", "--for-sleep").returncode == 0 and hold() == "sleep"

        # systemd may freeze the user's processes, the guardian too, before it runs the sleep hook.
        assert khepera("resume").returncode == 0
        eventually("driving", moving)
        guardian_pid = subprocess.check_output(["pgrep", "-P", str(daemon.pid)], text=True).strip()
        subprocess.run(["kill", "-STOP", guardian_pid, str(daemon.pid)], check=True)
        assert "written to its port" in khepera("stop", "--for-sleep").stdout
        eventually("a stop", lambda: not moving())
        subprocess.run(["kill", "-CONT", guardian_pid, str(daemon.pid)], check=True)
        eventually("the hold `sleep`", lambda: hold() == "sleep")
    eventually("a stop", lambda: not moving())

    with running(KHEPERA, "send", "--port", "tty", "D,-3,3", *["N"] * 5000) as errand:
        logind.grant_lock()
        sleep_waits_for_the_stop(logind)
        assert errand.wait() == 1

    with running(KHEPERA, "run", "--port", "tty", "--goal", "none", "--no-log"):
        logind.bus.send(new_error(logind.lock_request(), "org.freedesktop.login1.OperationInProgress"))
        eventually("a hold in a run that began after the warning", lambda: hold() == "sleep")


with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
    address = f"unix:path={folder}/bus"
    os.environ.update(DBUS_SYSTEM_BUS_ADDRESS=address, XDG_RUNTIME_DIR=folder, KHEPERA_SCOPE=folder)
    with (
        running("dbus-daemon", "--session", "--print-address", f"--address={address}") as bus,
        running(KHEPERA, "emulate", "--link", "tty", "--trace", "trace"),
    ):
        bus.stdout.readline()
        eventually("the emulator", Path("tty").exists)
        check(Logind(address))
print("sleep waits for the robot to stop")
