/* The options, and which commands take them. */
#include "command.h"

#include <popt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct {
  const char *name, *value;
  unsigned groups; /* none for all commands */
  const char *help;
} all_options[] = {
    {"output", "FILE", OUTPUT, "where to write"},
    {"test", "DATA", TESTING, "score the model on these samples"},
    {"report", "FILE.html", REPORTING, "write a page of plots"},
    {"limit", "N", READING, "use the first N samples only"},
    {"energy-unit", "UNIT", READING,
     "eV, meV, hartree, rydberg, kcal/mol, kJ/mol or cm-1: where the file does not say; for "
     "predict, the unit to convert to"},
    {"length-unit", "UNIT", READING | SERVING,
     "angstrom, bohr, nm or pm, where the file does not say"},
    {"label-file", "FILE", READING, "a table or array with a row of labels for each sample"},
    {"test-label-file", "FILE", TESTING, "the same for --test"},
    {"forces", "NAME", READING,
     "the array that holds the forces; `columns` for three unlabelled ones in XYZ"},
    {"gradients", "NAME", READING, "the same for an array of gradients"},
    {"force-unit", "UNIT", READING, "such as hartree/bohr, if not the energy unit per length unit"},
    {"stress-order", "LIST", READING,
     "the components of a stress or virial, if not xx,yy,zz,yz,xz,xy"},
    {"only", "KEY=VALUE", READING, "use just the samples with this value, such as charge=1"},
    {"as-given", nullptr, READING,
     "learn also from what looks like a placeholder, an outlier or a row number"},
    {"skip-missing", nullptr, COLUMNS | SCORING,
     "leave out the samples whose label is missing or NaN"},
    {"label", "NAME", COLUMNS | EXPLAINING,
     "the key, column or dataset to learn; repeat it for several"},
    {"ignore", "NAME", COLUMNS, "a column that is not a feature; may be repeated"},
    {"baseline", "KIND", FITTING, "taken off the labels first: none, mean, elements or a key"},
    {"weight", "NAME", FITTING, "the key or column of the samples' weights"},
    {"group-weight", "NAME=W", FITTING,
     "weigh the samples whose config_type, or --weight key, is NAME; may be repeated"},
    {"energy-weight", "E", FITTING, "weigh a sample by (E / (E + its energy above the lowest))^2"},
    {"fit", "LIST", FITTING, "any of energy, forces and virial; by default all that the file has"},
    {"force-scale", "X", FITTING | SCORING, "multiply the file's forces by this: -1 for gradients"},
    {"by", "KEY", SCORING, "also give the errors for each value of this key"},
    {"representation", "NAME", REPRESENTATION,
     "features, coulomb, bob, inverse-distance or fchl19; A+B joins those of whole molecules, and "
     "fchl19:NAME=VALUE:... changes its settings"},
    {"cutoff", "R", REPRESENTATION,
     "for fchl19: how far an atom sees, in angstrom (5.2 to 8, by the data)"},
    {"symmetry", "GROUP", REPRESENTATION,
     "for inverse-distance: auto, none, or a file of permutations"},
    {"standardize", nullptr, KERNEL | SEARCHING, "scale each feature to unit variance"},
    {"no-standardize", nullptr, KERNEL | SEARCHING, "never do so, whatever the data suggest"},
    {"kernel", "NAME", KERNEL, "gaussian, laplacian, matern32, matern52 or precomputed"},
    {"sigma", "WIDTH", KERNEL, "the kernel's width"},
    {"gamma", "RATE", KERNEL, "1 / (2 sigma^2), or 1 / sigma for the laplacian"},
    {"lambda", "RIDGE", FITTING, "added to the diagonal, as it is"},
    {"force-lambda", "RIDGE", FITTING, "the same for force rows; by default lambda"},
    {"virial-lambda", "RIDGE", FITTING,
     "the same for virial rows, for each atom; by default that of the forces"},
    {"solver", "NAME", FITTING | SOLVING,
     "auto, cholesky, mixed or cg, which are exact; nystrom or local, which are not. Outside "
     "training it is for the variance: cholesky makes that exact"},
    {"centers", "M", APPROXIMATING, "the inducing points of nystrom (5000)"},
    {"neighbors", "K", APPROXIMATING | SEARCHING,
     "how many: to find (10), or for local to fit (256)"},
    {"recall", "R", APPROXIMATING | SEARCHING,
     "the share of the true neighbours that a graph must find (0.99); 1 is exact"},
    {"metric", "NAME", SEARCHING, "euclidean or l1 (euclidean)"},
    {"benchmark", nullptr, SEARCHING, "measure recall against speed, on a file of ann-benchmarks"},
    {"memory", "SIZE", FITTING | SOLVING | MATRIX, "the most to use on each node, such as 12G"},
    {"storage", "KIND", FITTING, "auto, full or half, for a factored matrix"},
    {"pivots", "KIND", FITTING, "random or leverage, for the head of mixed and cg"},
    {"block-size", "N", FITTING, "of the block-cyclic matrix"},
    {"grid-rows", "P", FITTING, "rows in the grid of ranks"},
    {"seed", "N", FITTING | SEARCHING, "for whatever is random"},
    {"checkpoint", "DIR", RESUMING,
     "save progress there, and go on from it; SIGUSR1 saves and exits with 75"},
    {"checkpoint-interval", "TIME", RESUMING,
     "between saves; by default 10m, or more if they are slow"},
    {"time-limit", "TIME", RESUMING | PLANNING,
     "save and exit with 75 in time, such as 12h or 1-00:00:00; for plan, the queue's limit"},
    {"nodes", "N", PLANNING, "plan for this many nodes"},
    {"ranks-per-node", "N", PLANNING, "and this many ranks on each"},
    {"threads", "N", PLANNING, "and this many threads in each rank"},
    {"network", "SIZE", PLANNING, "bytes a second into one node (6G)"},
    {"sbatch", nullptr, PLANNING, "write a SLURM job for the plan, to -o FILE or standard output"},
    {"samples", "N", PLANNING, "plan for this many samples, with or without data"},
    {"features", "N", PLANNING, "features of a sample, without data"},
    {"distances", nullptr, MATRIX, "write distances: Euclidean, or L1 with --kernel laplacian"},
    {"hessian", nullptr, PREDICTING, "also write Hessians and harmonic frequencies"},
    {"check", nullptr, MATRIX, "find the ends of the spectrum: is the matrix positive definite?"},
    {"variance", nullptr, VARIANCE, "give each prediction a calibrated standard deviation"},
    {"folds", "K", FOLDING, "loo, or a number of random folds (loo)"},
    {"group", "KEY", FOLDING, "samples with the same value of this key leave together"},
    {"top", "N", RANKING, "list this many samples (10)"},
    {"sigmas", "LIST", SCANNING, "A,B,C or LOW:HIGH:COUNT; by default about the tuned value"},
    {"lambdas", "LIST", SCANNING, "the same for lambda"},
    {"criterion", "NAME", SCANNING, "mae, rmse or likelihood (mae)"},
    {"optimize", nullptr, SCANNING, "search with an optimiser, not on a grid"},
    {"fixed-range", nullptr, SCANNING, "stay within the lists, even if the best is on an edge"},
    {"sizes", "LIST", CURVE, "A,B,C or LOW:HIGH:COUNT; by default halving from all"},
    {"target-error", "E", CURVE, "estimate the samples that this mean absolute error needs"},
    {"pool", "DATA", CURVE, "measure the fill distance on these samples, not the test's"},
    {"drop-samples", "LIST", ABLATING, "indices from 0, such as 3,10-19"},
    {"drop-group", "KEY=VALUE", ABLATING, "all samples with that value; may be repeated"},
    {"drop-features", "LIST", ABLATING, "names of columns, or indices from 0"},
    {"save", "MODEL.h5", ABLATING, "write the changed model"},
    {"index", "I", EXPLAINING, "the sample to explain, from 0 (0)"},
    {"model", "MODEL.h5", SELECTING, "what is known already"},
    {"count", "N", SELECTING, "how many to select (10)"},
    {"method", "NAME", SELECTING | APPROXIMATING | SEARCHING,
     "to select: farthest or variance (farthest); to search: auto, exact or graph"},
    {"unix", "NAME", SERVING, "connect to the UNIX socket /tmp/ipi_NAME, or to a path"},
    {"port", "N", SERVING, "connect to this TCP port"},
    {"host", "NAME", SERVING, "on this host (localhost)"},
    {"max-extrapolation", "X", SERVING, "stop past this measure (1); inf never stops"},
    {"frames", "FILE", SERVING, "where the frame that stops the run is added (extrapolated.xyz)"},
    {"verbose", nullptr, 0, "print every result, and not a summary"},
    {"json", nullptr, 0, "print the results as one JSON object"},
    {"help", nullptr, 0, "show this text"},
};
enum { OPTION_COUNT = sizeof all_options / sizeof *all_options };

