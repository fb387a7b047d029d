/* What only QUIC has: streams, close codes, and a listener that anyone can send datagrams to. */
#include <gnutls/x509.h>
#include <time.h>
#include <unistd.h>

#include "base/rng.h"
#include "net/quic/quic.h"
#include "tests/support/test.h"
#include "tests/support/wire.h"

enum { MIB = 1 << 20 };

static struct wire_end *start(void)
{
	wire_start("127.0.0.1:0", 1, false);
	return wire_connect();
}

TEST(streams_keep_their_ids_in_any_order)
{
	struct wire_end *client = start(), *server = client->other;

	hg_link_write(server->link, 8, hg_span_of("early"));
	wire_transfer(server, 7, 5000);
	wire_transfer(server, 3, MIB);
	wire_transfer(server, 5, 10);
	wire_transfer(client, 5, 10);
	wire_transfer(client, 6, 10);
	assert_int_equal(client->streams[8].got.len, 0);
	wire_transfer(client, 8, 10);
	WIRE_UNTIL(hg_span_is(hg_buf_span(&client->streams[8].got), "early"));
	wire_stop();
}

TEST(impossible_ids_are_discarded)
{
	static const int64_t ids[] = { -1, INT64_MIN, 3, 4 * HG_LINK_MAX_STREAMS, INT64_MAX - 3 };
	struct wire_end *client = start();

	for (size_t i = 0; i < HG_COUNT(ids); i++) {
		hg_link_write(client->link, ids[i], hg_span_of("lost"));
		assert_int_equal(hg_link_queued(client->link, ids[i]), 0);
		hg_link_finish(client->link, ids[i]);
		hg_link_reset(client->link, ids[i], 1);
	}
	hg_link_stop(client->link, 2, 1);
	wire_transfer(client, 2, 100);
	wire_transfer(client->other, 3, 100);
	wire_stop();
}

TEST(a_paused_stream_stalls_alone)
{
	struct wire_end *client = start(), *server = client->other;

	wire_transfer(client, 0, 1);
	hg_link_pause(client->link, 3, true);
	hg_link_write(server->link, 3, wire_noise(3, 3 * MIB));
	WIRE_UNTIL(client->streams[3].got.len >= MIB / 8);
	wire_transfer(server, 0, 5 * MIB); /* more than the connection's window */
	assert_int_equal(client->streams[3].got.len, MIB / 8);
	hg_link_pause(client->link, 3, false);
	WIRE_UNTIL(client->streams[3].got.len == 3 * MIB);
	assert_true(hg_span_equal(hg_buf_span(&client->streams[3].got), wire_noise(3, 3 * MIB)));
	wire_stop();
}

TEST(stream_0_goes_first_and_the_others_take_turns)
{
	struct wire_end *client = start(), *server = client->other;

	wire_transfer(client, 0, 1);
	hg_link_write(server->link, 3, wire_noise(3, 4 * MIB));
	hg_link_write(server->link, 7, wire_noise(7, 4 * MIB));
	wire_transfer(server, 0, 100000);
	assert_true(client->streams[3].got.len < MIB);
	WIRE_UNTIL(client->streams[3].got.len >= 2 * MIB);
	assert_true(client->streams[7].got.len >= MIB);
	wire_stop();
}

static size_t bulk_when_overtaken;

static void dawdle(struct wire_end *end)
{
	/* As long as a slice, for each piece of the bulk. */
	for (uint64_t until = uv_hrtime() + 200000; uv_hrtime() < until;)
		;
	if (!bulk_when_overtaken)
		hg_link_write(end->other->link, 0, hg_span_of("ping"));
	if (!end->streams[0].got.len)
		bulk_when_overtaken = end->streams[3].got.len;
}

TEST(a_servers_bulk_lets_others_overtake_and_arrives_whole_before_its_end)
{
	enum { BYTES = 100000 };
	struct wire_end *client = start(), *server = client->other;

	wire_transfer(client, 0, 1);
	wire_transfer(server, 7, 4 * BYTES); /* so that the congestion window holds it all */
	client->react = dawdle;
	hg_link_write(server->link, 3, wire_noise(3, BYTES));
	WIRE_UNTIL(client->streams[0].got.len);
	assert_in_range(bulk_when_overtaken, 1, BYTES / 4);
	hg_link_finish(server->link, 3);
	WIRE_UNTIL(client->streams[3].ended);
	assert_true(hg_span_equal(hg_buf_span(&client->streams[3].got), wire_noise(3, BYTES)));
	wire_stop();
}

