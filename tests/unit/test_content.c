#include "store/content.h"
#include "tests/support/test.h"

static const char kind, other_kind;

static struct hg_content *recall(struct hg_contents *contents, uint64_t serial, const char *payload,
				 size_t at, size_t len)
{
	hg_contents_recall(contents, serial, hg_span_of(payload));
	return hg_content_hold(contents, &kind, hg_span(payload + at, len));
}

TEST(a_recalled_payload_gives_what_its_bytes_would)
{
	struct hg_contents *contents = hg_contents_new(4096);
	struct hg_content *held[] = {
		recall(contents, 1, "abcdef", 0, 3),
		recall(contents, 1, "abcdef", 0, 3),
		recall(contents, 2, "xxabc", 2, 3),
		recall(contents, 1, "abcdef", 0, 3),
		recall(contents, 0, "abc", 0, 3),
		recall(contents, 1, "abcdef", 3, 3),
		recall(contents, 1, "abcdef", 0, 2),
		recall(contents, 3, "uvwxyz", 0, 3),
		hg_content_hold(contents, &other_kind, hg_span_of("abc")),
	};

	for (size_t i = 1; i < 5; i++)
		assert_ptr_equal(held[i], held[0]);
	assert_span_is(held[0]->bytes, "abc");
	assert_span_is(held[5]->bytes, "def");
	assert_span_is(held[6]->bytes, "ab");
	assert_span_is(held[7]->bytes, "uvw");
	assert_ptr_not_equal(held[8], held[0]);
	for (size_t i = 0; i < HG_COUNT(held); i++)
		hg_content_release(contents, held[i]);
	assert_int_equal(hg_contents_bytes(contents), 0);
	hg_contents_free(contents);
}

TEST(a_content_that_was_released_is_made_anew)
{
	struct hg_contents *contents = hg_contents_new(4096);

	hg_content_release(contents, recall(contents, 1, "abcdef", 0, 3));

	struct hg_content *again = recall(contents, 1, "abcdef", 0, 3);

	assert_span_is(again->bytes, "abc");
	assert_true(hg_contents_bytes(contents) > 0);
	hg_content_release(contents, again);
	hg_contents_free(contents);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_recalled_payload_gives_what_its_bytes_would),
		cmocka_unit_test(a_content_that_was_released_is_made_anew),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
