/* Stand-in players. A pool is any number of bots on the caller's loop. A bot logs in, answers pings and
 * teleports, roams the seeded terrain and chats.
 *
 * A bot moves 30 times a second and chats about twice a minute. With an issuer it logs in as a release
 * client does. It then counts a violation and leaves if the server's token is not bound to the certificate
 * that it saw, if a packet of the insecure login comes, or if set-up begins first. Its uuid follows from
 * its name, and its skin's haircut is its name. */
#pragma once

#include "game/io/host.h"
#include "sim/bots/login.h"
#include "sim/violations.h"

struct hg_bot_pool;
struct hg_bot;

struct hg_bot_options {
	struct hg_url url;
	const struct hg_schema *schema; /* outlives the pool */
	const char *name;               /* ASCII, at most 16 bytes; copied */
	const char *password;           /* NULL for none; outlives the pool */
	const struct hg_issuer *issuer; /* NULL for an insecure login; outlives the pool */
	uint64_t seed;                  /* the server's */
	bool quiet;                     /* once it plays, it only answers */
	bool follows_referrals;         /* to this machine; one to any other ends its game */
	bool no_chat;                   /* it makes no small talk */
	bool mute;                      /* it sends nothing by itself, not even Connect */
	bool skim;                      /* once it plays, it leaves compressed packets undecoded */
};

/* Its endpoint counts packets and bytes. */
struct hg_bot_totals {
	bool joined;    /* it has begun to play, and may have left since */
	uint64_t moves; /* the times that it has begun to play after a referral */
	uint64_t sections, entity_updates, chat_lines, pings, teleports;
	struct hg_violations violations;
	struct hg_error ending; /* why the connection ended, unless the bot left; otherwise empty */
};

/* How a bot acknowledges a teleport. */
enum hg_bot_answer { HG_BOT_PROPERLY, HG_BOT_FROM_ELSEWHERE, HG_BOT_LATE };

enum { HG_BOT_LATE_S = 6 };

/* Whether that is a fixed port on loopback. It asks DNS for no name but localhost. */
bool hg_bot_may_dial(const struct hg_url *url);

struct hg_bot_pool *hg_bot_pool_new(uv_loop_t *loop, struct hg_error *err);
/* Every bot leaves. The pool lets go of the loop once they are through closing. */
void hg_bot_pool_stop(struct hg_bot_pool *pool);
/* After it was stopped and the loop has ended. Frees its bots. */
void hg_bot_pool_free(struct hg_bot_pool *pool);
/* The one that all its bots show, in DER. */
struct hg_span hg_bot_pool_certificate(const struct hg_bot_pool *pool);

/* Dials. No event comes before the loop runs again, so there is time to tap the endpoint. */
struct hg_bot *hg_bot_pool_add(struct hg_bot_pool *pool, const struct hg_bot_options *options);

struct hg_endpoint *hg_bot_endpoint(struct hg_bot *bot);
const char *hg_bot_name(const struct hg_bot *bot);
const struct hg_bot_totals *hg_bot_totals(const struct hg_bot *bot);
bool hg_bot_is_playing(const struct hg_bot *bot);
/* Whether it has a connection, or is about to dial the next. */
bool hg_bot_is_online(const struct hg_bot *bot);
void hg_bot_say(struct hg_bot *bot, const char *line);
void hg_bot_answer_next_teleport(struct hg_bot *bot, enum hg_bot_answer answer);
/* Says goodbye and closes. */
void hg_bot_leave(struct hg_bot *bot);
