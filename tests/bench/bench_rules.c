/* What large rules and a Lua filter cost: the gateway's CPU time to start, to reload, and for each chat line
 * of one player. No rule matches, so none ends the search early.
 *
 *   make bench T=rules
 */
#include <stdio.h>

#include "tests/bench/harness/bench.h"
#include "tests/support/rig.h"
#include "tests/support/test.h"

enum { BATCH = 100, MAX_LINES = 20000, MAX_SECONDS = 1 };

static uint32_t draw(void)
{
	static uint64_t state = 1;

	state = state * 6364136223846793005U + 1442695040888963407U;
	return state >> 32;
}

static void add_word(struct hg_buf *text, uint32_t letters)
{
	while (letters--)
		hg_buf_printf(text, "%c", 'a' + draw() % 26);
}

/* The ranges are only text in a list. None covers the player, who is on loopback. */
static void write_ranges(struct hg_buf *rules, int count)
{
	struct hg_buf list = { 0 };

	for (int i = 0; i < count; i++)
		if (i % 4)
			hg_buf_printf(&list, "%u.%u.%u.0/%u\n", 128 + draw() % 96, draw() % 256, draw() % 256,
				      22 + draw() % 3);
		else
			hg_buf_printf(&list, "2001:db8:%x:%x::/64\n", draw() % 65536, draw() % 65536);
	hg_buf_printf(rules, "drop ChatMessage if player.ip in file \"%s\"\n",
		      scratch_write("ranges.txt", hg_buf_text(&list)));
	hg_buf_fini(&list);
}

static void write_patterns(struct hg_buf *rules, int count)
{
	static const char *const forms[][2] = { { "(?i)\\b", "s?\\b" },
						{ "", "\\s*\\d+" },
						{ "(?i)(buy|get) +", "" } };

	for (int i = 0; i < count; i++) {
		hg_buf_printf(rules, "drop ChatMessage if message ~ \"%s", forms[i % HG_COUNT(forms)][0]);
		add_word(rules, 7 + draw() % 4);
		hg_buf_printf(rules, "%s\"\n", forms[i % HG_COUNT(forms)][1]);
	}
}

static void write_letters(struct hg_buf *rules, int count, const char *before, const char *after)
{
	for (int i = 0; i < count; i++) {
		hg_buf_printf(rules, "drop ChatMessage if message ~ \"(?i)");
		for (int letter = 0; letter < 11; letter++) {
			hg_buf_printf(rules, "%s", before);
			add_word(rules, 1);
			hg_buf_printf(rules, "%s", after);
		}
		hg_buf_printf(rules, "\"\n");
	}
}

static void write_loose_patterns(struct hg_buf *rules, int count)
{
	write_letters(rules, count, "", "+\\W*");
}

/* These have no plain text by which a line could be ruled out, so each of them runs. */
static void write_classes(struct hg_buf *rules, int count)
{
	write_letters(rules, count, "[", "4@]");
}

static const char *write_script(int count)
{
	struct hg_buf script = { 0 };

	hg_buf_printf(&script, "local banned = {\n");
	for (int i = 0; i < count; i++) {
		hg_buf_printf(&script, "_");
		add_word(&script, 8);
		hg_buf_printf(&script, " = true,\n");
	}
	hg_buf_printf(&script, "}\nhygate.filter('ChatMessage', function(packet)\n"
			       "  for word in packet.message:lower():gmatch('%%a+') do\n"
			       "    if banned['_' .. word] then return 'drop' end\n"
			       "  end\nend)\n");

	const char *path = scratch_write("filter.lua", hg_buf_text(&script));

	hg_buf_fini(&script);
	return path;
}

static void say_batch(struct rig_player *player)
{
	struct hg_buf json = { 0 };

	for (int i = 0; i < BATCH; i++) {
		json.len = 0;
		hg_buf_printf(&json, "{'message': 'so");
		while (json.len < 70) {
			hg_buf_printf(&json, " ");
			add_word(&json, 2 + draw() % 5);
		}
		hg_buf_printf(&json, "'}");
		rig_send(&player->client, "ChatMessage", hg_buf_text(&json));
	}
	rig_sync(player);
	assert_int_equal(rig_count(&player->server, "ChatMessage"), BATCH);
	rig_forget(&player->server);
	hg_buf_fini(&json);
}

static void measure(int count, const char *what, const char *rules, const char *script)
{
	const char *config = scratch_write("hygate.conf", "[gateway]\nmax_packets_per_second = 1000000\n");
	struct rig *rig =
		RIG(.rules = rules, .args = ARGS("--config", config, script ? "--plugin" : NULL, script));
	pid_t pid = rig->gateway.pid;
	double start_s = cpu_s(pid);
	struct rig_player *player = rig_join(rig, 258, "Ann");
	double joined_s = cpu_s(pid);
	int lines = 0;

	for (double limit = wall_s() + MAX_SECONDS; lines < MAX_LINES && wall_s() < limit; lines += BATCH)
		say_batch(player);

	double played_s = cpu_s(pid);

	assert_int_equal(run_hygate(ARGS("ctl", "reload", "--state-dir", scratch_path("state")), NULL).status,
			 0);
	printf("  %6d %-20s %8.0f %9.0f %9.1f\n", count, what, start_s * 1e3, (cpu_s(pid) - played_s) * 1e3,
	       (played_s - joined_s) * 1e6 / lines);
	fflush(stdout);
	say_batch(player);
	rig_stop(rig);
}

static void measure_rules(int count, const char *what, void (*write)(struct hg_buf *, int))
{
	struct hg_buf rules = { 0 };

	write(&rules, count);
	measure(count, what, hg_buf_text(&rules), NULL);
	hg_buf_fini(&rules);
}

int main(void)
{
	printf("Rules, in CPU time            start, ms  reload, ms  line, us\n");
	measure(0, "rules", NULL, NULL);
	for (int count = 5000; count <= 500000; count *= 10)
		measure_rules(count, "ranges", write_ranges);
	for (int count = 100; count <= 10000; count *= 10)
		measure_rules(count, "patterns", write_patterns);
	for (int count = 100; count <= 10000; count *= 10)
		measure_rules(count, "loose patterns", write_loose_patterns);
	for (int count = 100; count <= 10000; count *= 10)
		measure_rules(count, "patterns of classes", write_classes);
	for (int count = 1000; count <= 10000; count *= 10)
		measure(count, "words in Lua", NULL, write_script(count));
	return 0;
}
