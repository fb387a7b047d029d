/* What `hygate ctl` and the gateway say to each other (docs/control.md): one JSON line each way, on a
 * connection of its own. */
#pragma once

#include <jansson.h>

#include "base/error.h"

enum { HG_CONTROL_VERSION = 1, HG_CONTROL_REQUEST_BYTES = 64 << 10, HG_VERB_ARGS = 2 };

struct hg_gateway;
struct hg_order;

struct hg_verb {
	const char *name;  /* one word, or two; NULL ends the table */
	const char *usage; /* what follows the name */
	void (*run)(struct hg_order *order);
	size_t min_args, max_args;
	bool ends_in_text; /* its last argument may be typed as several words */
	bool takes_duration, takes_file;

	/* For --help: one line; whole lines, or NULL; the arguments of an example, or NULL. */
	const char *summary, *about, *example;
};

extern const struct hg_verb hg_verbs[];

/* What is not given is NULL. */
struct hg_request {
	const struct hg_verb *verb;
	const char *args[HG_VERB_ARGS];
	const char *file;
	int64_t duration_us; /* or 0 */
};

/* NULL, with the nearest name in err, if there is none. */
const struct hg_verb *hg_verb_find(const char *name, struct hg_error *err);
/* Checks the version, the verb and its arguments. The request borrows from the JSON. */
bool hg_request_read(json_t *json, struct hg_request *request, struct hg_error *err);

/* For a client that must not wait. Each gives a non-blocking socket, or -1: one to the gateway at that path,
 * or to a started one in this process, which needs no socket file. */
int hg_control_dial(const char *path, struct hg_error *err);
int hg_control_join(struct hg_gateway *gateway, struct hg_error *err);
bool hg_control_send(int fd, const json_t *request, struct hg_error *err);

/* Sends the request to the gateway at that socket, and waits a minute at most. Returns the answer: `rows`,
 * `errors`, and `note`, a sentence for people or null. NULL, naming the path, if none came. */
json_t *hg_control_ask(const char *path, const json_t *request, struct hg_error *err);
