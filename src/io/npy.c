#include "io/npy.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const bool host_is_big_endian = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__;

static const char *value_of(const char *dictionary, const char *key) {
  const char *at = strstr(dictionary, key);
  at = at ? strchr(at, ':') : nullptr;
  return at ? at + 1 + strspn(at + 1, " ") : "";
}

static bool parse_shape(const char *text, kr_npy_header *header) {
  if (*text++ != '(')
    return false;
  for (char *end; *(text += strspn(text, " ,L")) != ')'; text = end, header->dimensions++) {
    long long extent = strtoll(text, &end, 10);
    if (end == text || extent < 0)
      return false;
    if (header->dimensions < KR_MAX_DIMENSIONS)
      header->shape[header->dimensions] = extent;
  }
  return true;
}

bool kr_npy_parse_header(const char *text, kr_npy_header *header) {
  const char *type = value_of(text, "descr"), *order = value_of(text, "fortran_order");
  *header = (kr_npy_header){.kind = 'V', .is_column_major = *order == 'T'};
  if (*type == '[')
    return true;
  if (strlen(type) < 4 || !strchr("<>|=", type[1]) || (*order != 'T' && *order != 'F'))
    return false;
  header->is_big_endian = type[1] == '>' || (type[1] == '=' && host_is_big_endian);
  header->kind = type[2];
  long size = strtol(type + 3, nullptr, 10);
  if (size < 0 || size > INT32_MAX)
    return false;
  header->item_size = header->kind == 'U' ? 4 * size : size;
  return parse_shape(value_of(text, "shape"), header);
}

bool kr_npy_is_numeric(const kr_npy_header *header) {
  int64_t size = header->item_size;
  if (header->kind == 'f')
    return size == 2 || size == 4 || size == 8 ||
           (size == sizeof(long double) && header->is_big_endian == host_is_big_endian);
  return strchr("iub", header->kind) && size >= 1 && size <= 8;
}

static uint64_t load_bits(const unsigned char *bytes, int64_t size, bool is_big_endian) {
  uint64_t bits = 0;
  for (int64_t i = 0; i < size; i++)
    bits = bits << 8 | bytes[is_big_endian ? i : size - 1 - i];
  return bits;
}

static double from_half(uint64_t bits) {
  int exponent = (int)(bits >> 10 & 31), fraction = (int)(bits & 1023);
  double size = exponent ? ldexp(1024 + fraction, exponent - 25) : ldexp(fraction, -24);
  if (exponent == 31)
    size = fraction ? NAN : INFINITY;
  return bits >> 15 ? -size : size;
}

static double convert_one(const kr_npy_header *header, const unsigned char *bytes) {
  int64_t size = header->item_size;
  if (size > 8) {
    long double extended;
    memcpy(&extended, bytes, sizeof extended);
    return (double)extended;
  }
  uint64_t bits = load_bits(bytes, size, header->is_big_endian);
  uint64_t sign = (uint64_t)1 << (8 * size - 1);
  if (header->kind != 'f')
    return header->kind == 'i' ? (double)(int64_t)((bits ^ sign) - sign) : (double)bits;
  if (size == 2)
    return from_half(bits);
  if (size == 4)
    return (union {
             uint32_t bits;
             float value;
           }){(uint32_t)bits}
        .value;
  return (union {
           uint64_t bits;
           double value;
         }){bits}
      .value;
}

void kr_npy_convert(const kr_npy_header *header, const unsigned char *bytes, int64_t count,
                    double *values) {
  if (header->kind == 'f' && header->item_size == 8 && header->is_big_endian == host_is_big_endian)
    memcpy(values, bytes, (size_t)count * sizeof *values);
  else
    for (int64_t i = 0; i < count; i++)
      values[i] = convert_one(header, bytes + i * header->item_size);
}

void kr_npy_text(const kr_npy_header *header, const unsigned char *bytes, char *text) {
  int64_t step = header->kind == 'U' ? 4 : 1;
  for (int64_t at = 0; at < header->item_size; at += step) {
    uint64_t code = load_bits(bytes + at, step, header->is_big_endian);
    bool is_two_bytes = step > 1 && code >= 0x80 && code < 0x800; /* enough for any unit */
    if (is_two_bytes)
      *text++ = (char)(0xc0 | code >> 6);
    *text++ = (char)(is_two_bytes ? 0x80 | (code & 0x3f) : code < 0x100 ? code : '?');
  }
  *text = '\0';
}
