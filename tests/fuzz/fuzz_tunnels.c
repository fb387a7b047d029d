/* The headers of links and tunnels. Each piece is given to every reader of such headers, after two bytes that
 * are its UDP port. */
#include "base/text.h"
#include "captures/peeling.h"
#include "tests/fuzz/fuzz.h"

static bool peel_cooked(struct peeling *it)
{
	return hg_peel_typed_link(it, 16, 14);
}

static bool peel_udp(struct peeling *it)
{
	enum hg_carried carried;

	return hg_peel_udp_tunnel(it, &carried);
}

void fuzz_run(struct hg_span *pieces, size_t count)
{
	static bool (*const readers[])(struct peeling *) = {
		hg_peel_ethernet, hg_peel_ppp, hg_peel_pppoe, hg_peel_nflog,
		hg_peel_gre,      peel_cooked, peel_udp,
	};

	for (size_t i = 0; i < count; i++) {
		uint16_t port = (uint16_t)fuzz_take(&pieces[i], 2);

		for (size_t r = 0; r < HG_COUNT(readers); r++) {
			struct hg_segment segment = { .to.port = port };
			struct peeling it = { .rest = pieces[i], .out = &segment };
			bool is_ip = readers[r](&it);

			/* Only a header that takes bytes off lets the peeling of nested tunnels end. */
			assert_true(it.rest.len + is_ip <= pieces[i].len);
			if (it.rest.len)
				assert_ptr_equal(it.rest.p + it.rest.len, pieces[i].p + pieces[i].len);
		}
	}
}

static void seed(uint16_t port, const char *hex)
{
	struct hg_buf bytes = { 0 };

	assert_true(hg_hex_decode(&bytes, hg_span_of(hex)));
	seed_number(port, 2);
	seed_bytes(hg_buf_span(&bytes));
	seed_noise(20);
	seed_end();
	hg_buf_fini(&bytes);
}

#define MACS "020000000001020000000002"

void fuzz_make_seeds(void)
{
	seed(0, MACS "88a800018100000286dd");                    /* two VLANs */
	seed(0, MACS "88641100000100160021");                    /* PPPoE */
	seed(0, "02000000080001000000000018000900");             /* NFLOG */
	seed(0, "3081880b000000010000000100000001ff030021");     /* PPTP */
	seed(0, "100088be000000011000000000000000" MACS "0800"); /* ERSPAN II */
	seed(0, "000022eb200000000000000000000000" MACS "0800"); /* ERSPAN III */
	seed(0, MACS "884700001140");                            /* MPLS */
	seed(0, "000400010006020000000001000086dd");             /* Linux cooked capture */
	seed(0, "ff030057");                                     /* PPP */
	seed(0, "0a0000000008000100000000001c0009");             /* NFLOG, big-endian */
	seed(0, "b0006558000000000000000100000001" MACS "0800"); /* GRE with every option */
	seed(4500, "0000100000000001");                          /* IPsec */
	seed(4789, "0800000000000100" MACS "0800");              /* VXLAN */
	seed(6081, "010065580000010000000000" MACS "0800");      /* Geneve */
	seed(51820, "040000000000000000000000");                 /* WireGuard */
}
