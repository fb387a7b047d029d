/* Greets each player, answers /online, and repeats a notice to everyone.
 *
 *     cc -shared -fPIC -o welcome.so welcome.c
 *
 *     [plugin.welcome]
 *     greeting = Welcome to the server!
 *     notice = Be kind.
 *     notice_seconds = 600
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <hygate_plugin.h>

/* Each worker sees only its own players, so they are counted in the shared table. */
static void joined(struct hygate *hg, hygate_player player, void *user)
{
	(void)user;
	hygate_shared_add(hg, "online", 1, NULL);
	hygate_tell(hg, player, hygate_setting(hg, "greeting", "Welcome! Try /online."));
}

static void left(struct hygate *hg, hygate_player player, void *user)
{
	(void)player, (void)user;
	hygate_shared_add(hg, "online", -1, NULL);
}

static enum hygate_verdict chat(struct hygate *hg, struct hygate_packet *packet, void *user)
{
	const char *message = hygate_get_text(packet, "message", NULL);
	int64_t online = 0;
	char answer[64];

	(void)user;
	if (!message || strcmp(message, "/online") != 0)
		return HYGATE_PASS;
	hygate_shared_add(hg, "online", 0, &online);
	snprintf(answer, sizeof answer, "Players online: %" PRId64, online);
	hygate_tell(hg, hygate_packet_player(packet), answer);
	return HYGATE_DROP;
}

static void announce(struct hygate *hg, void *user)
{
	(void)user;
	if (!hygate_tell_everyone(hg, hygate_setting(hg, "notice", "")))
		hygate_log(hg, HYGATE_WARNING, "no notice: %s", hygate_error(hg));
}

static bool setup(struct hygate *hg)
{
	char *end;
	long seconds = strtol(hygate_setting(hg, "notice_seconds", "600"), &end, 10);

	if (*end || seconds < 1 || seconds > 86400)
		return hygate_fail(hg, "notice_seconds must be a number from 1 to 86400");
	/* Every worker runs setup, and a notice reaches the players of all of them. */
	if (hygate_worker(hg) == 0 && hygate_setting(hg, "notice", NULL) &&
	    !hygate_every(hg, (uint64_t)seconds * 1000, announce, NULL))
		return false;
	return hygate_on_join(hg, joined, NULL) && hygate_on_leave(hg, left, NULL) &&
	       hygate_register_filter(hg, HYGATE_INBOUND | HYGATE_PLAYERS_ONLY, "ChatMessage", chat, NULL);
}

const struct hygate_plugin hygate_plugin = { HYGATE_PLUGIN_VERSION, "welcome", setup, NULL };
