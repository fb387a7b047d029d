/* The server's side of the game's join sequence for one connection, in insecure mode: the login, the order
 * and the time limits of set-up, pings and teleports. It does no I/O and reads no clock. What the world holds
 * is the owner's to send, whenever a stage begins. There is nothing to finish. */
#pragma once

#include "game/builder.h"
#include "game/motion.h"
#include "game/profile.h"

enum { HG_SERVER_CHALLENGE_BYTES = 32, HG_SERVER_PONG_TYPES = 3, HG_SERVER_OPEN_PINGS = 64 };

/* The stages are in order, and are named for what the server waits for. Each comment says what the owner
 * sends as the stage begins. */
enum hg_server_stage {
	HG_SERVER_AWAITS_CONNECT,
	HG_SERVER_AWAITS_OPTIONS,
	HG_SERVER_AWAITS_PASSWORD,
	HG_SERVER_AWAITS_ASSET_REQUEST,      /* WorldSettings and ServerInfo */
	HG_SERVER_AWAITS_END_OF_SETUP,       /* the tables, and then WorldLoadFinished */
	HG_SERVER_AWAITS_READY_FOR_CHUNKS,   /* ServerTags and JoinWorld */
	HG_SERVER_AWAITS_READY_FOR_GAMEPLAY, /* SetClientId and the player's own entity */
	HG_SERVER_PLAYING,
};

enum hg_server_result {
	HG_SERVER_OK,        /* the packet was a step of the join */
	HG_SERVER_PLAY,      /* the packet is valid here, and is the owner's to act on */
	HG_SERVER_LEFT,      /* the client has said goodbye */
	HG_SERVER_REFUSED,   /* the login has failed, and err has the words for the player */
	HG_SERVER_VIOLATION, /* err says what the client did wrong */
};

enum hg_server_outage { HG_SERVER_BOOTING, HG_SERVER_STOPPING };

struct hg_server_hooks {
	void (*send)(void *user, struct hg_builder *builder); /* sends the packet that the builder holds */
	void (*stage_began)(void *user, enum hg_server_stage stage);
	uint64_t (*random)(void *user);
};

/* Fill in the first four fields, and zero the rest. */
struct hg_game_server {
	const struct hg_server_hooks *hooks;
	void *user;
	struct hg_builder *builder;
	const char *password; /* NULL for no challenge */

	const struct hg_schema *schema;
	enum hg_server_stage stage;
	struct hg_game_profile player; /* its name is empty until the client has given one */
	struct {
		bool open;
		bool may_miss; /* the owner sets it to accept the next acknowledgement from any place */
		uint8_t id, count;
		struct hg_point to;
	} teleport;

	/* private */
	struct hg_motion motion;
	uint64_t waited_us; /* since the stage began, or during play since the last packet */
	uint8_t challenge[HG_SERVER_CHALLENGE_BYTES];
	int wrong_passwords;
	struct {
		struct {
			int32_t id;
			uint64_t sent_us;
		} ring[HG_SERVER_OPEN_PINGS];
		uint64_t sent, answered[HG_SERVER_PONG_TYPES];
		int32_t last_us[HG_SERVER_PONG_TYPES];
	} pings;
};

/* The owner picks the schema by the CRC in Connect, and sets it before it passes that packet. */
void hg_game_server_set_schema(struct hg_game_server *server, const struct hg_schema *schema);
enum hg_server_result hg_game_server_take(struct hg_game_server *server, const struct hg_packet_type *type,
					  struct hg_view view, uint64_t now_us, struct hg_error *err);
/* Lets time pass. False if the client has overrun the limit of its stage. */
bool hg_game_server_tick(struct hg_game_server *server, uint64_t elapsed_us);

/* False, with nothing sent, if HG_SERVER_OPEN_PINGS are unanswered. */
bool hg_game_server_ping(struct hg_game_server *server, uint64_t now_us, int64_t unix_s);
/* The number of pings that still lack one of their three answers. */
uint64_t hg_game_server_open_pings(const struct hg_game_server *server);
/* False, with nothing sent, before play begins or while an earlier teleport is unacknowledged. */
bool hg_game_server_teleport(struct hg_game_server *server, const struct hg_pose *pose);
/* Sends the build's disconnect packet, and appends the reason phrase for the close that must follow. */
void hg_game_server_disconnect(struct hg_game_server *server, const char *reason, struct hg_buf *phrase);
/* The same with the stock server's words for an outage. */
void hg_game_server_announce(struct hg_game_server *server, enum hg_server_outage outage,
			     struct hg_buf *phrase);
