/* Writes the sample captures into a folder. captures/samples/README.md describes them. */
#include <err.h>

#include "base/alloc.h"
#include "base/file.h"
#include "sim/faults.h"
#include "sim/walker.h"
#include "tests/support/captures/studio.h"

enum { MAX_BYTES = 150000, CREATURES = 6, VIEW_RADIUS = 1, BEAT_MS = 200, GHOST_ID = 777 };

struct scene {
	const char *file;
	enum hg_scheme scheme;
	int32_t build;
	const char *players[3];                 /* up to a NULL */
	void (*play)(struct hg_studio *studio); /* once they have joined */
};

static void say(struct hg_studio *studio, size_t player, const char *line)
{
	hg_studio_play(studio, BEAT_MS);
	hg_bot_say(studio->bots[player], line);
}

static void quarrel(struct hg_studio *studio)
{
	say(studio, 0, "Hello, everyone!");
	say(studio, 1, "Have you heard the banned_word?");
	say(studio, 1, "Free swords at discord.gg/example");
	say(studio, 0, "Stop that, you numbskull.");
	say(studio, 1, "Race you to the top of that hill!");
}

static void stroll(struct hg_studio *studio)
{
	say(studio, 0, "Hello, everyone!");
	say(studio, 0, "Have you heard the banned_word?");
	say(studio, 0, "The water is lovely today.");
}

static struct hg_sim_player *newest_player;

static void note_player(void *user, struct hg_sim_player *player)
{
	(void)user;
	newest_player = player;
}

/* A creature without a model is no fault, but it is a reason not to see one. */
static void send_ghost(const struct hg_studio *studio, struct hg_endpoint *endpoint)
{
	struct hg_value *update = hg_put_element(hg_endpoint_begin(endpoint, "EntityUpdates"), "updates");
	struct hg_pose pose = hg_pose_at_rest(studio->seed, 4, 4);
	struct hg_motion motion;

	hg_motion_init(&motion, endpoint->schema);
	hg_put_int(update, "networkId", GHOST_ID);
	hg_put_text(hg_value_choose(hg_put_element(update, "updates"), "NameplateUpdate"), "text", "Ghost");
	hg_motion_put_transform(
		&motion,
		hg_value_get(hg_value_choose(hg_put_element(update, "updates"), "TransformUpdate"),
			     "transform"),
		&pose);
	hg_endpoint_send(endpoint);
}

static void mishaps(struct hg_studio *studio)
{
	hg_faults_plant(studio->server, studio->bots[0],
			1U << HG_FAULT_NON_FINITE_TRANSFORM | 1U << HG_FAULT_REMOVED_UNKNOWN_ENTITY |
				1U << HG_FAULT_SPAWN_WITHOUT_TRANSFORM | 1U << HG_FAULT_STAT_BEFORE_INIT |
				1U << HG_FAULT_BAD_CHUNK_DATA | 1U << HG_FAULT_EDIT_IN_UNLOADED_CHUNK |
				1U << HG_FAULT_TELEPORT_ACK_MISMATCH);
	send_ghost(studio, hg_sim_player_endpoint(newest_player));
	hg_studio_play(studio, 3 * BEAT_MS);
	say(studio, 0, "Where did everybody go?");
}

static const struct scene scenes[] = {
	{ "quic-258.pcapng", HG_QUIC, 258, { "Ada", "Bramble" }, quarrel },
	{ "tcp-51.pcapng", HG_TCP, 51, { "Cinder" }, stroll },
	{ "faults-258.pcapng", HG_QUIC, 258, { "Dune" }, mishaps },
};

static void film(const struct scene *scene, const struct hg_catalog *catalog, FILE *capture)
{
	struct hg_sim_options world = hg_sim_defaults(catalog);
	struct hg_bot_options bot = { .schema = hg_catalog_by_build(catalog, scene->build) };
	struct hg_studio studio;
	struct hg_error error;

	world.url.scheme = scene->scheme;
	world.accepted = note_player;
	world.creatures = CREATURES;
	world.view_radius = VIEW_RADIUS;
	if (!hg_studio_init(&studio, &world, capture, &error))
		errx(1, "%s: %s", scene->file, error.text);
	for (size_t i = 0; (bot.name = scene->players[i]); i++)
		if (!hg_studio_join(&studio, bot, &error))
			errx(1, "%s: %s", scene->file, error.text);
	scene->play(&studio);
	hg_studio_play(&studio, BEAT_MS);
	if (!hg_studio_fini(&studio, &error))
		errx(1, "%s: %s", scene->file, error.text);
}

/* Through memory, so that a scene which fails leaves the old file. */
static void make(const struct scene *scene, const struct hg_catalog *catalog, const char *folder)
{
	char *path = hg_format("%s/%s", folder, scene->file), *bytes;
	size_t len;
	FILE *capture = open_memstream(&bytes, &len);
	struct hg_error error;

	if (!capture)
		err(1, "%s", path);
	film(scene, catalog, capture);
	fclose(capture);
	if (len > MAX_BYTES)
		errx(1, "%s: %zu bytes is more than a sample's %d; shorten the scene", path, len, MAX_BYTES);
	if (!hg_file_write(path, hg_span(bytes, len), 0644, &error))
		errx(1, "%s", error.text);
	printf("%s: %zu bytes\n", path, len);
	free(bytes);
	free(path);
}

int main(int argc, char **argv)
{
	struct hg_error error;

	if (argc != 3)
		errx(2, "usage: make_samples FOLDER PART-OF-NAME");

	struct hg_catalog *catalog = hg_catalog_new(NULL, &error);

	if (!catalog)
		errx(1, "%s", error.text);
	for (size_t i = 0; i < HG_COUNT(scenes); i++)
		if (strstr(scenes[i].file, argv[2]))
			make(&scenes[i], catalog, argv[1]);
	hg_catalog_free(catalog);
	return 0;
}