static int wrong_call(const command *self, const invocation *call, const char *subject,
                      const char *problem) {
  if (call->speaks)
    fprintf(stderr, "kernridge: %s%s%s\nusage: kernridge %s %s (--help lists the options)\n",
            subject, *subject ? ": " : "", problem, self->name, self->usage);
  return EXIT_WRONG_CALL;
}

static const char *keep(invocation *call, const char *text) {
  json_t *copy = json_string_nocheck(text);
  json_array_append_new(call->texts, copy);
  return json_string_value(copy);
}

/* Whether an option is the program's, and not the library's. */
static bool is_own(int option) {
  static const char *const names[] = {"output", "test",  "report", "check",     "pool",
                                      "save",   "model", "sbatch", "benchmark", "test-label-file",
                                      nullptr};
  for (const char *const *name = names; *name; name++)
    if (strcmp(*name, all_options[option].name) == 0)
      return true;
  return all_options[option].groups == SERVING;
}

static int take_options(const command *self, poptContext parser, invocation *call) {
  int code;
  while ((code = poptGetNextOpt(parser)) > 0) {
    const char *name = all_options[code - 1].name;
    char *given = poptGetOptArg(parser);
    const char *value = keep(call, given);
    free(given);
    if (strcmp(name, "help") == 0) {
      if (call->speaks) {
        printf("%s\n\n", self->summary);
        poptPrintHelp(parser, stdout, 0);
      }
      return EXIT_SUCCESS;
    }
    if (strcmp(name, "json") == 0)
      call->json = true;
    else if (strcmp(name, "verbose") == 0)
      call->verbose = true;
    else if (is_own(code - 1))
      json_object_set_new(call->own, name, json_string_nocheck(value ? value : ""));
    else if (kr_options_set(call->context, &call->options, name, value))
      return wrong_call(self, call, "", kr_context_message(call->context));
    else if (!(all_options[code - 1].groups & PLANNING))
      json_array_append_new(call->given, json_pack("[s o?]", name, json_string_nocheck(value)));
  }
  return code == -1 ? -1 : wrong_call(self, call, poptBadOption(parser, 0), poptStrerror(code));
}

