#include "cli/common/live_source.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "captures/file/pcapng.h"
#include "gateway/services/control/protocol.h"
#include "records/writer.h"
#include "tui/dashboard.h"

enum {
	PUMP_MS = 20,
	IDLE_MS = 250,
	RETRY_MS = 500,
	STATUS_MS = 2000,
	ANSWER_POLL_MS = 20,
	ANSWER_MS = 60000,
	READ_BYTES = 64 << 10,
	ANSWER_BYTES = 1 << 20,
	BLOCK_BYTES = 2 * HG_PCAPNG_SNAP_BYTES,
};

/* The start of a pcapng block, in the byte order of this machine, which is also the gateway's. */
struct block {
	uint32_t type, bytes;
	uint32_t interface, time_high, time_low, data_bytes, original_bytes; /* of a packet */
};

struct live {
	struct hg_source source; /* its fd is the feed's */
	const struct hg_live_options *options;
	uint64_t end_ms, retry_ms;

	struct hg_buf input;
	size_t taken; /* of the input */
	bool has_header;
	struct hg_record_reader reader;
	uint64_t shown, beside;
	bool must_show;

	json_t *orders;      /* the requests that wait, at most HG_MODEL_PLAYERS */
	size_t done, failed; /* since the latest notice */
	char result[200];    /* the first failure among those, or else the latest answer */
	int order_fd;        /* or -1 while no action is under way */
	uint64_t order_deadline_ms;
	struct hg_buf answer;
	bool asks_status;   /* the request under way is no action of the user's */
	uint64_t status_ms; /* when to ask for the players whom the feed lacks, or 0 once there are none */
};

static uint64_t now_ms(void)
{
	return hg_steady_us() / 1000;
}

static bool send_text(int fd, const char *text)
{
	return send(fd, text, strlen(text), MSG_NOSIGNAL) == (ssize_t)strlen(text);
}

/* Takes the request. Returns a non-blocking socket on which it was sent, or -1. */
static int ask(const struct live *live, json_t *request, struct hg_error *err)
{
	const struct hg_live_options *options = live->options;
	int fd = options->path ? hg_control_dial(options->path, err) : hg_control_join(options->gateway, err);

	if (fd >= 0 && !hg_control_send(fd, request, err)) {
		hg_error_prefix(err, "%s", options->title);
		close(fd);
		fd = -1;
	}
	json_decref(request);
	return fd;
}

static bool connect_feed(struct live *live, struct hg_error *err)
{
	live->source.fd =
		ask(live, json_pack("{si ss}", "version", HG_CONTROL_VERSION, "verb", "watch"), err);
	live->retry_ms = now_ms() + RETRY_MS;
	live->must_show = live->shown;
	return live->source.fd >= 0;
}

static void hang_up(struct live *live, const char *why)
{
	snprintf(live->source.warning, sizeof live->source.warning, "%.200s. Reconnecting...", why);
	close(live->source.fd);
	live->source.fd = -1;
	live->input.len = live->taken = 0;
	live->has_header = false;
	hg_record_reader_fini(&live->reader);
	live->reader = (struct hg_record_reader){ 0 };
}

/* The first error of an answer, or else its note. Returns whether the request succeeded. */
static bool tell_answer(struct hg_span line, char *out, size_t size)
{
	json_t *answer = json_loadb((const char *)line.p, line.len, 0, NULL);
	const char *error = json_string_value(json_array_get(json_object_get(answer, "errors"), 0));
	const char *note = json_string_value(json_object_get(answer, "note"));

	if (!error && !note)
		note = answer ? "Done." : "The gateway did not answer";
	snprintf(out, size, "%s", error ? error : note);

	bool ok = answer && !error;

	json_decref(answer);
	return ok;
}

/* HG_MORE if the input has no whole block. */
static enum hg_err take_block(struct live *live, struct hg_model *model)
{
	struct hg_span rest = hg_span_skip(hg_buf_span(&live->input), live->taken);
	struct block block = { 0 };
	struct hg_record record;
	struct hg_error err;

	if (rest.len < offsetof(struct block, interface))
		return HG_MORE;
	memcpy(&block, rest.p, HG_MIN(rest.len, sizeof block));
	if (block.bytes <= offsetof(struct block, interface) || block.bytes > BLOCK_BYTES ||
	    (!live->has_header && block.type != HG_PCAPNG_SECTION))
		return HG_MALFORMED;
	if (rest.len < block.bytes)
		return HG_MORE;
	live->taken += block.bytes;
	if (block.type == HG_PCAPNG_SECTION) {
		live->has_header = true;
		live->source.warning[0] = 0;
		live->status_ms = live->options->path ? now_ms() : 0;
		hg_model_reset(model);
	}
	if (block.type != HG_PCAPNG_PACKET)
		return HG_OK;
	if (sizeof block + block.data_bytes > block.bytes)
		return HG_MALFORMED;

