"""A ProxyCommand that stands between ssh and `sshd -i`, and behaves as `cable.json` says at each moment.

Run as: cable.py FOLDER COMMAND...
"""

import json
import os
import subprocess
import sys
import threading
import time
from pathlib import Path
from queue import SimpleQueue

folder = Path(sys.argv[1])


def read_state():
    return json.loads((folder / "cable.json").read_text())


def take(source, parcels):
    """The buffer has no bound, as on the worst of real links."""
    free_at = 0.0
    while data := os.read(source, 16384):
        free_at = max(free_at, time.monotonic()) + len(data) * 8 / state["bits_a_second"]
        parcels.put((free_at + state["delay"], data))
    parcels.put((free_at + state["delay"], b""))


def deliver(parcels, target):
    try:
        while True:
            due, data = parcels.get()
            time.sleep(max(0, due - time.monotonic()))
            while state["frozen"]:
                time.sleep(0.02)
            if not data:
                break
            os.write(meter, b"%d\n" % len(data))
            target.write(data)
            target.flush()
    finally:
        os._exit(0)


state = at_first = read_state()
if state["down"]:
    sys.exit("connect to host: Connection refused")
meter = os.open(folder / "meter", os.O_WRONLY | os.O_APPEND | os.O_CREAT)
server = subprocess.Popen(sys.argv[2:], stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True)
for source, target in ((0, server.stdin), (server.stdout.fileno(), sys.stdout.buffer)):
    parcels = SimpleQueue()
    threading.Thread(target=take, args=(source, parcels), daemon=True).start()
    threading.Thread(target=deliver, args=(parcels, target), daemon=True).start()
try:
    while (state := read_state())["cuts"] == at_first["cuts"]:
        time.sleep(0.03)
finally:
    os._exit(0)
