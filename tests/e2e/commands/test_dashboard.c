#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/support/terminal/tmux.h"
#include "tests/support/test.h"

#define FAULTS "captures/samples/faults-258.pcapng"
#define RULES                                                                                                \
	"drop ChatMessage if message contains \"banned\"\n"                                                  \
	"set ChatMessage.message = \"polite\" if message contains \"rude\"\n"

/* `top`, showing Ann. */
struct watched {
	struct rig *rig;
	struct rig_player *ann;
	struct tmux *tmux;
};

static struct watched watch(void)
{
	struct watched w = { .rig = RIG(.rules = RULES) };

	w.ann = rig_join(w.rig, 258, "Ann");
	w.tmux = TMUX(.args = ARGS("top", "--state-dir", scratch_path("state")), .rig = w.rig);
	tmux_await(w.tmux, "Ann \\(own\\)");
	return w;
}

static void finish(struct watched w)
{
	tmux_quit(w.tmux);
	rig_stop(w.rig);
}

static void say(struct watched w, const char *text)
{
	char json[128];

	snprintf(json, sizeof json, "{'message': '%s'}", text);
	rig_send(&w.ann->client, "ChatMessage", json);
	rig_sync(w.ann);
}

static void filter(struct tmux *tmux, const char *text)
{
	tmux_keys(tmux, ARGS("/", "C-u"));
	tmux_type(tmux, text);
	tmux_keys(tmux, ARGS("Enter"));
}

static struct tmux *replay_to_the_end(const char *locale)
{
	struct tmux *tmux = TMUX(.args = ARGS("replay", FAULTS), .locale = locale);

	tmux_await(tmux, "^(playing|ended) ");
	tmux_await_gone(tmux, "indexing");
	tmux_keys(tmux, ARGS("F"));
	tmux_await(tmux, "^ended ");
	return tmux;
}

TEST(top_follows_a_position_and_shows_the_verdict_on_chat)
{
	struct watched w = watch();

	rig_send(&w.ann->client, "ClientMovement", "{'absolutePosition': {'x': 104.5, 'y': 80, 'z': -3.5}}");
	tmux_await(w.tmux, "Ann .* 104\\.5 +80\\.0 +-3\\.5");
	rig_send(&w.ann->client, "ClientMovement", "{'absolutePosition': {'x': 107.5, 'y': 81, 'z': -3.5}}");
	tmux_await(w.tmux, "Ann .* 107\\.5 +81\\.0 +-3\\.5");
	say(w, "a banned word");
	tmux_keys(w.tmux, ARGS("5"));
	tmux_await(w.tmux, "Ann.*(drop.*a banned word|a banned word.*drop)");
	finish(w);
}

TEST(the_packet_filter_completes_and_points_at_an_error)
{
	struct watched w = watch();

	say(w, "quite rude");
	tmux_keys(w.tmux, ARGS("4"));
	tmux_await(w.tmux, "in +Pong ");
	filter(w.tmux, "Ping or ChatMesage");
	tmux_await(w.tmux, "^Filter: Ping or ChatMesage *\n {16}\\^");
	tmux_await(w.tmux, "\"ChatMessage\"\\?");
	tmux_keys(w.tmux, ARGS("C-u", "C", "h", "a", "t"));
	tmux_await(w.tmux, "^ +ChatMessage");
	tmux_keys(w.tmux, ARGS("M", "Tab", ".", "Tab", "Enter"));
	tmux_await(w.tmux, "^Filter: ChatMessage\\.message");
	tmux_await(w.tmux, " 1 packet of Ann");
	tmux_await(w.tmux, "in +ChatMessage .* edit ");
	tmux_keys(w.tmux, ARGS("Enter"));
	tmux_await(w.tmux, "message: \"quite rude\"\nAs it left\n +message: \"polite\"\nBytes\n.* 71 75 69 ");
	finish(w);
}

TEST(the_packet_list_holds_its_place_pauses_and_resumes)
{
	struct watched w = watch();

	tmux_keys(w.tmux, ARGS("4"));
	filter(w.tmux, "ChatMessage");
	say(w, "one");
	say(w, "two");
	tmux_await(w.tmux, "message: \"two\"");
	tmux_keys(w.tmux, ARGS("Up"));
	tmux_await(w.tmux, "2 packets of Ann, held");
	say(w, "three");
	assert_contains(tmux_await(w.tmux, "3 packets of Ann, held"), "message: \"one\"");
	tmux_keys(w.tmux, ARGS("p"));
	tmux_await(w.tmux, "paused");
	say(w, "four");
	tmux_keys(w.tmux, ARGS("5"));
	tmux_await(w.tmux, "four");
	tmux_keys(w.tmux, ARGS("4"));
	tmux_await(w.tmux, "3 packets of Ann, paused");
	tmux_keys(w.tmux, ARGS("End"));
	tmux_await(w.tmux, "message: \"four\"");
	finish(w);
}

