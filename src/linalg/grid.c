#include "linalg/grid.h"

kr_grid kr_grid_make(int ranks, int rank, int rows, int64_t block) {
  if (!rows) {
    rows = 1;
    for (int divisor = 2; divisor <= ranks / divisor; divisor++)
      if (ranks % divisor == 0)
        rows = divisor;
    rows = ranks / rows;
  }
  int columns = ranks / rows;
  return (kr_grid){{block, rank / columns, rows}, {block, rank % columns, columns}};
}
