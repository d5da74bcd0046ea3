#include "interface/spec.h"

#include "base/call.h"
#include "base/choice.h"
#include "base/lists.h"
#include "neighbors/search.h"
#include "solve/plan.h"

#include <stdlib.h>
#include <strings.h>

enum { DEFAULT_CENTERS = 5000, DEFAULT_NEIGHBORS = 256 };

/* The place of an option's word in a list. The first stands for no word, and for a wrong one. */
static int place_of(kr_context *context, const char *name, const char *word,
                    const char *const *list, int count) {
  int place = word ? kr_choose(context, name, word, (const void *)list, count, sizeof *list) : 0;
  return place > 0 && place < count ? place : 0;
}
#define WORD(context, name, word, list) place_of(context, name, word, list, KR_COUNT(list))

static kr_solver_settings parse_solving(kr_context *context, const kr_options *options) {
  static const char *const pivotings[] = {"random", "leverage"};
  kr_solver solver = (kr_solver)WORD(context, "solver", options->solver, kr_solver_names);
  int method = solver == KR_LOCAL ? kr_search_method_of(context, options) : 0;
  kr_storage storage = (kr_storage)WORD(context, "storage", options->storage, kr_storage_names);
  kr_pivoting pivoting = (kr_pivoting)WORD(context, "pivots", options->pivots, pivotings);
  if (options->centers && solver != KR_NYSTROM)
    kr_fail(context, KR_ERROR_ARGUMENT, "--centers is for --solver nystrom");
  if ((options->neighbors || options->recall != 0) && solver != KR_LOCAL)
    kr_fail(context, KR_ERROR_ARGUMENT, "--neighbors and --recall are for --solver local");
  if (kr_is_approximate(solver) && options->storage)
    kr_fail(context, KR_ERROR_ARGUMENT, "--storage is for the exact solvers");
  if (solver == KR_CG && storage == KR_FULL_STORAGE)
    kr_fail(context, KR_ERROR_ARGUMENT, "--storage full is for the solvers cholesky and mixed");
  /* Asking for a storage is asking for the solver that it belongs to. */
  return (kr_solver_settings){.solver = !solver && storage ? KR_CHOLESKY : solver,
                              .storage = storage,
                              .pivoting = pivoting,
                              .grid_rows = (int)options->grid_rows,
                              .block = options->block_size,
                              .memory = options->memory,
                              .centers = options->centers ? options->centers : DEFAULT_CENTERS,
                              .neighbors =
                                  options->neighbors ? options->neighbors : DEFAULT_NEIGHBORS,
                              .recall = options->recall != 0 ? options->recall : KR_DEFAULT_RECALL,
                              .search_method = method};
}

static unsigned parse_fit(kr_context *context, const char *list) {
  static const char *const words[] = {"energy", "forces", "virial", "stress"};
  unsigned fit = 0;
  kr_word word;
  for (bool first = true; kr_next_item(&list, &word) || first; first = false)
    fit |= 1U << kr_min(kr_max(KR_CHOOSE(context, "word for --fit", word.text, words), 0), 2);
  return fit;
}

bool kr_parse_spec(kr_context *context, const kr_options *options, kr_spec *spec) {
  *spec = (kr_spec){.options = *options, .solving = parse_solving(context, options)};
  spec->function = options->kernel ? kr_function_find(context, options->kernel) : nullptr;
  spec->fit = options->fit ? parse_fit(context, options->fit) : 0;
  const char *symmetry = options->symmetry ? options->symmetry : "auto";
  spec->skips_symmetry = strcasecmp(symmetry, "none") == 0;
  spec->symmetry_file =
      spec->skips_symmetry || strcasecmp(symmetry, "auto") == 0 ? nullptr : symmetry;
  char *end;
  if (options->folds && strcasecmp(options->folds, "loo") != 0 &&
      ((spec->folds = strtoll(options->folds, &end, 10)) < 2 || *end))
    kr_fail(context, KR_ERROR_ARGUMENT, "--folds takes loo or a number from 2, not '%s'",
            options->folds);
  if (options->sigma != 0 && options->gamma != 0)
    kr_fail(context, KR_ERROR_ARGUMENT, "give --sigma or --gamma, not both");
  return context->status == KR_OK;
}

bool kr_begin_job(kr_context *context, const kr_options *options, kr_spec *spec) {
  if (!kr_begin(context, &options))
    return false;
  kr_parse_spec(context, options, spec);
  return kr_agree(context);
}
