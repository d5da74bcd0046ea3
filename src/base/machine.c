#include "base/machine.h"

#include <limits.h>
#include <math.h>
#include <omp.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

/* The number after `key` at the start of a line of a kernel file, or NaN. */
static double read_number(const char *folder, const char *name, const char *key) {
  char text[PATH_MAX + 64];
  snprintf(text, sizeof text, "%s/%s", folder, name);
  FILE *file = fopen(text, "r");
  double number = NAN;
  while (file && isnan(number) && fgets(text, sizeof text, file)) {
    if (strncmp(text, key, strlen(key)) != 0)
      continue;
    char *end;
    double value = strtod(text + strlen(key), &end);
    if (end != text + strlen(key))
      number = value;
  }
  if (file)
    fclose(file);
  return number;
}

static bool binds_threads(void) {
  return omp_get_proc_bind() != omp_proc_bind_false;
}

/* OpenMP has narrowed a bound thread's own mask to one place, so then its places tell. */
static cpu_set_t allowed_cpus(void) {
  cpu_set_t allowed;
  CPU_ZERO(&allowed);
  if (!binds_threads() || !omp_get_num_places())
    sched_getaffinity(0, sizeof allowed, &allowed);
  for (int place = 0; binds_threads() && place < omp_get_num_places(); place++) {
    int cpus[CPU_SETSIZE], count = omp_get_place_num_procs(place);
    if (count <= CPU_SETSIZE)
      omp_get_place_proc_ids(place, cpus);
    for (int i = 0; count <= CPU_SETSIZE && i < count; i++)
      CPU_SET(cpus[i], &allowed);
  }
  return allowed;
}

kr_cores kr_machine_cores(MPI_Comm node) {
  cpu_set_t allowed = allowed_cpus();
  int sharing[CPU_SETSIZE];
  for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
    sharing[cpu] = CPU_ISSET(cpu, &allowed) != 0;
  if (node != MPI_COMM_NULL)
    MPI_Allreduce(MPI_IN_PLACE, sharing, CPU_SETSIZE, MPI_INT, MPI_SUM, node);
  kr_cores cores = {.threads = omp_get_max_threads()};
  for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
    cores.share += CPU_ISSET(cpu, &allowed) ? 1.0 / sharing[cpu] : 0;
  if (!getenv("OMP_NUM_THREADS"))
    cores.threads = (int)fmax(1, fmin(cores.share + 1e-9, cores.threads));
  cores.are_stacked = binds_threads() && cores.share < CPU_COUNT(&allowed);
  if (cores.are_stacked) {
#pragma omp parallel num_threads(cores.threads)
    sched_setaffinity(0, sizeof allowed, &allowed);
  }
  return cores;
}

static double room_under(int resource, const char *usage) {
  struct rlimit limit;
  if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY)
    return INFINITY;
  return fmax((double)limit.rlim_cur - 1024 * read_number("/proc/self", "status", usage), 0);
}

double kr_machine_address_room(void) {
  return fmin(room_under(RLIMIT_AS, "VmSize:"), room_under(RLIMIT_DATA, "VmData:"));
}

typedef struct {
  const char *marker, *root, *limit, *usage, *active_cache, *inactive_cache;
} cgroup_version;

/* The least room in a cgroup and its ancestors. Cached files count as room: the kernel drops them.
 */
static double cgroup_room(const cgroup_version *version, const char *path) {
  char folder[PATH_MAX];
  snprintf(folder, sizeof folder, "%s%.*s", version->root, (int)strcspn(path, "\n"), path);
  double room = INFINITY;
  while (strlen(folder) >= strlen(version->root)) {
    double cache = read_number(folder, "memory.stat", version->active_cache) +
                   read_number(folder, "memory.stat", version->inactive_cache);
    room = fmin(room, read_number(folder, version->limit, "") -
                          read_number(folder, version->usage, "") + fmax(cache, 0));
    *strrchr(folder, '/') = '\0';
  }
  return room;
}

double kr_machine_free_memory(void) {
  static const cgroup_version versions[] = {
      {"0::", "/sys/fs/cgroup", "memory.max", "memory.current", "active_file ", "inactive_file "},
      {":memory:", "/sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes",
       "total_active_file ", "total_inactive_file "}};
  double room = fmin(INFINITY, 1024 * read_number("/proc", "meminfo", "MemAvailable:"));
  FILE *file = fopen("/proc/self/cgroup", "r");
  char line[PATH_MAX / 2];
  while (file && fgets(line, sizeof line, file))
    for (int i = 0; i < 2; i++) {
      const char *found = strstr(line, versions[i].marker);
      if (found)
        room = fmin(room, cgroup_room(&versions[i], found + strlen(versions[i].marker)));
    }
  if (file)
    fclose(file);
  return room;
}

double kr_machine_resident_memory(void) {
  return fmax(0, 1024 * read_number("/proc/self", "status", "VmRSS:"));
}

double kr_machine_peak_memory(void) {
  return fmax(0, 1024 * read_number("/proc/self", "status", "VmHWM:"));
}
