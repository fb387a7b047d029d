#include "filters/moderation/dry_run.h"
#include "filters/rules/rules.h"
#include "tests/support/inspected.h"
#include "tests/support/process.h"
#include "tests/support/test.h"

enum {
	STRIKE = 1 << HG_EFFECT_STRIKE,
	MUTE = 1 << HG_EFFECT_MUTE,
	BAN = 1 << HG_EFFECT_BAN,
	NOTIFY = 1 << HG_EFFECT_NOTIFY
};

static struct inspected it;
static struct hg_enforcer *enforcer;
static struct hg_dry_run *dry_run;
static struct hg_rules *rules;
static unsigned effects;

static void watch(void *user, const struct hg_packet *packet)
{
	(void)user;
	effects |= packet->effects;
}

static void begin_with(const char *const *paths, size_t count)
{
	struct hg_problems problems = { 0 };

	rules = hg_rules_load(paths, count, test_catalog(), &problems);
	if (!rules)
		fail_msg("%s", problems.lines[0]);
	inspected_init(&it, 258, NULL);
	inspected_join(&it);
	hg_chain_register(it.chain,
			  &(struct hg_adapter){ .watch = watch, .inbound = true, .outbound = true });
	dry_run = hg_dry_run_new(it.inspector);
	enforcer = hg_enforcer_new(it.inspector);
	hg_enforcer_use(enforcer, rules);
}

static void begin(const char *text)
{
	const char *path = scratch_write("test.rules", text);

	begin_with(&path, 1);
}

static void end(void)
{
	hg_enforcer_free(enforcer);
	hg_dry_run_free(dry_run);
	hg_rules_free(rules);
	inspected_fini(&it);
}

/* Whether the line reaches the server as it was. */
static bool passes(const char *line)
{
	struct hg_buf json = { 0 };

	effects = 0;
	hg_buf_printf(&json, "{'message':'%s'}", line);

	bool passed = strstr(inspected_send(&it, "ChatMessage", hg_buf_text(&json)), hg_buf_text(&json));

	hg_buf_fini(&json);
	return passed;
}

static unsigned effects_of(const char *line)
{
	passes(line);
	return effects;
}

TEST(the_highest_step_that_is_reached_in_its_time_acts)
{
	begin("censor ChatMessage.message with [\"turnip\"] then strike\n"
	      "after 4 strikes in 1d then ban 1d, notify\nafter 2 strikes in 1m then mute 10m\n"
	      "drop ChatMessage if message == \"three\" and player.strikes == 3");
	assert_int_equal(effects_of("hello"), 0);
	assert_int_equal(effects_of("turnip"), STRIKE);
	it.now_us += 61000000;
	assert_int_equal(effects_of("turnip"), STRIKE);
	assert_int_equal(effects_of("turnip"), STRIKE | MUTE);
	assert_false(passes("three"));
	assert_int_equal(effects_of("turnip"), STRIKE | BAN | NOTIFY);
	end();
}

TEST(nobody_is_punished_for_what_they_receive)
{
	begin("censor any with [\"turnip\"] then strike, notify");
	effects = 0;
	inspected_send(&it, "ServerMessage", "{'message':{'rawText':'turnip'}}");
	assert_int_equal(effects, NOTIFY);
	end();
}

TEST(a_limit_by_text_counts_what_reads_the_same)
{
	begin("limit ChatMessage 1 per 10s by text");
	assert_true(passes("buy cake") && passes("привет") && passes(":)") && passes(":("));
	assert_false(passes("BUY  cáke!") || passes("buy c\u0430ke") || passes("/msg Bob buy cake"));
	assert_false(passes("ПРИВЕТ") || passes(":)"));
	assert_true(passes("/spawn") && passes("/spawn"));
	it.now_us += 10000000;
	assert_true(passes("buy cake"));
	end();
}

TEST(a_limit_by_ip_takes_an_ipv6_network_for_one_address)
{
	static const struct {
		const char *ip;
		bool passes;
	} cases[] = { { "10.0.0.1", true },    { "10.0.0.2", true },     { "10.0.0.1", false },
		      { "2001:db8::1", true }, { "2001:db8::2", false }, { "2001:db8:0:1::1", true } };

	begin("limit ChatMessage 1 per 10s by ip");
	for (size_t i = 0; i < HG_COUNT(cases); i++) {
		memcpy(it.conn->ip, cases[i].ip, strlen(cases[i].ip) + 1);
		assert_int_equal(passes("hi"), cases[i].passes);
	}
	end();
}

