"""A Debian 12 virtual machine under systemd, with a USB serial adapter that can be pulled out. It needs root, and no KVM."""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from waiting import eventually

PACKAGES = "systemd-sysv,udev,dbus,kmod,procps,bluez,linux-image-amd64"
# A root shell on the second serial port, without a terminal's echo or prompts.
SHELL_UNIT = """[Unit]
After=multi-user.target
IgnoreOnIsolate=yes
[Service]
Type=idle
ExecStart=/bin/sh -c 'stty raw -echo; echo ready; cat | sh'
StandardInput=tty
StandardOutput=tty
TTYPath=/dev/ttyS1
"""
PATIENCE_SECONDS = 300


def run(*command: str | Path, cwd: Path | None = None) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, cwd=cwd).stdout


def unpack_qemu(folder: Path) -> None:
    """Beside the system, since Debian's QEMU conflicts with a backported qemu-utils."""
    plan = run("apt-get", "install", "--simulate", "--reinstall", "--no-install-recommends", "qemu-system-x86")
    missing = [line.split()[1] for line in plan.splitlines() if line.startswith("Inst ")]
    with tempfile.TemporaryDirectory() as downloads:
        run("apt-get", "-qq", "-o", "APT::Sandbox::User=root", "download", *missing, cwd=Path(downloads))
        for package in Path(downloads).glob("*.deb"):
            run("dpkg-deb", "--extract", package, folder)


def build_disk(folder: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, "root")
        run("debootstrap", "--variant=minbase", f"--include={PACKAGES}", "bookworm", root)
        units = root / "etc/systemd/system"
        (units / "shell.service").write_text(SHELL_UNIT)
        (units / "graphical.target.wants").mkdir()
        (units / "graphical.target.wants/shell.service").symlink_to("../shell.service")
        shutil.copy(root / "vmlinuz", folder)
        shutil.copy(root / "initrd.img", folder)
        run("mkfs.ext4", "-q", "-F", "-d", root, folder / "disk", "2G")


def prepare(cache: Path) -> None:
    """Makes what the cache lacks. A part gets its name only once it is whole."""
    for name, make in [("qemu", unpack_qemu), ("debian", build_disk)]:
        if not (cache / name).exists():
            partial = cache / f"{name}.partial"
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir(parents=True)
            make(partial)
            partial.rename(cache / name)


class Lines:
    def __init__(self, path: Path) -> None:
        self.socket = socket.socket(socket.AF_UNIX)
        eventually(f"QEMU's {path.name}", lambda: self.socket.connect_ex(str(path)) == 0)
        self.socket.settimeout(PATIENCE_SECONDS)
        self.incoming = self.socket.makefile(errors="replace")

    def send(self, line: str) -> None:
        self.socket.sendall(f"{line}\n".encode())

    def receive(self) -> str:
        line = self.incoming.readline()
        assert line, "the machine has gone"
        return line.rstrip()


class Machine:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.monitor = Lines(folder / "monitor")
        self.shell = Lines(folder / "shell")
        self.control("qmp_capabilities")
        self.control("cont")
        self.wait_for_shell()

    def wait_for_shell(self) -> None:
        while not self.shell.receive().endswith("ready"):
            pass

    def control(self, command: str, **arguments: Any) -> Any:
        self.monitor.send(json.dumps({"execute": command, "arguments": arguments}))
        while "return" not in (answer := json.loads(self.monitor.receive())):
            assert "error" not in answer, answer
        return answer["return"]

    def attempt(self, script: str) -> tuple[int, str]:
        """The exit status, and all that was printed."""
        self.shell.send(f"({script}) </dev/null 2>&1; printf '\\nexit %s\\n' $?")
        printed = []
        while not (line := self.shell.receive()).startswith("exit "):
            printed.append(line)
        return int(line.split()[1]), "\n".join(printed).strip()

    def run(self, script: str) -> str:
        status, printed = self.attempt(script)
        assert status == 0, f"{script}: {printed}"
        return printed

    def reboot(self) -> None:
        self.shell.send("systemctl reboot")
        self.wait_for_shell()

    def suspend(self) -> None:
        self.shell.send("systemctl suspend; until dmesg | grep -q 'suspend exit'; do sleep 1; done; echo ready")
        eventually("the suspend", lambda: self.control("query-status")["status"] == "suspended", PATIENCE_SECONDS)

    def wake(self) -> None:
        """Returns once the shell listens again. What is sent before that is lost."""
        self.control("system_wakeup")
        self.wait_for_shell()

    def plug(self, terminal: Path) -> None:
        """An FTDI adapter, whose wire is that pseudo-terminal."""
        self.control("chardev-add", id="wire", backend={"type": "serial", "data": {"device": str(terminal)}})
        self.control("device_add", driver="usb-serial", id="adapter", chardev="wire", port="1")

    def unplug(self) -> None:
        self.control("device_del", id="adapter")
        eventually("the adapter's end", lambda: not any(
            device["label"] == "wire" and device["frontend-open"] for device in self.control("query-chardev")
        ))
        self.control("chardev-remove", id="wire")


@contextlib.contextmanager
def booted(cache: Path, folder: Path, files: list[Path]) -> Iterator[Machine]:
    """The files are put in /root. The cached disk stays as it was."""
    prepare(cache)
    qemu, debian = cache / "qemu/usr", cache / "debian"
    run("cp", "--sparse=always", debian / "disk", folder)
    for file in files:
        run("debugfs", "-w", "-R", f"write {file} /root/{file.name}", folder / "disk")
    command = [
        f"{qemu}/bin/qemu-system-x86_64",
        *f"-L {qemu}/share/qemu -L {qemu}/share/seabios -accel tcg -m 1G -nodefaults -display none -S".split(),
        *f"-kernel {debian}/vmlinuz -initrd {debian}/initrd.img -drive file=disk,format=raw,if=virtio".split(),
        *["-append", "root=/dev/vda rw console=ttyS0 quiet", "-device", "qemu-xhci"],
        *["-serial", "file:console", "-serial", "unix:shell,server,nowait", "-qmp", "unix:monitor,server,nowait"],
    ]
    libraries = qemu / "lib/x86_64-linux-gnu"
    beside = {"LD_LIBRARY_PATH": f"{libraries}:{cache}/qemu/lib/x86_64-linux-gnu", "QEMU_MODULE_DIR": str(libraries / "qemu")}
    with subprocess.Popen(command, cwd=folder, env=os.environ | beside) as process:
        try:
            yield Machine(folder)
        finally:
            process.kill()
