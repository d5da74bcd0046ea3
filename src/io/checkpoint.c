#include "io/checkpoint.h"

#include "base/comm.h"
#include "base/memory.h"
#include "base/options.h"
#include "base/random.h"
#include "io/output.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { CHECKPOINT_FORMAT = 1, PROBE_BYTES = 16 << 20 };
/* By default, saves are at least this many seconds apart, and this many times their own length. */
enum { LEAST_INTERVAL = 600, WORK_FOR_EACH_SAVE = 25 };
enum { SECONDS_TO_EXIT = 2 };

static const char *const part_names[] = {"job",    "trials",    "settings", "strategy", "head",
                                         "matrix", "iteration", "solution", "probe"};
/* These may change from one run to the next. */
static const char *const free_options[] = {
    "checkpoint", "checkpoint-interval", "time-limit", "solver", "storage",  "pivots",
    "memory",     "block-size",          "grid-rows",  "by",     "variance", "limit"};

struct kr_checkpoint {
  kr_context *context;
  const char *folder;
  char lock_file[PATH_MAX], stop_file[PATH_MAX];
  int lock;               /* on rank 0, the descriptor of the locked file; else negative */
  json_int_t job, system; /* fingerprints */
  kr_offer offers[KR_SAVED_PARTS];
  double interval, deadline;
  double last_save, last_step, longest_step;
  double rate; /* bytes a second; zero until measured */
  double seconds;
  int64_t saves;
  bool resumed;
};

typedef struct {
  char text[PATH_MAX];
} part_path;

static part_path path_of(const kr_checkpoint *self, int part) {
  part_path path;
  snprintf(path.text, sizeof path.text, "%s/checkpoint-%s.h5", self->folder, part_names[part]);
  return path;
}

bool kr_measure_write_rate(kr_context *context, const char *path, double *rate) {
  int64_t count = kr_max(PROBE_BYTES / 8 / context->ranks_per_node, 1 << 15),
          first = count * context->rank;
  int64_t *values = kr_allocate(context, count, sizeof *values);
  kr_store *written = nullptr, *read = nullptr;
  for (int64_t i = 0; values && i < count; i++)
    values[i] = first + i;
  double start = kr_now();
  bool ok = kr_agree(context) &&
            kr_store_create(context, path, "checkpoint", CHECKPOINT_FORMAT, &written) &&
            kr_store_define(context, written, "probe", KR_INT64, count * context->ranks, 0) &&
            kr_store_write_rows(context, written, "probe", first, count, values) &&
            kr_store_commit(context, written),
       exists = ok;
  *rate = 8 * (double)(count * context->ranks) / (kr_now() - start);
  kr_broadcast(context, rate, sizeof *rate, 0);
  first = count * (context->ranks - 1 - context->rank); /* another node's, if there is one */
  ok = ok && kr_store_open(context, path, &read) &&
       kr_store_read_rows(context, read, "probe", KR_INT64, first, count, values);
  for (int64_t i = 0; ok && values && i < count; i++)
    ok = values[i] == first + i ||
         kr_fail(
             context, KR_ERROR_OUTPUT,
             "%s does not read back as it was written; use a file system that all the nodes share",
             path);
  kr_store_close(written);
  kr_store_close(read);
  kr_free(values);
  if (exists && context->rank == 0)
    unlink(path);
  return kr_agree(context);
}

/* The first option of `one` that `other` lacks or has otherwise. */
static const char *first_difference(json_t *one, const json_t *other) {
  const char *name;
  json_t *value;
  json_object_foreach(one, name, value) {
    if (!json_equal(value, json_object_get(other, name)))
      return name;
  }
  return nullptr;
}

static bool is_same_job(kr_context *context, const kr_checkpoint *self, json_t *job,
                        json_t *saved) {
  const char *name = first_difference(job, saved);
  name = name ? name : first_difference(saved, job);
  bool is_option = name && strcmp(name, "data") != 0 && strcmp(name, "command") != 0;
  return !name || kr_fail(context, KR_ERROR_INPUT,
                          "%s is the checkpoint of another job: it differs in %s%s; name another "
                          "folder, or delete this one",
                          self->folder, is_option ? "--" : "its ", name);
}

