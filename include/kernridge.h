/* kernridge: exact kernel ridge regression, from a laptop to a cluster.
 *
 * A function that takes a context is collective: every rank of that context calls it with the same
 * arguments, and gets the same status and message. One thread uses a context at a time, and threads
 * with contexts of their own may work at once. The library never exits, prints, or starts or
 * finalises MPI. A destroy function takes the address of a handle, accepts an empty one, and clears
 * it.
 */
#ifndef KERNRIDGE_H
#define KERNRIDGE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define KR_VERSION "0.1.0"
#define KR_API __attribute__((visibility("default")))
/* This header also compiles as C11 and C++11, which lack the attribute. */
#if (defined(__cplusplus) && __cplusplus >= 201703L) ||                                            \
    (defined(__STDC_VERSION__) && __STDC_VERSION__ >= 202311L)
#define KR_NODISCARD [[nodiscard]]
#else
#define KR_NODISCARD
#endif

typedef enum {
  KR_OK = 0,
  KR_ERROR_ARGUMENT, /* a wrong call or option */
  KR_ERROR_INPUT,    /* unreadable or unusable data */
  KR_ERROR_OUTPUT,   /* a file could not be written */
  KR_ERROR_MEMORY,   /* the job does not fit */
  KR_ERROR_NUMERIC,  /* the matrix is not positive definite, or the solve did not converge */
  KR_ERROR_LIBRARY,  /* a library that kernridge uses gave a wrong result */
  KR_STOPPED,        /* the checkpoint is saved, and the same call goes on from it */
  KR_CANCELLED       /* by the function given to kr_context_poll */
} kr_status;

typedef struct kr_context kr_context;
typedef struct kr_data kr_data;
typedef struct kr_model kr_model;
typedef struct kr_predictions kr_predictions;
typedef struct kr_potential kr_potential;

/* ---- Context ---- */

/* A context for this process alone. It needs no MPI_Init. */
KR_NODISCARD KR_API kr_status kr_context_create(kr_context **context);
/* A context on a duplicate of a communicator, given as MPI_Comm_c2f(communicator). Collective. */
KR_NODISCARD KR_API kr_status kr_context_create_mpi(int communicator, kr_context **context);
KR_API void kr_context_destroy(kr_context **context);

/* Why the last call failed. Valid until the next call. Not collective. */
KR_API const char *kr_context_message(const kr_context *context);
/* The results of the last call as one JSON object: what the commands print with --json. Valid until
 * the next call. Not collective. */
KR_API const char *kr_context_report(kr_context *context);
/* One number of those results, by its key, or by keys and indices joined with points, as in
 * "held_out.mae" or "errors.0.rmse". True is 1. NaN if there is no such number. Not collective. */
KR_API double kr_context_number(const kr_context *context, const char *path);

/* The threads of each rank in later calls. Zero restores the default: OMP_NUM_THREADS, or else the
 * rank's share of the cores. */
KR_NODISCARD KR_API kr_status kr_context_set_threads(kr_context *context, int threads);

/* The most bytes that the processes of all the ranks have held, summed. */
KR_API int64_t kr_context_peak_memory(const kr_context *context);

/* Called on rank 0: with the share of a phase that is done or, for a message, with one of these. A
 * warning is a doubt about the data or the result, which the user should see. */
enum { KR_NOTE = -1, KR_WARNING = -2 };
typedef void (*kr_listener)(void *user, const char *text, double fraction);
KR_API void kr_context_listen(kr_context *context, kr_listener listener, void *user);

/* Asks a call that has the option checkpoint to save and stop, now or when it starts. One rank
 * suffices. Safe in a signal handler and from another thread. */
KR_API void kr_context_interrupt(kr_context *context);

/* During a call, its thread asks `cancels` up to 20 times a second. A true answer on any rank ends
 * the call as KR_CANCELLED: its work is dropped, and no output is replaced. */
typedef bool (*kr_poller)(void *user);
KR_API void kr_context_poll(kr_context *context, kr_poller cancels, void *user);