TEST(finish_reset_and_stop_arrive)
{
	struct wire_end *client = start(), *server = client->other;

	hg_link_write(client->link, 4, wire_noise(4, MIB));
	hg_link_finish(client->link, 4);
	WIRE_UNTIL(server->streams[4].ended);
	assert_false(server->streams[4].reset);
	assert_int_equal(server->streams[4].got.len, MIB);

	hg_link_write(server->link, 3, wire_noise(3, 8 * MIB));
	WIRE_UNTIL(client->streams[3].got.len);
	hg_link_reset(server->link, 3, 77);
	WIRE_UNTIL(client->streams[3].ended && server->streams[3].drained);
	assert_true(client->streams[3].reset);
	assert_int_equal(client->streams[3].code, 77);

	hg_link_write(server->link, 7, wire_noise(7, 8 * MIB));
	WIRE_UNTIL(client->streams[7].got.len);
	hg_link_stop(client->link, 7, 99);
	WIRE_UNTIL(server->streams[7].stopped && server->streams[7].drained);
	assert_int_equal(server->streams[7].stop_code, 99);
	hg_link_write(server->link, 7, hg_span_of("lost"));
	assert_int_equal(hg_link_queued(server->link, 7), 0);

	hg_link_reset(client->link, 2, 5); /* never used */
	WIRE_UNTIL(server->streams[2].ended);
	wire_transfer(server, 4, 100);
	wire_stop();
}

TEST(a_stream_waits_until_an_earlier_one_ends)
{
	struct wire_end *client = start(), *server = client->other;

	for (int64_t id = 2; id < 4 * 20; id += 4)
		hg_link_write(client->link, id, hg_span_of("x"));
	WIRE_UNTIL(server->streams[2 + 4 * 7].got.len);
	wire_transfer(client, 0, 100000);
	assert_int_equal(server->streams[2 + 4 * 8].got.len, 0);
	for (int64_t id = 2; id < 4 * 20; id += 4)
		hg_link_finish(client->link, id);
	WIRE_UNTIL(server->streams[2 + 4 * 19].ended);
	assert_span_is(hg_buf_span(&server->streams[2 + 4 * 19].got), "x");
	wire_stop();
}

TEST(close_codes_and_raw_reasons_cross_both_ways)
{
	struct wire_end *client = start(), *server = client->other;

	wire_close(client, 7, wire_noise(1, 1000));
	WIRE_UNTIL(server->closed);
	assert_int_equal(server->close.kind, HG_CLOSE_APPLICATION);
	assert_int_equal(server->close.code, 7);
	assert_true(hg_span_equal(server->close.reason, wire_noise(1, 1000)));

	client = wire_connect();
	wire_close(client->other, 5, wire_noise(1, 1001));
	WIRE_UNTIL(client->closed);
	assert_int_equal(client->close.code, 5);
	assert_int_equal(client->close.reason.len, 0);

	client = wire_connect();
	hg_link_close(client->other->link, &(struct hg_close){ HG_CLOSE_FAILURE, 0, hg_span_of("down") });
	client->other->link = NULL;
	WIRE_UNTIL(client->closed);
	assert_int_equal(client->close.kind, HG_CLOSE_TRANSPORT);
	assert_span_is(client->close.reason, "down");
	wire_stop();
}

static void expect_refusal(struct wire_end *client, gnutls_alert_description_t alert)
{
	WIRE_UNTIL(client->closed);
	if (client->close.kind != HG_CLOSE_TRANSPORT)
		fail_msg("expected a refusal, not: %s", hg_buf_text(&client->reason));
	assert_int_equal(client->close.code, NGTCP2_CRYPTO_ERROR | alert);
}

TEST(only_the_games_alpns_are_taken)
{
	static const char *const wrong[] = { "h3", "hytale/", "hytale/3x", "" };

	wire_start("127.0.0.1:0", 1, false);
	for (size_t i = 0; i < HG_COUNT(wrong); i++)
		expect_refusal(wire_dial(&wire.url, wrong[i]), GNUTLS_A_NO_APPLICATION_PROTOCOL);
	wire_dial(&wire.url, "hytale/41");
	WIRE_UNTIL(wire.accepted_count);
	assert_string_equal(hg_link_alpn(wire.accepted[0]->link), "hytale/41");
	wire_stop();
}

