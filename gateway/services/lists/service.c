#include <openssl/rand.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/rate.h"
#include "gateway/auth/heartbeat.h"
#include "gateway/service.h"
#include "gateway/services/lists/lists.h"
#include "gateway/services/lists/query.h"

/* OneQuery requests with a valid token get as many answers again. */
enum { ANSWERS_A_SECOND = 1000, ANSWERS_A_SECOND_PER_ADDRESS = 20, SLOT_BITS = 12 };

/* Addresses that hash to one slot share its rate, so that forged ones cost no memory. */
struct rates {
	uint64_t all, by_address[1 << SLOT_BITS];
};

struct lists {
	struct hg_gateway *gateway;
	struct hg_heartbeat *heartbeat; /* or NULL */
	struct {
		uint8_t token[HG_QUERY_KEY_BYTES];
		uint64_t slot;
	} keys;

	pthread_mutex_t lock; /* for the members below */
	struct hg_server_summary listing;
	size_t listed_rank;            /* the place in the route of the backend that the listing is from */
	struct rates unproven, proven; /* apart, so that forged queries cannot use up the others' rate */
};

struct part {
	struct lists *lists;
	struct hg_worker *worker;
	struct hg_buf answer;
};

static bool take_turn(struct rates *rates, uint64_t slot_key, const union hg_address *from)
{
	const uint64_t second_ns = 1000000000;
	struct hg_span key = hg_address_bucket_key(from);
	uint64_t number = 0;

	memcpy(&number, key.p, HG_MIN(key.len, sizeof number));
	return hg_rate_allows(&rates->by_address[number * (slot_key | 1) >> (64 - SLOT_BITS)],
			      second_ns / ANSWERS_A_SECOND_PER_ADDRESS, ANSWERS_A_SECOND_PER_ADDRESS) &&
	       hg_rate_allows(&rates->all, second_ns / ANSWERS_A_SECOND, ANSWERS_A_SECOND);
}

struct hg_span hg_lists_answer(void *user, const struct hg_url *listener, const union hg_address *from,
			       struct hg_span datagram)
{
	struct part *part = user;
	struct lists *lists = part->lists;
	const struct hg_generation *generation = part->worker->sessions.generation;
	struct hg_query_origin origin = { lists->keys.token, from, hg_steady_us() / 1000000 };
	struct hg_list_query query;

	if (!generation->config.query || !hg_query_parse(&query, datagram) ||
	    (query.token.len && !hg_query_is_proven(&query, &origin)))
		return (struct hg_span){ 0 };
	pthread_mutex_lock(&lists->lock);
	bool has_turn =
		take_turn(query.token.len ? &lists->proven : &lists->unproven, lists->keys.slot, from);
	struct hg_server_summary listing = lists->listing;

	pthread_mutex_unlock(&lists->lock);
	if (!has_turn)
		return (struct hg_span){ 0 };
	listing.players =
		hg_roster_players(lists->gateway->roster) + hg_peers_count(lists->gateway->peers, NULL, NULL);
	listing.max_players = generation->config.max_players;
	listing.port =
		generation->backends.can_move ? generation->backends.public_address.port : listener->port;
	part->answer.len = 0;
	hg_query_answer(&part->answer, &query, &origin, &listing);
	return hg_buf_span(&part->answer);
}

static void list_build(struct hg_server_summary *listing, const struct hg_schema *schema)
{
	hg_text_copy(listing->version, sizeof listing->version, hg_span_of(schema->game));
	listing->protocol_version = schema->version;
	listing->crc = schema->crc;
}

