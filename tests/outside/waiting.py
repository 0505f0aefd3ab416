"""Waiting for something that must happen. The limit is far above any real wait."""
import time


def eventually(what, look, seconds=30):
    deadline = time.monotonic() + seconds
    while not (seen := look()):
        assert time.monotonic() < deadline, f"never happened: {what}"
        time.sleep(0.02)
    return seen
