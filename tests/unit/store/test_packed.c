#include "store/terrain/packed.h"
#include "tests/support/test.h"

enum { HALF_BYTE = 1, BYTE = 2, ENTRY_BYTES = 7 };

/* A block layer whose palette has all keys but one, and empty filler and rotation layers. Its cells use every
 * key that is listed. Returns where they are. */
static uint8_t *write_without(struct hg_buf *data, unsigned type, unsigned absent)
{
	unsigned keys = type == BYTE ? 256 : 16;
	size_t len = type == BYTE ? HG_CELLS : HG_CELLS / 2;

	data->len = 0;
	hg_buf_add(data, hg_span((uint8_t[]){ type, keys - 1, 0 }, 3));
	for (unsigned key = 0; key < keys; key++)
		if (key != absent)
			*hg_buf_extend(data, ENTRY_BYTES) = key;

	uint8_t *cells = hg_buf_extend(data, len + 2);

	for (size_t i = 0; i < len; i++)
		cells[i] = (absent + 1 + i % (keys - 1)) % keys * (type == BYTE ? 1 : 0x11);
	return cells;
}

static bool is_damaged(const struct hg_buf *data)
{
	struct hg_packed *packed = hg_packed_new(HG_BLOCKS, hg_buf_span(data));
	bool damaged = packed->damage;

	hg_packed_free(packed);
	return damaged;
}

TEST(one_cell_with_an_unlisted_byte_key_is_found)
{
	struct hg_buf data = { 0 };

	for (unsigned key = 0; key < 256; key++) {
		uint8_t *cells = write_without(&data, BYTE, key);

		assert_false(is_damaged(&data));
		cells[key * (HG_CELLS - 1) / 255] = key;
		assert_true(is_damaged(&data));
	}
	hg_buf_fini(&data);
}

TEST(one_cell_with_an_unlisted_key_is_found_in_either_half_of_a_byte)
{
	struct hg_buf data = { 0 };

	for (unsigned key = 0; key < 16; key++) {
		for (unsigned shift = 0; shift <= 4; shift += 4) {
			uint8_t *pair = write_without(&data, HALF_BYTE, key) + key * (HG_CELLS / 2 - 1) / 15;

			assert_false(is_damaged(&data));
			*pair = (*pair & ~(15 << shift)) | key << shift;
			assert_true(is_damaged(&data));
		}
	}
	hg_buf_fini(&data);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(one_cell_with_an_unlisted_byte_key_is_found),
		cmocka_unit_test(one_cell_with_an_unlisted_key_is_found_in_either_half_of_a_byte),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
