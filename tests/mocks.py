"""Stand-ins for failing disks, for SLURM and for launchers."""

import subprocess
from pathlib import Path

HEADERS = "#define _GNU_SOURCE\n" + "".join(
    f"#include <{name}.h>\n" for name in ("errno", "fcntl", "signal", "sys/syscall", "unistd")
)

FAILING_SYNC = """
int fsync(int file) { errno = EIO; return -1; }
int fdatasync(int file) { errno = EIO; return -1; }
"""

# As on NFS 3, no room can be reserved. Only one rank meets the end of the disk.
FULL_FOR_ONE_RANK = r"""
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
int fallocate(int file, int mode, off_t start, off_t size) { errno = EOPNOTSUPP; return -1; }
ssize_t pwrite(int file, const void *bytes, size_t size, off_t at) {
  char link[64], path[4096] = "";
  snprintf(link, sizeof link, "/proc/self/fd/%d", file);
  if (readlink(link, path, sizeof path - 1) > 0 && strstr(path, "/.kernridge-") &&
      !strcmp(getenv("OMPI_COMM_WORLD_RANK"), getenv("FULL_RANK"))) {
    errno = ENOSPC;
    return -1;
  }
  return syscall(SYS_pwrite64, file, bytes, size, at);
}
"""


def signal_at_sync(name):
    """The process gets this signal once, when a file is written but not yet in its place."""
    return f"int fsync(int file) {{ static int calls; if (!calls++) raise({name}); return 0; }}"


def preload(source):
    """An environment in which these C functions stand in for the system's."""
    folder = Path("mocks").resolve()
    folder.mkdir(exist_ok=True)
    library = folder / f"{len(list(folder.iterdir()))}.so"
    call = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", library]
    subprocess.run(call, input=HEADERS + source, text=True, check=True)
    return {"LD_PRELOAD": str(library)}


SKIP_OPTIONS = """
while [[ $1 == -* ]]; do
  [[ $1 != --kill-on-bad-exit=0 ]] || SITE_KILLS=0
  [[ ! $1 =~ ^(-np?|--bind-to)$ ]] || shift
  shift
done
"""
SLURM = {
    # With KillOnBadExit, the first task to fail gets the others killed.
    "srun": SKIP_OPTIONS + '"$@" || exit $((${SITE_KILLS:-0} ? 137 : $?))',
    # Like Intel's, this is a shell without a trap, so SIGUSR1 would end it.
    "mpirun": SKIP_OPTIONS + '"$@"; exit $?',
    "squeue": 'echo "${TIME_LEFT:-1:00:00}"',
    "scontrol": "",
}


def slurm():
    """A folder of SLURM's programs, which list their calls in the file `calls`."""
    folder = Path("slurm").resolve()
    folder.mkdir()
    for name, body in SLURM.items():
        (folder / name).write_text(f'#!/usr/bin/env bash\necho {name} "$*" >>calls\n{body}\n')
        (folder / name).chmod(0o755)
    return folder
