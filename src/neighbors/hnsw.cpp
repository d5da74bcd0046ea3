#include "neighbors/hnsw.h"

#include <hnswlib/hnswlib.h>
#include <sys/mman.h>

namespace {

constexpr size_t build_effort = 100;

class space final : public hnswlib::SpaceInterface<float> {
  size_t length;
  kr_float_metric metric;

public:
  space(size_t floats, kr_float_metric function) : length(floats), metric(function) {
  }
  size_t get_data_size() override {
    return length * sizeof(float);
  }
  hnswlib::DISTFUNC<float> get_dist_func() override {
    return metric;
  }
  void *get_dist_func_param() override {
    return &length;
  }
};

template <typename Work> bool succeeds(Work work) {
  try {
    work();
    return true;
  } catch (const std::exception &) {
    return false;
  }
}

} // namespace

struct kr_hnsw {
  space points;
  hnswlib::HierarchicalNSW<float> graph;

  kr_hnsw(size_t count, size_t length, kr_float_metric metric, uint64_t seed)
      : points(length, metric), graph(&points, count, KR_LINKS, build_effort, seed) {
    // A search jumps all over this array.
    constexpr size_t page = 4096;
    char *start = graph.data_level0_memory_;
    madvise(start - reinterpret_cast<uintptr_t>(start) % page, count * graph.size_data_per_element_,
            MADV_HUGEPAGE);
  }
};

kr_hnsw *kr_hnsw_create(int64_t count, int64_t length, kr_float_metric metric, uint64_t seed) {
  kr_hnsw *self = nullptr;
  succeeds([&] {
    self = new kr_hnsw(static_cast<size_t>(count), static_cast<size_t>(length), metric, seed);
  });
  return self;
}

void kr_hnsw_destroy(kr_hnsw *self) {
  delete self;
}

bool kr_hnsw_add(kr_hnsw *self, int64_t number, const float *point) {
  return succeeds([&] { self->graph.addPoint(point, static_cast<size_t>(number)); });
}

void kr_hnsw_set_effort(kr_hnsw *self, int64_t effort) {
  self->graph.setEf(static_cast<size_t>(effort));
}

int64_t kr_hnsw_search(const kr_hnsw *self, const float *query, int64_t count, int64_t *numbers,
                       double *distances) {
  int64_t found = 0;
  bool ok = succeeds([&] {
    for (auto nearest = self->graph.searchKnn(query, static_cast<size_t>(count)); !nearest.empty();
         nearest.pop()) {
      distances[found] = nearest.top().first;
      numbers[found++] = static_cast<int64_t>(nearest.top().second);
    }
  });
  return ok ? found : -1;
}

int64_t kr_hnsw_links(const kr_hnsw *self, int64_t number, double *links) {
  const auto &graph = self->graph;
  hnswlib::tableint own = graph.label_lookup_.find(static_cast<size_t>(number))->second;
  int64_t length = 0;
  for (int level = 0; level <= graph.element_levels_[own]; level++) {
    hnswlib::linklistsizeint *list = graph.get_linklist_at_level(own, level);
    int count = graph.getListCount(list);
    links[length++] = count;
    for (int i = 1; i <= count; i++)
      links[length++] = static_cast<double>(graph.getExternalLabel(list[i]));
  }
  return length;
}

// hnswlib itself loads only from a file of its own, and trusts that.
bool kr_hnsw_restore(kr_hnsw *self, const float *point, const double *links, int64_t length) {
  auto &graph = self->graph;
  auto own = static_cast<hnswlib::tableint>(graph.cur_element_count);
  int top = -1;
  for (int64_t at = 0; at < length; at += 1 + static_cast<int64_t>(links[at]))
    top++;
  // hnswlib's prefetch reads one link past the last.
  if (top && !(graph.linkLists_[own] =
                   static_cast<char *>(calloc(graph.size_links_per_element_ * top + 8, 1))))
    return false;
  graph.element_levels_[own] = top;
  graph.cur_element_count++;
  memset(graph.get_linklist0(own), 0, graph.size_data_per_element_);
  memcpy(graph.getDataByInternalId(own), point, graph.data_size_);
  graph.setExternalLabel(own, own);
  for (int level = 0; level <= top; level++) {
    hnswlib::linklistsizeint *list = graph.get_linklist_at_level(own, level);
    auto count = static_cast<unsigned short>(*links++);
    graph.setListCount(list, count);
    for (int i = 1; i <= count; i++)
      list[i] = static_cast<hnswlib::tableint>(*links++);
  }
  if (top > graph.maxlevel_) {
    graph.maxlevel_ = top;
    graph.enterpoint_node_ = own;
  }
  return succeeds([&] { graph.label_lookup_[own] = own; });
}
