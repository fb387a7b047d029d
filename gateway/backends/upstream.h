/* An upstream is the server's side of a session. It dials a backend and logs in there by itself, with a
 * framer and a timer of its own, and only then do its bytes reach its owner. It can be lost or closed at any
 * time, and another opened in its place. */
#pragma once

#include "base/runtime/timers.h"
#include "decoders/codec.h"
#include "filters/conn.h"
#include "game/client.h"
#include "gateway/backends/exposure.h"
#include "gateway/config/config.h"
#include "net/link.h"

enum { HG_LOGIN_STEP_MS = 30000 };

struct hg_upstream;

/* What one worker's upstreams share. */
struct hg_dialer {
	struct hg_net *net;
	struct hg_timers *timers;
	struct hg_codec *codec;
	struct hg_exposure exposure;
};

/* A verified player. */
struct hg_upstream_player {
	const char *name;
	const uint8_t *uuid;
	struct hg_view connect; /* theirs, without its token */
	struct hg_view skin;    /* absent in the builds that send it later */
};

struct hg_upstream_loss {
	enum {
		HG_UPSTREAM_UNREACHED,     /* the handshake did not finish */
		HG_UPSTREAM_CLOSED,        /* the server has closed, or the link has failed */
		HG_UPSTREAM_TIMED_OUT,     /* a step of the login took too long */
		HG_UPSTREAM_MISCONFIGURED, /* the server's login is not one that we can or may go through */
	} kind;
	const struct hg_url *url;
	const struct hg_close *close; /* for the first two */
	const char *cause;            /* for the last two */
	enum hg_client_result login;  /* what came of the last packet of the login */
};

/* Those without a comment are as in net/link.h. All but the first and the last come only once it is ready. */
struct hg_upstream_events {
	/* The login is over: it is through, or the server's next packet is a disconnect or a referral. */
	void (*ready)(void *user);
	void (*data)(void *user, int64_t stream, struct hg_span bytes);
	/* Optional. A stream has ended or the link has closed, and `ended` or `lost` follows unless this
	 * closes the upstream. Data that was put off can still be handled here. */
	void (*ending)(void *user);
	void (*ended)(void *user, int64_t stream, bool reset, uint64_t code);
	void (*stopped)(void *user, int64_t stream, uint64_t code);
	void (*drained)(void *user, int64_t stream);
	/* The last event. The upstream is gone: do not use it, even here. */
	void (*lost)(void *user, const struct hg_upstream_loss *loss);
};

struct hg_upstream_options {
	struct hg_dialer *dialer;
	const struct hg_backend *backend; /* copied */
	const char *alpn;
	const struct hg_schema *schema;
	/* For the log; it outlives the upstream. With NULL this is a probe, which raises only `ready`, at the
	 * server's first answer, or `lost`. */
	const struct hg_conn *conn;
	/* Outlives the upstream. With NULL the owner relays a login, and the upstream is ready from the start
	 * without saying so. */
	const struct hg_upstream_player *player;
	const struct hg_upstream_events *events;
	void *user;
};

/* No event comes before it returns. */
struct hg_upstream *hg_upstream_open(const struct hg_upstream_options *options);
/* No event follows. It may be called from any event. Takes NULL. */
void hg_upstream_close(struct hg_upstream *upstream, const struct hg_close *close);
/* For writing and pausing, once it is ready. */
struct hg_link *hg_upstream_link(const struct hg_upstream *upstream);
/* The server's, or empty over TCP and once the link has closed. Takes NULL. */
struct hg_span hg_upstream_certificate(const struct hg_upstream *upstream);
/* How far the login has come. */
const struct hg_client *hg_upstream_client(const struct hg_upstream *upstream);
/* Why the server has ended the login with a disconnect or a referral; otherwise empty. */
struct hg_span hg_upstream_refusal(const struct hg_upstream *upstream);
