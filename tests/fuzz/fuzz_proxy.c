/* PROXY headers. Each piece is the start of a connection or a datagram. */
#include "net/proxy/header.h"
#include "tests/fuzz/fuzz.h"

void fuzz_run(struct hg_span *pieces, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct hg_proxy_header header, again;
		enum hg_proxy_result result = hg_proxy_header_parse(pieces[i], &header);

		assert_true(result != HG_PROXY_PARTIAL || pieces[i].len < HG_PROXY_HEADER_BYTES);
		if (result != HG_PROXY_FOUND)
			continue;
		assert_in_range(header.len, 1, HG_MIN(pieces[i].len, HG_PROXY_HEADER_BYTES));
		assert_int_equal(hg_proxy_header_parse(hg_span(pieces[i].p, header.len - 1), &again),
				 HG_PROXY_PARTIAL);
		assert_int_equal(hg_proxy_header_parse(hg_span(pieces[i].p, header.len), &again),
				 HG_PROXY_FOUND);
		assert_true(hg_address_equal(&header.source, &again.source));
	}
}

void fuzz_make_seeds(void)
{
	static const char v2[] = "\r\n\r\n\0\r\nQUIT\n";
	static const size_t body_bytes[] = { 0, 12, 36, 216 };

	seed_text("PROXY TCP4 192.0.2.7 10.0.0.1 40000 5520\r\n");
	seed_next_piece();
	seed_text("PROXY TCP6 2001:db8::1 ::1 40000 5520\r\n");
	seed_next_piece();
	seed_text("PROXY UNKNOWN\r\n");
	seed_end();
	/* The commands are LOCAL and PROXY, and the families are none, IPv4, IPv6 and Unix. */
	for (unsigned i = 0; i < 2 * HG_COUNT(body_bytes); i++) {
		size_t bytes = body_bytes[i / 2] + i % 2 * 7;

		seed_bytes(hg_span(v2, sizeof v2 - 1));
		seed_number(0x20 + i % 2, 1);
		seed_number(i / 2 << 4 | 2, 1);
		seed_number(bytes << 8, 2);
		seed_noise(bytes + 8);
		seed_end();
	}
	seed_text(
		"PROXY TCP6 ffff:ffff:ffff:ffff:ffff:ffff:255.255.255.255 ::ffff:192.0.2.7 65535 65535\r\n");
	seed_end();
}