static bool holds_work(const kr_context *context, const kr_checkpoint *self) {
  bool found = false;
  for (int part = KR_SAVED_JOB + 1; context->rank == 0 && part < KR_SAVED_PARTS; part++)
    found |= access(path_of(self, part).text, F_OK) == 0;
  return kr_largest(context, found);
}

/* The lock ends with the process. Where the file system has none, two jobs may overwrite each
 * other's parts, but the fingerprint in each part keeps them from using those. */
static bool lock_folder(kr_context *context, kr_checkpoint *self) {
  if (mkdir(self->folder, ACCESSPERMS) != 0 && errno != EEXIST)
    return kr_fail(context, KR_ERROR_OUTPUT, "cannot make the folder %s: %s", self->folder,
                   strerror(errno));
  for (struct stat file = {}; !file.st_nlink;) { /* a job that ends removes the file */
    if (self->lock >= 0)
      close(self->lock);
    self->lock = open(self->lock_file, O_WRONLY | O_CREAT | O_CLOEXEC, DEFFILEMODE);
    if (self->lock < 0)
      return kr_fail(context, KR_ERROR_OUTPUT, "cannot write %s: %s", self->lock_file,
                     strerror(errno));
    if (flock(self->lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
      close(self->lock);
      self->lock = -1;
      return kr_fail(
          context, KR_ERROR_OUTPUT,
          "another job is using the checkpoint in %s; wait for it, or name another folder",
          self->folder);
    }
    fstat(self->lock, &file);
  }
  return true;
}

static bool claim_folder(kr_context *context, kr_checkpoint *self, json_t *job) {
  if (context->rank == 0)
    lock_folder(context, self);
  json_t *saved =
      kr_agree(context) ? kr_checkpoint_find(context, self, KR_SAVED_JOB, nullptr) : nullptr;
  /* A call with a wrong option leaves no work behind, and its correction may take the folder. */
  self->resumed = saved && (json_equal(saved, job) || holds_work(context, self));
  bool ok = self->resumed ? is_same_job(context, self, job, saved) : context->status == KR_OK;
  json_decref(saved);
  for (int part = 0; ok && !self->resumed && part < KR_SAVED_PARTS;
       part++) { /* fails on a file of the user's */
    json_decref(kr_checkpoint_find(context, self, (kr_saved_part)part, nullptr));
    ok = context->status == KR_OK;
  }
  for (int part = 0; ok && context->rank == 0 && part < KR_COUNT(part_names); part++) {
    kr_output_remove_leftovers(path_of(self, part).text, true);
    if (!self->resumed && part < KR_SAVED_PARTS) /* nothing tells which job's they are */
      unlink(path_of(self, part).text);
  }
  if (ok && self->resumed)
    kr_note(context, "going on from the checkpoint in %s", self->folder);
  else if (ok)
    kr_checkpoint_offer(self, KR_SAVED_JOB, (kr_offer){.state = json_incref(job)});
  return ok && kr_checkpoint_save(context, self);
}

/* Zero if there is no such file. */
static int64_t hash_file(const kr_context *context, const char *path) {
  FILE *file = path && context->rank == 0 ? fopen(path, "re") : nullptr;
  uint64_t hash = 0;
  for (int byte; file && (byte = fgetc(file)) != EOF;)
    hash = kr_hash(hash, (uint64_t)byte);
  if (file)
    fclose(file);
  return kr_largest(context, (int64_t)(hash >> 1));
}

bool kr_checkpoint_open(kr_context *context, const char *command, const kr_data *data,
                        const kr_options *options, kr_checkpoint **checkpoint) {
  *checkpoint = nullptr;
  if (!options->checkpoint)
    return (options->time_limit == 0 && options->checkpoint_interval == 0) ||
           kr_fail(context, KR_ERROR_ARGUMENT,
                   "--time-limit and --checkpoint-interval need --checkpoint DIR");
  kr_checkpoint *self = kr_allocate(context, 1, sizeof *self);
  if (!kr_agree(context) || !self) {
    kr_free(self);
    return false;
  }
  *checkpoint = self;
  double now = kr_now();
  *self =
      (kr_checkpoint){.context = context,
                      .folder = options->checkpoint,
                      .lock = -1,
                      .interval = options->checkpoint_interval,
                      .deadline = options->time_limit != 0 ? now + options->time_limit : INFINITY,
                      .last_save = now,
                      .last_step = now};
  snprintf(self->lock_file, sizeof self->lock_file, "%s/checkpoint.lock", self->folder);
  snprintf(self->stop_file, sizeof self->stop_file, "%s/checkpoint.stop", self->folder);
  context->stop_file = self->stop_file;
  json_t *job = json_pack("{ss sI}", "command", command, "data",
                          (json_int_t)kr_data_fingerprint(context, data));
  json_object_update_new(job, kr_options_to_json(options));
  int64_t permutations = hash_file(context, options->symmetry);
  if (permutations)
    json_object_set_new(job, "symmetry", json_integer(permutations));
  for (int i = 0; i < KR_COUNT(free_options); i++)
    json_object_del(job, free_options[i]);
  char *text = json_dumps(job, JSON_SORT_KEYS);
  self->job = (json_int_t)(kr_hash_text(0, text ? text : "") >> 1);
  free(text);
  bool ok = claim_folder(context, self, job);
  json_decref(job);
  return ok;
}

void kr_checkpoint_close(kr_checkpoint *checkpoint) {
  if (!checkpoint)
    return;
  checkpoint->context->stop_file = nullptr;
  if (checkpoint->lock >= 0) {
    unlink(checkpoint->stop_file);
    unlink(checkpoint->lock_file);
    close(checkpoint->lock);
  }
  for (int part = 0; part < KR_SAVED_PARTS; part++)
    kr_checkpoint_withdraw(checkpoint, (kr_saved_part)part);
  kr_free(checkpoint);
}

void kr_checkpoint_set_system(kr_checkpoint *checkpoint, uint64_t fingerprint) {
  if (checkpoint)
    checkpoint->system = (json_int_t)(fingerprint >> 1);
}

void kr_checkpoint_offer(kr_checkpoint *checkpoint, kr_saved_part part, kr_offer offer) {
  json_decref(checkpoint ? checkpoint->offers[part].state : offer.state);
  if (checkpoint)
    checkpoint->offers[part] = offer;
}

void kr_checkpoint_withdraw(kr_checkpoint *checkpoint, kr_saved_part part) {
  kr_checkpoint_offer(checkpoint, part, (kr_offer){});
}

static double offered_bytes(const kr_checkpoint *self) {
  double bytes = 0;
  for (int part = 0; part < KR_SAVED_PARTS; part++)
    bytes += self->offers[part].bytes;
  return bytes;
}

static json_int_t system_of(const kr_checkpoint *self, kr_saved_part part) {
  return part >= KR_SAVED_STRATEGY ? self->system : 0;
}

static bool save_part(kr_context *context, kr_checkpoint *self, kr_saved_part part) {
  kr_offer offer = self->offers[part];
  kr_store *store = nullptr;
  /* One text for all ranks, since they write it together. */
  json_t *description = context->rank ? nullptr
                                      : json_pack("{sI sI sO}", "job", self->job, "system",
                                                  system_of(self, part), "state", offer.state);
  bool ok =
      kr_broadcast_json(context, &description, 0) &&
      kr_store_create(context, path_of(self, part).text, "checkpoint", CHECKPOINT_FORMAT, &store) &&
      kr_store_write_json(context, store, "description", description) &&
      (!offer.write || offer.write(context, store, offer.user)) && kr_store_commit(context, store);
  kr_store_close(store);
  json_decref(description);
  kr_checkpoint_withdraw(self, part);
  return ok;
}

bool kr_checkpoint_save(kr_context *context, kr_checkpoint *checkpoint) {
  if (!checkpoint)
    return true;
  double start = kr_now(), bytes = offered_bytes(checkpoint);
  bool any = false;
  for (int part = 0; part < KR_SAVED_PARTS; part++) {
    any |= checkpoint->offers[part].state != nullptr;
    if (checkpoint->offers[part].state && !save_part(context, checkpoint, (kr_saved_part)part))
      return false;
  }
  checkpoint->last_save = checkpoint->last_step = kr_now();
  checkpoint->seconds += checkpoint->last_save - start;
  checkpoint->saves += any;
  if (bytes > PROBE_BYTES)
    checkpoint->rate = bytes / (checkpoint->last_save - start);
  return true;
}

bool kr_checkpoint_stop(kr_context *context, kr_checkpoint *checkpoint) {
  context->interrupted = false;
  return kr_checkpoint_save(context, checkpoint) &&
         kr_fail(context, KR_STOPPED,
                 "stopped, with the work so far saved in %s; run the same command again to go on",
                 checkpoint->folder);
}

bool kr_checkpoint_step(kr_context *context, kr_checkpoint *checkpoint, bool advanced) {
  enum { GO_ON, SAVE, STOP };
  kr_checkpoint *self = checkpoint;
  if (!self)
    return true;
  double bytes = offered_bytes(self);
  self->longest_step = fmax(0.9 * self->longest_step, kr_now() - self->last_step); /* of late */
  if (bytes > PROBE_BYTES && self->rate == 0 &&
      !kr_measure_write_rate(context, path_of(self, KR_SAVED_PARTS).text, &self->rate))
    return false;
  double now = self->last_step = kr_now(), saving = self->rate > 0 ? bytes / self->rate : 0;
  double interval =
      self->interval != 0 ? self->interval : fmax(LEAST_INTERVAL, WORK_FOR_EACH_SAVE * saving);
  bool late =
      advanced && now + 2 * (saving + self->longest_step) + SECONDS_TO_EXIT > self->deadline;
  int64_t action = kr_largest(context, kr_is_interrupted(context, context->rank == 0) || late ? STOP
                                       : now - self->last_save >= interval ? SAVE
                                                                           : GO_ON);
  return action == GO_ON ||
         (action == SAVE ? kr_checkpoint_save : kr_checkpoint_stop)(context, self);
}

json_t *kr_checkpoint_find(kr_context *context, kr_checkpoint *checkpoint, kr_saved_part part,
                           kr_store **store) {
  kr_store *file = nullptr;
  json_t *description = nullptr;
  bool was_failed = context->status != KR_OK;
  if (checkpoint && !store && checkpoint->offers[part].state) /* newer than the file */
    return json_incref(checkpoint->offers[part].state);
  if (checkpoint &&
      kr_largest(context,
                 context->rank == 0 && access(path_of(checkpoint, part).text, F_OK) == 0) &&
      kr_store_open(context, path_of(checkpoint, part).text, &file) &&
      kr_store_require(context, file, "checkpoint", CHECKPOINT_FORMAT))
    description = kr_store_read_json(context, file, "description");
  if (checkpoint && !was_failed && context->status == KR_ERROR_INPUT) {
    kr_recover(context);
    kr_fail(context, KR_ERROR_INPUT,
            "%s is damaged, or not of this version of kernridge; delete it to go on without it",
            path_of(checkpoint, part).text);
  }
  const json_t *job = json_object_get(description, "job"); /* 0.1.0 wrote none */
  bool is_ours = !job || part == KR_SAVED_JOB || json_integer_value(job) == checkpoint->job;
  json_t *state = description && is_ours &&
                          kr_state_integer(description, "system") == system_of(checkpoint, part)
                      ? json_incref(json_object_get(description, "state"))
                      : nullptr;
  json_decref(description);
  if (store)
    *store = file;
  else
    kr_store_close(file);
  return state;
}

void kr_checkpoint_remove(const kr_context *context, kr_checkpoint *checkpoint,
                          kr_saved_part part) {
  kr_checkpoint_withdraw(checkpoint, part);
  if (checkpoint && context->rank == 0)
    unlink(path_of(checkpoint, part).text);
}

double kr_checkpoint_deadline(const kr_checkpoint *checkpoint) {
  return checkpoint ? checkpoint->deadline - SECONDS_TO_EXIT : INFINITY;
}

json_t *kr_checkpoint_summary(const kr_checkpoint *checkpoint) {
  return !checkpoint
             ? nullptr
             : json_pack("{sb sI sf}", "resumed", checkpoint->resumed, "checkpoints",
                         (json_int_t)checkpoint->saves, "checkpoint_seconds", checkpoint->seconds);
}
