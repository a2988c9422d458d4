"""Runs `tunehound` once for each JSON list of arguments on its input, and prints the process's id.

Each is forked with its kernels warm and works in threads, so its time goes into using the store.
"""

import json
import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import tunehound.index.ncd.rebuild  # noqa: F401
from tunehound.client.cli.main import main
from tunehound.daemon import lifecycle
from tunehound.index import workers

if __name__ == "__main__":
    lifecycle.warm_up()
    lifecycle.warm_up = lambda: None
    workers._local = lambda count: nullcontext(workers.Workers(ThreadPoolExecutor(count), count))
    for line in sys.stdin:
        if pid := os.fork():
            print(pid, flush=True)
        else:
            os.dup2(2, 1)
            sys.argv[1:] = json.loads(line)
            main()
    os.killpg(0, signal.SIGKILL)  # the test is over; it started this as a session of its own
