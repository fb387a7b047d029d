#include "gateway/config/backends.h"

#include <arpa/inet.h>
#include <ctype.h>

#include "base/text.h"
#include "gateway/state/staff.h"

#define PREFIX "backend."

/* The keys of a section */

bool hg_config_is_backend_key(const char *name)
{
	return !strncasecmp(name, PREFIX, strlen(PREFIX)) && strchr(name + strlen(PREFIX), '.');
}

static bool is_name(struct hg_span name)
{
	for (size_t i = 0; i < name.len; i++)
		if (!isalnum(name.p[i]) && name.p[i] != '_' && name.p[i] != '-')
			return false;
	return name.len && name.len <= HG_BACKEND_NAME_BYTES;
}

static struct hg_backend *section_named(struct hg_config *config, struct hg_span name, struct hg_error *err)
{
	for (size_t i = 0; i < config->backend_count; i++)
		if (hg_span_is_like(name, config->backends[i].name))
			return &config->backends[i];
	if (!is_name(name)) {
		hg_error_set(err, "a backend's name has 1 to %d letters, digits, _ or -",
			     HG_BACKEND_NAME_BYTES);
		return NULL;
	}
	if (config->backend_count == HG_MAX_BACKENDS) {
		hg_error_set(err, "there may be %d backends at most", HG_MAX_BACKENDS);
		return NULL;
	}

	char *folded = hg_arena_dup(&config->arena, name);

	for (char *letter = folded; *letter; letter++)
		*letter = (char)tolower((unsigned char)*letter);
	config->backends[config->backend_count] = (struct hg_backend){ .name = folded };
	return &config->backends[config->backend_count++];
}

static bool assign(struct hg_backend *backend, const char *key, const char *value, struct hg_error *err)
{
	if (!strcasecmp(key, "url"))
		return hg_url_parse(value, &backend->url, err);
	if (!strcasecmp(key, "max_players"))
		return hg_text_to_int(value, 0, INT32_MAX, &backend->max_players) ||
		       hg_fail(err, "expected a whole number, not \"%s\"", value);
	if (!strcasecmp(key, "role")) {
		backend->role = hg_staff_role_parse(value);
		return backend->role || !value[0] || !strcasecmp(value, "player") ||
		       hg_fail(err, "expected one of player|helper|moderator|admin, not \"%s\"", value);
	}
	if (!strcasecmp(key, "source")) {
		backend->dials_as_player = !strcasecmp(value, "player");
		return backend->dials_as_player || !strcasecmp(value, "gateway") ||
		       hg_fail(err, "expected one of gateway|player, not \"%s\"", value);
	}
	if (!strcasecmp(key, "password"))
		backend->password = value[0] ? value : NULL;
	else if (!strcasecmp(key, "hosts"))
		backend->hosts = value[0] ? value : NULL;
	else
		return hg_fail(
			err,
			"a backend has url, password, hosts, max_players, role and source, and no such key");
	return true;
}

bool hg_config_set_backend_key(struct hg_config *config, const char *name, const char *value,
			       struct hg_error *err)
{
	const char *section = name + strlen(PREFIX), *key = strrchr(name, '.') + 1;
	struct hg_backend *backend = section_named(config, hg_span(section, key - 1 - section), err);

	return (backend && assign(backend, key, hg_arena_dup(&config->arena, hg_span_of(value)), err)) ||
	       hg_fail_in(err, "%s", name);
}

/* The set */

/* Takes the next name off a list that has commas or spaces between them. */
static bool next_name(const char **rest, struct hg_span *name)
{
	*rest += strspn(*rest, ", \t");
	*name = hg_span(*rest, strcspn(*rest, ", \t"));
	*rest += name->len;
	return name->len;
}

static struct hg_span without_root_dot(struct hg_span host)
{
	return host.len && host.p[host.len - 1] == '.' ? hg_span(host.p, host.len - 1) : host;
}

static bool is_same_host(struct hg_span one, struct hg_span other)
{
	one = without_root_dot(one);
	other = without_root_dot(other);
	return one.len && one.len == other.len &&
	       !strncasecmp((const char *)one.p, (const char *)other.p, one.len);
}

const struct hg_backend *hg_backend_named(const struct hg_backend_set *set, struct hg_span name)
{
	for (size_t i = 0; i < set->count; i++)
		if (hg_span_is_like(name, set->all[i].name))
			return &set->all[i];
	return NULL;
}

const struct hg_backend *hg_backend_find(const struct hg_backend_set *set, struct hg_span name,
					 struct hg_error *err)
{
	const struct hg_backend *found = hg_backend_named(set, name);
	struct hg_buf names = { 0 };

	for (size_t i = 0; !found && i < set->count; i++)
		hg_buf_printf(&names, "%s%s", i ? ", " : "", set->all[i].name);
	if (!found)
		hg_error_set(err, "there is no backend \"%.*s\"; the backends are: %s", HG_SPAN_ARG(name),
			     hg_buf_text(&names));
	hg_buf_fini(&names);
	return found;
}