static int take_operands(const command *self, poptContext parser, invocation *call) {
  int count = 0;
  for (const char *operand; (operand = poptGetArg(parser)); count++) {
    if (count == self->most_operands)
      return wrong_call(self, call, operand, "one argument too many");
    call->operands[call->operand_count++] = keep(call, operand);
  }
  if (count < self->fewest_operands)
    return wrong_call(self, call, "", "an argument is missing");
  if (self->needs_output && !own_option(call, "output") && !own_option(call, "check"))
    return wrong_call(self, call, "", "-o FILE is missing");
  return -1;
}

int parse_arguments(const command *self, int argc, const char **argv, const char **operands,
                    invocation *call) {
  call->operands = operands;
  struct poptOption table[OPTION_COUNT + 1] = {{0}};
  for (int i = 0, used = 0; i < OPTION_COUNT; i++) {
    const char *name = all_options[i].name;
    bool has_letter = strcmp(name, "output") == 0 || strcmp(name, "help") == 0;
    if (!all_options[i].groups || all_options[i].groups & self->groups)
      table[used++] =
          (struct poptOption){.longName = name,
                              .shortName = (char)(has_letter                       ? name[0]
                                                  : strcmp(name, "neighbors") == 0 ? 'k'
                                                                                   : 0),
                              .argInfo = all_options[i].value ? POPT_ARG_STRING : POPT_ARG_NONE,
                              .val = i + 1,
                              .descrip = all_options[i].help,
                              .argDescrip = all_options[i].value};
  }
  char title[32];
  snprintf(title, sizeof title, "kernridge %s", self->name);
  const char *word = argv[0];
  argv[0] = title;
  poptContext parser = poptGetContext(nullptr, argc, argv, table, 0);
  poptSetOtherOptionHelp(parser, self->usage);
  int status = take_options(self, parser, call);
  if (status < 0)
    status = take_operands(self, parser, call);
  poptFreeContext(parser);
  argv[0] = word;
  return status;
}
