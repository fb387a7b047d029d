#include "gateway/plugin_port.h"

#include "base/alloc.h"
#include "filters/plugin/message.h"
#include "gateway/services/bulletins.h"
#include "gateway/services/stored.h"
#include "gateway/worker.h"

enum { MAX_MESSAGES = 1024, MESSAGE_BYTES = 16 << 20 };

/* One allocation serves all workers, and the last to take it frees it. */
struct message {
	struct hg_span bytes;
	atomic_size_t readers;
	struct delivery {
		struct message *message;
		struct hg_worker *worker;
	} deliveries[];
};

static uint64_t now_ms(void *worker)
{
	return hg_timers_now_ms(&((struct hg_worker *)worker)->timers);
}

static void on_timer(void *worker)
{
	struct hg_plugin_host *host = ((struct hg_worker *)worker)->plugins.host;

	if (host)
		hg_plugin_host_tick(host);
}

static void wake_after(void *user, uint64_t ms)
{
	struct hg_worker *worker = user;

	hg_timer_start(&worker->plugins.timer, &worker->timers, ms, on_timer, worker);
}

static void deliver(void *arg)
{
	struct hg_worker *worker = ((struct delivery *)arg)->worker;
	struct message *message = ((struct delivery *)arg)->message;

	if (worker->plugins.host)
		hg_plugin_host_receive(worker->plugins.host, message->bytes);
	if (--message->readers)
		return;
	worker->gateway->plugin_bus.messages--;
	worker->gateway->plugin_bus.bytes -= message->bytes.len;
	free(message);
}

static bool broadcast(void *user, struct hg_span bytes)
{
	struct hg_gateway *gateway = ((struct hg_worker *)user)->gateway;
	size_t count = gateway->worker_count;

	if (gateway->plugin_bus.is_closed || gateway->plugin_bus.messages >= MAX_MESSAGES ||
	    gateway->plugin_bus.bytes + bytes.len > MESSAGE_BYTES)
		return false;
	gateway->plugin_bus.messages++;
	gateway->plugin_bus.bytes += bytes.len;

	struct message *message = hg_alloc(1, sizeof *message + count * sizeof(struct delivery) + bytes.len);

	message->bytes = hg_span(memcpy(message->deliveries + count, bytes.p, bytes.len), bytes.len);
	message->readers = count;
	for (size_t i = 0; i < count; i++) {
		message->deliveries[i] = (struct delivery){ message, &gateway->workers[i] };
		hg_thread_post(gateway->workers[i].thread, deliver, &message->deliveries[i]);
	}

	/* What is for everyone stays here, since each process runs the timers that send such things. */
	struct hg_span line;
	const char *player = hg_plugin_message_addressee(bytes, &line);

	if (player)
		hg_bulletins_post_line(gateway, player, line);
	return true;
}

static const struct hg_words *words(void *worker, const char *name)
{
	return hg_rules_words(((struct hg_worker *)worker)->sessions.generation->rules, name);
}

static json_t *load(void *worker, const char *plugin, const char *key)
{
	return hg_stored_get(((struct hg_worker *)worker)->gateway, plugin, key);
}

static bool store(void *worker, const char *plugin, const char *key, json_t *value, struct hg_error *err)
{
	return hg_stored_put(((struct hg_worker *)worker)->gateway, plugin, key, value, err);
}

/* A player who is there already stays, or a script that moves everyone who joins would never let them arrive.
 */
static bool move(struct hg_conn *conn, const char *name, struct hg_error *err)
{
	struct hg_session *session = hg_session_of(conn);

	if (!session)
		return hg_fail(err, "the player has left");

	const struct hg_backend *backend =
		hg_backend_find(hg_session_backends(session), hg_span_of(name), err);

	if (backend && !strcmp(backend->name, conn->backend) && hg_session_state(session) < HG_SESSION_HELD)
		return true;
	return backend && hg_session_move(session, backend, err);
}

void hg_plugin_port_open(struct hg_worker *worker, struct hg_problems *problems)
{
	struct hg_gateway *gateway = worker->gateway;

	worker->plugins.outside = (struct hg_plugin_outside){
		.worker = worker - gateway->workers,
		.worker_count = gateway->worker_count,
		.now_ms = now_ms,
		.wake_after = wake_after,
		.broadcast = broadcast,
		.user = worker,
		.words = words,
		.load = load,
		.store = store,
		.move = move,
	};
	worker->plugins.host =
		hg_plugin_host_new(gateway->plugins, worker->inspector, &worker->plugins.outside, problems);
}

void hg_plugin_port_close(struct hg_worker *worker)
{
	hg_plugin_host_free(worker->plugins.host);
	worker->plugins.host = NULL;
	hg_timer_stop(&worker->plugins.timer);
}
