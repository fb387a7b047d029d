#include "sim/guest.h"

#include "decoders/text/summary.h"

enum { CUE_MS = 10 };

/* The stand-in server sends a player's line as a translation, which only a client can put together. */
static void add_line(struct hg_view message, struct hg_buf *out)
{
	struct hg_span name = { 0 }, said = { 0 };

	for (struct hg_iter it = hg_view_iter(hg_view_get(message, "params")); hg_iter_next(&it);) {
		struct hg_span key = hg_view_bytes(it.key),
			       value = hg_view_bytes(hg_view_get(it.value, "value"));

		name = hg_span_is(key, "username") ? value : name;
		said = hg_span_is(key, "message") ? value : said;
	}
	if (name.len && said.len)
		hg_buf_printf(out, "%.*s: %.*s", HG_SPAN_ARG(name), HG_SPAN_ARG(said));
	else
		hg_message_text(message, HG_GUEST_LINE_BYTES, out);
}

static void on_packet(void *user, const struct hg_arrival *in)
{
	struct hg_guest *guest = user;
	struct hg_buf line = { 0 };

	if (!in->packet || in->packet->role != HG_ROLE_SERVER_MESSAGE)
		return;
	add_line(hg_view_get(in->view, "message"), &line);
	guest->tell(HG_GUEST_HEARD, hg_buf_span(&line));
	guest->awaits_answer = false;
	hg_buf_fini(&line);
}

/* False once there is nothing left to do. */
static bool step(struct hg_guest *guest, uint64_t now_ms)
{
	if (!hg_bot_endpoint(guest->bot)->link)
		return false;
	if (!guest->joined && !hg_bot_is_playing(guest->bot)) {
		guest->timed_out = now_ms >= guest->deadline_ms;
		return !guest->timed_out;
	}
	if (!guest->joined)
		guest->tell(HG_GUEST_JOINED, hg_span_of(hg_bot_name(guest->bot)));
	guest->joined = true;
	if (!guest->line_count || (guest->awaits_answer && now_ms < guest->deadline_ms))
		return true;
	if (guest->awaits_answer)
		guest->tell(HG_GUEST_UNANSWERED, hg_span_of(guest->lines[guest->said - 1]));
	if (guest->said == guest->line_count)
		return false;
	guest->tell(HG_GUEST_SAID, hg_span_of(guest->lines[guest->said]));
	hg_bot_say(guest->bot, guest->lines[guest->said++]);
	guest->awaits_answer = true;
	guest->deadline_ms = now_ms + 1000 * HG_GUEST_ANSWER_S;
	return true;
}

static void on_cue(uv_timer_t *timer)
{
	if (step(timer->data, uv_now(timer->loop)))
		return;
	uv_timer_stop(timer);
	uv_stop(timer->loop);
}

bool hg_guest_start(struct hg_guest *guest, uv_loop_t *loop, struct hg_bot_options options,
		    struct hg_error *err)
{
	static const struct hg_endpoint_events events = { .packet = on_packet };

	guest->crowd = hg_crowd_new(loop, err);
	if (!guest->crowd)
		return false;
	options.reticent = true;
	guest->bot = hg_crowd_add(guest->crowd, &options);
	hg_bot_endpoint(guest->bot)->tap = (struct hg_listening){ &events, guest };
	guest->deadline_ms = uv_now(loop) + 1000 * HG_GUEST_JOIN_S;
	uv_timer_init(loop, &guest->timer);
	guest->timer.data = guest;
	uv_timer_start(&guest->timer, on_cue, CUE_MS, CUE_MS);
	return true;
}

bool hg_guest_stop(struct hg_guest *guest, struct hg_error *err)
{
	const char *ending = hg_bot_totals(guest->bot)->ending.text;

	uv_close((uv_handle_t *)&guest->timer, NULL);
	hg_crowd_stop(guest->crowd);
	if (guest->timed_out)
		return hg_fail(err, "not in the world after %d s", HG_GUEST_JOIN_S);
	return !*ending || hg_fail(err, "%s", ending);
}

void hg_guest_fini(struct hg_guest *guest)
{
	hg_crowd_free(guest->crowd);
}
