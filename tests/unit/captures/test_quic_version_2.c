/* The packets are the test vectors of RFC 9369, appendix A. */
#include "base/text.h"
#include "captures/quic/keys.h"
#include "tests/support/test.h"

static struct hg_span from_hex(struct hg_buf *buf, const char *hex)
{
	buf->len = 0;
	assert_true(hg_hex_decode(buf, hg_span_of(hex)));
	return hg_buf_span(buf);
}

TEST(the_servers_initial_opens)
{
	struct hg_buf buf = { 0 };
	struct hg_quic_keys *keys =
		hg_quic_keys_new_initial(HG_QUIC_V2, from_hex(&buf, "8394c8f03e515708"), HG_OUTBOUND);
	struct hg_span plain,
		packet = from_hex(&buf, "dc6b3343cf0008f067a5502a4262b5004075d92faaf16f05d8a4398c47089698"
					"baeea26b91eb761d9b89237bbf87263017915358230035f7fd3945d88965cf17"
					"f9af6e16886c61bfc703106fbaf3cb4cfa52382dd16a393e42757507698075b2"
					"c984c707f0a0812d8cd5a6881eaf21ceda98f4bd23f6fe1a3e2c43edd9ce7ca8"
					"4bed8521e2e140");
	struct hg_quic_long header;
	struct hg_quic_header unmasked;
	uint8_t room[256];

	assert_true(hg_quic_long_parse(packet, &header));
	assert_int_equal(header.version, HG_QUIC_V2);
	assert_int_equal(header.type, HG_QUIC_INITIAL);
	assert_true(hg_quic_keys_unmask(keys, packet, header.number_at, &unmasked));
	assert_true(hg_quic_keys_open(keys, &unmasked, packet, room, &plain));
	assert_memory_equal(plain.p, "\2\0\0\0\0\6", 6);
	hg_quic_keys_free(keys);
	hg_buf_fini(&buf);
}

TEST(a_short_packet_opens_with_chacha20)
{
	struct hg_buf buf = { 0 };
	struct hg_quic_keys *keys = hg_quic_keys_new(
		HG_QUIC_V2, 0x1303,
		from_hex(&buf, "9ac312a7f877468ebe69422748ad00a15443f18203a07d6060f688f30f21632b"));
	struct hg_span plain, packet = from_hex(&buf, "5558b1c60ae7b6b932bc27d786f4bc2bb20f2162ba");
	struct hg_quic_header unmasked;
	uint8_t room[32];

	assert_true(hg_quic_keys_unmask(keys, packet, 1, &unmasked));
	assert_int_equal(unmasked.number, 0xbff4);
	unmasked.number = 654360564; /* Earlier packets would have told its high bits. */
	assert_true(hg_quic_keys_open(keys, &unmasked, packet, room, &plain));
	assert_int_equal(plain.len, 1);
	assert_int_equal(plain.p[0], 1);
	hg_quic_keys_free(keys);
	hg_buf_fini(&buf);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_servers_initial_opens),
		cmocka_unit_test(a_short_packet_opens_with_chacha20),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
