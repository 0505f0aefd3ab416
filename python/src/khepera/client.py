"""Becoming the controller of a running daemon."""

import sys
from os import PathLike
from pathlib import Path

from ._native import Robot

StrPath = str | PathLike[str]


def script_name() -> str:
    """What a run's log calls this program, unless it is given a name."""
    name = Path(sys.argv[0]).name
    return name if name and not name.startswith("-") else "python"


def connect(
    name: str | None = None, *, socket: StrPath | None = None, port: StrPath | None = None, timeout: float = 5.0
) -> Robot:
    """Takes the wheels of a daemon that was started with `khepera run --controller external`.

    Args:
        name: For the daemon's status and log. By default, the script's.
        socket: The daemon's control socket, if several daemons are running.
        port: Or the serial port that it holds.
        timeout: How many seconds to wait for a daemon that is still starting.

    Raises:
        ConnectionError: No daemon answers, or it has a controller already.
    """
    return Robot(name or script_name(), socket, port, timeout)