static struct wire_end *dial_naming(const char *name)
{
	struct wire_end *client = wire_dial(&wire.url, "hytale/3");

	/* The dial is begun by hand, because its first turn would send the hello. */
	uv_ip4_addr("127.0.0.1", wire.url.port, &client->link->peer.v4);
	assert_null(hg_quic_dial(client->link, NULL, "hytale/3"));
	assert_false(gnutls_server_name_set(((struct hg_quic *)client->link->state)->tls, GNUTLS_NAME_DNS,
					    name, strlen(name)));
	hg_net_wake(wire.dialler);
	return client;
}

TEST(the_dialled_name_may_have_an_underscore)
{
	static const char *const names[] = { "play.example.net", "my_server.example.net" };

	wire_start("127.0.0.1:0", 1, false);
	for (size_t i = 0; i < HG_COUNT(names); i++) {
		struct wire_end *client = dial_naming(names[i]);

		WIRE_UNTIL(wire.accepted_count > i || client->closed);
		assert_false(client->closed);
		assert_string_equal(hg_link_server_name(wire.accepted[i]->link), names[i]);
	}
	wire_stop();
}

static gnutls_x509_privkey_t new_key(void)
{
	gnutls_x509_privkey_t key;

	gnutls_x509_privkey_init(&key);
	assert_false(gnutls_x509_privkey_generate(key, GNUTLS_PK_ECDSA,
						  GNUTLS_CURVE_TO_BITS(GNUTLS_ECC_CURVE_SECP256R1), 0));
	return key;
}

/* A certificate that does not allow signing, with its own key or with another. */
static void add_odd_certificate(gnutls_certificate_credentials_t credentials, bool own_key)
{
	gnutls_x509_privkey_t key = new_key(), other = new_key();
	gnutls_x509_crt_t certificate;

	gnutls_x509_crt_init(&certificate);
	assert_false(gnutls_x509_crt_set_version(certificate, 3) ||
		     gnutls_x509_crt_set_serial(certificate, "\1", 1) ||
		     gnutls_x509_crt_set_dn(certificate, "CN=player", NULL) ||
		     gnutls_x509_crt_set_activation_time(certificate, time(NULL) - 60) ||
		     gnutls_x509_crt_set_expiration_time(certificate, time(NULL) + 60) ||
		     gnutls_x509_crt_set_key(certificate, key) ||
		     gnutls_x509_crt_set_key_usage(certificate, GNUTLS_KEY_KEY_ENCIPHERMENT) ||
		     gnutls_x509_crt_sign2(certificate, certificate, key, GNUTLS_DIG_SHA256, 0));
	gnutls_certificate_set_flags(credentials, GNUTLS_CERTIFICATE_SKIP_KEY_CERT_MATCH);
	assert_false(gnutls_certificate_set_x509_key(credentials, &certificate, 1, own_key ? key : other));
	gnutls_x509_crt_deinit(certificate);
	gnutls_x509_privkey_deinit(key);
	gnutls_x509_privkey_deinit(other);
}

static struct wire_end *dial_showing(gnutls_certificate_credentials_t credentials)
{
	struct wire_end *client = wire_dial(&wire.url, "hytale/3");

	hg_link_take_turn(client->link);
	gnutls_session_t session = ((struct hg_quic *)client->link->state)->tls;

	assert_false(gnutls_priority_set_direct(session,
						"NORMAL:-VERS-ALL:+VERS-TLS1.3:%DISABLE_TLS13_COMPAT_MODE:"
						"%DEBUG_ALLOW_KEY_USAGE_VIOLATIONS",
						NULL));
	assert_false(gnutls_credentials_set(session, GNUTLS_CRD_CERTIFICATE, credentials));
	hg_net_wake(wire.dialler);
	return client;
}

