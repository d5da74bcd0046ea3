"""A Gaussian approximation potential on SOAP, from QUIP's gap_fit."""

import gzip
import json
import resource
import subprocess
import sys
from pathlib import Path

from quippy.potential import Potential

from ..crystal import examine
from ..runner import Report
from ..workloads import Workload
from .measure import timed

# The fit takes about half an hour, so it is kept. Remove the folder to time it again.
FOLDER = Path("build/bench-gap").resolve()
SETTINGS = (
    "gap={soap cutoff=5 n_max=8 l_max=8 zeta=4 n_sparse=2000 atom_sigma=0.5 delta=1"
    " covariance_type=dot_product sparse_method=cur_points}",
    *("default_sigma={0.001 0.1 0.05 0}", "e0_method=average", "sparse_jitter=1e-8"),
    *("energy_parameter_name=energy", "force_parameter_name=forces"),
    *("virial_parameter_name=virial", "atoms_filename=train.xyz", "gp_file=gap.xml"),
)
TIMED_STEPS = 5


def fit(workload: Workload, shared: Path) -> Report:
    if not (kept := FOLDER / "report.json").exists():
        FOLDER.mkdir(exist_ok=True)
        text = gzip.decompress(workload.path(shared, "train").read_bytes())
        (FOLDER / "train.xyz").write_bytes(text)
        command = [str(Path(sys.executable).with_name("gap_fit")), *SETTINGS]
        _, seconds = timed(
            lambda: subprocess.run(command, cwd=FOLDER, capture_output=True, check=True)
        )
        peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024
        kept.write_text(json.dumps({"fit_seconds": seconds, "peak_memory": peak}))
    potential = Potential(param_filename=str(FOLDER / "gap.xml"))
    return dict(json.loads(kept.read_text())) | examine(
        potential, workload.path(shared, "test"), TIMED_STEPS
    )
