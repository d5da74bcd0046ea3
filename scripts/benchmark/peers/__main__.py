"""usage: python -m benchmark.peers TASK WORKLOAD_JSON SHARED SCRATCH

Prints one JSON object. Only the peer that is asked for is loaded, so the memory is its own.
"""

import json
import sys
from contextlib import redirect_stdout
from importlib import import_module
from pathlib import Path

from ..workloads import Workload

task, settings, shared, scratch = sys.argv[1:]
workload = Workload(**json.loads(settings))
with redirect_stdout(sys.stderr):
    peer = import_module(f".with_{workload.peer.lower()}", __package__)
    if task == "represent":
        report = peer.represent(workload, Path(shared), Path(scratch) / "peer-features.h5")
    else:
        report = getattr(peer, task)(workload, Path(shared))
print(json.dumps(report))
