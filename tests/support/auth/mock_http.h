/* An HTTP server on loopback, with threads of its own, that gives scripted answers and remembers what it
 * was asked. */
#pragma once

#include "base/span.h"

struct mock_http;

/* Valid until the server is freed. */
struct mock_request {
	const char *method, *path, *body;
	const char *authorization; /* the header, or "" */
	const char *text;          /* the method, a line for each header, an empty line, the body */
	uint64_t time_ms;          /* when it came, by uv_hrtime() */
};

struct mock_http *mock_http_new(void);
/* One that speaks TLS, with a self-signed certificate for this subjectAltName, such as "IP:127.0.0.1". The
 * certificate is written to ca_file. */
struct mock_http *mock_https_new(const char *name, const char *ca_file);
void mock_http_free(struct mock_http *mock);
/* http://127.0.0.1:PORT, or the same with https. */
const char *mock_http_url(const struct mock_http *mock);

/* Queues an answer for a path. Each is given once, in order, and the last again while no other follows it.
 * A path with none gets 404. */
void mock_http_answer(struct mock_http *mock, const char *path, unsigned status, const char *body);
/* Queues an answer with this Retry-After header. */
void mock_http_answer_busy(struct mock_http *mock, const char *path, unsigned status,
			   const char *retry_after);

/* In place of those that are queued. Status 0 holds requests until another is set. */
void mock_http_set(struct mock_http *mock, const char *path, unsigned status, const char *body);
/* From now on a request with this Authorization header gets 403, on this path. */
void mock_http_forbid(struct mock_http *mock, const char *path, const char *authorization);

/* How many requests the path has had. */
size_t mock_http_count(struct mock_http *mock, const char *path);
/* The path's request of that number, from 0. Fails the test if there is none. */
struct mock_request mock_http_request(struct mock_http *mock, const char *path, size_t index);
/* The text of its latest. */
const char *mock_http_last(struct mock_http *mock, const char *path);
/* Waits up to 10 s until it has had that many. */
void mock_http_await(struct mock_http *mock, const char *path, size_t count);
