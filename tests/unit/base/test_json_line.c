#include "base/json_line.h"
#include "tests/support/test.h"

/* Releases the value. */
static void assert_line(json_t *value, const char *expected)
{
	struct hg_buf line = { 0 };

	hg_json_line(&line, value);
	assert_string_equal(hg_buf_text(&line), expected);
	hg_buf_fini(&line);
	json_decref(value);
}

TEST(every_kind_of_value_is_written_compactly)
{
	const char *text = "{\"z\":[1,-2.5,3.0,true,false,null,[],{}],\"a\\\"\\u0000\":\"\",\"\":\"x/y\"}";
	json_t *value = json_pack("{s:[i,f,f,b,b,n,[],{}]}", "z", 1, -2.5, 3.0, 1, 0);

	json_object_setn_new(value, "a\"", 3, json_string(""));
	json_object_set_new(value, "", json_string("x/y"));
	assert_line(value, text);
}

TEST(a_character_is_escaped_wherever_it_is_in_a_long_string)
{
	static const char *const cases[][2] = { { "\x1f", "\\u001F" }, { "\x7f", "\\u007f" },
						{ "\"", "\\\"" },      { "\\", "\\\\" },
						{ "é", "\\u00E9" },    { "~", "~" } };
	char text[256], expected[256];

	for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
		for (int at = 0; at <= 200; at++) {
			snprintf(text, sizeof text, "%*s%s%*s", at, "", cases[i][0], 200 - at, "");
			snprintf(expected, sizeof expected, "\"%*s%s%*s\"", at, "", cases[i][1], 200 - at,
				 "");
			assert_line(json_string(text), expected);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_kind_of_value_is_written_compactly),
		cmocka_unit_test(a_character_is_escaped_wherever_it_is_in_a_long_string),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
