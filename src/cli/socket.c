#include "socket.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static int connect_once(const struct addrinfo *choices) {
  for (const struct addrinfo *choice = choices; choice; choice = choice->ai_next) {
    int descriptor = socket(choice->ai_family, SOCK_STREAM, 0);
    if (descriptor >= 0 && connect(descriptor, choice->ai_addr, choice->ai_addrlen) == 0) {
      if (choice->ai_family != AF_UNIX)
        setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
      return descriptor;
    }
    int error = errno;
    if (descriptor >= 0)
      close(descriptor);
    errno = error;
  }
  return -1;
}

int socket_connect(const char *address, const char *port, const char **problem) {
  enum { TRIES = 100, PAUSE_MICROSECONDS = 100000 };
  struct sockaddr_un path = {.sun_family = AF_UNIX};
  struct addrinfo local = {
      .ai_family = AF_UNIX, .ai_addr = (struct sockaddr *)&path, .ai_addrlen = sizeof path};
  struct addrinfo *remote = nullptr;
  int error =
      port ? getaddrinfo(address, port, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &remote)
           : 0;
  if (error || (!port && strlen(address) >= sizeof path.sun_path)) {
    *problem = error ? gai_strerror(error) : strerror(ENAMETOOLONG);
    return -1;
  }
  if (!port)
    memcpy(path.sun_path, address, strlen(address) + 1);
  int descriptor = connect_once(port ? remote : &local);
  for (int tries = 1; descriptor < 0 && tries < TRIES && (errno == ENOENT || errno == ECONNREFUSED);
       tries++) {
    usleep(PAUSE_MICROSECONDS);
    descriptor = connect_once(port ? remote : &local);
  }
  *problem = strerror(errno);
  if (remote)
    freeaddrinfo(remote);
  return descriptor;
}

static bool transfer(int descriptor, char *bytes, size_t size, bool sending) {
  while (size) {
    ssize_t moved =
        sending ? send(descriptor, bytes, size, MSG_NOSIGNAL) : recv(descriptor, bytes, size, 0);
    if (moved < 0 && errno == EINTR)
      continue;
    if (moved <= 0)
      return false;
    bytes += moved;
    size -= (size_t)moved;
  }
  return true;
}

bool socket_receive(int descriptor, void *bytes, size_t size) {
  /* A server that sends a message in pieces would wait 40 ms for each delayed acknowledgement. */
  setsockopt(descriptor, IPPROTO_TCP, TCP_QUICKACK, &(int){1}, sizeof(int));
  return transfer(descriptor, bytes, size, false);
}

bool socket_send(int descriptor, const void *bytes, size_t size) {
  return transfer(descriptor, (char *)bytes, size, true);
}
