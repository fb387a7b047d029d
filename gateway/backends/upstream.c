#include "gateway/backends/upstream.h"

#include <stdio.h>

#include "base/alloc.h"
#include "decoders/stream.h"
#include "gateway/backends/close_reason.h"
#include "net/net.h"

#define INSECURE_HINT "does it run with --auth-mode insecure?"

struct hg_upstream {
	struct hg_upstream_options options;
	enum { LOGGING_IN, READY, CLOSED } state;
	bool is_reached; /* the handshake has finished */
	struct hg_url url;
	char *password;        /* or NULL */
	char password_key[64]; /* its name in the configuration */
	bool may_be_open;
	struct hg_link *link; /* NULL once it has closed */

	struct hg_client client;
	enum hg_client_result result; /* of the last packet that the client took */
	struct hg_framer framer;
	struct hg_buf refusal;
	struct hg_error fault; /* why the login cannot go on, or empty */
	struct hg_timer timer; /* a step's deadline, or the wait before it is freed */
};

static void free_upstream(void *user)
{
	struct hg_upstream *upstream = user;

	hg_framer_fini(&upstream->framer);
	hg_buf_fini(&upstream->refusal);
	free(upstream->password);
	free(upstream);
}

/* The memory stays until the next turn, since one of its own events may be further up the stack. */
void hg_upstream_close(struct hg_upstream *upstream, const struct hg_close *close)
{
	if (!upstream)
		return;
	if (upstream->link)
		hg_link_close(upstream->link, close);
	upstream->state = CLOSED;
	hg_timer_start(&upstream->timer, upstream->options.dialer->timers, 0, free_upstream, upstream);
}

struct hg_link *hg_upstream_link(const struct hg_upstream *upstream)
{
	return upstream->link;
}

const struct hg_client *hg_upstream_client(const struct hg_upstream *upstream)
{
	return &upstream->client;
}

struct hg_span hg_upstream_certificate(const struct hg_upstream *upstream)
{
	return upstream && upstream->link ? hg_link_peer_certificate(upstream->link) : hg_span(NULL, 0);
}

struct hg_span hg_upstream_refusal(const struct hg_upstream *upstream)
{
	return hg_buf_span(&upstream->refusal);
}

static void lose(struct hg_upstream *upstream, int kind, const struct hg_close *close)
{
	struct hg_upstream_loss loss = { kind, &upstream->url, close, upstream->fault.text,
					 upstream->result };

	hg_upstream_close(upstream, &(struct hg_close){ .kind = HG_CLOSE_APPLICATION });
	upstream->options.events->lost(upstream->options.user, &loss);
}

/* The login */

static void on_timer(void *user)
{
	struct hg_upstream *upstream = user;

	if (upstream->fault.text[0]) {
		lose(upstream, HG_UPSTREAM_MISCONFIGURED, NULL);
		return;
	}
	hg_error_set(&upstream->fault, "no answer from the server in time");
	lose(upstream, HG_UPSTREAM_TIMED_OUT, NULL);
}

/* A fault is reported from the timer, so that no event comes from inside hg_upstream_open(). */
static void await_answer(struct hg_upstream *upstream)
{
	hg_timer_start(&upstream->timer, upstream->options.dialer->timers,
		       upstream->fault.text[0] ? 0 : HG_LOGIN_STEP_MS, on_timer, upstream);
}

static void send_packet(void *user, const struct hg_packet_type *type, const struct hg_value *value)
{
	struct hg_upstream *upstream = user;
	struct hg_buf frame = { 0 };

	if (hg_codec_frame_value(upstream->options.dialer->codec, type, value, &frame, &upstream->fault))
		hg_link_write(upstream->link, HG_STREAM_DEFAULT, hg_buf_span(&frame));
	else
		hg_error_prefix(&upstream->fault, "cannot send %s", type->name);
	hg_buf_fini(&frame);
}

static void become_ready(struct hg_upstream *upstream)
{
	upstream->state = READY;
	hg_timer_stop(&upstream->timer);
	upstream->options.events->ready(upstream->options.user);
}

static bool is_guarded(struct hg_upstream *upstream)
{
	struct hg_dialer *dialer = upstream->options.dialer;
	char url[HG_URL_TEXT_BYTES];

	if (upstream->client.was_challenged || upstream->may_be_open ||
	    hg_exposure_is_private(&dialer->exposure, upstream->url.scheme, hg_link_peer(upstream->link),
				   hg_timers_now_ms(dialer->timers)))
		return true;
	hg_conn_log(
		upstream->options.conn, HG_ERROR,
		"THE SERVER IS OPEN, so players are refused: %s asks for no password, and anyone who can "
		"reach "
		"it can be any player. Set Password in its config.json and the same in %s; "
		"or start it on this machine with --bind 127.0.0.1:PORT; or, if a firewall guards it, set "
		"auth.allow_open_backend = true",
		hg_url_format(&upstream->url, url), upstream->password_key);
	return hg_fail(&upstream->fault, "the server asks for no password");
}

