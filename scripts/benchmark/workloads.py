"""The models that are benchmarked: their data, their settings and the peer that fits them."""

from dataclasses import dataclass
from pathlib import Path

# The options that make inverse-distance the plain model of energies that kernelforge fits.
PLAIN_INVERSE_DISTANCE = ("--representation", "inverse-distance", "--symmetry", "none")


@dataclass(frozen=True)
class Workload:
    """The first `samples` of a public training set, scored on the whole of its test set."""

    files: str  # a name under data/, with {} for "train" or "test"
    samples: int
    representation: str
    kernel: str
    sigma: float
    regularization: float
    peer: str
    forces: bool = False

    def path(self, shared: Path, part: str) -> Path:
        return shared / "data" / self.files.format(part)

    def options(self) -> tuple[str, ...]:
        """The settings as kernridge takes them. Plain features are always standardized."""
        model: tuple[str, ...] = ("--representation", self.representation)
        if self.representation == "features":
            model += ("--standardize",)
        elif self.representation == "inverse-distance" and not self.forces:
            model = PLAIN_INVERSE_DISTANCE
        baseline = "elements" if self.representation == "fchl19" else "mean"
        return (
            *model,
            *(("--energy-unit", "kcal/mol") if self.forces else ("--baseline", baseline)),
            *("--limit", str(self.samples), "--kernel", self.kernel),
            *("--sigma", str(self.sigma), "--lambda", str(self.regularization)),
        )


QM7_COULOMB = Workload("qm7-{}.xyz.gz", 6000, "coulomb", "laplacian", 4000, 1e-10, "qmllib")
QM7_BOB = Workload("qm7-{}.xyz.gz", 6000, "bob", "laplacian", 26214, 1e-10, "qmllib")
QM9 = Workload("qm9-{}.xyz.gz", 20000, "coulomb", "laplacian", 4000, 1e-10, "qmllib")
H2CO = Workload("h2co-{}.xyz.gz", 20000, "inverse-distance", "gaussian", 0.2, 1e-8, "kernelforge")
PROTEIN = Workload("protein-{}.csv.gz", 40000, "features", "gaussian", 0.6, 0.1, "kernelforge")
ETHANOL = Workload("ethanol-{}.npz", 1000, "inverse-distance", "matern52", 10, 1e-10, "sGDML", True)
ASPIRIN = Workload("aspirin-{}.npz", 200, "inverse-distance", "matern52", 20, 1e-10, "sGDML", True)
TOLUENE = Workload("toluene-{}.npz", 1000, "inverse-distance", "matern52", 20, 1e-10, "sGDML", True)

FCHL19_QM9 = Workload("qm9-{}.xyz.gz", 5000, "fchl19", "gaussian", 4, 1e-8, "kernelforge")
FCHL19_ETHANOL = Workload(
    "ethanol-{}.npz", 1000, "fchl19", "gaussian", 2, 1e-9, "kernelforge", True
)
SILICON = Workload("silicon-{}.xyz.gz", 214, "fchl19", "gaussian", 0, 0, "GAP", True)  # untuned
FCHL19_TEST_SAMPLES = 1000

SGEMM = Workload("sgemm-{}.csv.gz", 231600, "features", "gaussian", 3, 1e-4, "hnswlib")
HEH2 = Workload("heh2-{}.xyz.gz", 58834, "inverse-distance", "", 0, 0, "", True)  # untuned
GENERATED = Workload("", 1000000, "features", "gaussian", 5, 1e-4, "sklearn")

SCANNED_SIGMAS = [500 * 2**step for step in range(8)]
SCANNED_LAMBDAS = [10.0**power for power in range(-12, 0)]
