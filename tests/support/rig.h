/* A test rig: scripted players, the real binary, and the stand-in server, on loopback.
 *
 *	struct rig *rig = RIG(.rules = "drop ChatMessage if message contains \"x\"");
 *	struct rig_player *ann = rig_join(rig, 258, "Ann");
 *
 *	rig_send(&ann->client, "ChatMessage", "{'message': 'x'}");
 *	rig_sync(ann);
 *	assert_int_equal(rig_count(&ann->server, "ChatMessage"), 0);
 *	rig_stop(rig);
 *
 * Players and server run only while a call here waits. Any failure, and a wait of over 20 s, fails the
 * test. Whatever a call returns is valid until rig_stop(). */
#pragma once

#include "decoders/stream.h"
#include "sim/auth/service.h"
#include "sim/bots/bot.h"
#include "sim/server/server.h"
#include "tests/support/process.h"

struct rig_options {
	enum hg_scheme listen, backend; /* QUIC unless given */
	const char *rules;              /* the text of a rules file */
	const char *const *args;        /* more arguments for `hygate run`: ARGS(...) */
	const char *password; /* the server's, which players know too; with auth, only the gateway */
	const char
		*backend_url; /* a server outside, in place of the stand-in: players have only a client end */
	const struct hg_catalog *catalog; /* of the players and the server; the bundled one unless given */
	bool auth;   /* the gateway verifies players, against a stand-in session service */
	bool direct; /* no gateway: players dial the server */
	bool live;   /* the whole world, and bots that roam; otherwise both are quiet */
	bool strict; /* the server closes on a violation, and does not just count it */
};

struct rig_packet {
	const char *name; /* "" if its id is unknown */
	int64_t stream;
	struct hg_span frame; /* as it came, with its header */
	struct hg_view view;  /* absent if it does not decode */
	bool awaited;
};

/* One end of a player's connection. Its packets are those that arrived there, from the join on. */
struct rig_end {
	struct rig *rig;
	struct hg_endpoint *endpoint; /* NULL unless it is open. Its link takes any call of link.h */
	struct rig_packet **packets;
	size_t packet_count;
	bool closed, closed_here;
	struct hg_close close;
};

struct rig_player {
	struct rig_end client, server;
	struct hg_bot *bot;
	struct hg_sim_player *at_server; /* valid while server.endpoint is */
};

struct rig {
	struct rig_options options;
	struct child gateway;
	struct hg_url url;      /* where players dial */
	const char *rules_path; /* NULL without rules */
	const struct hg_catalog *catalog;
	struct hg_sim_server *server;   /* NULL with a backend_url */
	struct hg_sim_service *service; /* NULL without auth */
	struct hg_bot_pool *crowd;
	uv_loop_t loop;

	/* private */
	uv_timer_t pulse;
	struct hg_arena arena;
	struct rig_player **players;
	size_t player_count;
	bool server_stopped;
};

#define RIG(...) rig_start(&(struct rig_options){ __VA_ARGS__ })

struct rig *rig_start(const struct rig_options *options);
/* Ends the gateway with SIGTERM, if it still runs, and asserts status 0 and no sanitizer's report. */
void rig_stop_gateway(struct rig *rig);
/* Disconnects the server's players, and stops listening. */
void rig_stop_server(struct rig *rig);
/* Does both, and frees everything. */
void rig_stop(struct rig *rig);

/* Runs the loop until the condition holds. */
#define RIG_UNTIL(rig, condition)                                                                            \
	for (uint64_t since_ns_ = uv_hrtime(); !(condition);)                                                \
	rig_turn(rig, since_ns_, #condition)

void rig_turn(struct rig *rig, uint64_t since_ns, const char *waiting_for);
void rig_await_log(struct rig *rig, const char *text);
/* Neither the server nor a player has found fault with anything that it was sent. */
void rig_assert_no_violations(struct rig *rig);

/* Returns once the player plays, and all that belongs to the join has arrived at both ends. With a
 * backend_url, only the first. */
struct rig_player *rig_join(struct rig *rig, int build, const char *name);
/* Does not wait. The next connection that reaches the server is taken to be this player's. */
struct rig_player *rig_dial(struct rig *rig, int build, const char *name);
/* The same for a player who sends nothing, not even Connect or a Pong, unless the test does. */
struct rig_player *rig_dial_mute(struct rig *rig, int build);
/* A Ping and its Pongs: then all that either end sent on stream 0 has arrived, or never will. Needs
 * the stand-in server. */
void rig_sync(struct rig_player *player);

/* The frame of a packet. In json, ' stands for ", and fields that are left out are zero or absent. */
struct hg_span rig_frame(struct rig_end *from, const char *name, const char *json);
/* Sends that frame on the packet's own stream, and returns it. */
struct hg_span rig_send(struct rig_end *from, const char *name, const char *json);
void rig_send_raw(struct rig_end *from, int64_t stream, struct hg_span bytes);

size_t rig_count(const struct rig_end *end, const char *name);
/* The first packet of that name which no earlier call has returned. Waits for it. */
const struct rig_packet *rig_await(struct rig_end *end, const char *name);
const struct hg_close *rig_await_close(struct rig_end *end);
/* Forgets the packets so far. */
void rig_forget(struct rig_end *end);
/* The names of its packets in order, with a space between them. */
const char *rig_names(struct rig_end *end);
/* Compact JSON. */
const char *rig_json(struct rig *rig, struct hg_view view);
/* The text at a path in the next packet of that name, as rig_await() finds it. */
const char *rig_await_text(struct rig_end *end, const char *name, const char *path);
/* Waits for the close, and gives the reason that a player would be shown: from the disconnect packet,
 * or else from the close. */
const char *rig_await_reason(struct rig_player *player);
