#include "gateway/plugin_port.h"

#include "base/alloc.h"
#include "base/clock.h"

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

static uint64_t now_ms(void *user)
{
	(void)user;
	return hg_steady_us() / 1000;
}

static void on_timer(uv_timer_t *timer)
{
	struct hg_worker *worker = timer->data;

	if (worker->plugins)
		hg_plugin_host_tick(worker->plugins);
}

/* Never 0, which would let a timer that sets itself again keep the loop from its sockets. */
static void wake_after(void *user, uint64_t ms)
{
	uv_timer_t *timer = &((struct hg_worker *)user)->plugin_timer;

	uv_update_time(timer->loop); /* the loop's time is from before the timers ran */
	uv_timer_start(timer, on_timer, HG_MAX(ms, 1), 0);
}

static void deliver(void *arg)
{
	struct hg_worker *worker = ((struct delivery *)arg)->worker;
	struct message *message = ((struct delivery *)arg)->message;

	if (worker->plugins)
		hg_plugin_host_receive(worker->plugins, message->bytes);
	if (--message->readers)
		return;
	worker->gateway->plugin_messages--;
	worker->gateway->plugin_message_bytes -= message->bytes.len;
	free(message);
}

static bool broadcast(void *user, struct hg_span bytes)
{
	struct hg_gateway *gateway = ((struct hg_worker *)user)->gateway;
	size_t count = gateway->worker_count;

	if (gateway->stopping || gateway->plugin_messages >= MAX_MESSAGES ||
	    gateway->plugin_message_bytes + bytes.len > MESSAGE_BYTES)
		return false;
	gateway->plugin_messages++;
	gateway->plugin_message_bytes += bytes.len;

	struct message *message = hg_alloc(1, sizeof *message + count * sizeof(struct delivery) + bytes.len);

	message->bytes = hg_span(memcpy(message->deliveries + count, bytes.p, bytes.len), bytes.len);
	message->readers = count;
	for (size_t i = 0; i < count; i++) {
		message->deliveries[i] = (struct delivery){ message, &gateway->workers[i] };
		hg_thread_post(gateway->workers[i].thread, deliver, &message->deliveries[i]);
	}
	return true;
}

void hg_plugin_port_open(struct hg_worker *worker, struct hg_problems *problems)
{
	struct hg_gateway *gateway = worker->gateway;

	worker->outside = (struct hg_plugin_outside){
		.worker = worker - gateway->workers,
		.worker_count = gateway->worker_count,
		.now_ms = now_ms,
		.wake_after = wake_after,
		.broadcast = broadcast,
		.user = worker,
	};
	uv_timer_init(hg_thread_loop(worker->thread), &worker->plugin_timer);
	worker->plugin_timer.data = worker;
	worker->plugins = hg_plugin_host_new(gateway->plugins, worker->inspector, &worker->outside, problems);
}

void hg_plugin_port_close(struct hg_worker *worker)
{
	hg_plugin_host_free(worker->plugins);
	worker->plugins = NULL;
	uv_close((uv_handle_t *)&worker->plugin_timer, NULL);
}
