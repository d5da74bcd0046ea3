#include "molecule/graph.h"

#include "base/memory.h"
#include "base/process.h"
#include "base/sort.h"
#include "data/distances.h"
#include "data/elements.h"

#include <nauty.h>
#include <string.h>

/* Times the sum of the covalent radii: past hot bonds, short of hydrogen bonds and second
 * neighbours. */
constexpr double BOND_REACH = 1.3;

void kr_find_bonds(const kr_sample *molecule, uint8_t *bonds) {
  int64_t atoms = molecule->atom_count;
  for (int64_t i = 0; i < atoms; i++) {
    double radius = kr_element_covalent_radius((int)molecule->numbers[i]);
    bonds[i * (atoms + 1)] = 0;
    for (int64_t j = 0; j < i; j++) {
      double reach = BOND_REACH * (radius + kr_element_covalent_radius((int)molecule->numbers[j]));
      bonds[i * atoms + j] = bonds[j * atoms + i] =
          kr_squared_distance(molecule->positions, i, j) < reach * reach;
    }
  }
}

bool kr_permutations_add(kr_context *context, kr_permutations *list, const int32_t *images) {
  list->images = kr_grow(context, list->images, (list->count + 1) * list->atoms, sizeof *images);
  if (!list->images) {
    list->count = 0;
    return false;
  }
  memcpy(list->images + list->count++ * list->atoms, images, (size_t)list->atoms * sizeof *images);
  return true;
}

typedef struct {
  int *labels, *orbits;
  graph *canonical;
  size_t size; /* of a graph, in bytes */
  statsblk statistics;
} analysis;

static bool analyse(kr_context *context, kr_pool *pool, int64_t atoms, const double *colours,
                    const uint8_t *bonds, optionblk options, analysis *result) {
  int64_t words = SETWORDSNEEDED(atoms);
  graph *edges = KR_TAKE(context, pool, graph, words * atoms);
  int *partition = KR_TAKE(context, pool, int, atoms);
  int64_t *order = KR_TAKE(context, pool, int64_t, atoms);
  *result = (analysis){.labels = KR_TAKE(context, pool, int, atoms),
                       .orbits = KR_TAKE(context, pool, int, atoms),
                       .canonical = KR_TAKE(context, pool, graph, words * atoms),
                       .size = (size_t)(words * atoms) * sizeof(graph)};
  if (context->status)
    return false;
  kr_order_by_key(order, atoms, colours);
  for (int64_t i = 0; i < atoms; i++) {
    result->labels[i] = (int)order[i];
    partition[i] = i + 1 < atoms && colours[order[i + 1]] == colours[order[i]];
    for (int64_t j = 0; bonds && j < atoms; j++)
      if (bonds[i * atoms + j])
        ADDELEMENT(GRAPHROW(edges, i, words), j);
  }
  options.defaultptn = FALSE;
  KR_LOCK_BLOCK;
  densenauty(edges, result->labels, partition, result->orbits, &options, &result->statistics,
             (int)words, (int)atoms, result->canonical);
  return true;
}

/* nauty's callback takes no argument of ours. */
static thread_local struct {
  kr_context *context;
  kr_permutations *list;
} collector;

static void collect_generator(int count, int *images, int *orbits, int orbit_count, int fixed,
                              int atoms) {
  (void)count, (void)orbits, (void)orbit_count, (void)fixed, (void)atoms;
  kr_permutations_add(collector.context, collector.list, images);
}

bool kr_find_automorphisms(kr_context *context, int64_t atoms, const double *colours,
                           const uint8_t *bonds, kr_automorphisms *found) {
  DEFAULTOPTIONS_GRAPH(options);
  options.userautomproc = collect_generator;
  *found = (kr_automorphisms){.generators = {.atoms = atoms}, .least_moved = -1};
  collector.context = context;
  collector.list = &found->generators;
  kr_pool pool = {};
  analysis result;
  int64_t *sizes = KR_TAKE(context, &pool, int64_t, atoms);
  if (analyse(context, &pool, atoms, colours, bonds, options, &result)) {
    found->order = result.statistics.grpsize1 * pow(10, result.statistics.grpsize2);
    for (int64_t i = 0; i < atoms; i++)
      sizes[result.orbits[i]]++;
    for (int64_t i = 0; i < atoms; i++)
      if (sizes[i] > 1 && (found->least_moved < 0 || sizes[i] < sizes[found->least_moved]))
        found->least_moved = i;
  }
  kr_pool_release(&pool);
  return context->status == KR_OK;
}

bool kr_find_isomorphism(kr_context *context, int64_t atoms, const double *const colours[2],
                         const uint8_t *const bonds[2], int32_t *order) {
  DEFAULTOPTIONS_GRAPH(options);
  options.getcanon = TRUE;
  kr_pool pool = {};
  analysis first, second;
  bool same = analyse(context, &pool, atoms, colours[0], bonds[0], options, &first) &&
              analyse(context, &pool, atoms, colours[1], bonds[1], options, &second) &&
              memcmp(first.canonical, second.canonical, first.size) == 0;
  for (int64_t i = 0; same && i < atoms; i++) {
    order[first.labels[i]] = second.labels[i];
    same = colours[0][first.labels[i]] == colours[1][second.labels[i]];
  }
  kr_pool_release(&pool);
  return same;
}
