/* The gateway's own commands in chat. Each is one hg_game_command in the table of service.c, which takes its
 * lines out of the chat ahead of any rule, and puts it into the client's completion. */
#pragma once

#include "gateway/service.h"

/* Its functions run on the player's worker. */
struct hg_game_command {
	const char *name; /* in lower case, without the slash */
	const char *description, *usage;
	const char *argument; /* what the first word after the name is called */

	/* While this is false, the name is left to the server. */
	bool (*is_offered)(struct hg_gateway *gateway, const struct hg_conn *conn);
	/* Gets what follows the name. Returns false to let the line go on to the rules and the server. */
	bool (*run)(struct hg_gateway *gateway, struct hg_conn *conn, struct hg_span arguments);
	/* Appends the strings that this player may give as the argument. */
	void (*list_values)(struct hg_gateway *gateway, const struct hg_conn *conn, json_t *values);
};

extern const struct hg_game_command hg_staff_command, hg_server_command;
