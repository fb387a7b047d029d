/* A bulletin has an `alert`, or a `player` and a `line`. */
#include "gateway/services/bulletins.h"

#include <pthread.h>

#include "base/alloc.h"
#include "gateway/services/alerts/alerts.h"
#include "gateway/services/control/order.h"

enum {
	PERIOD_MS = 200,
	MAX_WAITING = 256,
	KEPT_PERIODS = 150, /* after which a letter that nobody has taken is withdrawn */
};

struct bulletins {
	struct hg_gateway *gateway;

	pthread_mutex_t lock; /* for the next two */
	json_t *waiting;
	size_t lost;

	/* These belong to the admin thread. */
	uv_timer_t timer;
	bool is_started;
	json_t *sent_keys[KEPT_PERIODS]; /* a ring of arrays, or NULL where nothing was sent */
	size_t period;
};

static bool has_company(struct hg_gateway *gateway)
{
	size_t count;

	free(hg_peers_list(gateway->peers, &count));
	return count;
}

/* Takes the bulletin. */
static void post(struct hg_gateway *gateway, json_t *bulletin)
{
	struct bulletins *bulletins = hg_service_state(gateway, &hg_bulletin_service);

	pthread_mutex_lock(&bulletins->lock);
	if (json_array_size(bulletins->waiting) < MAX_WAITING)
		json_array_append(bulletins->waiting, bulletin);
	else
		bulletins->lost++;
	json_decref(bulletin);
	pthread_mutex_unlock(&bulletins->lock);
}

void hg_bulletins_post_alert(struct hg_gateway *gateway, const json_t *alert)
{
	if (has_company(gateway))
		post(gateway, json_pack("{so}", "alert", json_deep_copy(alert)));
}

void hg_bulletins_post_line(struct hg_gateway *gateway, const char *player, struct hg_span line)
{
	struct hg_peer holder;

	if (hg_peers_locate(gateway->peers, player, &holder))
		post(gateway, json_pack("{so ss#}", "player", hg_order_text(player), "line",
					(const char *)line.p, (int)hg_utf8_valid_bytes(line)));
}

struct telling {
	const char *player, *line;
};

static void tell(struct hg_session *session, void *user)
{
	const struct telling *telling = user;
	struct hg_online player = hg_online_of(session);

	if (hg_online_goes_by(&player, telling->player))
		hg_conn_tell(hg_session_conn(session), telling->line);
}

void hg_bulletins_read(struct hg_gateway *gateway, const json_t *bulletins)
{
	for (size_t i = 0; i < HG_MIN(json_array_size(bulletins), MAX_WAITING); i++) {
		json_t *bulletin = json_array_get(bulletins, i);
		struct telling telling;

		if (!json_unpack(bulletin, "{ss ss}", "player", &telling.player, "line", &telling.line))
			hg_visit_players(&(struct hg_order){ .gateway = gateway }, NULL, tell, &telling);
		else
			hg_alerts_show(gateway, json_object_get(bulletin, "alert"));
	}
}

/* Returns a new array of the letters' keys. */
static json_t *send_to_all(struct hg_gateway *gateway, const json_t *batch)
{
	size_t count;
	struct hg_peer *peers = hg_peers_list(gateway->peers, &count);
	json_t *keys = json_array();
	char key[HG_LETTER_KEY_BYTES];

	for (size_t i = 0; i < count; i++) {
		hg_mailbox_send(gateway->mailbox, peers[i].id,
				json_pack("{so}", "bulletins", json_deep_copy(batch)), key);
		json_array_append_new(keys, json_string(key));
	}
	free(peers);
	return keys;
}

static void on_period(uv_timer_t *timer)
{
	struct bulletins *bulletins = timer->data;
	json_t **keys = &bulletins->sent_keys[bulletins->period++ % KEPT_PERIODS], *key;
	size_t i;

	pthread_mutex_lock(&bulletins->lock);

	json_t *batch = bulletins->waiting;
	size_t lost = bulletins->lost;

	bulletins->waiting = json_array();
	bulletins->lost = 0;
	pthread_mutex_unlock(&bulletins->lock);
	if (lost)
		hg_log(HG_WARNING, "too many alerts and lines at once: %zu did not go to other processes",
		       lost);
	json_array_foreach(*keys, i, key)
		hg_mailbox_withdraw(bulletins->gateway->mailbox, json_string_value(key));
	json_decref(*keys);
	*keys = json_array_size(batch) ? send_to_all(bulletins->gateway, batch) : NULL;
	json_decref(batch);
}

static void *open_bulletins(struct hg_gateway *gateway, struct hg_error *err)
{
	struct bulletins *bulletins = HG_NEW(struct bulletins);

	(void)err;
	bulletins->gateway = gateway;
	bulletins->waiting = json_array();
	pthread_mutex_init(&bulletins->lock, NULL);
	return bulletins;
}

static void begin(void *state)
{
	struct bulletins *bulletins = state;

	uv_timer_init(hg_thread_loop(bulletins->gateway->admin), &bulletins->timer);
	bulletins->timer.data = bulletins;
	uv_timer_start(&bulletins->timer, on_period, PERIOD_MS, PERIOD_MS);
	bulletins->is_started = true;
}

static void start(void *state)
{
	hg_thread_call(((struct bulletins *)state)->gateway->admin, begin, state);
}

/* An old process stops as soon as its last player is banned, and that alert must still go out. */
static void end(void *state)
{
	struct bulletins *bulletins = state;

	if (!bulletins->is_started)
		return;
	on_period(&bulletins->timer);
	uv_close((uv_handle_t *)&bulletins->timer, NULL);
}

static void stop(void *state)
{
	hg_thread_call(((struct bulletins *)state)->gateway->admin, end, state);
}

static void close_bulletins(void *state)
{
	struct bulletins *bulletins = state;

	for (size_t i = 0; i < KEPT_PERIODS; i++)
		json_decref(bulletins->sent_keys[i]);
	json_decref(bulletins->waiting);
	pthread_mutex_destroy(&bulletins->lock);
	free(bulletins);
}

const struct hg_service hg_bulletin_service = {
	.open = open_bulletins, .start = start, .stop = stop, .close = close_bulletins
};
