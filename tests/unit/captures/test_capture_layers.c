#include <pcap/dlt.h>

#include "captures/layers.h"
#include "tests/support/captures/captured.h"
#include "tests/support/captures/tunnel_headers.h"
#include "tests/support/test.h"

#define BYTES(literal) hg_span(literal, sizeof(literal) - 1)
#define MACS "aaaaaabbbbbb"

TEST(every_link_type_carries_both_ip_versions)
{
	const struct {
		uint16_t type;
		struct hg_span header;
	} links[] = {
		{ DLT_EN10MB, BYTES(MACS "\x08\0") },
		{ DLT_EN10MB, BYTES(MACS "\x88\xa8\0\1\x81\0\0\2\x86\xdd") },
		{ DLT_LINUX_SLL, BYTES("..............\x08\0") },
		{ DLT_LINUX_SLL2, BYTES("\x08\0..................") },
		{ DLT_NULL, BYTES("\2\0\0\0") },
		{ DLT_NULL, BYTES("\0\0\0\x1e") },
		{ DLT_LOOP, BYTES("\0\0\0\2") },
		{ 101, BYTES("") },
	};

	for (size_t i = 0; i < 2 * HG_COUNT(links); i++) {
		captured_begin(links[i / 2].type, links[i / 2].header);
		captured.ipv6 = i % 2;
		captured_visit();
		assert_captured_whole();
	}
}

TEST(every_tunnel_is_looked_into)
{
	for (size_t i = 0; i < HG_COUNT(wrappings); i++) {
		captured_begin(wrappings[i].link_type, hg_span(wrappings[i].header, wrappings[i].len));
		captured_visit();
		assert_captured_whole();
	}
}

TEST(tunnels_that_are_encrypted_or_too_deep_are_named)
{
	static struct hg_fragments fragments;
	struct hg_pcap_record record = { .link_type = DLT_RAW, .bytes = BYTES(OUTER_IP("\x32")) };
	struct hg_segment segment;
	struct hg_buf nested = { 0 };

	assert_int_equal(hg_layers_peel(&record, &fragments, &segment), HG_CARRIES_OTHER);
	assert_string_equal(segment.closed_tunnel, "IPsec");
	for (int i = 0; i < 9; i++)
		hg_buf_add(&nested, BYTES(OUTER_IP("\4")));
	record.bytes = hg_buf_span(&nested);
	assert_int_equal(hg_layers_peel(&record, &fragments, &segment), HG_CARRIES_OTHER);
	assert_contains(segment.closed_tunnel, "nested");
	hg_buf_fini(&nested);
}

TEST(another_link_type_is_named)
{
	captured_begin(DLT_IEEE802_11, BYTES(""));
	captured_visit();
	assert_contains(captured_read(NULL), "link type 105 (IEEE802_11)");
}

/* Of the client's whole stream in one segment. */
static void send_fragment(size_t from, size_t to)
{
	const struct hg_buf *whole = captured_packet(HG_INBOUND, 0, 0, captured.sent[HG_INBOUND].len);
	size_t ip_bytes = captured.ipv6 ? 40 : 20, len = HG_MIN(to, whole->len - ip_bytes) - from;
	bool more = to < whole->len - ip_bytes;
	struct hg_buf packet = { 0 };

	hg_buf_add(&packet, hg_span(whole->p, ip_bytes));
	if (captured.ipv6) {
		uint8_t options[8] = { IPPROTO_FRAGMENT },
			fragment[8] = { IPPROTO_TCP, 0, from >> 8, from | more };

		memcpy(packet.p + 4, (uint8_t[]){ (len + 16) >> 8, len + 16, IPPROTO_HOPOPTS }, 3);
		hg_buf_add(&packet, hg_span(options, 8));
		hg_buf_add(&packet, hg_span(fragment, 8));
	} else {
		memcpy(packet.p + 2, (uint8_t[]){ (len + 20) >> 8, len + 20, 0, 7, more << 5, from / 8 }, 6);
	}
	hg_buf_add(&packet, hg_span(whole->p + ip_bytes + from, len));
	hg_buf_add(&packet, BYTES("padding"));
	captured_record(hg_buf_span(&packet));
	hg_buf_fini(&packet);
}

TEST(fragments_are_joined_in_any_order)
{
	for (int ipv6 = 0; ipv6 < 2; ipv6++) {
		captured_begin_raw();
		captured.ipv6 = ipv6;
		send_fragment(400, SIZE_MAX);
		send_fragment(0, 16);
		send_fragment(0, 64);
		send_fragment(64, 400);
		captured_send(HG_OUTBOUND, 0, 0, captured.sent[HG_OUTBOUND].len);
		assert_captured_whole();
	}
}

TEST(lengths_that_offload_left_zero_or_wrapped_mean_the_whole_record)
{
	static uint8_t packet[70000] = { 0x45, [9] = IPPROTO_UDP };
	static struct hg_fragments fragments;
	struct hg_pcap_record record = { .link_type = DLT_RAW, .bytes = hg_span(packet, 3000) };
	struct hg_segment segment;

	assert_int_equal(hg_layers_peel(&record, &fragments, &segment), HG_CARRIES_UDP);
	assert_int_equal(segment.payload.len, 3000 - 28);
	packet[2] = packet[24] = 0x11;
	record.bytes.len = sizeof packet;
	assert_int_equal(hg_layers_peel(&record, &fragments, &segment), HG_CARRIES_UDP);
	assert_int_equal(segment.payload.len, sizeof packet - 28);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_tunnel_is_looked_into),
		cmocka_unit_test(tunnels_that_are_encrypted_or_too_deep_are_named),
		cmocka_unit_test(every_link_type_carries_both_ip_versions),
		cmocka_unit_test(another_link_type_is_named),
		cmocka_unit_test(fragments_are_joined_in_any_order),
		cmocka_unit_test(lengths_that_offload_left_zero_or_wrapped_mean_the_whole_record),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
