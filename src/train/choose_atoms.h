/* Whether to describe structures by their atoms, and how. */
#ifndef KR_TRAIN_CHOOSE_ATOMS_H
#define KR_TRAIN_CHOOSE_ATOMS_H

#include "model/model.h"
#include "solve/plan.h"

enum { KR_MOST_VARIANTS = 3 };

/* Collective. Whether fchl19 is the choice for data whose representation is open. Unless
 * `for_molecules`, only where nothing else can describe them. */
bool kr_suits_atoms(kr_context *context, const kr_data *data, const kr_options *options,
                    bool for_molecules);

/* Collective. Completes a name of fchl19 by the options and the data. Returns how many names there
 * are to try. */
int kr_name_atoms(kr_context *context, const kr_data *data, const kr_options *options,
                  const char *given, char names[KR_MOST_VARIANTS][KR_LONGEST_NAME]);

kr_radial kr_kernel_for_atoms(const kr_data *data, const kr_options *options);

/* Tells of a long job before its settings are tuned, with what would be cheaper. */
void kr_note_long_job(const kr_context *context, const kr_model *model, const kr_job *job);

/* Whether the options, the labels and the elements allow a sum over atoms. */
bool kr_allows_atoms(kr_context *context, const kr_data *data, const kr_options *options);

#endif
