"""Keep other people's programs off the network."""

import ctypes
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

CLONE_NEWNET = 0x40000000


def on_loopback_only(job, *arguments):
    """Where the system allows it, so that no framework can call home. A namespace holds one thread and its children."""

    def confined():
        if sys.platform == "linux" and shutil.which("ip") and ctypes.CDLL(None).unshare(CLONE_NEWNET) == 0:
            subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
        return job(*arguments)

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(confined).result()
