#include "gateway/config/player_source.h"

#include "base/log.h"
#include "net/transparent.h"

/* A balancer may name players of either family, and [::] takes both. */
static bool takes_other_family(const struct hg_config *config, int family)
{
	for (size_t i = 0; i < config->listen.count; i++) {
		union hg_address address;
		struct hg_error err;
		struct hg_url url;

		if (hg_url_parse(config->listen.items[i], &url, &err) &&
		    hg_url_resolve(&url, &address, &err) &&
		    (address.any.sa_family != family ||
		     (family == AF_INET6 && hg_address_is_wildcard(&address))))
			return true;
	}
	return config->trusted_proxies;
}

static void check_backend(const struct hg_backend *backend, const struct hg_config *config,
			  struct hg_problems *problems)
{
	bool v6 = strchr(backend->ip, ':');
	int family = v6 ? AF_INET6 : AF_INET;

	if (!hg_transparent_is_permitted())
		hg_problem(
			problems,
			"backend.%s.source = player needs the capability CAP_NET_RAW or CAP_NET_ADMIN, which "
			"this process lacks; under systemd, run `systemctl edit hygate` and set both "
			"AmbientCapabilities and CapabilityBoundingSet to CAP_NET_RAW",
			backend->name);
	if (!backend->ip[0])
		return;
	if (hg_transparent_lacks_route(family))
		hg_problem(problems,
			   "backend.%s.source = player needs a route that brings the server's answers to the "
			   "gateway; run `ip %s route add local default dev lo table 100`, and add the `ip "
			   "rule` "
			   "from docs/operate/balancers.md",
			   backend->name, v6 ? "-6" : "-4");
	if (takes_other_family(config, family))
		hg_log(HG_WARNING,
		       "backend.%s.source = player cannot serve players on %s, because the backend is on %s; "
		       "the server will see the gateway's address for them",
		       backend->name, v6 ? "IPv4" : "IPv6", v6 ? "IPv6" : "IPv4");
}

void hg_player_source_check(const struct hg_backend_set *backends, const struct hg_config *config,
			    struct hg_problems *problems)
{
	for (size_t i = 0; i < backends->count; i++)
		if (backends->all[i].dials_as_player)
			check_backend(&backends->all[i], config, problems);
}
