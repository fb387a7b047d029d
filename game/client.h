/* The client's side of the game's join sequence: login, set-up, entering a world, and the answers that a
 * server demands during play. It does no I/O and reads no clock. The owner brings packets and the time, and
 * gets packets back through a hook. A client holds no memory between calls, so there is nothing to finish.
 *
 * An owner that wants only the login stops passing packets once hg_client_is_logged_in() is true. */
#pragma once

#include "game/motion.h"

/* The stages are in order. Those of the login are named for the packet that the client waits for. */
enum hg_client_stage {
	HG_CLIENT_NEW,
	HG_CLIENT_AWAITS_OPTIONS_REQUEST,
	HG_CLIENT_AWAITS_ACCEPT,
	HG_CLIENT_AWAITS_GRANT,
	HG_CLIENT_AWAITS_SERVER_TOKEN,
	HG_CLIENT_AWAITS_PASSWORD_VERDICT,
	HG_CLIENT_LOGGED_IN, /* WorldSettings comes next */
	HG_CLIENT_SETTING_UP,
	HG_CLIENT_ENTERING,
	HG_CLIENT_PLAYING,
};

/* Any result but HG_CLIENT_OK leaves the stage as it was, and the owner decides whether to close. */
enum hg_client_result {
	HG_CLIENT_OK,
	HG_CLIENT_NEEDS_PASSWORD, /* the server asks for a password, and the options have none */
	HG_CLIENT_WRONG_PASSWORD,
	HG_CLIENT_NEEDS_ACCOUNT, /* the server sent AuthGrant, and the options have no identity token */
	HG_CLIENT_UNTRUSTED,     /* an authentication hook refused what the server sent */
	HG_CLIENT_OUT_OF_TURN,
	HG_CLIENT_DISCONNECTED,
	HG_CLIENT_REFERRED,
	HG_CLIENT_UNSUPPORTED, /* the schema cannot read or write a packet that the login needs */
};

/* A hook may close the connection, but must not free or move the client. */
struct hg_client_hooks {
	/* The packet belongs on the default stream. The value is valid for the call, and may fail to encode
	 * under a foreign schema. */
	void (*send)(void *user, const struct hg_packet_type *type, const struct hg_value *value);
	/* These two are needed with an identity token. The first fills in the AuthToken that answers an
	 * AuthGrant, and the second checks a ServerAuthToken. Each returns false to refuse the server. */
	bool (*answer_grant)(void *user, struct hg_view grant, struct hg_value *auth_token);
	bool (*verify_server)(void *user, struct hg_view server_auth_token);
	/* Optional. The owner acknowledges teleports itself, with hg_client_acknowledge_teleport(). */
	void (*teleported)(void *user, int64_t id, struct hg_point to);
};

/* What a client brings along from the server that referred it. */
struct hg_referral {
	struct hg_span data;
	const char *source_host;
	uint16_t source_port;
};

/* Whatever this points to must outlive the client's use of it. Only the first five fields are required. */
struct hg_client_options {
	const struct hg_schema *schema;
	const struct hg_client_hooks *hooks;
	void *user;
	const char *name;
	const uint8_t *uuid; /* HG_UUID_BYTES long */
	struct hg_view skin;
	const char *password;
	bool retries_password; /* it answers the new challenge of a PasswordRejected */

	/* These are read during hg_client_start() only. */
	const char *identity_token;         /* asks for an authenticated login */
	struct hg_view connect;             /* a Connect to send, with its token, name and uuid replaced */
	int32_t crc, build;                 /* without `connect`; zero stands for the schema's */
	struct hg_span version, language;   /* without `connect`; empty stands for a default */
	const struct hg_referral *referral; /* without `connect`; the one that the client follows, if any */

	int64_t view_blocks;
};

struct hg_client {
	struct hg_client_options options;
	enum hg_client_stage stage;
	bool was_challenged;  /* the server asked for a password */
	uint64_t progress_us; /* the time of the last hg_client_tick() before the sequence last advanced */
	struct hg_motion motion;
	struct hg_pose pose; /* the owner keeps it current as the player moves, for relative teleports */

	/* private */
	struct hg_arena arena;
	const struct hg_packet_type *load_finished;
	uint64_t now_us;
	int64_t own_id;
	bool has_own_id;
};

/* Initialises the client and sends Connect. The result is HG_CLIENT_OK or HG_CLIENT_UNSUPPORTED. */
enum hg_client_result hg_client_start(struct hg_client *client, const struct hg_client_options *options,
				      uint64_t now_us);
/* Takes a packet from the server. type is NULL for an unknown id, and the view is absent if the packet was
 * not decoded. After the login, packets that are no part of the sequence are ignored. */
enum hg_client_result hg_client_take(struct hg_client *client, const struct hg_packet_type *type,
				     struct hg_view view);
/* Tells the time. The login needs none, but entering a world does. */
void hg_client_tick(struct hg_client *client, uint64_t now_us);
/* Moves the player there, and tells the server. */
void hg_client_acknowledge_teleport(struct hg_client *client, int64_t id, struct hg_point at);
/* Sends the disconnect packet, as a copy of `recorded` if that is present. The owner then closes. */
void hg_client_leave(struct hg_client *client, struct hg_view recorded);

static inline bool hg_client_is_logged_in(const struct hg_client *client)
{
	return client->stage >= HG_CLIENT_LOGGED_IN;
}