/* ---- Options ---- */

enum { KR_MAX_NAMES = 256 };

typedef struct {
  int count;
  const char *names[KR_MAX_NAMES];
} kr_name_list;

/* Each field is the command-line option of that name, which for a list is in the singular
 * (docs/commands.md). NULL, zero and an empty list leave the choice to the library, so `kr_options
 * options = {0}` holds the defaults. Strings are borrowed. A call refuses what the command line
 * would. */
typedef struct {
  /* Data */
  int64_t limit;
  kr_name_list labels, baselines, ignored, group_weights;
  const char *weight, *energy_unit, *length_unit;
  const char *label_file, *forces, *gradients, *force_unit;
  bool skip_missing;
  double energy_weight, force_scale;
  /* Model */
  const char *representation, *kernel, *fit, *symmetry;
  double sigma, gamma, lambda, force_lambda, virial_lambda, cutoff;
  bool standardize;
  /* Solver */
  const char *solver, *storage, *pivots;
  int64_t memory; /* bytes on each node */
  int64_t block_size, grid_rows, seed;
  /* Approximate solvers, and kr_neighbors */
  int64_t centers, neighbors;
  double recall;
  const char *metric;
  /* kr_train and kr_scan; in seconds, from the start of the call */
  const char *checkpoint;
  double checkpoint_interval, time_limit;
  /* kr_plan */
  int64_t nodes, ranks_per_node, threads, samples, features;
  int64_t network; /* bytes a second into one node */
  bool distances;  /* kr_write_matrix */
  bool hessian;    /* kr_predict */

  const char *by; /* kr_predictions_score */
  bool variance;  /* kr_train: calibrate now, and keep that in the model */
  /* Studies */
  const char *folds, *group, *criterion, *sigmas, *lambdas, *sizes, *method;
  bool optimize, fixed_range;
  kr_name_list drop_samples, drop_groups, drop_features;
  double target_error;
  int64_t count, index, top;
  /* Not on the command line */
  const char *default_energy_unit; /* as energy_unit, but a file may state another */
  bool skip_forces; /* kr_predict: unless the data have forces to compare with. Reading: they will
                       not be used */
  bool no_standardize; /* never scale the features, whatever the data suggest */
  bool as_given;       /* leave out no label, force or column on suspicion */
  const char *only, *stress_order;
  int64_t reserved[29]; /* zero; later options go here, so that the size stays */
} kr_options;

/* One option, for a front end that lists or parses them. The texts are static. */
typedef struct {
  const char *name;   /* as on the command line, without the dashes */
  const char *value;  /* a word that stands for it, such as "FILE"; NULL for a flag */
  const char *topics; /* words between blanks, by which the commands pick their options */
  const char *help;
  bool repeats;     /* it may be given several times */
  bool is_programs; /* the program kernridge acts on it, and kr_options_set refuses it */
} kr_option_info;

/* Option `index`, from 0. False past the last. */
KR_API bool kr_option_at(int index, kr_option_info *info);

/* For bindings, which start from this many zero bytes. */
KR_API size_t kr_options_size(void);
/* Sets an option from its command-line name and text, such as "memory" and "12G"; a flag is
 * on for NULL, 1, true, yes or on, and off for 0, false, no or off. Not collective.
 */
KR_NODISCARD KR_API kr_status kr_options_set(kr_context *context, kr_options *options,
                                             const char *name, const char *text);

/* ---- Data ---- */

/* Samples in the caller's memory: features, structures or both. Arrays are row-major. Where there
 * are forces, NaN marks an energy, or all of a structure's forces or its stress, as absent. */
typedef struct {
  int64_t count;
  int64_t feature_count;
  const double *features;     /* count x feature_count, or NULL */
  const int64_t *atom_counts; /* count, or NULL */
  const int32_t *numbers;     /* atomic numbers, one structure after another */
  const double *positions;    /* three for each atom */
  const double *forces;       /* three for each atom, or NULL */
  const double *cells;        /* count x three row vectors, or NULL */
  const bool *periodic;       /* count x 3; NULL where there are cells means all */
  const double *stresses;     /* count x 3 x 3, or NULL */
  int64_t column_count;       /* labels, weights and other numbers of a sample */
  const char *const *column_names;
  const double *columns; /* count x column_count */
} kr_arrays;

