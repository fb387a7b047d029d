/* What is known of each backend: whether it is up, and who is on it. It goes by name, so it outlasts a
 * reload. Any thread may call these. Times are the milliseconds of the steady clock. */
#pragma once

#include "decoders/schema/schema.h"
#include "gateway/config/backends.h"

/* Names in one run of the gateway. A backend whose name would be one more counts as down. */
enum { HG_HEALTH_NAMES = 256 };

enum hg_backend_state { HG_BACKEND_UP, HG_BACKEND_DOWN, HG_BACKEND_DRAINING };

struct hg_health;

struct hg_backend_status {
	size_t id; /* below HG_HEALTH_NAMES, and its own for the whole run */
	enum hg_backend_state state;
	bool is_down;          /* also while it is draining */
	size_t seats;          /* of those who are on it or entering it */
	size_t players;        /* of those, the ones whom it has let in */
	uint64_t confirmed_ms; /* when it last answered a login or a probe, or 0 */
	uint64_t failed_ms;    /* when it last failed one, or 0 */
};

struct hg_backend_report {
	char name[HG_BACKEND_NAME_BYTES + 1];
	struct hg_url url;
	struct hg_backend_status status;
};

struct hg_health *hg_health_new(void);
void hg_health_free(struct hg_health *health);
const char *hg_backend_state_name(enum hg_backend_state state);

struct hg_backend_status hg_health_of(struct hg_health *health, const char *name);
/* The set's backends, and then those that a reload has removed but that still have players, as draining. The
 * caller frees the array. */
struct hg_backend_report *hg_health_list(struct hg_health *health, const struct hg_backend_set *set,
					 size_t *count);
/* It has answered a login or a probe of this build, which may be NULL, and shown this certificate, which may
 * be empty. That ends a planned restart if it has been down since that began, or if the certificate is
 * another, since a server makes a new one at each start. */
void hg_health_confirm(struct hg_health *health, const char *name, const struct hg_schema *schema,
		       struct hg_span certificate, uint64_t now_ms);
void hg_health_fail(struct hg_health *health, const char *name, const char *why, uint64_t now_ms);
/* A planned restart: it takes nobody until it has started again. */
void hg_health_drain(struct hg_health *health, const char *name);
/* Calls off that backend's planned restart, or for NULL all. Returns how many there were. */
size_t hg_health_resume(struct hg_health *health, const char *name);

/* Takes a seat, unless the backend is full, with `elsewhere` players of other processes. It is given back
 * with hg_health_leave(). */
bool hg_health_enter(struct hg_health *health, const struct hg_backend *backend, size_t elsewhere);
/* The holder of a seat has been let in. */
void hg_health_admit(struct hg_health *health, const char *name);
void hg_health_leave(struct hg_health *health, const char *name, bool was_admitted);
/* Whether another player may be sent there now. A server that has just started is spared a stampede. */
bool hg_health_may_send(struct hg_health *health, const char *name, uint64_t now_ms);

/* True if the caller is to probe it: no probe is under way, and the last began long enough ago. *schema
 * becomes the build that it last answered, if there is one. hg_health_end_probe() must follow. */
bool hg_health_begin_probe(struct hg_health *health, const char *name, bool is_urgent, uint64_t now_ms,
			   const struct hg_schema **schema);
/* `next` is the build to probe with from now on, or NULL to keep it. */
void hg_health_end_probe(struct hg_health *health, const char *name, const struct hg_schema *next);
