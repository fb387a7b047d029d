/* `/hg`, which gives the control verbs in chat. A worker only queues the line. The admin thread carries it
 * out, and sends the answer back. */
#include "gateway/service.h"

#include "base/alloc.h"
#include "filters/rules/quota.h"
#include "gateway/services/commands/command.h"
#include "gateway/services/commands/compose.h"
#include "gateway/services/control/answers.h"
#include "gateway/services/control/order.h"

enum {
	LINE_BYTES = 4096,
	ANSWER_LINES = 100,
	/* Other players get a small share of the queue, so that they cannot crowd the staff out. */
	WAITING_LINES = 128,
	WAITING_PLAYER_LINES = 16,
	QUOTA_US = 10000000,
	STAFF_QUOTA = 100,
	PLAYER_QUOTA = 10,
};

struct queue {
	struct hg_gateway *gateway;
	atomic_size_t waiting;
	bool is_running; /* the admin thread's */
};

struct line {
	struct queue *queue;
	struct hg_online player;
	char *text;
	struct hg_order *order; /* once it has begun */
};

/* Answering */

static void add_sentence(struct hg_buf *out, const char *prefix, const char *text)
{
	if (!text)
		return;
	hg_buf_printf(out, "%s", prefix);
	hg_text_escape(out, hg_span_of(text));
	hg_buf_printf(out, "\n");
}

static void add_help(struct hg_buf *out, enum hg_staff_role role)
{
	for (const struct hg_verb *verb = hg_verbs; verb->name; verb++)
		if (hg_verb_allows(verb, role))
			hg_buf_printf(out, "/hg %s%s%s: %s\n", verb->name, verb->usage[0] ? " " : "",
				      verb->usage, verb->summary);
}

/* Ends the order. */
static void add_outcome(struct hg_buf *out, struct hg_order *order)
{
	const struct hg_verb *verb = order->request.verb;
	json_t *answer = hg_order_end(order), *error;
	size_t i;

	json_array_foreach(json_object_get(answer, "errors"), i, error)
		add_sentence(out, "/hg: ", json_string_value(error));
	if (verb)
		hg_add_answer(out, verb->name, json_object_get(answer, "rows"));
	add_sentence(out, "", json_string_value(json_object_get(answer, "note")));
	add_sentence(out, "", json_string_value(json_object_get(answer, "warning")));
	json_decref(answer);
}

/* It either begins an order, or gives the whole answer. */
static void begin_line(struct hg_buf *out, struct line *line)
{
	struct hg_gateway *gateway = line->queue->gateway;
	struct hg_error err;

	if (!line->text[0] || !strcasecmp(line->text, "help")) {
		add_help(out, hg_online_role(gateway, &line->player));
		return;
	}

	json_t *request = hg_chat_request_compose(line->text, &err);

	if (request)
		line->order = hg_order_begin_in_chat(gateway, &line->player, request);
	else
		add_sentence(out, "/hg: ", err.text);
	json_decref(request);
}

static void tell_lines(struct hg_session *session, void *answer)
{
	struct hg_span rest = hg_buf_span(answer), part;
	char text[HG_NOTICE_BYTES];

	for (size_t i = 0; i < ANSWER_LINES && hg_text_split(&rest, '\n', &part); i++) {
		hg_text_copy(text, sizeof text, part);
		hg_conn_tell(hg_session_conn(session), text);
	}
	if (rest.len)
		hg_conn_tell(hg_session_conn(session), "The rest of the answer is too long for chat.");
}

/* A long order is done in parts, one for each turn of the loop, so that other requests come in between. */
static void carry_out(void *arg)
{
	struct line *line = arg;
	struct hg_gateway *gateway = line->queue->gateway;
	bool is_running = line->queue->is_running;
	struct hg_buf answer = { 0 };

	if (is_running && line->order)
		line->order->request.verb->run(line->order);
	else if (is_running)
		begin_line(&answer, line);
	if (is_running && line->order && line->order->resume_at) {
		hg_thread_post(gateway->admin, carry_out, line);
		return;
	}
	if (line->order)
		add_outcome(&answer, line->order);
	if (is_running)
		hg_visit_connection(gateway, line->player.conn_id, tell_lines, &answer);
	line->queue->waiting--;
	hg_buf_fini(&answer);
	free(line->text);
	free(line);
}

/* The command */

static bool is_offered(struct hg_gateway *gateway, const struct hg_conn *conn)
{
	(void)conn;
	return gateway->auth && hg_staff_count(gateway->staff);
}

/* Returns what to tell the player, or NULL once the line has a place in the queue. */
static const char *reserve_place(struct queue *queue, struct hg_conn *conn)
{
	bool is_staff = hg_staff_role_of(queue->gateway->staff, conn->uuid);

	if (!hg_quota_take_for_player(conn, (uintptr_t)queue + is_staff,
				      is_staff ? STAFF_QUOTA : PLAYER_QUOTA, QUOTA_US))
		return "/hg: too many commands; wait a few seconds";
	if (queue->waiting++ < (is_staff ? WAITING_LINES : WAITING_PLAYER_LINES))
		return NULL;
	queue->waiting--;
	return "/hg: the gateway is busy; try again in a moment";
}

static bool run(struct hg_gateway *gateway, struct hg_conn *conn, struct hg_span arguments)
{
	struct queue *queue = hg_service_state(gateway, &hg_staff_command_service);
	const char *refusal = arguments.len > LINE_BYTES || hg_span_contains(arguments, hg_span("", 1))
				      ? "/hg: that line is too long, or is no text"
				      : reserve_place(queue, conn);

	if (refusal) {
		hg_conn_tell(conn, refusal);
		return true;
	}

	struct line *line = HG_NEW(struct line);

	arguments = hg_text_trim(arguments);
	*line = (struct line){ queue, hg_online_of_conn(conn), hg_format("%.*s", HG_SPAN_ARG(arguments)),
			       NULL };
	hg_thread_post(gateway->admin, carry_out, line);
	return true;
}

/* Verbs of two words are neighbours in the table, and share one value. */
static void list_verbs(struct hg_gateway *gateway, const struct hg_conn *conn, json_t *values)
{
	enum hg_staff_role role = hg_staff_role_of(gateway->staff, conn->uuid);
	struct hg_span last = { 0 };

	for (const struct hg_verb *verb = hg_verbs; verb->name; verb++) {
		struct hg_span first = hg_span(verb->name, strcspn(verb->name, " "));

		if (hg_verb_allows(verb, role) && !hg_span_equal(first, last)) {
			json_array_append_new(values, json_stringn(verb->name, first.len));
			last = first;
		}
	}
}

const struct hg_game_command hg_staff_command = {
	.name = "hg",
	.description = "Report a player, or moderate",
	.usage = "/hg <verb> ...",
	.argument = "verb",
	.is_offered = is_offered,
	.run = run,
	.list_values = list_verbs,
};

/* The queue's life */

static void *open_queue(struct hg_gateway *gateway, struct hg_error *err)
{
	struct queue *queue = HG_NEW(struct queue);

	(void)err;
	queue->gateway = gateway;
	return queue;
}

static void begin(void *queue)
{
	((struct queue *)queue)->is_running = true;
}

static void end(void *queue)
{
	((struct queue *)queue)->is_running = false;
}

static void start(void *queue)
{
	hg_thread_call(((struct queue *)queue)->gateway->admin, begin, queue);
}

static void stop(void *queue)
{
	hg_thread_call(((struct queue *)queue)->gateway->admin, end, queue);
}

const struct hg_service hg_staff_command_service = {
	.open = open_queue, .start = start, .stop = stop, .close = free
};
