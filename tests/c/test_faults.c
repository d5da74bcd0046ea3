/* Fails the n-th write, and the n-th allocation, of a small job of each command: for every n (of
 * jansson's, a sample), on a rank drawn by a seed. The job must then give its right result, or one
 * message and the status 1 on every rank; and each output must be the earlier file or the right
 * one, with nothing left over. */
#include "base/random.h"
#include "cli/command.h"
#include "faults.h"

#include <dirent.h>
#include <fcntl.h>
#include <math.h>
#include <mpi.h>
#include <omp.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

enum { SEED = 1, HANG_SECONDS = 60, JSON_STRIDE = 23, MOST_WORDS = 32, LARGEST_FILE = 1 << 20 };
static const char earlier[] = "earlier\n";

#define GIVEN " --kernel matern52 --sigma 2 --lambda 1e-3"

typedef struct {
  const char *words;
  const char *outputs[3];
  bool varies; /* its output has timings, or a graph that threads build */
} job;

/* Later jobs read what earlier ones have written. */
static const job jobs[] = {
    {.words = "train t.csv -o t.h5 --test t.csv" GIVEN, .outputs = {"t.h5"}},
    {.words = "train w.xyz -o w.h5 --checkpoint saved" GIVEN, .outputs = {"w.h5"}},
    {.words = "train t.csv -o o.h5 --solver cg" GIVEN, .outputs = {"o.h5"}},
    {.words = "train t.csv -o o.h5 --solver nystrom --centers 6" GIVEN, .outputs = {"o.h5"}},
    {.words = "train t.csv -o o.h5 --solver local -k 5" GIVEN, .outputs = {"o.h5"}},
    {.words = "train w.xyz -o a.h5 --limit 3 --representation fchl19:nRs2=4:nRs3=2" GIVEN,
     .outputs = {"a.h5"}},
    {.words = "predict a.h5 w.xyz --limit 3 -o o.h5", .outputs = {"o.h5"}},
    {.words = "predict w.h5 w.xyz -o o.xyz", .outputs = {"o.xyz"}},
    {.words = "test t.h5 t.csv --variance --report o.html", .outputs = {"o.html"}, .varies = true},
    {.words = "cv t.csv -o o.csv" GIVEN, .outputs = {"o.csv"}},
    {.words = "scan t.csv --kernel gaussian --sigmas 1,2 --lambda 1e-3 --fixed-range"},
    {.words = "train t.csv -o o.h5 --kernel gaussian --sigma 1 --solver mixed",
     .outputs = {"o.h5"}},
    {.words = "matrix t.csv --check --sigma 2"},
    {.words = "curve t.csv --sizes 4,8" GIVEN},
    {.words = "ablate t.csv --drop-samples 1 --save o.h5 -o o.csv" GIVEN,
     .outputs = {"o.h5", "o.csv"}},
    {.words = "explain t.h5 t.csv"},
    {.words = "select t.csv --model t.h5 --method variance --count 2 -o o.csv",
     .outputs = {"o.csv"}},
    {.words = "neighbors t.h5 t.csv -k 2 -o o.csv", .outputs = {"o.csv"}},
    {.words = "represent w.xyz -o f.h5", .outputs = {"f.h5"}},
    {.words = "matrix t.csv -o o.h5 --sigma 2", .outputs = {"o.h5"}},
    {.words = "info f.h5"},
    {.words = "plan --samples 100 --solver cholesky --sbatch -o o.sh",
     .outputs = {"o.sh"},
     .varies = true},
    {.words = "doctor ."},
    {.words = "serve w.h5 w.xyz --unix ./socket"},
};

typedef struct {
  size_t size;
  char bytes[LARGEST_FILE];
} contents;

typedef struct {
  int status;
  long calls;
  contents printed, said, outputs[2];
} outcome;

static int rank, ranks, failures;

static void report_hang(int) {
  abort(); /* which shows where each rank waits */
}

static void read_whole(int file, contents *into) {
  ssize_t size = pread(file, into->bytes, LARGEST_FILE - 1, 0);
  into->size = size > 0 ? (size_t)size : 0;
  into->bytes[into->size] = '\0';
  close(file);
}

