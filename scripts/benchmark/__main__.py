"""The command line of scripts/bench."""

import argparse
import os
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from .cases import CASES, LARGE_CASES
from .runner import RunError, Runner
from .table import format_header, format_row

ALL_CASES = CASES | LARGE_CASES


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="scripts/bench",
        description="Times kernridge on two ranks (the whole process) beside its peers (their"
        " assembly and solve alone), on the data sets under $KERNRIDGE_SHARED/data.",
        epilog=f"Cases: {', '.join(CASES)}. Only when named: {', '.join(LARGE_CASES)}.",
    )
    parser.add_argument("cases", nargs="*", metavar="CASE", default=list(CASES))
    parser.add_argument(
        "--solver",
        action="append",
        choices=["cholesky", "mixed", "cg", "auto"],
        help="may be repeated (default: cholesky and auto)",
    )
    parser.add_argument(
        "--scale",
        type=float,
        default=1,
        help="the share of each case's training samples to use; the targets are for 1",
    )
    parser.add_argument("--no-peers", action="store_true", help="run kernridge alone")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.cases if name not in ALL_CASES]:
        parser.error(f"no such case: {', '.join(unknown)}")
    if not 0 < arguments.scale <= 1:
        parser.error("--scale must be above 0 and at most 1")
    if not os.getenv("KERNRIDGE_SHARED"):
        parser.error("set KERNRIDGE_SHARED to the folder that holds data/")
    return arguments


def run_case(runner: Runner, name: str, solvers: list[str], scale: float) -> bool:
    """Prints the rows as they come. False if a command failed; a missed target is only marked."""
    case = ALL_CASES[name]
    workload = replace(case.workload, samples=max(2, round(case.workload.samples * scale)))
    try:
        for row in case.measure(runner, workload, solvers):
            print(format_row(name, row), flush=True)
    except RunError as error:
        print(f"{name}: {error}", file=sys.stderr)
        return False
    return True


def main() -> int:
    arguments = parse_arguments()
    program = Path(os.getenv("KERNRIDGE_PROGRAM", "build/kernridge")).resolve()
    shared = Path(os.environ["KERNRIDGE_SHARED"])
    solvers = arguments.solver or ["cholesky", "auto"]
    if arguments.scale != 1:
        print(f"At {arguments.scale:g} of the sizes that the targets are for.\n")
    print(format_header(), flush=True)
    with tempfile.TemporaryDirectory(prefix="bench-", dir=Path("build").resolve()) as scratch:
        runner = Runner(program, shared, Path(scratch), with_peers=not arguments.no_peers)
        finished = [run_case(runner, name, solvers, arguments.scale) for name in arguments.cases]
    print()
    for side, blas in runner.blas.items():
        print(f"BLAS of {side}: {blas}")
    return 0 if all(finished) else 1


if __name__ == "__main__":
    sys.exit(main())
