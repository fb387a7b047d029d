#include "tests/support/captures/studio.h"

#include <assert.h>
#include <errno.h>

enum { JOIN_MS = 20000, GOODBYE_MS = 300 };

static void close_down(struct hg_studio *studio)
{
	if (studio->crowd)
		hg_bot_pool_stop(studio->crowd);
	if (studio->server)
		hg_sim_server_stop(studio->server);
	for (size_t i = 0; i < studio->bot_count; i++)
		hg_wiretap_close(studio->taps[i]);
	uv_run(&studio->loop, UV_RUN_DEFAULT);
	if (studio->crowd)
		hg_bot_pool_free(studio->crowd);
	if (studio->server)
		hg_sim_server_free(studio->server);
	uv_loop_close(&studio->loop);
	hg_reel_fini(&studio->reel);
}

bool hg_studio_init(struct hg_studio *studio, const struct hg_sim_options *world, FILE *capture,
		    struct hg_error *err)
{
	struct hg_sim_options options = *world;

	*studio = (struct hg_studio){ .seed = world->seed };

	int failure = uv_loop_init(&studio->loop);

	if (failure)
		return hg_fail(err, "cannot make an event loop: %s", uv_strerror(failure));
	hg_reel_init(&studio->reel, capture);
	/* The server knows each secret before a packet that needs it passes a tap. A bot does not. */
	options.secrets = (struct hg_secrets){ hg_reel_secret, &studio->reel };
	studio->server = hg_sim_server_new(&studio->loop, &options, err);
	studio->crowd = studio->server ? hg_bot_pool_new(&studio->loop, err) : NULL;
	if (studio->crowd)
		return true;
	close_down(studio);
	return false;
}

static bool went_well(const struct hg_studio *studio, struct hg_error *err)
{
	const struct hg_violations *violations = &hg_sim_server_totals(studio->server)->violations;

	if (violations->count)
		return hg_fail(err, "%s", violations->first.text);
	for (size_t i = 0; i < studio->bot_count; i++) {
		const struct hg_bot_totals *totals = hg_bot_totals(studio->bots[i]);

		if (totals->violations.count)
			return hg_fail(err, "%s", totals->violations.first.text);
		if (*totals->ending.text)
			return hg_fail(err, "%s: %s", hg_bot_name(studio->bots[i]), totals->ending.text);
	}
	if (fflush(studio->reel.file) || ferror(studio->reel.file))
		return hg_fail(err, "cannot write the capture: %s", strerror(errno));
	return true;
}

bool hg_studio_fini(struct hg_studio *studio, struct hg_error *err)
{
	for (size_t i = 0; i < studio->bot_count; i++)
		hg_bot_leave(studio->bots[i]);
	hg_studio_play(studio, GOODBYE_MS);

	bool ok = went_well(studio, err);

	close_down(studio);
	return ok;
}

struct hg_bot *hg_studio_join(struct hg_studio *studio, struct hg_bot_options options, struct hg_error *err)
{
	size_t index = studio->bot_count;

	assert(index < HG_REEL_MAX_CLIENTS);
	studio->taps[index] = hg_wiretap_new(&studio->loop, hg_sim_server_url(studio->server), &studio->reel,
					     index + 1, err);
	if (!studio->taps[index])
		return NULL;
	options.url = *hg_wiretap_url(studio->taps[index]);
	options.seed = studio->seed;

	struct hg_bot *bot = studio->bots[studio->bot_count++] = hg_bot_pool_add(studio->crowd, &options);

	for (uint64_t end_ms = uv_now(&studio->loop) + JOIN_MS; !hg_bot_is_playing(bot);) {
		if (!hg_bot_endpoint(bot)->link || uv_now(&studio->loop) > end_ms) {
			hg_error_set(err, "%s could not join: %s", options.name,
				     hg_bot_endpoint(bot)->link ? "timed out"
								: hg_bot_totals(bot)->ending.text);
			return NULL;
		}
		uv_run(&studio->loop, UV_RUN_ONCE);
	}
	return bot;
}

/* The server's ticks keep the loop from waiting long. */
void hg_studio_play(struct hg_studio *studio, uint64_t ms)
{
	for (uint64_t end_ms = uv_now(&studio->loop) + ms; uv_now(&studio->loop) < end_ms;)
		uv_run(&studio->loop, UV_RUN_ONCE);
}
