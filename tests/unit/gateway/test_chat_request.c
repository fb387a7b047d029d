#include "gateway/services/commands/compose.h"
#include "tests/support/test.h"

TEST(a_flag_that_is_not_utf8_is_refused)
{
	struct hg_error err;
	json_t *request = hg_chat_request_compose("mute Ann --for 2h", &err);

	assert_string_equal(json_string_value(json_object_get(request, "for")), "2h");
	json_decref(request);
	assert_null(hg_chat_request_compose("mute Ann --for 2h\xff", &err));
	assert_contains(err.text, "not UTF-8");
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(a_flag_that_is_not_utf8_is_refused) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
