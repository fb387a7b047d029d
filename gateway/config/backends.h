/* The backends of a configuration, taken together. */
#pragma once

#include "gateway/config/config.h"

/* It borrows its texts from the configuration. */
struct hg_backend_set {
	struct hg_backend all[HG_MAX_BACKENDS + 1]; /* `main` comes first */
	size_t count;
	const struct hg_backend *route[HG_MAX_BACKENDS + 1];
	size_t route_count;
	bool can_move; /* there is a public address */
	struct hg_url public_address;
};

/* The set must not move afterwards. It may wait for DNS. */
void hg_backend_set_init(struct hg_backend_set *set, const struct hg_config *config,
			 struct hg_problems *problems);

/* Each gives NULL if there is none. Letter case does not matter. */
const struct hg_backend *hg_backend_named(const struct hg_backend_set *set, struct hg_span name);
/* The one whose `hosts` has the name that a player dialled. */
const struct hg_backend *hg_backend_for_host(const struct hg_backend_set *set, const char *dialled);
/* The one that listens there. */
const struct hg_backend *hg_backend_at(const struct hg_backend_set *set, struct hg_span host, uint16_t port);
/* The same as hg_backend_named(), and err names the backends that there are. */
const struct hg_backend *hg_backend_find(const struct hg_backend_set *set, struct hg_span name,
					 struct hg_error *err);
