"""The .deb's whole life under systemd, in a virtual machine, with the wheels watched from the robot's side.

Usage, as root: KHEPERA=PATH service.py PACKAGE.deb CACHE_FOLDER
"""

import json
import re
import sys
import tempfile
import time
from pathlib import Path

from processes import khepera, last_wheels
from qemu import booted
from waiting import eventually

# An emulated processor is slow, so the tick is long and a hitch is driven through.
CONFIG = r"version = 1\nport = \"/dev/ttyUSB0\"\nbaud = 38400\ntick = \"250ms\"\ngoal = \"wander\"\nauto_resume = true\n"


class Lab:
    def __init__(self, machine, folder):
        self.machine, self.folder, self.run = machine, folder, machine.run

    def plug(self):
        self.machine.plug((self.folder / "tty").resolve())

    def until(self, what, look):
        try:
            return eventually(what, look, seconds=120)
        except AssertionError:
            print(self.machine.attempt("journalctl --boot --lines 40 --unit 'khepera@*'")[1])
            raise

    def unit(self, name, instance="lab"):
        return self.run(f"systemctl show --value --property {name} khepera@{instance}")

    def journal(self, instance="lab"):
        return self.run(f"journalctl --boot --output cat --unit khepera@{instance}")

    def status_when(self, key, wanted):
        def look():
            failed, printed = self.machine.attempt("khepera status --json --socket /run/khepera/lab/control.sock")
            return not failed and json.loads(printed).get(key) == wanted and json.loads(printed)

        return self.until(f"{key} {wanted}", look)

    def is_moving(self):
        return last_wheels(self.folder) != (0, 0)

    def drive(self):
        self.until("a resume", lambda: self.machine.attempt("khepera resume --socket /run/khepera/lab/control.sock")[0] == 0)
        self.until("driving", self.is_moving)

    def until_stopped(self):
        self.until("the wheels at zero", lambda: not self.is_moving())


def installing_starts_nothing(lab):
    lab.run("dpkg --install /root/khepera_*.deb")
    assert lab.run("systemctl list-units --all --no-legend 'khepera*'; find /etc/systemd -name 'khepera*'") == ""


def a_bad_config_fails_and_stays_failed(lab):
    lab.run(r"printf 'version = 1\nprot = 3\n' > /etc/khepera/bad.toml")
    assert lab.machine.attempt("systemctl start khepera@bad")[0] != 0
    time.sleep(7)
    assert (lab.unit("ActiveState", "bad"), lab.unit("NRestarts", "bad")) == ("failed", "0")
    assert "line 2" in lab.journal("bad")


def a_missing_adapter_is_waited_for_quietly(lab):
    lab.run(f'printf "{CONFIG}" > /etc/khepera/lab.toml; systemctl enable --now khepera@lab')
    assert "there is no port" in lab.status_when("state", "waiting")["cause"]
    # Longer than the watchdog allows.
    time.sleep(12)
    assert lab.journal().count("waiting for the robot") == 1, lab.journal()
    lab.plug()
    lab.status_when("hold", "starting")
    assert lab.unit("NRestarts") == "0"


def the_first_start_after_boot_finds_the_robot(lab):
    lab.machine.reboot()
    lab.status_when("hold", "starting")
    assert lab.unit("NRestarts") == "0" and not lab.is_moving()
    assert lab.run("cat /sys/bus/usb-serial/devices/ttyUSB0/latency_timer") == "1"
    lab.drive()


def a_killed_service_stops_the_robot_and_comes_back_held(lab):
    for whom in ["main", "all"]:
        lab.run(f"systemctl kill --signal KILL --kill-whom {whom} khepera@lab")
        lab.until_stopped()
        lab.status_when("hold", "starting")
        lab.drive()


def locks_a_cable_and_stops_a_frozen_service(lab):
    status, output = lab.machine.attempt("setpriv --reuid nobody --regid dialout --clear-groups head -c0 /dev/ttyUSB0")
    assert status != 0 and "busy" in output, output
    lab.run("systemctl freeze khepera@lab")
    output = lab.run("khepera stop --for-sleep; systemctl thaw khepera@lab")
    assert "written to its port" in output, output
    lab.until_stopped()
    lab.status_when("state", "held")
    lab.drive()