/* Reads a file or a folder of docs/input.md, by the options under "Data". In this and
 * every other call, NULL stands for the default options. */
KR_NODISCARD KR_API kr_status kr_data_read(kr_context *context, const char *path,
                                           const kr_options *options, kr_data **data);
/* The same for several, which are joined in this order. */
KR_NODISCARD KR_API kr_status kr_data_read_files(kr_context *context, const char *const *paths,
                                                 int64_t count, const kr_options *options,
                                                 kr_data **data);
/* Copies samples. Each rank passes its own part; the parts are joined in rank order. */
KR_NODISCARD KR_API kr_status kr_data_create(kr_context *context, const kr_arrays *arrays,
                                             const kr_options *options, kr_data **data);
/* Gives the atoms masses in dalton, for frequencies: one for each atom of all the structures, on
 * every rank. */
KR_NODISCARD KR_API kr_status kr_data_set_masses(kr_context *context, kr_data *data,
                                                 const double *masses);
KR_API int64_t kr_data_count(const kr_data *data);
KR_API void kr_data_destroy(kr_data **data);

/* ---- Training ---- */

/* Chooses what the options leave open, checks that the job fits, and fits. */
KR_NODISCARD KR_API kr_status kr_train(kr_context *context, const kr_data *data,
                                       const kr_options *options, kr_model **model);
/* Reports what kr_train would need. Without data, the options samples and features give the size.
 */
KR_NODISCARD KR_API kr_status kr_plan(kr_context *context, const kr_data *data,
                                      const kr_options *options);
/* Fails if a model of `training` could not be scored on `test`: worth knowing before a long fit. */
KR_NODISCARD KR_API kr_status kr_check_test_data(kr_context *context, const kr_data *training,
                                                 const kr_data *test, const kr_options *options);

KR_NODISCARD KR_API kr_status kr_model_save(kr_context *context, const kr_model *model,
                                            const char *path);
KR_NODISCARD KR_API kr_status kr_model_load(kr_context *context, const char *path,
                                            kr_model **model);
/* False also if the file cannot be read; then the context has a message. */
KR_API bool kr_is_model_file(kr_context *context, const char *path);
KR_API int64_t kr_model_label_count(const kr_model *model);
/* Fills samples x labels, row-major, in the order of the training data: each one's factor in the
 * sum of kernels. Fails for a model with forces, or an approximate one. */
KR_NODISCARD KR_API kr_status kr_model_coefficients(kr_context *context, const kr_model *model,
                                                    double *coefficients);
KR_API void kr_model_destroy(kr_model **model);

/* ---- Prediction ---- */

/* The predictions refer to the model and the data, which must outlive them. */
KR_NODISCARD KR_API kr_status kr_predict(kr_context *context, const kr_model *model,
                                         const kr_data *data, const kr_options *options,
                                         kr_predictions **predictions);
/* Samples x labels, row-major, in the order of the input. Every rank holds them all. */
KR_API const double *kr_predictions_values(const kr_predictions *predictions);
/* Three for each atom, per length unit of the data; and each sample's extrapolation measure. The
 * forces are NULL unless the model has them, and the measures for a model that tells no distances.
 */
KR_API const double *kr_predictions_forces(const kr_predictions *predictions);
KR_API const double *kr_predictions_extrapolation(const kr_predictions *predictions);
/* Each atom's part of the energy. NULL unless the model is a sum over atoms, and has forces. */
KR_API const double *kr_predictions_atom_energies(const kr_predictions *predictions);
/* Where each sample's atoms start in those arrays, and their total. NULL without such arrays. */
KR_API const int64_t *kr_predictions_atom_starts(const kr_predictions *predictions);
/* Other numbers of each sample, by the name of their column in kr_predictions_write, such as "std",
 * "stress" or "residual". NULL if there is none. `width`, unless NULL, gets how many a sample has.
 */