static void write_inputs(void) {
  FILE *table = fopen("t.csv", "w"), *waters = fopen("w.xyz", "w");
  if (!table || !waters)
    abort();
  fputs("a,b,y\n", table);
  for (uint64_t i = 0; i < 12; i++) {
    double a = kr_uniform(1, i), b = kr_uniform(2, i);
    fprintf(table, "%g,%g,%g\n", a, b, sin(3 * a) + b);
    if (i < 4)
      fprintf(waters,
              "3\nProperties=species:S:1:pos:R:3:forces:R:3 energy=%g energy_unit=eV\n"
              "O 0 0 0 %g %g 0\nH %g 0 0 %g 0 0\nH 0 %g 0 0 %g 0\n",
              (a * a + b * b) / 20, a, b, 0.9 + a / 10, -a, 0.9 + b / 10, -b);
  }
  fclose(table);
  fclose(waters);
}

/* A server for `serve` that hangs up at once, as ASE does when it has finished. */
static void *hang_up(void *listener) {
  for (int client; (client = accept(*(int *)listener, nullptr, nullptr)) >= 0;)
    close(client);
  return nullptr;
}

static void start_server(void) {
  static int listener;
  pthread_t thread;
  listener = socket(AF_UNIX, SOCK_STREAM, 0);
  if (listener < 0 ||
      bind(listener, (struct sockaddr *)&(struct sockaddr_un){AF_UNIX, "socket"},
           sizeof(struct sockaddr_un)) ||
      listen(listener, ranks) || pthread_create(&thread, nullptr, hang_up, &listener))
    abort();
  pthread_detach(thread);
}

/* Returns how many hidden files it had. */
static int clear_folder(const char *path, bool all) {
  int hidden = 0;
  DIR *folder = opendir(path);
  int place = folder ? dirfd(folder) : -1;
  for (const struct dirent *entry; place >= 0 && (entry = readdir(folder));) {
    bool is_hidden = entry->d_name[0] == '.' && entry->d_type != DT_DIR;
    hidden += is_hidden;
    if (all || is_hidden)
      unlinkat(place, entry->d_name, 0);
  }
  if (folder)
    closedir(folder);
  return hidden;
}

static void run(const job *self, fault_plan plan, outcome *found) {
  char text[256], *rest = text;
  const char *words[MOST_WORDS] = {"kernridge"};
  int count = 1, printed = memfd_create("out", 0), said = memfd_create("err", 0);
  snprintf(text, sizeof text, "%s --json", self->words);
  while (rest)
    words[count++] = strsep(&rest, " ");
  for (int i = 0; rank == 0 && self->outputs[i]; i++) {
    FILE *file = fopen(self->outputs[i], "w");
    if (!file || fputs(earlier, file) < 0 || fclose(file))
      abort();
  }
  if (rank == 0)
    clear_folder("saved", true);
  invocation call = {.speaks = rank == 0};
  MPI_Barrier(MPI_COMM_WORLD);
  if (ranks > 1 ? kr_context_create_mpi(MPI_Comm_c2f(MPI_COMM_WORLD), &call.context)
                : kr_context_create(&call.context))
    abort();
  dup2(printed, STDOUT_FILENO);
  FILE *real_stderr = stderr; /* the descriptor stays, for a sanitizer's report */
  int copy = dup(said);
  if (copy < 0 || !(stderr = fdopen(copy, "w")))
    abort();
  alarm(HANG_SECONDS);
  fault = plan;
  found->status = run_command(count, words, &call);
  found->calls = fault.calls;
  fault = (fault_plan){};
  fclose(stderr);
  stderr = real_stderr;
  kr_context_destroy(&call.context);
  MPI_Barrier(MPI_COMM_WORLD);
  read_whole(printed, &found->printed);
  read_whole(said, &found->said);
  for (int i = 0; self->outputs[i]; i++)
    read_whole(open(self->outputs[i], O_RDONLY), &found->outputs[i]);
}

/* Without what the clock or the free memory decide. */
static json_t *results_of(const outcome *found) {
  static const char *const varying[] = {"second", "memory", "by_rank", "warnings", "alternatives"};
  json_t *results = json_loads(found->printed.bytes, 0, nullptr), *value;
  const char *key;
  void *next;
  json_object_foreach_safe(results, next, key, value) {
    bool varies = false;
    for (size_t i = 0; i < sizeof varying / sizeof *varying; i++)
      varies |= strstr(key, varying[i]) != nullptr;
    if (varies)
      json_object_del(results, key);
  }
  return results;
}

static bool is_right(const job *self, const contents *found, const contents *right) {
  if (self->varies) /* then it has the same end, and about the same length */
    return found->size > right->size * 9 / 10 &&
           strcmp(found->bytes + found->size - 8, right->bytes + right->size - 8) == 0;
  return found->size == right->size && memcmp(found->bytes, right->bytes, right->size) == 0;
}

