/* The client's end of a stream socket. */
#pragma once

#include <stddef.h>

/* A UNIX socket if `port` is NULL. Waits up to ten seconds for a server that is still starting.
 * Returns -1 with the cause in `*problem`. */
int socket_connect(const char *address, const char *port, const char **problem);

/* All the bytes, or false. */
bool socket_receive(int descriptor, void *bytes, size_t size);
bool socket_send(int descriptor, const void *bytes, size_t size);