/* A server that wants a token says so in its first answer. */
static void log_refusal(struct hg_upstream *upstream)
{
	const struct hg_client *client = &upstream->client;
	bool asks_for_options = client->options.schema->by_role[HG_ROLE_INSECURE_OPTIONS];
	bool is_first = client->stage ==
			(asks_for_options ? HG_CLIENT_AWAITS_OPTIONS_REQUEST : HG_CLIENT_AWAITS_ACCEPT);

	hg_conn_log(upstream->options.conn, HG_WARNING, "the server refused the login (%s)%s",
		    hg_buf_text(&upstream->refusal), is_first ? "; " INSECURE_HINT : "");
}

/* Absent if it does not decode. */
static struct hg_view decode(struct hg_codec *codec, const struct hg_packet_type *type, struct hg_span body,
			     struct hg_error *err)
{
	struct hg_view view = { 0 };
	struct hg_span payload;

	if (type && hg_type_is_known(type->type, err) &&
	    !hg_codec_inflate(codec, type, body, HG_LOGIN_FRAME_BYTES, &payload, err) &&
	    !hg_codec_check(codec, type->type, payload, &view, err))
		return view;
	return (struct hg_view){ 0 };
}

/* A server that turns the probe away for a reason of its own, such as a whitelist, is up. */
static void end_probe(struct hg_upstream *upstream, const struct hg_packet_type *type, struct hg_view view)
{
	const char *outage = type && hg_role_is_disconnect(type->role)
				     ? hg_close_reason_outage(hg_view_get(view, "reason"))
				     : NULL;

	if (outage)
		hg_error_set(&upstream->fault, "%s", outage);
	else
		become_ready(upstream);
}

static void take_frame(struct hg_upstream *upstream, const struct hg_frame *frame)
{
	const struct hg_packet_type *type = hg_schema_packet(upstream->client.options.schema, frame->id);
	const char *name = type ? type->name : "packet";
	struct hg_error why = { "it has not the fields that the login needs" }, *fault = &upstream->fault;
	struct hg_view view = decode(upstream->options.dialer->codec, type, frame->body, &why);

	if (!upstream->options.conn) {
		end_probe(upstream, type, view);
		return;
	}

	enum hg_client_result result = hg_client_take(&upstream->client, type, view);

	upstream->result = result;
	if (result == HG_CLIENT_DISCONNECTED)
		hg_close_reason_read(view, &upstream->refusal);
	else if (result == HG_CLIENT_REFERRED)
		hg_buf_printf(&upstream->refusal, "it refers players to another server");
	if (result == HG_CLIENT_DISCONNECTED && !hg_close_reason_outage(hg_view_get(view, "reason")))
		log_refusal(upstream);
	if (result == HG_CLIENT_DISCONNECTED || result == HG_CLIENT_REFERRED) {
		become_ready(upstream);
		if (upstream->state == READY)
			upstream->options.events->data(upstream->options.user, HG_STREAM_DEFAULT,
						       frame->whole);
		return;
	}
	if (result == HG_CLIENT_NEEDS_PASSWORD)
		hg_error_set(fault, "the server asks for a password; set %s", upstream->password_key);
	else if (result == HG_CLIENT_WRONG_PASSWORD)
		hg_error_set(fault, "the server does not take %s", upstream->password_key);
	else if (result == HG_CLIENT_UNSUPPORTED)
		hg_error_set(fault, "the login needs %s, but %s", name, why.text);
	else if (result != HG_CLIENT_OK)
		hg_error_set(fault, "the server sent %s (id %d) during the login; " INSECURE_HINT, name,
			     frame->id);
	if (!fault->text[0] && hg_client_is_logged_in(&upstream->client) && is_guarded(upstream))
		become_ready(upstream);
	else
		await_answer(upstream);
}

