/* What `hygate ctl` and the gateway say to each other (docs/operate/control.md): one JSON line each way, on a
 * connection of its own. */
#pragma once

#include <jansson.h>

#include "base/error.h"
#include "gateway/state/staff.h"

enum { HG_CONTROL_VERSION = 1, HG_CONTROL_REQUEST_BYTES = 64 << 10, HG_VERB_ARGS = 3 };

struct hg_gateway;
struct hg_order;

struct hg_verb {
	const char *name;  /* one word, or two; NULL ends the table */
	const char *usage; /* what follows the name */
	void (*run)(struct hg_order *order);
	size_t min_args, max_args;
	bool ends_in_text;   /* its last argument may be typed as several words */
	const char *options; /* the names of those that it takes, with spaces between; or NULL */

	/* The least role that may use it. A verb that names none is for admins. */
	enum { HG_FOR_ADMINS, HG_FOR_MODERATORS, HG_FOR_HELPERS, HG_FOR_ANYONE } access;
	bool is_for_group; /* the socket's group may use it, though a moderator may not */

	/* Where it runs, if other processes share the database. */
	enum {
		HG_REACH_HERE,
		HG_REACH_PLAYER, /* where the player of its first argument is online; without one, everywhere
				  */
		HG_REACH_PLAYER_OR_ALL, /* the same, and everywhere for the word `all` */
		HG_REACH_LIST, /* like HG_REACH_PLAYER, but it only looks, so a part of the answer will do */
		HG_REACH_ALL,
		HG_REACH_NEWEST, /* in the process of this gateway that takes new players */
	} reach;
	bool is_per_gateway; /* "everywhere" then means this gateway's processes */
	/* Optional. It makes the checks that only the giver's process can make, before the order goes to the
	 * process that has its player. It returns false after a problem. */
	bool (*may_forward)(struct hg_order *order);
	/* Optional. It completes the answer once every process has had its turn. */
	void (*finish)(struct hg_order *order);

	/* For --help: one line; whole lines, or NULL; the arguments of an example, or NULL. */
	const char *summary, *about, *example;
};

extern const struct hg_verb hg_verbs[];

/* A flag of `hygate ctl` that goes to the gateway, where it is a key of the request. */
struct hg_option {
	const char *name; /* NULL ends the table */
	enum { HG_OPTION_SWITCH, HG_OPTION_TIME, HG_OPTION_COUNT, HG_OPTION_PERCENT, HG_OPTION_PATH } kind;
	const char *help;
	/* Of its field in a request: a bool, an int64_t in microseconds, an int64_t, a double, or a text. */
	size_t offset;
};

extern const struct hg_option hg_options[];

/* What is not given is NULL, false or 0. */
struct hg_request {
	const struct hg_verb *verb;
	const char *args[HG_VERB_ARGS];
	const char *file;
	int64_t duration_us, since_us, limit, delay_us, jitter_us, within_us;
	double loss_percent;
	bool force, replace;
};

/* NULL, with the nearest name in err, if there is none. */
const struct hg_verb *hg_verb_find(const char *name, struct hg_error *err);
enum hg_staff_role hg_verb_least_role(const struct hg_verb *verb);
bool hg_verb_allows(const struct hg_verb *verb, enum hg_staff_role role);
/* A new request, without options, from the words that someone typed. NULL if they name no verb. */
json_t *hg_request_compose(const char *const *words, size_t count, struct hg_error *err);
/* A time as a moderator types it. False, saying why, if it is none or may mean two things. */
bool hg_request_read_time(const char *text, int64_t *us, struct hg_error *err);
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
