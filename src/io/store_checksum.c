/* The checksums of datasets. Each is zlib's CRC-32 of the values as they lie in the file, so it
 * does not depend on the ranks, and it survives h5repack. */
#include "io/store_file.h"

#include "base/comm.h"
#include "base/memory.h"
#include "data/sharded.h"

#include <zlib.h>

enum { PIECE_BYTES = 1 << 20, SLAB_BYTES = 4 << 20 };

uint32_t kr_checksum_part(const void *bytes, int64_t size, int64_t after) {
  uLong part = 0;
#pragma omp parallel for reduction(^ : part) if (size > PIECE_BYTES)
  for (int64_t start = 0; start < size; start += PIECE_BYTES) {
    int64_t length = kr_min(PIECE_BYTES, size - start);
    part ^= crc32_combine(crc32(0, (const Bytef *)bytes + start, (uInt)length), 0,
                          after + size - start - length);
  }
  return (uint32_t)part;
}

/* The part that this rank's share of the rows gives. False if they cannot be read. */
static bool sum_share(kr_context *context, hid_t dataset, uint32_t *part) {
  hid_t type = H5Dget_type(dataset), in_file = H5Dget_space(dataset);
  hsize_t shape[H5S_MAX_RANK] = {1, 1}, start[H5S_MAX_RANK] = {};
  int dimensions = H5Sget_simple_extent_dims(in_file, shape, nullptr);
  bool ok = dimensions >= 0 && dimensions <= 2 && kr_hdf5_holds_values(dataset);
  int64_t rows = ok ? (int64_t)shape[0] : 0,
          row_size = ok ? (int64_t)(shape[1] * H5Tget_size(type)) : 0;
  int64_t first = kr_share_start(rows, context->rank, context->ranks),
          end = kr_share_start(rows, context->rank + 1, context->ranks),
          step = kr_min(end - first, 1 + SLAB_BYTES / (row_size + 1));
  void *slab = kr_allocate(context, step, (size_t)row_size);
  for (; ok && slab && first < end; first += step) {
    int64_t count = kr_min(step, end - first);
    start[0] = (hsize_t)first;
    shape[0] = (hsize_t)count;
    hid_t in_memory = H5Screate_simple(dimensions, shape, nullptr);
    if (dimensions)
      H5Sselect_hyperslab(in_file, H5S_SELECT_SET, start, nullptr, shape, nullptr);
    ok = H5Dread(dataset, type, in_memory, in_file, H5P_DEFAULT, slab) >= 0;
    *part ^= kr_checksum_part(slab, count * row_size, (rows - first - count) * row_size);
    kr_hdf5_close(in_memory);
  }
  kr_free(slab);
  kr_hdf5_close(in_file);
  kr_hdf5_close(type);
  return ok;
}

bool kr_store_verify(kr_context *context, kr_store *store, const char *name) {
  if (!*store->kind || json_object_get(store->verified, name))
    return true;
  KR_LOCK_BLOCK;
  hid_t dataset = H5Dopen2(store->file, name, H5P_DEFAULT);
  uint32_t written = 0, part = 0;
  bool ok = H5Aexists(dataset, KR_CHECKSUM) == 0 ||
            (kr_hdf5_attribute_number(dataset, KR_CHECKSUM, H5T_NATIVE_UINT32, &written) &&
             sum_share(context, dataset, &part));
  kr_hdf5_close(dataset);
  json_object_set_new(store->verified, name, json_true());
  if (!kr_store_check(context, store, name, ok))
    return false;
  if (kr_xor(context, part) != written)
    kr_fail(context, KR_ERROR_INPUT,
            "%s is damaged: '%s' does not match its checksum; copy or write the file again. If you "
            "changed it on purpose, delete its attribute " KR_CHECKSUM,
            store->output.path, name);
  return kr_agree(context);
}