TEST(a_secret_command_shows_neither_as_text_nor_as_bytes)
{
	struct watched w = watch();

	tmux_keys(w.tmux, ARGS("4"));
	filter(w.tmux, "ChatMessage");
	say(w, "/login zzzzzz");

	const char *screen = tmux_await(w.tmux, "message: \"/login \\*\\*\\*\"\nBytes.*\n.* 2a 2a 2a");

	assert_null(strstr(screen, "zz"));
	assert_null(strstr(screen, "7a 7a"));
	finish(w);
}

/* Ann says "first", and the dashboard opens that packet in $EDITOR. */
static struct watched edit_a_chat_line(void)
{
	struct watched w = watch();

	tmux_keys(w.tmux, ARGS("4"));
	filter(w.tmux, "ChatMessage");
	say(w, "first");
	tmux_await(w.tmux, "ChatMessage.*first");
	rig_forget(&w.ann->server);
	tmux_keys(w.tmux, ARGS("e"));
	return w;
}

TEST(an_edited_packet_is_sent_again_and_a_mistake_can_be_mended)
{
	/* The first edit breaks the JSON, and the second mends it. */
	setenv("EDITOR", "sed -i -e 's/\"\"broken/\"second/' -e 's/first/\"broken/'", 1);

	struct watched w = edit_a_chat_line();

	tmux_await(w.tmux, "Not sent: .*line 2");
	tmux_keys(w.tmux, ARGS("e"));
	assert_string_equal(rig_await_text(&w.ann->server, "ChatMessage", "message"), "second");
	tmux_await(w.tmux, "Sent ChatMessage to the server as Ann");
	finish(w);
}

TEST(a_packet_that_is_left_unchanged_is_not_sent)
{
	setenv("EDITOR", "touch", 1);

	struct watched w = edit_a_chat_line();

	tmux_await(w.tmux, "Not sent: nothing was changed");
	hg_bot_say(w.ann->bot, "second");
	assert_string_equal(rig_await_text(&w.ann->server, "ChatMessage", "message"), "second");
	finish(w);
}

TEST(a_followed_entity_shows_only_its_part_of_each_packet)
{
	struct watched w = watch();

	say(w, "unrelated");
	rig_send(
		&w.ann->server, "EntityUpdates",
		"{'updates': [{'networkId': 900, 'updates': [{'$type': 'NameplateUpdate', 'text': 'Shaun'}]},"
		"{'networkId': 901, 'updates': [{'$type': 'NameplateUpdate', 'text': 'Dolly'}]}]}");
	tmux_resize(w.tmux, 170, 40);
	tmux_keys(w.tmux, ARGS("4", "o", "C-u", "9", "0", "1", "Enter"));
	tmux_await(w.tmux, "of Ann on entity 901");

	const char *screen = tmux_await(w.tmux, "Dolly");

	assert_null(strstr(screen, "Shaun"));
	assert_null(strstr(screen, "unrelated"));
	tmux_keys(w.tmux, ARGS("o"));
	tmux_await(w.tmux, "unrelated");
	finish(w);
}

TEST(a_kick_gives_the_typed_reason)
{
	struct watched w = watch();

	tmux_keys(w.tmux, ARGS("K"));
	tmux_await(w.tmux, "Kick Ann\\?");
	tmux_type(w.tmux, "quiet, 1 moment");
	tmux_keys(w.tmux, ARGS("Enter"));
	assert_contains(rig_await_reason(w.ann), "quiet, 1 moment");
	tmux_await(w.tmux, "^Ann +gone ");
	finish(w);
}

TEST(a_mute_meant_for_one_who_just_left_spares_the_next)
{
	struct watched w = watch();

	rig_join(w.rig, 258, "Bob");
	tmux_await(w.tmux, "^Bob ");
	hg_link_finish(w.ann->client.endpoint->link, 0);
	tmux_await(w.tmux, "Statistics .* Bob");
	tmux_keys(w.tmux, ARGS("m"));
	tmux_await(w.tmux, "Press it again for Bob");
	tmux_keys(w.tmux, ARGS("m", "Enter"));
	tmux_await(w.tmux, "Muted");
	finish(w);
}