TEST(a_client_needs_a_certificate_of_any_usage_and_its_key)
{
	gnutls_certificate_credentials_t none, stolen, odd;

	gnutls_certificate_allocate_credentials(&none);
	gnutls_certificate_allocate_credentials(&stolen);
	gnutls_certificate_allocate_credentials(&odd);
	add_odd_certificate(stolen, false);
	add_odd_certificate(odd, true);
	wire_start("127.0.0.1:0", 1, false);
	expect_refusal(dial_showing(none), GNUTLS_A_CERTIFICATE_REQUIRED);
	expect_refusal(dial_showing(stolen), GNUTLS_A_DECRYPT_ERROR);
	assert_int_equal(wire.accepted_count, 0);
	struct wire_end *client = dial_showing(odd);

	WIRE_UNTIL(wire.accepted_count || client->closed);
	assert_int_equal(wire.accepted_count, 1);
	wire_stop();
	gnutls_certificate_free_credentials(none);
	gnutls_certificate_free_credentials(stolen);
	gnutls_certificate_free_credentials(odd);
}

TEST(a_crowd_gets_in_through_retry)
{
	size_t retried = 0;

	wire_start("127.0.0.1:0", 2, false);
	for (int i = 0; i < 100; i++)
		hg_link_write(wire_dial(&wire.url, "hytale/3")->link, 0, hg_span_of("hello"));
	WIRE_UNTIL(wire.accepted_count == 100);
	for (int i = 0; i < 100; i++) {
		const struct hg_quic *quic = wire.dialled[i]->link->state;

		WIRE_UNTIL(wire.accepted[i]->streams[0].got.len);
		retried += ngtcp2_conn_get_remote_transport_params(quic->conn)->retry_scid_present;
	}
	assert_true(retried > 0);
	wire_stop();
}

static int socket_to_listener(void)
{
	int fd = socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK, 0);
	union hg_address address;
	struct hg_error err;

	assert_true(hg_url_resolve(&wire.url, &address, &err));
	assert_false(connect(fd, &address.any, hg_address_size(&address)));
	return fd;
}

TEST(garbage_changes_nothing_and_another_version_is_offered_ours)
{
	struct wire_end *client = start();
	int fd = socket_to_listener();
	uint8_t datagram[1500];
	struct hg_rng rng = { 1 };

	for (int i = 0; i < 400; i++) {
		size_t len = i % 2 ? hg_rng_below(&rng, 40) : 1200;

		memcpy(datagram, wire_noise(i, sizeof datagram).p, sizeof datagram);
		datagram[0] &= 0x7f;
		if (i % 3) /* an Initial's header */
			memcpy(datagram, (uint8_t[]){ 0xc0, 0, 0, 0, 1, 8, [13] = i, 0, 0, 0x44, 0 }, 18);
		assert_int_equal(send(fd, datagram, len, 0), len);
		uv_run(&wire.loop, UV_RUN_NOWAIT);
	}
	wire_transfer(client, 0, 1000);
	assert_int_equal(wire.nets[0]->handshakes, 0);
	while (recv(fd, datagram, sizeof datagram, 0) > 0)
		assert_false(datagram[0] & HG_QUIC_LONG_HEADER); /* only stateless resets */

	memcpy(datagram, (uint8_t[]){ 0xc0, 0x1a, 0x2a, 0x3a, 0x4a, 8, [14] = 0 }, 15);
	assert_int_equal(send(fd, datagram, 1200, 0), 1200);
	WIRE_UNTIL(recv(fd, datagram, sizeof datagram, 0) > 0);
	assert_memory_equal(datagram + 1, "\0\0\0\0", 4);
	assert_memory_equal(datagram + 15, "\0\0\0\1", 4);
	close(fd);
	wire_stop();
}

/* Stands between a client and the listener, like a NAT that loses one datagram in 25. */
static struct {
	uv_idle_t pump;
	int front, back;
	union hg_address client;
	struct hg_rng rng;
} nat;

static void pump(uv_idle_t *idle)
{
	socklen_t size = sizeof nat.client;
	uint8_t data[1500];
	ssize_t len;

	(void)idle;
	while ((len = recvfrom(nat.front, data, sizeof data, 0, &nat.client.any, &size)) > 0)
		if (hg_rng_below(&nat.rng, 25))
			send(nat.back, data, len, 0);
	while ((len = recv(nat.back, data, sizeof data, 0)) > 0)
		if (hg_rng_below(&nat.rng, 25))
			sendto(nat.front, data, len, 0, &nat.client.any, hg_address_size(&nat.client));
}