/* What is wrong, or NULL. */
static const char *judge(const job *self, const outcome *found, const outcome *right) {
  int extremes[] = {found->status, -found->status};
  MPI_Allreduce(MPI_IN_PLACE, extremes, 2, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
  if (extremes[0] != -extremes[1] &&
      strncmp(self->words, "serve", 5) != 0) /* its clients work apart */
    return "the ranks end differently";
  if (rank)
    return nullptr;
  if (clear_folder(".", false) + clear_folder("saved", false))
    return "a temporary file is left";
  for (int i = 0; self->outputs[i]; i++)
    if (!is_right(self, &found->outputs[i], &right->outputs[i]) &&
        (!found->status || strcmp(found->outputs[i].bytes, earlier) != 0))
      return "an output is wrong";
  const char *message = strstr(found->said.bytes, "kernridge: ");
  if (found->status)
    return found->status == 1 && message && !strstr(message + 1, "kernridge: ") &&
                   (strstr(message, "memory") || strstr(message, "No space"))
               ? nullptr
               : "the failure is not told plainly";
  json_t *results = results_of(found), *expected = results_of(right);
  bool same = json_equal(results, expected);
  json_decref(results);
  json_decref(expected);
  return same ? nullptr : "the results differ";
}

static void try_job(const job *self, fault_kind kind) {
  static outcome right, found;
  long calls[ranks], most = 0, refused = 0;
  run(self, (fault_plan){.kind = kind}, &right);
  const char *problem = judge(self, &right, &right);
  if (problem || right.status) {
    fprintf(stderr, "%s: fails without a fault: %s\n", self->words, right.said.bytes);
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  MPI_Allgather(&right.calls, 1, MPI_LONG, calls, 1, MPI_LONG, MPI_COMM_WORLD);
  for (int i = 0; i < ranks; i++)
    most = calls[i] > most ? calls[i] : most;
  for (long n = 1; n <= most; n += kind == ALLOCATING_JSON ? JSON_STRIDE : 1) {
    uint64_t draw = kr_hash(SEED, (uint64_t)n);
    int victim = (int)(draw % (uint64_t)ranks);
    while (calls[victim] < n)
      victim = (victim + 1) % ranks;
    run(self, (fault_plan){kind, 0, rank == victim ? n : 0, kind == WRITING && draw >> 63}, &found);
    refused += found.status != 0;
    if ((problem = judge(self, &found, &right)) && ++failures < 10)
      fprintf(stderr, "%s: with fault %ld on rank %d, %s: %s\n", self->words, n, victim, problem,
              found.said.bytes);
  }
  run(self, (fault_plan){}, &found); /* for the jobs that read its output */
  failures += judge(self, &found, &right) != nullptr;
  if (rank == 0) {
    fprintf(stderr, "%ld of %ld faults in %s ended: %s\n", refused, most,
            kind == WRITING ? "writing" : "allocating", self->words);
    failures += (kind == ALLOCATING || (kind == WRITING && self->outputs[0])) &&
                !refused; /* or the faults do not reach it */
  }
}

/* An argument gives the number of the first job to fail in, from 0. */
int main(int argc, char **argv) {
  char folder[] = "faults-XXXXXX";
  setenv("OMPI_MCA_sharedfp", "^lockedfile", 0);
  omp_set_num_threads(1);
  MPI_Init(nullptr, nullptr);
  signal(SIGALRM, report_hang);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);

  if (rank == 0 && !mkdtemp(folder))
    abort();
  MPI_Bcast(folder, sizeof folder, MPI_CHAR, 0, MPI_COMM_WORLD);
  if (chdir(folder))
    abort();
  if (rank == 0) {
    write_inputs();
    start_server();
  }
  for (size_t i = 0; i < sizeof jobs / sizeof *jobs; i++) {
    static outcome unused;
    bool is_skipped = argc > 1 && i < strtoul(argv[1], nullptr, 10);
    if (is_skipped)
      run(&jobs[i], (fault_plan){}, &unused);
    for (fault_kind kind = WRITING; !is_skipped && kind <= ALLOCATING_JSON; kind++)
      try_job(&jobs[i], kind);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0) {
    clear_folder("saved", true);
    rmdir("saved");
    clear_folder(".", true);
    failures += chdir("..") || rmdir(folder);
  }
  MPI_Finalize();
  return failures > 0;
}