TEST(anyones_chat_shows_and_its_speaker_can_be_moderated)
{
	struct watched w = watch();
	struct rig_player *cat = rig_join(w.rig, 258, "Cat");

	tmux_await(w.tmux, "^Cat ");
	tmux_keys(w.tmux, ARGS("5"));
	rig_send(&cat->client, "ChatMessage", "{'message': '/login hunter2'}");
	assert_null(strstr(tmux_await(w.tmux, "Cat .*/login"), "hunter2"));
	tmux_keys(w.tmux, ARGS("T"));
	tmux_type(w.tmux, "hello there");
	tmux_keys(w.tmux, ARGS("Enter"));
	tmux_await(w.tmux, "Told");
	tmux_keys(w.tmux, ARGS("W"));
	tmux_type(w.tmux, "be kind");
	tmux_keys(w.tmux, ARGS("Enter"));
	tmux_await(w.tmux, "Warned");
	tmux_keys(w.tmux, ARGS("m"));
	tmux_await(w.tmux, "Mute Cat\\?");
	tmux_type(w.tmux, "10m spam");
	tmux_keys(w.tmux, ARGS("Enter"));
	tmux_await(w.tmux, "Muted .*Cat");
	finish(w);
}

TEST(all_marked_players_are_kicked)
{
	struct watched w = watch();
	struct rig_player *bob = rig_join(w.rig, 258, "Bob");

	tmux_await(w.tmux, "^Bob ");
	tmux_keys(w.tmux, ARGS("a", "K"));
	tmux_await(w.tmux, "Kick Ann and 1 more marked\\?");
	tmux_type(w.tmux, "raid");
	tmux_keys(w.tmux, ARGS("Enter"));
	assert_contains(rig_await_reason(w.ann), "raid");
	assert_contains(rig_await_reason(bob), "raid");
	tmux_await(w.tmux, "Done for 2 of 2 players");
	finish(w);
}

TEST(a_search_of_the_chat_keeps_up_with_new_lines)
{
	struct watched w = watch();

	tmux_keys(w.tmux, ARGS("5"));
	say(w, "first apple");
	say(w, "a pear");
	tmux_await(w.tmux, "a pear");
	tmux_keys(w.tmux, ARGS("/", "a", "p", "p", "Enter"));
	tmux_await_gone(w.tmux, "a pear");
	say(w, "another pear");
	say(w, "second apple");

	const char *screen = tmux_await(w.tmux, "second apple");

	assert_contains(screen, "first apple");
	assert_null(strstr(screen, "pear"));
	finish(w);
}

TEST(top_says_that_the_gateway_has_gone_away)
{
	struct watched w = watch();

	rig_stop_gateway(w.rig);
	tmux_await(w.tmux, "Reconnecting");
	finish(w);
}

TEST(a_replay_seeks_both_ways_and_pauses)
{
	struct tmux *tmux = replay_to_the_end(NULL);

	tmux_keys(tmux, ARGS(",", "b", "6"));
	tmux_await(tmux, "^paused .* 00:00/");
	tmux_await_gone(tmux, "Ghost|non_finite_transform|7 findings");
	tmux_keys(tmux, ARGS("(", "(", "(", "(", "Space"));
	tmux_await(tmux, "^playing .* 1/16x");
	tmux_keys(tmux, ARGS("Space"));
	tmux_await(tmux, "^paused ");
	tmux_keys(tmux, ARGS("f"));
	tmux_await(tmux, "^ended ");
	tmux_await(tmux, "Dune .* non_finite_transform");
	tmux_quit(tmux);
}

TEST(enter_on_a_finding_goes_to_its_entity_and_its_moment)
{
	struct tmux *tmux = replay_to_the_end(NULL);
	char moment[32] = "^paused +";

	tmux_keys(tmux, ARGS("6", "Home"));

	const char *line = strstr(tmux_await(tmux, "^[0-9:.]{12} Dune .* non_finite_transform"), "Count\n");

	assert_non_null(line);
	strncat(moment, line + strlen("Count\n"), 12);
	tmux_keys(tmux, ARGS("Enter"));
	tmux_await(tmux, moment);
	tmux_await(tmux, "^ *9000001 Stray 1 +nan");
	tmux_keys(tmux, ARGS("Enter"));
	tmux_await(tmux, "Entity 9000001: Stray 1");
	tmux_keys(tmux, ARGS("6", "End"));
	tmux_await(tmux, "Findings: ");
	tmux_keys(tmux, ARGS("/", "bad_chunk", "Enter"));
	tmux_await(tmux, "^─ bad_chunk_data");
	tmux_keys(tmux, ARGS("Enter"));
	tmux_await(tmux, "about no entity");
	tmux_quit(tmux);
}