def an_unplugged_adapter_is_found_again(lab):
    process = lab.unit("MainPID")
    lab.run("khepera stop")
    lab.machine.unplug()
    lab.status_when("state", "reconnecting")
    lab.plug()
    assert lab.status_when("state", "held")["link"]["reconnects"] == 1
    assert lab.unit("MainPID") == process
    lab.drive()


def the_robot_stops_before_a_suspend(lab):
    lab.machine.suspend()
    assert not lab.is_moving()
    lab.machine.wake()
    lab.status_when("hold", "sleep")
    # Waking resets the adapter, which comes back under another number.
    lab.until("the adapter's return", lambda: lab.run("ls /dev | grep ttyUSB || true") == "ttyUSB1")
    lab.drive()
    lab.run("khepera stop")
    lab.machine.unplug()
    lab.status_when("state", "reconnecting")
    lab.plug()
    lab.drive()


def an_upgrade_restarts_the_service_and_says_so(lab):
    assert "Restarting khepera@lab.service" in lab.run("dpkg --install /root/khepera_*.deb")
    lab.status_when("hold", "starting")
    assert lab.run(f"readlink /proc/{lab.unit('MainPID')}/exe") == "/usr/bin/khepera"
    assert not lab.is_moving() and lab.unit("ActiveState", "bad") == "inactive"


def a_program_that_had_the_port_first_is_named(lab):
    lab.run("systemctl stop khepera@lab; systemd-run --unit rival cat /dev/ttyUSB0")
    lab.until("the rival", lambda: "ttyUSB0" in lab.run("ls -l /proc/$(systemctl show -P MainPID rival)/fd"))
    lab.run("systemctl start khepera@lab")
    assert re.search(r"open in cat \(process \d+\)", lab.journal()), lab.journal()
    lab.run("systemctl stop rival; systemctl restart khepera@lab")
    lab.status_when("hold", "starting")


def a_bluetooth_port_may_be_opened(lab):
    """There is no radio, so the link itself cannot come up."""
    lab.run(r"printf 'version = 1\nport = \042/dev/rfcomm0\042\n' > /etc/khepera/blue.toml; systemctl start khepera@blue")
    lab.run("rfcomm bind 0 10:00:E8:00:00:01")
    lab.until("a try at the link", lambda: "does not come up" in lab.unit("StatusText", "blue"))
    lab.run("systemctl stop khepera@blue")
    assert lab.unit("Result", "blue") == "success"


def a_purge_stops_the_robot_and_leaves_only_the_users_files(lab):
    lab.drive()
    assert "/var/lib/khepera is kept" in lab.run("dpkg --purge khepera")
    lab.until_stopped()
    assert lab.run("systemctl list-units --all --no-legend 'khepera*'; find /etc/systemd -name 'khepera*'") == ""
    lab.run("ls /etc/khepera/lab.toml /var/lib/khepera/logs/*.mcap")


STEPS = [
    installing_starts_nothing,
    a_bad_config_fails_and_stays_failed,
    a_missing_adapter_is_waited_for_quietly,
    the_first_start_after_boot_finds_the_robot,
    a_killed_service_stops_the_robot_and_comes_back_held,
    locks_a_cable_and_stops_a_frozen_service,
    an_unplugged_adapter_is_found_again,
    the_robot_stops_before_a_suspend,
    an_upgrade_restarts_the_service_and_says_so,
    a_program_that_had_the_port_first_is_named,
    a_bluetooth_port_may_be_opened,
    a_purge_stops_the_robot_and_leaves_only_the_users_files,
]

package, cache = (Path(argument).resolve() for argument in sys.argv[1:])
with tempfile.TemporaryDirectory() as scratch:
    folder = Path(scratch)
    (folder / "floor.toml").write_text("version = 1\nsize = [20000, 20000]\nstart = [{ at = [10000, 10000] }]\n")
    with khepera(folder, "emulate --link tty --trace trace --world floor.toml --desk plain"):
        eventually("the emulator", (folder / "tty").exists)
        with booted(cache, folder, [package]) as machine:
            for step in STEPS:
                step(Lab(machine, folder))
                print(step.__name__.replace("_", " "), flush=True)
