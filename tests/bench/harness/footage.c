#include "tests/bench/harness/footage.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/bench/harness/bench.h"
#include "tests/support/captures/studio.h"

enum { VIEW_RADIUS = 8 };

static void film(FILE *capture, struct scene scene, struct footage *footage)
{
	static struct hg_studio studio;
	struct hg_error err;
	struct hg_catalog *catalog = hg_catalog_new(NULL, &err);
	double start = wall_s();
	char name[17];

	if (!catalog)
		bench_fail("%s", err.text);

	struct hg_sim_options world = hg_sim_defaults(catalog);
	struct hg_bot_options bot = { .schema = hg_catalog_by_build(catalog, scene.build),
				      .name = name,
				      .skim = true };

	world.creatures = scene.creatures;
	world.view_radius = VIEW_RADIUS;
	if (!hg_studio_init(&studio, &world, capture, &err))
		bench_fail("%s", err.text);
	for (int i = 0; i < scene.players; i++) {
		snprintf(name, sizeof name, "Player%d", i + 1);
		if (!hg_studio_join(&studio, bot, &err))
			bench_fail("%s", err.text);
	}
	hg_studio_play(&studio, scene.play_ms);
	while (studio.reel.bytes < scene.bytes && hg_bot_is_playing(studio.bots[0]))
		hg_studio_play(&studio, 20);

	*footage = (struct footage){ .movements = hg_sim_server_totals(studio.server)->movements };
	footage->packets = footage->movements;
	for (size_t i = 0; i < studio.bot_count; i++) {
		footage->packets += hg_bot_endpoint(studio.bots[i])->packets_in;
		footage->sections += hg_bot_totals(studio.bots[i])->sections;
		footage->entity_updates += hg_bot_totals(studio.bots[i])->entity_updates;
	}
	if (!hg_studio_fini(&studio, &err))
		bench_fail("%s", err.text);
	footage->bytes = studio.reel.bytes;
	footage->seconds = wall_s() - start;
}

struct footage footage_make(const char *path, struct scene scene)
{
	struct footage *shared =
		mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	FILE *capture = fopen(path, "we");
	pid_t pid = shared != MAP_FAILED && capture ? fork() : -1;
	int status;

	if (pid < 0)
		bench_fail("cannot make %s: %s", path, strerror(errno));
	if (!pid) {
		film(capture, scene, shared);
		_exit(0);
	}
	fclose(capture);
	if (waitpid(pid, &status, 0) < 0 || status)
		bench_fail("the capture could not be made");

	struct footage footage = *shared;

	munmap(shared, sizeof *shared);
	return footage;
}
