#include "records/anonymizer.h"
#include "tests/support/test.h"

static void assert_becomes(struct hg_aliases *aliases, const char *text, const char *expected)
{
	struct hg_buf out = { 0 };

	hg_aliases_replace_text(aliases, hg_span_of(text), &out);
	assert_string_equal(hg_buf_text(&out), expected);
	hg_buf_fini(&out);
}

TEST(a_name_has_one_alias_that_is_nobodys_name)
{
	struct hg_aliases *aliases = hg_aliases_new();

	hg_aliases_learn(aliases, HG_ALIAS_NAME, hg_span_of("Ann"));
	hg_aliases_learn(aliases, HG_ALIAS_NAME, hg_span_of("Zoë the Brave"));
	hg_aliases_learn(aliases, HG_ALIAS_NAME, hg_span_of("player1"));
	assert_becomes(aliases, "ANN's channel, xXAnnXx", "Player2's channel, xXPlayer2Xx");
	assert_becomes(aliases, "byZOË THE BRAVE", "byPlayer3");
	assert_becomes(aliases, "Player1", "Player4");
	hg_aliases_free(aliases);
}

TEST(uuids_and_addresses_are_found_by_their_form)
{
	struct hg_aliases *aliases = hg_aliases_new();

	assert_becomes(aliases, "at 203.0.113.7:5520, [2001:db8::5] and 203.0.113.7.",
		       "at 240.0.0.1:5520, [240.0.0.2] and 240.0.0.1.");
	assert_becomes(aliases, "12345678-9ABC-def0-1234-56789abcdef0 id123456789abcdef0123456789abcdef0",
		       "00000000-0000-4000-8000-000000000001 id00000000000040008000000000000001");
	assert_becomes(aliases, "0.7.1 at 14:03:22.500", "0.7.1 at 14:03:22.500");
	hg_aliases_free(aliases);
}

TEST(json_is_rewritten_and_what_is_not_understood_is_left_out)
{
	struct hg_aliases *aliases = hg_aliases_new();
	struct hg_anonymizer *anonymizer = hg_anonymizer_new(aliases);
	struct hg_record record = { .kind = HG_RECORD_HISTORY,
				    .body = hg_span_of(
					    "{\"a\":[[\"spawn_without_transform\",\"Spawn's pig\"]]}") };

	hg_aliases_learn(aliases, HG_ALIAS_NAME, hg_span_of("Spawn"));
	assert_true(hg_anonymize(anonymizer, NULL, &record));
	assert_true(hg_span_is(record.body, "{\"a\":[[\"spawn_without_transform\",\"Player1's pig\"]]}"));
	record.body = hg_span_of("Spawn");
	assert_false(hg_anonymize(anonymizer, NULL, &record));
	record = (struct hg_record){ .kind = HG_RECORD_STATISTICS, .body = hg_span_of("{}") };
	assert_false(hg_anonymize(anonymizer, NULL, &record));
	hg_anonymizer_free(anonymizer);
	hg_aliases_free(aliases);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_name_has_one_alias_that_is_nobodys_name),
		cmocka_unit_test(uuids_and_addresses_are_found_by_their_form),
		cmocka_unit_test(json_is_rewritten_and_what_is_not_understood_is_left_out),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