/* Takes bytes off the front until the login is over. */
static void log_in(struct hg_upstream *upstream, int64_t stream, struct hg_span *bytes)
{
	struct hg_frame frame;

	if (stream != HG_STREAM_DEFAULT)
		hg_error_set(&upstream->fault, "the server used another stream during the login");
	while (upstream->state == LOGGING_IN && !upstream->fault.text[0]) {
		enum hg_err result = hg_framer_next(&upstream->framer, bytes, HG_LOGIN_FRAME_BYTES, &frame);

		if (result == HG_MORE)
			return;
		if (result == HG_OK)
			take_frame(upstream, &frame);
		else
			hg_error_set(&upstream->fault,
				     "the server announced a frame of %d bytes (id %d) during the login",
				     frame.length, frame.id);
	}
	if (upstream->state == LOGGING_IN)
		lose(upstream, HG_UPSTREAM_MISCONFIGURED, NULL);
	hg_framer_fini(&upstream->framer);
}

/* The link's events */

static void on_reached(void *user)
{
	((struct hg_upstream *)user)->is_reached = true;
}

static void on_data(void *user, int64_t stream, struct hg_span bytes)
{
	struct hg_upstream *upstream = user;

	if (upstream->state == LOGGING_IN)
		log_in(upstream, stream, &bytes);
	if (upstream->state == READY && bytes.len)
		upstream->options.events->data(upstream->options.user, stream, bytes);
}

static void raise_ending(const struct hg_upstream *upstream)
{
	if (upstream->state == READY && upstream->options.events->ending)
		upstream->options.events->ending(upstream->options.user);
}

static void on_ended(void *user, int64_t stream, bool reset, uint64_t code)
{
	struct hg_upstream *upstream = user;

	raise_ending(upstream);
	if (upstream->state == READY)
		upstream->options.events->ended(upstream->options.user, stream, reset, code);
}

static void on_stopped(void *user, int64_t stream, uint64_t code)
{
	struct hg_upstream *upstream = user;

	if (upstream->state == READY)
		upstream->options.events->stopped(upstream->options.user, stream, code);
}

static void on_drained(void *user, int64_t stream)
{
	struct hg_upstream *upstream = user;

	if (upstream->state == READY)
		upstream->options.events->drained(upstream->options.user, stream);
}

static void on_closed(void *user, const struct hg_close *close)
{
	struct hg_upstream *upstream = user;

	upstream->link = NULL;
	raise_ending(upstream);
	if (upstream->state != CLOSED)
		lose(upstream, upstream->is_reached ? HG_UPSTREAM_CLOSED : HG_UPSTREAM_UNREACHED, close);
}

static void start_login(struct hg_upstream *upstream)
{
	static const struct hg_client_hooks hooks = { .send = send_packet };
	const struct hg_upstream_player *player = upstream->options.player;
	struct hg_client_options options = {
		.schema = upstream->options.schema,
		.hooks = &hooks,
		.user = upstream,
		.name = player->name,
		.uuid = player->uuid,
		.skin = player->skin,
		.password = upstream->password,
		.connect = player->connect,
	};

	upstream->state = LOGGING_IN;
	if (hg_client_start(&upstream->client, &options, 0) != HG_CLIENT_OK)
		hg_error_set(&upstream->fault, "the schema lacks what the login needs");
	await_answer(upstream);
}

static void dial_as_player(struct hg_upstream *upstream)
{
	const char *ip = upstream->options.conn->ip;
	union hg_address source;

	if (!uv_ip4_addr(ip, 0, &source.v4) || !uv_ip6_addr(ip, 0, &source.v6))
		hg_link_dial_from(upstream->link, &source);
}

struct hg_upstream *hg_upstream_open(const struct hg_upstream_options *options)
{
	static const struct hg_link_events events = {
		.ready = on_reached,
		.data = on_data,
		.ended = on_ended,
		.stopped = on_stopped,
		.drained = on_drained,
		.closed = on_closed,
	};
	const struct hg_backend *backend = options->backend;
	struct hg_upstream *upstream = HG_NEW(struct hg_upstream);

	upstream->options = *options;
	upstream->state = READY;
	upstream->url = backend->url;
	upstream->password = backend->password ? hg_strdup(backend->password) : NULL;
	if (strcmp(backend->name, "main") != 0)
		snprintf(upstream->password_key, sizeof upstream->password_key, "backend.%s.password",
			 backend->name);
	else
		snprintf(upstream->password_key, sizeof upstream->password_key, "gateway.backend_password");
	upstream->may_be_open = backend->may_be_open;
	upstream->link = hg_net_dial(options->dialer->net, &upstream->url, options->alpn, &events, upstream);
	hg_link_keep_warm(upstream->link, upstream, offsetof(struct hg_upstream, url));
	if (backend->dials_as_player && options->conn)
		dial_as_player(upstream);
	if (options->player)
		start_login(upstream);
	return upstream;
}
