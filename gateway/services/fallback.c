/* The filter that keeps a backend's address out of ServerInfo.fallbackServer, which would lead a player
 * around the gateway. It runs after every rule and plugin. */
#include <limits.h>

#include "gateway/service.h"

static enum hg_verdict filter(void *user, struct hg_packet *packet)
{
	const struct hg_backend_set *set = &((struct hg_worker *)user)->sessions.generation->backends;
	struct hg_view address = hg_view_get(packet->view, "fallbackServer");
	struct hg_span host = hg_view_bytes(hg_view_get(address, "host"));

	if ((set->can_move && hg_backend_named(set, host)) ||
	    hg_backend_at(set, host, (uint16_t)hg_view_int(hg_view_get(address, "port")))) {
		hg_value_set_absent(hg_value_get(hg_packet_edit(packet), "fallbackServer"));
		packet->rule = "(fallback)";
	}
	return HG_PASS;
}

static bool wants(void *user, const struct hg_schema *schema, const struct hg_packet_type *type,
		  enum hg_dir dir)
{
	(void)user, (void)schema, (void)dir;
	return type->role == HG_ROLE_SERVER_INFO;
}

static void *attach(void *gateway, struct hg_worker *worker)
{
	struct hg_adapter adapter = {
		.filter = filter, .rank = INT_MAX, .outbound = true, .wants = wants, .user = worker
	};

	(void)gateway;
	return hg_chain_register(hg_inspector_chain(worker->inspector), &adapter);
}

const struct hg_service hg_fallback_service = { .attach = attach };
