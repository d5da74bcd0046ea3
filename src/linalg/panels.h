/* How a triangle is stored. For src/linalg alone. */
#pragma once

#include "base/memory.h"
#include "linalg/pblas.h"
#include "linalg/triangle.h"

struct kr_triangle {
  kr_triangle_shape shape;
  kr_blacs blacs;
  kr_pool pool;
  kr_part *panels;
};

typedef struct {
  int64_t width, first_row, first_column, stride, columns; /* all but the width are local */
} kr_panel_extent;

/* Of the panel that starts at `column`. */
kr_panel_extent kr_extent_of(const kr_triangle_shape *shape, int64_t column);

static inline kr_part kr_panel_at(const kr_triangle *triangle, int64_t column) {
  return triangle->panels[column / triangle->shape.panel_width];
}

static inline size_t kr_element_size(const kr_triangle_shape *shape) {
  return shape->single ? sizeof(float) : sizeof(double);
}