KR_API const double *kr_predictions_extra(const kr_predictions *predictions, const char *name,
                                          int64_t *width);
/* The number of samples. */
KR_API int64_t kr_predictions_count(const kr_predictions *predictions);
/* Adds the extras "std" and, if the model fits forces, "force_std". */
KR_NODISCARD KR_API kr_status kr_predictions_add_variance(kr_context *context,
                                                          kr_predictions *predictions,
                                                          const kr_options *options);
/* Reports the errors against the labels of the data. */
KR_NODISCARD KR_API kr_status kr_predictions_score(kr_context *context,
                                                   const kr_predictions *predictions,
                                                   const kr_options *options);
/* The extension gives the format: .csv, .xyz or .h5. */
KR_NODISCARD KR_API kr_status kr_predictions_write(kr_context *context,
                                                   const kr_predictions *predictions,
                                                   const char *path);
/* Fails, before the work, if that format cannot hold predictions for these data. */
KR_NODISCARD KR_API kr_status kr_predictions_check_path(kr_context *context, const kr_data *data,
                                                        const char *path);
KR_API void kr_predictions_destroy(kr_predictions **predictions);

/* ---- Studies (docs/studies.md) ---- */

/* Predicts each sample from the folds that it is not in, and reports the errors. The predictions
 * have the extras "fold", "residual" and "surprise". The data must outlive them. */
KR_NODISCARD KR_API kr_status kr_cross_validate(kr_context *context, const kr_data *data,
                                                const kr_options *options,
                                                kr_predictions **predictions);
/* Reports the trials, and the best settings. The options kernel and representation may be lists
 * with commas. */
KR_NODISCARD KR_API kr_status kr_scan(kr_context *context, const kr_data *data,
                                      const kr_options *options);
/* Reports the learning curve. `test` and `pool` may be NULL. */
KR_NODISCARD KR_API kr_status kr_learning_curve(kr_context *context, const kr_data *data,
                                                const kr_data *test, const kr_data *pool,
                                                const kr_options *options);
/* The model without what the options drop, and its predictions for `test` or, if that is NULL, for
 * the dropped samples. They have the extras "before" and "change". */
KR_NODISCARD KR_API kr_status kr_ablate(kr_context *context, const kr_data *data,
                                        const kr_data *test, const kr_options *options,
                                        kr_model **model, kr_predictions **predictions);
/* Reports what makes the prediction for the sample that the option index names. */
KR_NODISCARD KR_API kr_status kr_explain(kr_context *context, const kr_model *model,
                                         const kr_data *data, const kr_options *options);
/* Reports the samples of the pool to label next and, unless `path` is NULL, writes them. `model`
 * may be NULL. */
KR_NODISCARD KR_API kr_status kr_select(kr_context *context, const kr_model *model,
                                        const kr_data *pool, const kr_options *options,
                                        const char *path);
/* Reports the ends of the kernel matrix's spectrum, and whether it is positive definite. */
KR_NODISCARD KR_API kr_status kr_check_matrix(kr_context *context, const kr_data *data,
                                              const kr_options *options);

/* ---- Nearest neighbours (docs/millions.md) ---- */

/* For each query, the nearest samples of `data` or, if that is NULL, of the model's. The results
 * have no values, but the extras "neighbor" and "distance". */
KR_NODISCARD KR_API kr_status kr_neighbors(kr_context *context, const kr_model *model,
                                           const kr_data *data, const kr_data *queries,
                                           const kr_options *options, kr_predictions **results);
/* Reports recall against speed, for an HDF5 file with the datasets "train" and "test". */
KR_NODISCARD KR_API kr_status kr_benchmark_neighbors(kr_context *context, const char *path,
                                                     const kr_options *options);

/* ---- One structure at a time ---- */

/* Fails unless the model has continuous forces, and a known unit if `energy_unit` is not NULL. */
KR_NODISCARD KR_API kr_status kr_potential_check(kr_context *context, const kr_model *model,
                                                 const char *energy_unit);
