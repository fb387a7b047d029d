#include "filters/rules/rules.h"
#include "tests/support/inspected.h"
#include "tests/support/process.h"
#include "tests/support/test.h"

static struct inspected it;
static struct hg_problems problems;

/* What becomes of a packet under these rules; "" if it is dropped, and the error if they have one. */
static const char *after(const char *text, const char *packet, const char *json)
{
	static struct hg_buf result;

	hg_problems_fini(&problems);
	problems = (struct hg_problems){ 0 };

	const char *path = scratch_write("test.rules", text);
	struct hg_rules *rules = hg_rules_load(&path, 1, test_catalog(), &problems);

	if (!rules)
		return problems.lines[0];
	inspected_init(&it, 258, &(struct hg_inspector_options){ .commands.speech = "+" });
	inspected_join(&it);

	struct hg_enforcer *enforcer = hg_enforcer_new(it.inspector);

	hg_enforcer_use(enforcer, rules);
	result.len = 0;
	hg_buf_printf(&result, "%s", inspected_send(&it, packet, json));
	hg_enforcer_free(enforcer);
	hg_rules_free(rules);
	inspected_close(&it);
	inspected_fini(&it);
	return hg_buf_text(&result);
}

TEST(a_recipient_is_not_searched)
{
	const char *censor = "censor ChatMessage.message with [\"toad\"]";
	const char *drop = "drop ChatMessage if message has [\"toad\"]";

	assert_contains(after(censor, "ChatMessage", "{'message':'/msg Toad_King a toad'}"),
			"/msg Toad_King a ****");
	assert_contains(after(censor, "ChatMessage", "{'message':'/msg toad.example hi'}"),
			"/msg ****.example hi");
	assert_contains(after(drop, "ChatMessage", "{'message':'/msg Toad hi'}"), "/msg Toad hi");
	assert_string_equal(after(drop, "ChatMessage", "{'message':'/warp toad'}"), "");
}

TEST(a_word_over_several_nodes_is_found_and_masked_in_each)
{
	const char *tree = "{'message':{'rawText':'é to','children':[{},{'rawText':'ad!'}]}}";
	const char *masked = after("censor ServerMessage.message with [\"toad\"]", "ServerMessage", tree);

	assert_contains(masked, "'é **'");
	assert_contains(masked, "'**!'");
	assert_string_equal(after("drop ServerMessage if message has [\"toad\"]", "ServerMessage", tree), "");
}

TEST(only_the_string_values_of_json_are_masked)
{
	const char *masked =
		after("censor CustomPageEvent.data with [\"toad\", \"true\"]", "CustomPageEvent",
		      "{'type':'Data','data':'{\\'Toad\\':\\'a \\\\u0074oad\\', \\'b\\':true}'}");

	assert_contains(masked, "{\\'Toad\\':\\'a ****\\', \\'b\\':true}");
}

/* The player is Alice, at an address of 192.0.2.0/24. */
TEST(a_file_of_players_means_what_it_says_or_names_the_line)
{
	static const char *const cases[][3] = {
		{ "name", "Alice # spam\n", "" },
		{ "name", "Bob Alice\n", "" },
		{ "name", "- \"Bob\",\n- \"alice\",\n", "" },
		{ "name", "Bob\n", "hello" },
		{ "name", "Bob\nAli*\n", "players:2" },
		{ "uuid", "00112233445566778899AABBCCDDEEFF\n", "" },
		{ "uuid", "Alice\n", "players:1" },
		{ "ip", "192.0.2.*\n", "" },
		{ "ip", "Bob\n192.*.*.*\n", "" },
		{ "ip", "192.0.3.*\n", "hello" },
		{ "ip", "::1\n192.*.2.1\n", "players:2" },
	};
	struct hg_buf rule = { 0 };

	for (size_t i = 0; i < HG_COUNT(cases); i++) {
		rule.len = 0;
		hg_buf_printf(&rule, "drop ChatMessage if player.%s in file \"players\"", cases[i][0]);
		scratch_write("players", cases[i][1]);

		const char *result = after(hg_buf_text(&rule), "ChatMessage", "{'message':'hello'}");

		if (*cases[i][2])
			assert_contains(result, cases[i][2]);
		else
			assert_string_equal(result, "");
	}
	hg_buf_fini(&rule);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_recipient_is_not_searched),
		cmocka_unit_test(a_word_over_several_nodes_is_found_and_masked_in_each),
		cmocka_unit_test(only_the_string_values_of_json_are_masked),
		cmocka_unit_test(a_file_of_players_means_what_it_says_or_names_the_line),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
