/* An HTTP server on a free loopback port whose answers a test sets, path by path. It has its own threads. */
#pragma once

#include <stdbool.h>

struct canned;

struct canned *canned_new(void);
void canned_free(struct canned *canned);
const char *canned_url(const struct canned *canned);

/* From now on. Status 0 holds requests until another is set. Any other path answers 404. */
void canned_set(struct canned *canned, const char *path, unsigned status, const char *body);
/* From now on a request with this Authorization header answers 403, on this path. */
void canned_forbid(struct canned *canned, const char *path, const char *authorization);
/* How many requests have come. */
unsigned canned_count(struct canned *canned, const char *path);
/* Waits up to 10 s until there are that many. */
void canned_await(struct canned *canned, const char *path, unsigned count);
/* The last one: its method, a line for each header, an empty line, its body. Valid until the next comes. */
const char *canned_last(struct canned *canned, const char *path);