	enum hg_err result =
		hg_record_read(&live->reader, hg_span(rest.p + sizeof block, block.data_bytes),
			       (int64_t)((uint64_t)block.time_high << 32 | block.time_low), &record, &err);

	if (!result)
		hg_model_apply(model, &record);
	return result == HG_MORE ? HG_OK : result;
}

/* A gateway that turns a viewer away answers in JSON, as it does any request. */
static void give_up(struct live *live)
{
	char why[sizeof live->source.warning] = "The gateway's records cannot be read; use its own hygate";

	if (!live->has_header && live->input.p[0] == '{')
		tell_answer(hg_buf_span(&live->input), why, sizeof why);
	hang_up(live, why);
}

/* False if there is nothing for now. */
static bool read_more(struct live *live)
{
	hg_buf_drop(&live->input, live->taken);
	live->taken = 0;

	ssize_t count = read(live->source.fd, hg_buf_reserve(&live->input, READ_BYTES), READ_BYTES);

	if (count < 0 && (errno == EAGAIN || errno == EINTR))
		return false;
	if (count > 0)
		live->input.len += count;
	else
		hang_up(live, "The gateway has gone away");
	return true;
}

/* Returns whether anything came. */
static bool read_feed(struct live *live, struct hg_model *model)
{
	uint64_t until_ms = now_ms() + PUMP_MS;
	int64_t second = model->now_us / 1000000;
	bool changed = false;

	while (live->source.fd >= 0) {
		enum hg_err result = take_block(live, model);

		if (result == HG_MORE && !read_more(live)) {
			hg_model_advance(model, hg_unix_us());
			return changed || model->now_us / 1000000 != second;
		}
		changed = true;
		if (result != HG_OK && result != HG_MORE)
			give_up(live);
		if (now_ms() >= until_ms) {
			live->source.wait_ms = 0;
			break;
		}
	}
	return changed;
}

static void send_wish(struct live *live)
{
	char line[80];

	snprintf(line, sizeof line, "{\"show\":%" PRIu64 "}\n", live->shown);
	if (live->beside)
		snprintf(line, sizeof line, "{\"show\":%" PRIu64 ",\"beside\":%" PRIu64 "}\n", live->shown,
			 live->beside);
	if (live->must_show && live->source.fd >= 0)
		live->must_show = !send_text(live->source.fd, line);
}

static void finish_order(struct live *live, bool ok, const char *result)
{
	struct hg_source *source = &live->source;

	if (!live->failed)
		snprintf(live->result, sizeof live->result, "%.199s", result);
	live->done += ok;
	live->failed += !ok;
	if (json_array_size(live->orders))
		return;
	if (live->done + live->failed == 1)
		snprintf(source->notice, sizeof source->notice, "%s", live->result);
	else
		snprintf(source->notice, sizeof source->notice, "Done for %u of %u players. %s",
			 (unsigned)live->done, (unsigned)(live->done + live->failed),
			 live->failed ? live->result : "");
	live->done = live->failed = 0;
}

/* After a restart the number in a request may be another player's, and the feed's end may be unread. */
static bool is_attached(const struct live *live)
{
	return live->has_header && !poll(&(struct pollfd){ live->source.fd, POLLRDHUP, 0 }, 1, 0);
}

/* Sends the next request, or fails all that wait if there is no gateway. */
static void send_orders(struct live *live)
{
	while (json_array_size(live->orders) && (live->order_fd < 0 || !is_attached(live))) {
		json_t *request = json_incref(json_array_get(live->orders, 0));
		struct hg_error err;

		json_array_remove(live->orders, 0);
		if (!is_attached(live)) {
			json_decref(request);
			finish_order(live, false, "Not done: there is no gateway.");
			continue;
		}
		live->order_fd = ask(live, request, &err);
		live->order_deadline_ms = now_ms() + ANSWER_MS;
		live->source.wait_ms = 0;
		if (live->order_fd < 0)
			finish_order(live, false, err.text);
	}
}

static void ask_status(struct live *live)
{
	struct hg_error ignored;

	if (!live->status_ms || now_ms() < live->status_ms || live->order_fd >= 0 || !is_attached(live))
		return;
	live->order_fd =
		ask(live, json_pack("{si ss}", "version", HG_CONTROL_VERSION, "verb", "status"), &ignored);
	live->asks_status = live->order_fd >= 0;
	live->order_deadline_ms = now_ms() + ANSWER_MS;
	live->status_ms = now_ms() + STATUS_MS;
}

/* The feed has only the newest process's players, and after an upgrade that may be nobody. */
static void note_status(struct live *live)
{
	json_t *answer = json_loadb((const char *)live->answer.p, live->answer.len, 0, NULL);
	json_int_t absent = json_integer_value(
		json_object_get(json_array_get(json_object_get(answer, "rows"), 0), "old_process_players"));

	if (live->has_header && absent) {
		snprintf(live->source.warning, sizeof live->source.warning,
			 "Not shown: %" JSON_INTEGER_FORMAT
			 " online since before the upgrade; see `hygate ctl players`",
			 absent);
	} else if (live->has_header && answer) {
		live->source.warning[0] = 0;
		live->status_ms = 0;
	}
	live->asks_status = false;
	json_decref(answer);
}

