/* An HTTP client on a libuv loop (libcurl), with certificate checks on and no redirects. Nothing here waits.
 * It belongs to the loop's thread. */
#pragma once

#include <jansson.h>
#include <uv.h>

#include "base/error.h"

enum {
	HG_HTTP_TIMEOUT_MS = 25000, /* for each try */
	HG_HTTP_RETRY_MS = 10000,   /* from the first try to the last */
	HG_HTTP_MAX_RETRY_AFTER_S = 3600,
	HG_HTTP_BODY_BYTES = 1 << 20,
};

struct hg_http;
struct hg_http_call;

/* Everything is copied. */
struct hg_http_request {
	const char *method;      /* "GET", "POST" */
	const char *base, *path; /* the URL is one after the other, less any slash at the end of base */
	const char *bearer;      /* or NULL */
	const json_t *json;      /* a JSON body, or NULL */
	const char *const *form; /* a form-encoded body: name, value, ..., NULL; or NULL */
	bool no_retry;           /* for a caller that paces its own tries */
	long timeout_ms;         /* 0 for HG_HTTP_TIMEOUT_MS */
};

struct hg_http_response {
	long status;  /* 0 if no answer came */
	json_t *json; /* NULL unless the body is a JSON object; borrowed for the call */
	/* For the log, whatever the outcome: "POST URL answered 500", or why nothing did. Holds no secret. */
	const char *summary;
	int64_t retry_after_ms; /* the pause that a busy service asks for, or 0 */
	int64_t date_s;         /* the Unix time of its Date header, or 0 */
};

typedef void hg_http_fn(void *user, const struct hg_http_response *response);

/* Whether the answer is a 429 or a 5xx, which may well be different in a moment. */
bool hg_http_is_busy(const struct hg_http_response *response);

/* Whether a service's base URL is fit to be sent secrets: https://, or http:// on loopback. */
bool hg_http_check_url(const char *url, struct hg_error *err);

/* For main(), before any thread runs. It keeps libcurl from writing TLS secrets to $SSLKEYLOGFILE. */
void hg_http_setup(void);

struct hg_http *hg_http_new(uv_loop_t *loop);
/* From now on it trusts the authorities in this PEM file in place of the system's. */
void hg_http_trust(struct hg_http *http, const char *ca_file);
/* Cancels every call. It frees itself once the loop has let go of its handles. */
void hg_http_close(struct hg_http *http);

/* `done` is called once, and never before this returns. A busy service is asked again for HG_HTTP_RETRY_MS,
 * and never sooner than its Retry-After says; `done` gets the last answer. The caller bounds its calls. */
struct hg_http_call *hg_http_send(struct hg_http *http, const struct hg_http_request *request,
				  hg_http_fn *done, void *user);
/* Call this only before `done`, which is then not called. */
void hg_http_cancel(struct hg_http_call *call);
