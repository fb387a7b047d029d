/* Logs each start of a slide, and counts a player's slides in a component on their entity. The entity goes at
 * each change of world, and the count with it.
 *
 *     cc -shared -fPIC -o slides.so slides.c
 */
#include <stdlib.h>
#include <string.h>

#include <hygate_plugin.h>

struct instance {
	hygate_handle count; /* a component that is an unsigned */
};

static void moved(struct hygate *hg, hygate_player player, hygate_entity entity, const char *flag,
		  bool started, void *user)
{
	const struct instance *instance = user;
	hygate_entity own;

	/* Everyone nearby sees the slide too, so only the slider's own store reports it. */
	if (!started || strcmp(flag, "sliding") != 0 || !hygate_own_entity(hg, player, &own) || entity != own)
		return;

	const unsigned *before = hygate_component_get(hg, player, entity, instance->count);
	unsigned count = before ? *before + 1 : 1;
	double speed = 0;

	hygate_component_set(hg, player, entity, instance->count, &count);
	hygate_entity_number(hg, player, entity, HYGATE_SPEED, &speed);
	hygate_log(hg, HYGATE_INFO, "%s starts slide %u at %.1f blocks a second",
		   hygate_player_name(hg, player), count, speed);
}

static bool setup(struct hygate *hg)
{
	struct instance *instance = malloc(sizeof *instance);

	if (!instance)
		return hygate_fail(hg, "out of memory");
	hygate_set_data(hg, instance);
	instance->count = hygate_register_component(hg, "count", sizeof(unsigned), NULL);
	return instance->count && hygate_on_movement(hg, moved, instance);
}

static void shut_down(struct hygate *hg)
{
	free(hygate_data(hg));
}

const struct hygate_plugin hygate_plugin = { HYGATE_PLUGIN_VERSION, "slides", setup, shut_down };