/* Returns whether the action is over. */
static bool read_answer(struct live *live)
{
	ssize_t count = read(live->order_fd, hg_buf_reserve(&live->answer, READ_BYTES), READ_BYTES);
	bool may_come = count > 0 || (count < 0 && (errno == EAGAIN || errno == EINTR));

	live->answer.len += HG_MAX(count, 0);
	if (may_come && live->answer.len < ANSWER_BYTES && now_ms() < live->order_deadline_ms) {
		live->source.wait_ms = HG_MIN(live->source.wait_ms, ANSWER_POLL_MS);
		return false;
	}

	char result[sizeof live->result];

	if (live->asks_status)
		note_status(live);
	else
		finish_order(live, tell_answer(hg_buf_span(&live->answer), result, sizeof result), result);
	close(live->order_fd);
	live->order_fd = -1;
	live->answer.len = 0;
	return true;
}

static bool pump(struct hg_source *source, struct hg_model *model)
{
	struct live *live = (struct live *)source;
	struct hg_error err;

	source->wait_ms = IDLE_MS;
	source->has_ended = live->end_ms && now_ms() >= live->end_ms;
	if (source->fd < 0 && now_ms() >= live->retry_ms)
		connect_feed(live, &err);
	send_wish(live);

	bool changed = read_feed(live, model);

	changed |= live->order_fd >= 0 && read_answer(live);
	send_orders(live);
	ask_status(live);
	return changed;
}

static void show(struct hg_source *source, uint64_t player)
{
	struct live *live = (struct live *)source;

	live->shown = player;
	live->must_show = true;
	send_wish(live);
}

static void show_beside(struct hg_source *source, uint64_t player)
{
	struct live *live = (struct live *)source;

	live->beside = player;
	show(source, live->shown);
}

/* Takes the arguments. */
static void queue_order(struct hg_source *source, const char *verb, json_t *args)
{
	struct live *live = (struct live *)source;

	if (!is_attached(live) || json_array_size(live->orders) == HG_MODEL_PLAYERS) {
		snprintf(source->notice, sizeof source->notice, "Not done: %s.",
			 is_attached(live) ? "too many actions are under way" : "there is no gateway");
		json_decref(args);
		return;
	}
	json_array_append_new(live->orders, json_pack("{si ss so}", "version", HG_CONTROL_VERSION, "verb",
						      verb, "args", args));
}

static void act(struct hg_source *source, enum hg_player_action action, uint64_t player, const char *reason)
{
	static const char *const verbs[] = {
		[HG_ACT_KICK] = "kick",           [HG_ACT_MUTE] = "mute",
		[HG_ACT_UNMUTE] = "unmute",       [HG_ACT_BAN] = "ban",
		[HG_ACT_RECORD] = "record start", [HG_ACT_STOP_RECORDING] = "record stop",
		[HG_ACT_DUMP] = "record dump",    [HG_ACT_WARN] = "warn",
		[HG_ACT_TELL] = "tell",
	};
	json_t *args = json_pack("[o]", json_sprintf("#%" PRIu64, player));

	if (reason[0])
		json_array_append_new(args, json_stringn(reason, hg_utf8_valid_bytes(hg_span_of(reason))));
	queue_order(source, verbs[action], args);
}

static void inject(struct hg_source *source, const char *uuid, const char *packet, const char *fields)
{
	queue_order(source, "inject", json_pack("[sss]", uuid, packet, fields));
}

void hg_live_reserve_signals(void)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGWINCH);
	sigaddset(&signals, SIGTSTP);
	pthread_sigmask(SIG_BLOCK, &signals, NULL);
}

bool hg_live_watch(const struct hg_live_options *options, struct hg_error *err)
{
	struct live live = {
		.source = { .pump = pump,
			    .fd = -1,
			    .show = show,
			    .show_beside = show_beside,
			    .act = act,
			    .inject = inject },
		.options = options,
		.end_ms = options->seconds ? now_ms() + options->seconds * 1000 : 0,
		.order_fd = -1,
	};
	struct hg_catalog *catalog = hg_catalog_new(NULL, err);

	if (!catalog)
		return false;
	live.orders = json_array();
	snprintf(live.source.title, sizeof live.source.title, "%s", options->title);

	bool ok = connect_feed(&live, err) && hg_dashboard_run(&live.source, catalog, err);

	if (live.source.fd >= 0)
		close(live.source.fd);
	if (live.order_fd >= 0)
		close(live.order_fd);
	json_decref(live.orders);
	hg_buf_fini(&live.input);
	hg_buf_fini(&live.answer);
	hg_record_reader_fini(&live.reader);
	hg_catalog_free(catalog);
	return ok;
}