static const struct hg_backend *first_with_host(const struct hg_backend_set *set, struct hg_span dialled)
{
	struct hg_span host;

	for (size_t i = 0; i < set->count; i++)
		for (const char *rest = set->all[i].hosts; rest && next_name(&rest, &host);)
			if (is_same_host(host, dialled))
				return &set->all[i];
	return NULL;
}

const struct hg_backend *hg_backend_for_host(const struct hg_backend_set *set, const char *dialled)
{
	return first_with_host(set, hg_span_of(dialled));
}

/* An address in its usual spelling, or "" for a name. `localhost` needs no DNS to be known. */
static const char *canonical_ip(struct hg_span host, char out[INET6_ADDRSTRLEN])
{
	union hg_address address = { .v6.sin6_family = AF_INET6 };
	char text[INET6_ADDRSTRLEN];

	if (is_same_host(host, hg_span_of("localhost")))
		return "127.0.0.1";
	if (host.len > 2 && host.p[0] == '[')
		host = hg_span(host.p + 1, host.len - 2);
	hg_text_copy(text, sizeof text, host);
	if (inet_pton(AF_INET6, text, &address.v6.sin6_addr) == 1)
		return hg_address_ip(&address, out);
	address = (union hg_address){ .v4.sin_family = AF_INET };
	return inet_pton(AF_INET, text, &address.v4.sin_addr) == 1 ? hg_address_ip(&address, out) : "";
}

const struct hg_backend *hg_backend_at(const struct hg_backend_set *set, struct hg_span host, uint16_t port)
{
	char room[INET6_ADDRSTRLEN];
	const char *ip = canonical_ip(host, room);

	for (const struct hg_backend *backend = set->all; backend < set->all + set->count; backend++)
		if (backend->url.port == port && (is_same_host(host, hg_span_of(backend->url.host)) ||
						  (ip[0] && !strcmp(ip, backend->ip))))
			return backend;
	return NULL;
}

static void add(struct hg_backend_set *set, const struct hg_config *config, struct hg_backend backend,
		struct hg_problems *problems)
{
	union hg_address address;
	struct hg_error err;
	struct hg_span host;

	if (!backend.url.host[0])
		hg_problem(problems, "[backend.%s] needs a url, such as quic://127.0.0.1:5521", backend.name);
	else if (hg_url_resolve(&backend.url, &address, &err))
		hg_address_ip(&address, backend.ip);
	if (hg_backend_named(set, hg_span_of(backend.name)))
		hg_problem(problems, "gateway.backend is the backend named main, so [backend.main] is a "
				     "second one; keep one");
	for (const char *rest = backend.hosts; rest && next_name(&rest, &host);) {
		if (first_with_host(set, host))
			hg_problem(problems, "backend.%s.hosts: %.*s leads to %s already", backend.name,
				   HG_SPAN_ARG(host), first_with_host(set, host)->name);
		else if (memchr(host.p, ':', host.len) || memchr(host.p, '*', host.len))
			hg_problem(
				problems,
				"backend.%s.hosts: %.*s can match nobody; give whole names, without a port",
				backend.name, HG_SPAN_ARG(host));
	}
	backend.may_be_open = config->allow_open_backend;
	set->all[set->count++] = backend;
}

static void read_route(struct hg_backend_set *set, const char *route, struct hg_problems *problems)
{
	struct hg_error err;
	struct hg_span name;

	while (route && next_name(&route, &name) && set->route_count < HG_COUNT(set->route)) {
		const struct hg_backend *backend = hg_backend_find(set, name, &err);

		if (backend)
			set->route[set->route_count++] = backend;
		else
			hg_problem(problems, "gateway.route: %s", err.text);
	}
	if (set->route_count)
		return;
	for (size_t i = 0; i < set->count; i++)
		set->route[set->route_count++] = &set->all[i];
}

void hg_backend_set_init(struct hg_backend_set *set, const struct hg_config *config,
			 struct hg_problems *problems)
{
	struct hg_backend main = { .name = "main", .password = config->backend_password };
	struct hg_error err;

	if (config->backend && hg_url_parse(config->backend, &main.url, &err))
		add(set, config, main, problems);
	else if (config->backend_password && config->backend_count)
		hg_problem(problems, "gateway.backend_password goes with gateway.backend; a section has its "
				     "own `password`");
	for (size_t i = 0; i < config->backend_count; i++)
		add(set, config, config->backends[i], problems);
	read_route(set, config->route, problems);
	set->can_move =
		config->public_address && hg_url_parse(config->public_address, &set->public_address, &err);
	if (!set->can_move && set->count > 1)
		hg_problem(problems,
			   "several backends need gateway.public_address, the HOST:PORT that players dial");
	if (set->can_move && (!set->public_address.port || !strcmp(set->public_address.host, "0.0.0.0") ||
			      !strcmp(set->public_address.host, "::")))
		hg_problem(problems,
			   "gateway.public_address must be what players dial, not what the gateway binds");
}
