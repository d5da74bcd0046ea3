/* OpenBLAS maps a buffer for each of its threads as it is loaded, and tries for ever if it cannot.
 * This runs before that, and before the C library is ready: so it takes the environment as an
 * argument, and does without stdio. */

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

[[gnu::weak]] int openblas_get_parallel(void);

static void check_address_space(int, char **, char **environment) {
  constexpr size_t BUFFER_BYTES = 129 << 20;
  enum { MOST_THREADS = 64, WITH_OPENMP = 2 };
  static const char setting[] = "OMP_NUM_THREADS=",
                    message[] =
                        "kernridge: out of memory: the limit on the address space leaves no "
                        "room for the BLAS, which takes 135 MB for each thread; raise ulimit "
                        "-v and -d, or lower OMP_NUM_THREADS\n";
  if (!openblas_get_parallel || openblas_get_parallel() != WITH_OPENMP)
    return;
  long threads = sysconf(_SC_NPROCESSORS_CONF), mapped = 0;
  for (; *environment; environment++)
    if (strncmp(*environment, setting, strlen(setting)) == 0) {
      long asked = strtol(*environment + strlen(setting), nullptr, 10);
      threads = asked > 0 && asked < threads ? asked : threads;
    }
  void *buffers[MOST_THREADS];
  for (; mapped < threads && mapped < MOST_THREADS; mapped++) {
    buffers[mapped] =
        mmap(nullptr, BUFFER_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (buffers[mapped] == MAP_FAILED) {
      [[maybe_unused]] ssize_t written = write(STDERR_FILENO, message, strlen(message));
      _exit(EXIT_FAILURE);
    }
  }
  while (mapped--)
    munmap(buffers[mapped], BUFFER_BYTES);
}

#ifndef __SANITIZE_ADDRESS__ /* whose own start comes later, and which maps terabytes */
[[gnu::section(".preinit_array"), gnu::used]]
#else
[[maybe_unused]]
#endif
static typeof(check_address_space) *const before_the_libraries = check_address_space;
