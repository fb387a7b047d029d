#include "sim/bots/chat_bot.h"

#include "game/message.h"

enum { STEP_MS = 10 };

static void on_packet(void *user, const struct hg_arrival *in)
{
	struct hg_chat_bot *chat = user;
	struct hg_buf line = { 0 };

	if (!in->packet || in->packet->role != HG_ROLE_SERVER_MESSAGE)
		return;
	hg_message_text(hg_view_get(in->view, "message"), HG_CHAT_BOT_LINE_BYTES, &line);
	chat->tell(HG_CHAT_BOT_HEARD, hg_buf_span(&line));
	chat->awaits_answer = false;
	hg_buf_fini(&line);
}

/* False once there is nothing left to do. */
static bool step(struct hg_chat_bot *chat, uint64_t now_ms)
{
	if (!hg_bot_is_online(chat->bot))
		return false;
	/* A move answers the line that caused it, and is a join of its own. */
	if (chat->joined &&
	    (!hg_bot_is_playing(chat->bot) || chat->moves != hg_bot_totals(chat->bot)->moves)) {
		chat->joined = chat->awaits_answer = false;
		chat->deadline_ms = now_ms + 1000 * HG_CHAT_BOT_JOIN_S;
	}
	chat->moves = hg_bot_totals(chat->bot)->moves;
	if (!chat->joined && !hg_bot_is_playing(chat->bot)) {
		chat->timed_out = now_ms >= chat->deadline_ms;
		return !chat->timed_out;
	}
	if (!chat->joined)
		chat->tell(HG_CHAT_BOT_JOINED, hg_span_of(hg_bot_name(chat->bot)));
	chat->joined = true;
	if (!chat->line_count || (chat->awaits_answer && now_ms < chat->deadline_ms))
		return true;
	if (chat->awaits_answer)
		chat->tell(HG_CHAT_BOT_UNANSWERED, hg_span_of(chat->lines[chat->said - 1]));
	if (chat->said == chat->line_count)
		return false;
	chat->tell(HG_CHAT_BOT_SAID, hg_span_of(chat->lines[chat->said]));
	hg_bot_say(chat->bot, chat->lines[chat->said++]);
	chat->awaits_answer = true;
	chat->deadline_ms = now_ms + 1000 * HG_CHAT_BOT_ANSWER_S;
	return true;
}

static void on_timer(uv_timer_t *timer)
{
	if (step(timer->data, uv_now(timer->loop)))
		return;
	uv_timer_stop(timer);
	uv_stop(timer->loop);
}

bool hg_chat_bot_start(struct hg_chat_bot *chat, uv_loop_t *loop, struct hg_bot_options options,
		       struct hg_error *err)
{
	static const struct hg_endpoint_events events = { .packet = on_packet };

	chat->pool = hg_bot_pool_new(loop, err);
	if (!chat->pool)
		return false;
	options.no_chat = options.follows_referrals = true;
	chat->bot = hg_bot_pool_add(chat->pool, &options);
	hg_bot_endpoint(chat->bot)->tap = (struct hg_endpoint_observer){ &events, chat };
	chat->deadline_ms = uv_now(loop) + 1000 * HG_CHAT_BOT_JOIN_S;
	uv_timer_init(loop, &chat->timer);
	chat->timer.data = chat;
	uv_timer_start(&chat->timer, on_timer, STEP_MS, STEP_MS);
	return true;
}

bool hg_chat_bot_stop(struct hg_chat_bot *chat, struct hg_error *err)
{
	const char *ending = hg_bot_totals(chat->bot)->ending.text;

	uv_close((uv_handle_t *)&chat->timer, NULL);
	hg_bot_pool_stop(chat->pool);
	if (chat->timed_out)
		return hg_fail(err, "not in the world after %d s", HG_CHAT_BOT_JOIN_S);
	return !*ending || hg_fail(err, "%s", ending);
}

void hg_chat_bot_fini(struct hg_chat_bot *chat)
{
	hg_bot_pool_free(chat->pool);
}
