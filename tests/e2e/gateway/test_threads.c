/* Every thread of the gateway is busy at once, so that `make test-threads` can see them meet. */
#include <signal.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/file.h"
#include "tests/support/scrape.h"
#include "tests/support/terminal/tmux.h"
#include "tests/support/test.h"

enum { STAYING = 6, ROUNDS = 4 };

static const char script[] = "hygate.filter('ChatMessage', function(packet)\n"
			     "    if packet.message:find('^/round') then\n"
			     "        packet.message = packet.message .. ' ' .. hygate.shared_add('lines')\n"
			     "    end\n"
			     "end)\n"
			     "hygate.on_join(function(player) hygate.shared.latest = player.name end)\n"
			     "hygate.on_entity_added(function() hygate.shared_add('entities') end)\n"
			     "hygate.every(0.05, function() hygate.debug(hygate.shared.latest) end)\n";

static void write_rules(struct rig *rig, int round)
{
	char *rules = hg_format("calm: limit ChatMessage 1000 per 10s\n"
				"dump ChatMessage if message == \"/incident\"\n"
				"drop ChatMessage if message == \"/banned %d\"\n",
				round);
	struct hg_error err;

	assert_true(hg_file_write(rig->rules_path, hg_span_of(rules), 0600, &err));
	free(rules);
}

/* The verbs run side by side while the game goes on, and each must succeed. */
static void ctl_at_once(struct rig *rig, const char *const *const *verbs)
{
	struct child children[16];
	size_t count = 0;

	for (; verbs[count]; count++) {
		const char *args[8] = { "ctl", "--state-dir", scratch_path("state") };

		for (size_t i = 0; verbs[count][i]; i++)
			args[3 + i] = verbs[count][i];
		assert_true(count < HG_COUNT(children));
		child_start(&children[count], args, NULL);
	}
	for (size_t i = 0; i < count; i++) {
		RIG_UNTIL(rig, scrape_value(scrape_port(rig), "hygate_workers") == 4 &&
				       child_has_ended(&children[i]));
		if (child_wait(&children[i]))
			fail_msg("ctl %s: %s", verbs[i][0], child_log(&children[i]));
		child_fini(&children[i]);
	}
}

#define CTL(rig, ...) ctl_at_once(rig, (const char *const *const[]){ __VA_ARGS__, NULL })

static void say(struct rig_player *player, const char *word, int round)
{
	char line[32];

	snprintf(line, sizeof line, "/%s %d", word, round);
	hg_bot_say(player->bot, line);
}

/* Bots make small talk too. */
static const char *next_command(struct rig_player *player)
{
	for (;;) {
		const char *line = rig_await_text(&player->server, "ChatMessage", "message");

		if (*line == '/')
			return line;
	}
}

/* The new rules hold on every worker, and the script's shared count misses nobody. */
static void check_chat(struct rig_player *const *players, int round)
{
	unsigned seen = 0;

	for (size_t i = 0; i < STAYING; i++) {
		say(players[i], "banned", round);
		say(players[i], "round", round);
	}
	for (size_t i = 0; i < STAYING; i++) {
		const char *line = next_command(players[i]);

		assert_contains(line, "/round ");

		long number = strtol(strrchr(line, ' '), NULL, 10) - round * STAYING - 1;

		assert_in_range(number, 0, STAYING - 1);
		seen |= 1U << number;
	}
	assert_int_equal(seen, (1U << STAYING) - 1);
}

static void play_round(struct rig *rig, struct rig_player *const *players, int round)
{
	char name[16];

	snprintf(name, sizeof name, "Guest%d", round);
	write_rules(rig, round);
	kill(rig->gateway.pid, SIGHUP);

	struct rig_player *guest = rig_join(rig, 258, name);

	hg_bot_say(guest->bot, "/incident");
	CTL(rig, ARGS("reload"), ARGS("status"), ARGS("players"), ARGS("rules"), ARGS("findings"),
	    ARGS("ping"), ARGS("state", "Player1"), ARGS("say", "Hello"), ARGS("mute", name),
	    ARGS("record", "list"), ARGS("record", "start", name), ARGS("record", "dump", "Player2"));
	CTL(rig, ARGS("reload"), ARGS("ban", name), ARGS("history", name), ARGS("bans"));
	check_chat(players, round);
	assert_contains(rig_await_reason(guest), "banned");
}

TEST(players_reloads_ctl_metrics_recording_a_script_and_a_dashboard_at_once)
{
	static const char *const tabs[ROUNDS] = { "2", "3", "4", "5" };
	const char *recording = scratch_path("all.pcapng");
	struct rig *rig =
		RIG(.auth = true, .live = true, .rules = "",
		    .args = ARGS("--workers", "4", "--metrics", "127.0.0.1:0", "--record", recording, "--set",
				 "record.max_megabytes=1", "--keylog", scratch_path("keys"), "--plugin",
				 scratch_write("busy.lua", script)));
	struct rig_player *players[STAYING];
	struct tmux *top = TMUX(.args = ARGS("top", "--state-dir", scratch_path("state")), .rig = rig);

	for (size_t i = 0; i < STAYING; i++) {
		char name[16];

		snprintf(name, sizeof name, "Player%zu", i);
		players[i] = rig_join(rig, rig->catalog->schemas[i % rig->catalog->count]->build, name);
	}
	tmux_await(top, "Player[0-9]");
	for (int round = 0; round < ROUNDS; round++) {
		tmux_keys(top, ARGS(tabs[round]));
		play_round(rig, players, round);
	}
	tmux_await(top, "/round 3");
	scrape_await(rig, "hygate_players", STAYING);
	tmux_quit(top);
	rig_assert_no_violations(rig);
	rig_stop(rig);

	struct outcome read = run_hygate(ARGS("read", recording), NULL);

	assert_int_equal(read.status, 0);
	assert_contains(read.out, "Player0");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(players_reloads_ctl_metrics_recording_a_script_and_a_dashboard_at_once),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