/* Prepares a model for dynamics. The first sample of `structure` fixes the atoms, their order and
 * the periodic directions. With an `energy_unit`, results are converted to it; NULL keeps the
 * model's. The potential needs neither the model nor the data afterwards. */
KR_NODISCARD KR_API kr_status kr_potential_create(kr_context *context, const kr_model *model,
                                                  const kr_data *structure, const char *energy_unit,
                                                  kr_potential **potential);
KR_API int64_t kr_potential_atom_count(const kr_potential *potential);
/* The doubles of work space that each calling thread needs. */
KR_API int64_t kr_potential_work_size(const kr_potential *potential);
/* Returns the energy. Positions and forces are three for each atom, in and per angstrom. Past an
 * extrapolation of 1 the structure is unlike the training data. Allocates nothing, uses neither MPI
 * nor threads, and is safe from several threads at once. */
KR_API double kr_potential_evaluate(const kr_potential *potential, const double *positions,
                                    double *work, double *forces, double *extrapolation);
/* The same with a cell of three row vectors, where NULL keeps the structure's. Unless NULL,
 * `virial` gets 3 x 3 numbers, minus the stress times the volume; and `energies` get each atom's
 * part, or NaN if the model is no sum over atoms. A flat cell or coincident atoms give an infinite
 * extrapolation. */
KR_API double kr_potential_evaluate_in_cell(const kr_potential *potential, const double *positions,
                                            const double *cell, double *work, double *forces,
                                            double *virial, double *energies,
                                            double *extrapolation);
/* Appends a structure to an extended XYZ file, to be labelled and trained on. `cell` may be NULL.
 */
KR_NODISCARD KR_API kr_status kr_potential_save_frame(kr_context *context,
                                                      const kr_potential *potential,
                                                      const double *positions, const double *cell,
                                                      double extrapolation, const char *path);
KR_API void kr_potential_destroy(kr_potential **potential);

/* ---- Files ---- */

/* Writes the representation of each structure, with its labels, to HDF5. */
KR_NODISCARD KR_API kr_status kr_write_features(kr_context *context, const kr_data *data,
                                                const kr_options *options, const char *path);
/* Writes the kernel matrix, or the distances, to HDF5. */
KR_NODISCARD KR_API kr_status kr_write_matrix(kr_context *context, const kr_data *data,
                                              const kr_options *options, const char *path);
/* Writes one self-contained HTML page. `results` is a JSON object as kr_context_report gives it, or
 * several merged. `predictions` may be NULL. */
KR_NODISCARD KR_API kr_status kr_write_report(kr_context *context, const char *title,
                                              const char *results,
                                              const kr_predictions *predictions,
                                              const kr_options *options, const char *path);
/* Writes a text file, whole or not at all. */
KR_NODISCARD KR_API kr_status kr_write_text(kr_context *context, const char *text,
                                            const char *path);
/* Reports the libraries, the ranks and their speed, with warnings of what would make a job slow.
 * Fails if a small solve goes wrong, or a parallel write in `folder`. */
KR_NODISCARD KR_API kr_status kr_check_machine(kr_context *context, const char *folder);
/* Reports what data files, or any one file that kernridge wrote, hold. */
KR_NODISCARD KR_API kr_status kr_describe_files(kr_context *context, const char *const *paths,
                                                int64_t count, const kr_options *options);
/* Fails if `path` cannot be written, or is the same file as one of `inputs`, which may hold NULL.
 */
KR_NODISCARD KR_API kr_status kr_check_output(kr_context *context, const char *path,
                                              const char *const *inputs, int input_count);
/* Fails if `path` holds data, or a file of ours that an output of this kind must not replace. The
 * kinds are "model", "features", "matrix", "results", "report" and "job". The functions that write
 * them check this too, but only after the work. */
KR_NODISCARD KR_API kr_status kr_check_replacing(kr_context *context, const char *path,
                                                 const char *kind);

#ifdef __cplusplus
}
#endif
#endif
