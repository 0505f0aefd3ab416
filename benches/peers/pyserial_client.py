"""pyserial at its best: the daemon's own requests with proximity last, whole replies read at once, and no decision.

Usage: pyserial_client.py PORT BAUD STOP_BITS REQUEST...
"""

import sys

import serial

path, baud, stop_bits, *requests = sys.argv[1:]
with serial.Serial(path, int(baud), stopbits=int(stop_bits), timeout=1) as port:
    port.read(1000)
    for line in [f"{request}\n".encode() for request in requests] * 100:
        port.write(line)
        while b"\n" not in (part := port.read(max(1, port.in_waiting))):
            assert part, f"no reply to {line!r}"