TEST(a_connection_survives_loss_and_changes_of_port)
{
	union hg_address front = { .v4 = { AF_INET, 0, { htonl(INADDR_LOOPBACK) }, { 0 } } };
	socklen_t size = sizeof front.v4;

	wire_start("127.0.0.1:0", 3, false);
	nat.front = socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK, 0);
	nat.back = socket_to_listener();
	assert_false(bind(nat.front, &front.any, size) || getsockname(nat.front, &front.any, &size));
	uv_idle_init(&wire.loop, &nat.pump);
	uv_idle_start(&nat.pump, pump);
	struct hg_url direct = wire.url;

	wire.url.port = hg_address_port(&front);
	struct wire_end *client = wire_connect();

	wire.url = direct;
	for (int i = 0; i < 5; i++) {
		wire_transfer(client, 0, 50000);
		wire_transfer(client->other, 3, 50000);
		uint16_t before = hg_address_port(hg_link_peer(client->other->link));
		int next = socket_to_listener();

		close(nat.back);
		nat.back = next;
		wire_transfer(client, 0, 100);
		WIRE_UNTIL(hg_address_port(hg_link_peer(client->other->link)) != before);
	}
	uv_close((uv_handle_t *)&nat.pump, NULL);
	wire_stop();
	close(nat.front);
	close(nat.back);
}

static void take_a_slice(struct wire_end *end)
{
	(void)end;
	usleep(250);
}

TEST(bulk_that_was_put_off_arrives_before_the_close)
{
	enum { BYTES = 100000 };
	struct wire_end *client = start(), *server = client->other;

	wire_transfer(client, 0, 1);
	wire_transfer(server, 7, 4 * BYTES);
	client->react = take_a_slice;
	hg_link_write(server->link, 3, wire_noise(3, BYTES));
	WIRE_UNTIL(!hg_link_queued(server->link, 3));
	wire_close(server, 0, hg_span_of(""));
	WIRE_UNTIL(client->closed);
	assert_true(hg_span_equal(hg_buf_span(&client->streams[3].got), wire_noise(3, BYTES)));
	wire_stop();
}

TEST(either_end_updates_its_keys_after_the_tls_session_is_gone)
{
	struct wire_end *client = start();

	for (int round = 0; round < 4; round++) {
		struct wire_end *end = round % 2 ? client->other : client;
		const struct hg_quic *quic = end->link->state;

		/* The next keys are made in a read or a write, some time after the last update. */
		for (uint64_t since_ms = wire_now_ms();;) {
			wire_transfer(client, 0, 100);
			wire_transfer(client->other, 0, 100);
			if (!ngtcp2_conn_initiate_key_update(quic->conn, uv_hrtime()))
				break;
			wire_step(since_ms, "a key update");
		}
		assert_null(quic->tls);
		wire_transfer(end, 0, 5000);
		wire_transfer(end->other, 0, 5000);
	}
	wire_stop();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(streams_keep_their_ids_in_any_order),
		cmocka_unit_test(impossible_ids_are_discarded),
		cmocka_unit_test(a_paused_stream_stalls_alone),
		cmocka_unit_test(stream_0_goes_first_and_the_others_take_turns),
		cmocka_unit_test(a_servers_bulk_lets_others_overtake_and_arrives_whole_before_its_end),
		cmocka_unit_test(finish_reset_and_stop_arrive),
		cmocka_unit_test(a_stream_waits_until_an_earlier_one_ends),
		cmocka_unit_test(close_codes_and_raw_reasons_cross_both_ways),
		cmocka_unit_test(the_dialled_name_may_have_an_underscore),
		cmocka_unit_test(only_the_games_alpns_are_taken),
		cmocka_unit_test(a_client_needs_a_certificate_of_any_usage_and_its_key),
		cmocka_unit_test(a_crowd_gets_in_through_retry),
		cmocka_unit_test(garbage_changes_nothing_and_another_version_is_offered_ours),
		cmocka_unit_test(a_connection_survives_loss_and_changes_of_port),
		cmocka_unit_test(bulk_that_was_put_off_arrives_before_the_close),
		cmocka_unit_test(either_end_updates_its_keys_after_the_tls_session_is_gone),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
