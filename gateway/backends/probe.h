/* Probes. A handshake does not show that a server is ready, so a probe sends a valid Connect, and hangs up at
 * the first answer, before any player exists. A backend is probed while it is down or awaits a restart,
 * before players are moved to an empty one, and after a kick. While every backend is down a newcomer's login
 * is still tried, because the server may have come back as another game build. */
#pragma once

#include "gateway/backends/health.h"
#include "gateway/backends/upstream.h"
#include "gateway/config/generation.h"

/* One worker's. Its owner sets the first three fields. */
struct hg_prober {
	struct hg_dialer *dialer;
	struct hg_health *health;
	struct hg_generation *const *generation; /* where the one in force is kept */

	/* private */
	struct hg_timer timer;
	LIST_HEAD(, hg_probe) probes; /* at most one for each backend, over all workers */
};

/* From now on it probes the backends that are down or draining, about once a second. */
void hg_prober_start(struct hg_prober *prober);
/* Also ends the probes that are under way. */
void hg_prober_stop(struct hg_prober *prober);
/* Probes this one now, unless that is being done. `schema` is the build to try if it has never answered one.
 */
void hg_prober_check(struct hg_prober *prober, const struct hg_backend *backend,
		     const struct hg_schema *schema);
