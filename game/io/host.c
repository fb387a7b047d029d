#include "game/io/host.h"

/* A tick is no whole number of milliseconds, so each is set from the start time. */
static void on_timer(uv_timer_t *timer)
{
	struct hg_host *host = timer->data;
	uint64_t elapsed_ms = uv_now(timer->loop) - host->started_ms;
	uint64_t next = elapsed_ms * HG_TICKS_PER_S / 1000 + 1;
	uint64_t next_ms = (next * 1000 + HG_TICKS_PER_S - 1) / HG_TICKS_PER_S;

	uv_timer_start(timer, on_timer, next_ms - elapsed_ms, 0);
	host->ticks++;
	host->tick(host->user);
}

bool hg_host_init(struct hg_host *host, uv_loop_t *loop, struct hg_secrets secrets, void (*tick)(void *user),
		  void *user, struct hg_error *err)
{
	*host = (struct hg_host){ .certificate = hg_certificate_new(err), .tick = tick, .user = user };
	if (!host->certificate)
		return false;
	host->net = hg_net_new(
		loop, &(struct hg_net_options){ .certificate = host->certificate, .secrets = secrets }, err);
	if (!host->net) {
		hg_certificate_free(host->certificate);
		return false;
	}
	hg_builder_init(&host->builder);
	uv_update_time(loop);
	host->started_ms = uv_now(loop);
	uv_timer_init(loop, &host->timer);
	host->timer.data = host;
	uv_timer_start(&host->timer, on_timer, 0, 0);
	return true;
}

void hg_host_stop(struct hg_host *host)
{
	uv_close((uv_handle_t *)&host->timer, NULL);
	hg_net_close(host->net);
}

void hg_host_fini(struct hg_host *host)
{
	hg_builder_fini(&host->builder);
	hg_certificate_free(host->certificate);
}
