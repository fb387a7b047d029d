/* The sessions of one worker, and what they need of it. They reach the world only through links, timers and
 * the auth client, so a test can drive them with no socket and no clock. */
#pragma once

#include "base/runtime/log_once.h"
#include "gateway/auth/auth_client.h"
#include "gateway/backends/probe.h"
#include "gateway/backends/ticket.h"
#include "gateway/config/generation.h"
#include "gateway/session/budget.h"
#include "gateway/session/roster.h"
#include "gateway/state/modes.h"
#include "gateway/state/peers.h"
#include "gateway/state/sanctions.h"
#include "gateway/state/staff.h"

/* How a connection's login ended. */
enum hg_outcome {
	HG_LOGIN_JOINED,
	HG_LOGIN_ABANDONED,  /* by the player */
	HG_LOGIN_UNVERIFIED, /* its tokens, or the session service */
	HG_LOGIN_BANNED,
	HG_LOGIN_FULL, /* or draining, or too many logins at once */
	HG_LOGIN_TIMED_OUT,
	HG_LOGIN_UNKNOWN_BUILD,
	HG_LOGIN_SERVER_FAILED, /* it could not be reached, or said no */
	HG_LOGIN_REFUSED,       /* anything else, such as a rule or a bad packet */
	HG_LOGIN_OUTCOMES
};

struct hg_session;

/* Its owner sets the fields down to `user`. */
struct hg_sessions {
	struct hg_generation *generation; /* the one in force on this thread */
	struct hg_inspector *inspector;
	struct hg_timers *timers;
	struct hg_dialer dialer;
	struct hg_prober prober;
	struct hg_budget_share *budget;
	struct hg_thread *thread;

	/* All workers share these. */
	struct hg_auth_client *auth; /* NULL with --auth none */
	struct hg_roster *roster;
	struct hg_sanctions *sanctions;
	struct hg_modes *modes;
	struct hg_staff *staff;
	struct hg_peers *peers;
	struct hg_health *health;
	struct hg_tickets *tickets;
	struct hg_log_once *log_once;

	/* A `dump` rule has acted. */
	void (*dump)(void *user, struct hg_conn *conn, const char *why);
	void *user;

	uint64_t accepted, logins[HG_LOGIN_OUTCOMES];

	/* private */
	LIST_HEAD(, hg_session) all;
};