TEST(capitals_are_a_share_of_the_cased_letters)
{
	begin("drop ChatMessage if message.capitals > 0.7");
	assert_true(passes("Hello There") && passes("120 64 !!!"));
	assert_false(passes("ПОЧЕМУ") || passes("世界世界 STOP 12345"));
	end();
}

TEST(files_share_lists_and_each_is_read_once)
{
	scratch_write("shared.rules", "list bad = [\"turnip\"]\nlog Ping");

	const char *paths[] = {
		scratch_write("one.rules", "include \"shared.rules\"\nlist own = [\"leek\"]"),
		scratch_write("two.rules",
			      "include \"shared.rules\"\nlist own = [\"beet\"]\n"
			      "drop ChatMessage if message has bad + own except [\"beet soup\"]"),
	};

	begin_with(paths, HG_COUNT(paths));
	assert_int_equal(hg_rules_count(rules), 2);
	assert_true(passes("leek") && passes("beet soup"));
	assert_false(passes("turnip") || passes("beet"));
	end();
}

TEST(a_packet_of_the_set_up_that_is_too_long_to_search_is_delivered)
{
	struct hg_buf json = { 0 };

	begin("censor outbound with [\"turnip\"]");
	hg_buf_printf(&json, "{'translations':[['a','%0*d']]}", 300000, 0);
	it.conn->stage = HG_STAGE_SETUP;
	assert_contains(inspected_send(&it, "UpdateTranslations", hg_buf_text(&json)), "UpdateTranslations");
	hg_buf_fini(&json);
	end();
}

TEST(the_strict_example_does_what_it_says)
{
	begin_with(&(const char *){ "docs/examples/strict.rules" }, 1);
	assert_true(passes("a blockhead golem") && passes("GG WP"));
	assert_false(passes("WHY IS THIS SO SLOW TODAY"));
	assert_int_equal(effects_of("you bl0ckheads"), STRIKE);
	assert_int_equal(effects_of("join play.example.net"), STRIKE | NOTIFY);
	assert_int_equal(effects_of("you idiot"), STRIKE | MUTE);
	end();
}

TEST(each_mistake_is_named)
{
	static const char *const cases[][2] = {
		{ "drop ChatMessage then strik", "did you mean \"strike\"?" },
		{ "drop ChatMessage then strike 0", "from 1 to 1000" },
		{ "drop ChatMessage then mute", "expected a time" },
		{ "drop ChatMessage then mute 1m, mute 2m", "given twice" },
		{ "drop ChatMessage then strike reply \"x\"", "reply cannot follow" },
		{ "drop ServerMessage then strike", "whoever receives one" },
		{ "after 3 strikes in 1m then strike", "cannot add strikes" },
		{ "after 3 strikes in 31d then ban 1d", "up to 30d" },
		{ "limit ChatMessage 1 per 1s by colour", "player, ip, all or text" },
		{ "limit ViewRadius 1 per 1s by text", "have no text" },
		{ "drop ChatMessage if message.capitals > 70", "from 0 to 1" },
		{ "drop CreateUserMarker if x.capitals > 0.5", "only text has capitals" },
		{ "drop ChatMessage if player.role in [\"mod\"]", "is never \"mod\"" },
		{ "list a = [\"x\"] except [\"y\"] + [\"z\"]", "after the last +" },
		{ "list a = builtin \"xx\"", "no built-in list" },
		{ "log Ping\ninclude \"test.rules\"", ":2:9: the includes go in a circle" },
	};

	for (size_t i = 0; i < HG_COUNT(cases); i++) {
		const char *path = scratch_write("test.rules", cases[i][0]);
		struct hg_problems problems = { 0 };

		assert_null(hg_rules_load(&path, 1, test_catalog(), &problems));
		assert_contains(problems.lines[0], cases[i][1]);
		assert_int_equal(problems.count, 1);
		hg_problems_fini(&problems);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_highest_step_that_is_reached_in_its_time_acts),
		cmocka_unit_test(nobody_is_punished_for_what_they_receive),
		cmocka_unit_test(a_limit_by_text_counts_what_reads_the_same),
		cmocka_unit_test(a_limit_by_ip_takes_an_ipv6_network_for_one_address),
		cmocka_unit_test(capitals_are_a_share_of_the_cased_letters),
		cmocka_unit_test(files_share_lists_and_each_is_read_once),
		cmocka_unit_test(a_packet_of_the_set_up_that_is_too_long_to_search_is_delivered),
		cmocka_unit_test(the_strict_example_does_what_it_says),
		cmocka_unit_test(each_mistake_is_named),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
