/* Frames that old versions of ngtcp2 do not survive, sent to our own listener. */
#include <dlfcn.h>

#include "gateway/transport/quic.h"
#include "tests/support/test.h"
#include "tests/support/wire.h"

static const char marker[] = "the packet with this text is replaced";
static struct hg_span forged;

/* Takes the place of the library's function, in this program. */
int ngtcp2_crypto_encrypt_cb(uint8_t *dest, const ngtcp2_crypto_aead *aead,
			     const ngtcp2_crypto_aead_ctx *aead_ctx, const uint8_t *plaintext,
			     size_t plaintextlen, const uint8_t *nonce, size_t noncelen, const uint8_t *aad,
			     size_t aadlen)
{
	ngtcp2_encrypt encrypt = (ngtcp2_encrypt)dlsym(RTLD_NEXT, __func__);

	if (forged.len && hg_span_contains(hg_span(plaintext, plaintextlen), hg_span_of(marker))) {
		memset(dest, 0, plaintextlen);
		memcpy(dest, forged.p, forged.len);
		plaintext = dest;
		forged.len = 0;
	}
	return encrypt(dest, aead, aead_ctx, plaintext, plaintextlen, nonce, noncelen, aad, aadlen);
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

TEST(an_id_that_is_retired_twice_costs_one_connection_at_most)
{
	static const uint8_t frames[] = { NEW_ID(50, 50), NEW_ID(40, 0),
					  /* Frames of other shapes hide nothing: ACK with ECN, STREAM,
					     MAX_STREAM_DATA, PATH_CHALLENGE. */
					  0x03, 2, 0, 1, 0, 0, 0, 0, 0, 0, 0x0e, 4, 0x40, 0, 2, 0x18, 0x18,
					  0x11, 0, 0x18, 0x1a, EIGHT(0x18), NEW_ID(40, 0) };
	struct wire_end *client = start(), *server = client->other;

	forge(client, frames, sizeof frames);
	WIRE_UNTIL(server->streams[4].got.len);
	assert_span_is(hg_buf_span(&server->streams[4].got), "\x18\x18");
	round_trip(wire_connect());
	wire_stop();
}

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

TEST(a_peer_gets_only_so_many_ids_for_those_it_retires)
{
	struct wire_end *client = start(), *server = client->other;

	((struct hg_quic *)server->link->state)->issued_ids = HG_QUIC_MAX_IDS;
	forge(client, (const uint8_t[]){ 0x19, 3 }, 2);
	WIRE_UNTIL(server->closed);
	assert_contains(hg_buf_text(&server->reason), "too many connection ids");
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

TEST(only_an_old_library_has_a_caveat)
{
	struct hg_error room;
	const char *caveat = hg_quic_caveat(&room);

	if (ngtcp2_version(0)->version_num >= 0x010400)
		assert_null(caveat);
	else
		assert_contains(caveat, ngtcp2_version(0)->version_str);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_id_that_is_retired_twice_costs_one_connection_at_most),
		cmocka_unit_test(a_flood_of_new_ids_ends_the_connection),
		cmocka_unit_test(a_peer_gets_only_so_many_ids_for_those_it_retires),
		cmocka_unit_test(data_behind_a_hole_is_counted),
		cmocka_unit_test(an_application_close_may_come_at_any_point_of_the_handshake),
		cmocka_unit_test(only_an_old_library_has_a_caveat),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
