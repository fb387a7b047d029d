/* Frames that no honest peer sends, forged for our own listener. */
#include "net/quic/quic.h"
#include "tests/support/test.h"
#include "tests/support/wire.h"

static const char marker[] = "the packet with this text is replaced";
static struct hg_span forged;

/* The linker sends the gateway's calls of the library's function to forging_encrypt(), by --wrap. */
__typeof__(ngtcp2_crypto_encrypt_cb) real_encrypt __asm__("__real_ngtcp2_crypto_encrypt_cb");
__typeof__(ngtcp2_crypto_encrypt_cb) forging_encrypt __asm__("__wrap_ngtcp2_crypto_encrypt_cb");

int forging_encrypt(uint8_t *dest, const ngtcp2_crypto_aead *aead, const ngtcp2_crypto_aead_ctx *aead_ctx,
		    const uint8_t *plaintext, size_t plaintextlen, const uint8_t *nonce, size_t noncelen,
		    const uint8_t *aad, size_t aadlen)
{
	if (forged.len && hg_span_contains(hg_span(plaintext, plaintextlen), hg_span_of(marker))) {
		memset(dest, 0, plaintextlen);
		memcpy(dest, forged.p, forged.len);
		plaintext = dest;
		forged.len = 0;
	}
	return real_encrypt(dest, aead, aead_ctx, plaintext, plaintextlen, nonce, noncelen, aad, aadlen);
}

/* The packet's own data is lost for good, so stream 2 has a hole from then on. */
static void forge(struct wire_end *from, const uint8_t *frames, size_t len)
{
	char text[600] = "";

	memcpy(text, marker, sizeof marker);
	forged = hg_span(frames, len);
	hg_link_write(from->link, 2, hg_span(text, sizeof text));
	WIRE_UNTIL(!forged.len);
}

static void round_trip(struct wire_end *client)
{
	for (int leg = 0; leg < 2; leg++, client = client->other) {
		size_t before = client->other->streams[0].got.len;

		hg_link_write(client->link, 0, hg_span_of("x"));
		WIRE_UNTIL(client->other->streams[0].got.len > before);
	}
}

static struct wire_end *start(void)
{
	wire_start("127.0.0.1:0", 1, false);

	struct wire_end *client = wire_connect();

	round_trip(client);
	round_trip(client);
	return client;
}

#define EIGHT(n) n, n, n, n, n, n, n, n
#define NEW_ID(sequence, retire_below)                                                                       \
	0x18, sequence, retire_below, 8, EIGHT(sequence), EIGHT(sequence), EIGHT(sequence)

TEST(a_flood_of_new_ids_ends_the_connection)
{
	static const uint8_t frames[] = { NEW_ID(20, 0), NEW_ID(21, 0), NEW_ID(22, 0), NEW_ID(23, 0),
					  NEW_ID(24, 0), NEW_ID(25, 0), NEW_ID(26, 0), NEW_ID(27, 0) };
	struct wire_end *client = start();

	forge(client, frames, sizeof frames);
	WIRE_UNTIL(client->closed);
	assert_int_equal(client->close.code, NGTCP2_CONNECTION_ID_LIMIT_ERROR);
	wire_stop();
}

TEST(data_behind_a_hole_is_counted)
{
	struct wire_end *client = start(), *server = client->other;
	size_t before = hg_link_library_bytes(server->link);

	forge(client, (const uint8_t[]){ 0x01 }, 1);
	hg_link_write(client->link, 2, wire_noise(1, 100000));
	WIRE_UNTIL(hg_link_library_bytes(server->link) >= before + 100000);
	assert_int_equal(server->streams[2].got.len, 0);
	wire_stop();
}

static void close_at_once(struct wire_end *end)
{
	wire_close(end, 7, hg_span_of("no"));
}

TEST(an_application_close_may_come_at_any_point_of_the_handshake)
{
	wire_start("127.0.0.1:0", 1, false);
	for (int turns = 0; turns < 12; turns++) {
		struct wire_end *client = wire_dial(&wire.url, "hytale/3");

		for (int i = 0; i < turns; i++)
			uv_run(&wire.loop, UV_RUN_NOWAIT);
		close_at_once(client);
	}
	wire.react = close_at_once;

	struct wire_end *client = wire_dial(&wire.url, "hytale/3");

	WIRE_UNTIL(client->closed);
	assert_int_equal(client->close.kind, HG_CLOSE_APPLICATION);
	assert_int_equal(client->close.code, 7);
	wire_stop();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_flood_of_new_ids_ends_the_connection),
		cmocka_unit_test(data_behind_a_hole_is_counted),
		cmocka_unit_test(an_application_close_may_come_at_any_point_of_the_handshake),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