/* The backend that is earliest in the route speaks for the network, and one outside the route never does. */
static void watch(void *user, const struct hg_packet *packet)
{
	struct part *part = user;
	struct lists *lists = part->lists;
	const struct hg_backend_set *set = &part->worker->sessions.generation->backends;
	struct hg_span name = hg_view_bytes(hg_view_get(packet->view, "serverName"));
	struct hg_span motd = hg_view_bytes(hg_view_get(packet->view, "motd"));
	struct hg_span player = hg_span_of(packet->conn->name);
	size_t rank = 0;

	while (rank < set->route_count && strcmp(set->route[rank]->name, packet->conn->backend) != 0)
		rank++;
	if (rank == set->route_count || packet->injected || packet->error || packet->verdict == HG_DROP)
		return;
	pthread_mutex_lock(&lists->lock);
	if (rank <= lists->listed_rank) {
		lists->listed_rank = rank;
		list_build(&lists->listing, packet->conn->schema);
		/* A text that greets its player by name would publish that name. */
		if (!hg_span_contains(name, player))
			hg_text_copy(lists->listing.name, sizeof lists->listing.name, name);
		if (!hg_span_contains(motd, player))
			hg_text_copy(lists->listing.motd, sizeof lists->listing.motd, motd);
	}
	pthread_mutex_unlock(&lists->lock);
}

static bool wants(void *user, const struct hg_schema *schema, const struct hg_packet_type *type,
		  enum hg_dir dir)
{
	(void)user, (void)schema, (void)dir;
	return type && type->role == HG_ROLE_SERVER_INFO;
}

static bool describe(void *user, char *version, size_t size)
{
	struct lists *lists = user;
	struct hg_generation *generation = hg_gateway_hold_generation(lists->gateway);
	bool is_up = false;

	for (size_t i = 0; i < generation->backends.count; i++)
		is_up |= !hg_health_of(lists->gateway->health, generation->backends.all[i].name).is_down;
	hg_generation_release(generation);
	pthread_mutex_lock(&lists->lock);
	hg_text_copy(version, size, hg_span_of(lists->listing.version));
	pthread_mutex_unlock(&lists->lock);
	return is_up;
}

static void *open_lists(struct hg_gateway *gateway, struct hg_error *err)
{
	struct lists *lists = HG_NEW(struct lists);

	if (RAND_bytes((uint8_t *)&lists->keys, sizeof lists->keys) != 1) {
		hg_error_set(err, "the system gives no random numbers");
		free(lists);
		return NULL;
	}
	lists->gateway = gateway;
	pthread_mutex_init(&lists->lock, NULL);
	lists->listing = (struct hg_server_summary){ .name = "Hytale Server" };
	lists->listed_rank = SIZE_MAX;
	list_build(&lists->listing, hg_catalog_newest(gateway->generation->catalog));
	return lists;
}

static void *attach(void *lists, struct hg_worker *worker)
{
	struct part *part = HG_NEW(struct part);

	*part = (struct part){ .lists = lists, .worker = worker };
	hg_chain_register(
		hg_inspector_chain(worker->inspector),
		&(struct hg_adapter){ .watch = watch, .outbound = true, .wants = wants, .user = part });
	return part;
}

static void start(void *state)
{
	struct lists *lists = state;
	const struct hg_config *config = lists->gateway->startup;
	struct hg_heartbeat_options options = { config->discovery_url, config->discovery_token, describe,
						lists };

	if (config->discovery_token && lists->gateway->auth)
		lists->heartbeat = hg_heartbeat_start(lists->gateway->auth, &options);
}

/* The route may have changed, so the next ServerInfo of any backend in it is taken. */
static void reload(void *state, const struct hg_config *config, struct hg_problems *problems)
{
	struct lists *lists = state;

	(void)config, (void)problems;
	pthread_mutex_lock(&lists->lock);
	lists->listed_rank = SIZE_MAX;
	pthread_mutex_unlock(&lists->lock);
}

static void stop(void *state)
{
	struct lists *lists = state;

	if (lists->heartbeat)
		hg_heartbeat_stop(lists->heartbeat);
	lists->heartbeat = NULL;
}

static void detach(void *part)
{
	hg_buf_fini(&((struct part *)part)->answer);
	free(part);
}

static void close_lists(void *state)
{
	pthread_mutex_destroy(&((struct lists *)state)->lock);
	free(state);
}

const struct hg_service hg_lists_service = { .open = open_lists,
					     .attach = attach,
					     .start = start,
					     .reload = reload,
					     .retire = stop,
					     .stop = stop,
					     .detach = detach,
					     .close = close_lists };