static void visit_every_tab(struct tmux *tmux, bool is_ascii)
{
	static const char *const signs[] = {
		"Entities that Dune sees", "^ *[0-9]+ Sheep 1", "view radius",
		"packets of Dune",         "(─|-) Chat",        "bad_chunk_data",
		"Costliest packets",
	};

	for (size_t i = 0; i < HG_COUNT(signs); i++) {
		if (i == 1)
			tmux_await_gone(tmux, signs[0]);

		const char *screen = tmux_await(tmux, signs[i]);
		bool has_only_ascii = true;

		assert_contains(screen, "q quit");
		for (; *screen; screen++)
			has_only_ascii &= !(*screen & 0x80);
		assert_int_equal(has_only_ascii, is_ascii);
		tmux_keys(tmux, ARGS("Tab"));
	}
}

TEST(every_tab_shows_on_a_small_and_on_a_large_terminal)
{
	struct tmux *tmux = replay_to_the_end(NULL);

	visit_every_tab(tmux, false);
	tmux_resize(tmux, 200, 50);
	tmux_await(tmux, "^Space.{150,}q quit");
	visit_every_tab(tmux, false);
	tmux_keys(tmux, ARGS("4"));
	tmux_await(tmux, "Stream .* Rule .* Summary .*Id [0-9]+, ");
	tmux_quit(tmux);
}

TEST(an_ascii_locale_gets_only_ascii)
{
	struct tmux *tmux = replay_to_the_end("C");

	visit_every_tab(tmux, true);
	tmux_quit(tmux);
}

TEST(a_signal_restores_the_terminal)
{
	struct tmux *tmux = TMUX(.args = ARGS("replay", FAULTS));

	tmux_await(tmux, "q quit");
	tmux_signal(tmux, SIGTERM);
	assert_int_equal(tmux_finish(tmux), 0);
}

TEST(without_a_terminal_it_names_what_to_use)
{
	const char *const *commands[] = { ARGS("top", "--state-dir", scratch_path("state")),
					  ARGS("replay", FAULTS) };

	for (size_t i = 0; i < HG_COUNT(commands); i++) {
		struct outcome outcome = run_hygate(commands[i], NULL);

		assert_int_equal(outcome.status, 1);
		assert_contains(outcome.log, "needs a terminal");
		assert_contains(outcome.log, "hygate read");
		assert_string_equal(outcome.out, "");
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(top_follows_a_position_and_shows_the_verdict_on_chat),
		cmocka_unit_test(the_packet_filter_completes_and_points_at_an_error),
		cmocka_unit_test(the_packet_list_holds_its_place_pauses_and_resumes),
		cmocka_unit_test(a_secret_command_shows_neither_as_text_nor_as_bytes),
		cmocka_unit_test(an_edited_packet_is_sent_again_and_a_mistake_can_be_mended),
		cmocka_unit_test(a_packet_that_is_left_unchanged_is_not_sent),
		cmocka_unit_test(a_followed_entity_shows_only_its_part_of_each_packet),
		cmocka_unit_test(a_kick_gives_the_typed_reason),
		cmocka_unit_test(a_mute_meant_for_one_who_just_left_spares_the_next),
		cmocka_unit_test(anyones_chat_shows_and_its_speaker_can_be_moderated),
		cmocka_unit_test(all_marked_players_are_kicked),
		cmocka_unit_test(a_search_of_the_chat_keeps_up_with_new_lines),
		cmocka_unit_test(top_says_that_the_gateway_has_gone_away),
		cmocka_unit_test(a_replay_seeks_both_ways_and_pauses),
		cmocka_unit_test(enter_on_a_finding_goes_to_its_entity_and_its_moment),
		cmocka_unit_test(every_tab_shows_on_a_small_and_on_a_large_terminal),
		cmocka_unit_test(an_ascii_locale_gets_only_ascii),
		cmocka_unit_test(a_signal_restores_the_terminal),
		cmocka_unit_test(without_a_terminal_it_names_what_to_use),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
