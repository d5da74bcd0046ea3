/* usage: library_calls TRAIN TEST [OPTION VALUE]...
 * Prints the seconds of the library's calls, each with the reading of its data. */
#include "kernridge.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { TRAIN, PREDICT, PLAN, CV, ABLATE, EXPLAIN, SELECT, NEIGHBORS, CALLS };
static const char *const names[] = {"train",  "predict", "plan",   "cv",
                                    "ablate", "explain", "select", "neighbors"};

static kr_status call(kr_context *context, int which, char **files, kr_options options,
                      kr_model **model) {
  kr_data *data = nullptr, *queries = nullptr;
  kr_model *changed = nullptr;
  kr_predictions *results = nullptr;
  kr_status status =
      kr_data_read(context, files[which == PREDICT || which == SELECT], nullptr, &data);
  if (!status && which == NEIGHBORS)
    status = kr_data_read(context, files[1], nullptr, &queries);
  if (which == ABLATE)
    options.drop_samples = (kr_name_list){1, {"0-1"}};
  if (!status)
    status = which == TRAIN     ? kr_train(context, data, &options, model)
             : which == PREDICT ? kr_predict(context, *model, data, nullptr, &results)
             : which == PLAN    ? kr_plan(context, data, &options)
             : which == CV      ? kr_cross_validate(context, data, &options, &results)
             : which == ABLATE  ? kr_ablate(context, data, nullptr, &options, &changed, &results)
             : which == EXPLAIN ? kr_explain(context, *model, data, nullptr)
             : which == SELECT  ? kr_select(context, nullptr, data, nullptr, nullptr)
                                : kr_neighbors(context, nullptr, data, queries,
                                               &(kr_options){.neighbors = 5}, &results);
  kr_predictions_destroy(&results);
  kr_model_destroy(&changed);
  kr_data_destroy(&queries);
  kr_data_destroy(&data);
  return status;
}

int main(int argc, char **argv) {
  kr_context *context = nullptr;
  kr_model *model = nullptr;
  kr_options options = {};
  if (argc < 3 || kr_context_create(&context))
    return EXIT_FAILURE;
  kr_status status = KR_OK;
  for (int i = 3; i + 1 < argc && !status; i += 2)
    status = kr_options_set(context, &options, argv[i], argv[i + 1]);
  for (int which = 0; which < CALLS && !status; which++) {
    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    status = call(context, which, argv + 1, options, &model);
    clock_gettime(CLOCK_MONOTONIC, &end);
    printf("%c\"%s\": %g", which ? ',' : '{', names[which],
           (double)(end.tv_sec - start.tv_sec) + 1e-9 * (double)(end.tv_nsec - start.tv_nsec));
  }
  puts("}");
  if (status)
    fprintf(stderr, "%s\n", kr_context_message(context));
  kr_model_destroy(&model);
  kr_context_destroy(&context);
  return status ? EXIT_FAILURE : EXIT_SUCCESS;
}
