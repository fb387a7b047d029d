/* What the kernel knows about the path of a TCP socket. It is apart from tcp.c because the kernel's header
 * clashes with one that libuv includes. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Sets the options of a new socket, whose peer may answer nothing for silence_ms. */
void hg_tcp_tune(int fd, int silence_ms);
/* Returns the milliseconds within which to ask again, or 0 if the peer is to be given up. */
int hg_tcp_check_peer(int fd, int silence_ms);
/* An estimate without held acknowledgements, or -1. */
int64_t hg_tcp_round_trip_us(int fd, bool to_server);
