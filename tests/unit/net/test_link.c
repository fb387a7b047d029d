/* What holds for every scheme. */
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "net/carrier.h"
#include "tests/support/test.h"
#include "tests/support/wire.h"

enum { MIB = 1 << 20 };

static const char *scheme;

static void start_on(const char *host, size_t shares, bool no_offload)
{
	char url[64];

	snprintf(url, sizeof url, "%s://%s:0", scheme, host);
	wire_start(url, shares, no_offload);
}

static void start(void)
{
	start_on("127.0.0.1", 1, false);
}

static void exchange(struct wire_end *client, size_t len)
{
	struct wire_end *server = client->other;

	client->streams[0].got.len = server->streams[0].got.len = 0;
	hg_link_write(client->link, 0, wire_noise(1, len));
	hg_link_write(server->link, 0, wire_noise(2, len));
	WIRE_UNTIL(server->streams[0].got.len >= len && client->streams[0].got.len >= len);
	assert_true(hg_span_equal(hg_buf_span(&server->streams[0].got), wire_noise(1, len)));
	assert_true(hg_span_equal(hg_buf_span(&client->streams[0].got), wire_noise(2, len)));
}

TEST(bulk_passes_both_ways_with_and_without_offloads)
{
	for (int no_offload = 0; no_offload < 2; no_offload++) {
		start_on("127.0.0.1", 1, no_offload);
		struct wire_end *client = wire_connect();

		exchange(client, 4 * MIB);
		WIRE_UNTIL(!hg_link_queued(client->link, 0));
		assert_int_equal(client->streams[0].drained, 1);
		wire_stop();
	}
}

TEST(ends_know_each_other)
{
	char ip[INET6_ADDRSTRLEN];

	start();
	struct wire_end *client = wire_connect(), *ends[] = { client, client->other };
	bool plain = wire.url.scheme == HG_TCP;

	for (size_t i = 0; i < HG_COUNT(ends); i++) {
		assert_string_equal(hg_link_alpn(ends[i]->link), plain ? "" : "hytale/3");
		assert_string_equal(hg_address_ip(hg_link_peer(ends[i]->link), ip), "127.0.0.1");
		assert_true(hg_span_equal(hg_link_peer_certificate(ends[i]->link),
					  plain ? hg_span_of("") : hg_certificate_der(wire.certificate)));
		assert_int_equal(hg_link_has_streams(ends[i]->link), wire.url.scheme == HG_QUIC);
	}
	wire_stop();
}

TEST(what_is_written_before_the_handshake_and_a_close_arrives)
{
	start();
	struct wire_end *client = wire_dial(&wire.url, "hytale/3");

	hg_link_write(client->link, 0, wire_noise(3, MIB));
	wire_close(client, 0, hg_span_of(""));
	WIRE_UNTIL(wire.accepted_count && wire.accepted[0]->closed);
	assert_true(hg_span_equal(hg_buf_span(&wire.accepted[0]->streams[0].got), wire_noise(3, MIB)));
	assert_int_equal(wire.accepted[0]->close.kind, HG_CLOSE_APPLICATION);
	assert_false(client->ready);
	wire_stop();
}

static void say_goodbye(struct wire_end *end)
{
	hg_link_write(end->link, 0, hg_span_of("goodbye"));
	wire_close(end, 0, hg_span_of(""));
}

TEST(last_words_reach_a_peer_that_is_still_sending)
{
	start();
	wire.react = say_goodbye;
	struct wire_end *client = wire_dial(&wire.url, "hytale/3");

	hg_link_write(client->link, 0, wire_noise(4, 8 * MIB));
	WIRE_UNTIL(client->closed);
	assert_span_is(hg_buf_span(&client->streams[0].got), "goodbye");
	assert_int_equal(client->close.kind, HG_CLOSE_APPLICATION);
	wire_stop();
}

static void close_everything(struct wire_end *end)
{
	(void)end;
	for (size_t i = 0; i < wire.accepted_count; i++)
		wire_close(wire.accepted[i], 0, hg_span_of(""));
}

TEST(an_event_may_close_its_own_link_and_others)
{
	struct wire_end *clients[3];

	start();
	for (size_t i = 0; i < HG_COUNT(clients); i++)
		clients[i] = wire_connect();
	for (size_t i = 0; i < HG_COUNT(clients); i++) {
		clients[i]->other->react = close_everything;
		hg_link_write(clients[i]->link, 0, wire_noise(5, 100000));
	}
	WIRE_UNTIL(clients[0]->closed && clients[1]->closed && clients[2]->closed);
	wire_stop();
}

TEST(a_pause_holds_the_sender_back_and_loses_nothing)
{
	start();
	struct wire_end *client = wire_connect(), *server = client->other, *bystander = wire_connect();

	hg_link_pause(server->link, 0, true);
	hg_link_write(client->link, 0, wire_noise(6, 16 * MIB));
	for (int i = 0; i < 4; i++)
		exchange(bystander, MIB / 2);
	assert_true(server->streams[0].got.len <= 256 << 10);
	assert_true(hg_link_queued(client->link, 0) > MIB);
	assert_int_equal(client->streams[0].drained, 0);
	hg_link_pause(server->link, 0, false);
	WIRE_UNTIL(server->streams[0].got.len >= 16 * MIB && client->streams[0].drained);
	assert_true(hg_span_equal(hg_buf_span(&server->streams[0].got), wire_noise(6, 16 * MIB)));
	wire_stop();
}

TEST(a_refused_dial_says_so)
{
	start();
	struct hg_url elsewhere = wire.url;

	snprintf(elsewhere.host, sizeof elsewhere.host, "127.0.0.2"); /* our port, but not bound there */
	struct wire_end *client = wire_dial(&elsewhere, "hytale/3");

	assert_false(client->closed);
	WIRE_UNTIL(client->closed);
	assert_int_equal(client->close.kind, HG_CLOSE_FAILURE);
	assert_span_is(client->close.reason, "connection refused");
	wire_stop();
}

TEST(a_name_is_dialled_and_may_be_given_up_during_the_lookup)
{
	start();
	snprintf(wire.url.host, sizeof wire.url.host, "localhost");
	wire_close(wire_dial(&wire.url, "hytale/3"), 0, hg_span_of(""));
	exchange(wire_connect(), 1000);
	assert_int_equal(wire.accepted_count, 1);
	wire_stop();
}

static bool has_ipv6(void)
{
	struct sockaddr_in6 address = { .sin6_family = AF_INET6, .sin6_addr = IN6ADDR_LOOPBACK_INIT };
	int fd = socket(AF_INET6, SOCK_DGRAM, 0);
	bool has = fd >= 0 && !bind(fd, (struct sockaddr *)&address, sizeof address);

	close(fd);
	return has;
}

TEST(ipv6_works)
{
	char ip[INET6_ADDRSTRLEN];

	if (!has_ipv6())
		skip();
	start_on("[::1]", 1, false);
	struct wire_end *client = wire_connect();

	exchange(client, MIB);
	assert_string_equal(hg_address_ip(hg_link_peer(client->other->link), ip), "::1");
	wire_stop();
}

TEST(shares_divide_the_connections)
{
	size_t served[3] = { 0 };

	start_on("127.0.0.1", HG_COUNT(served), false);
	while (!served[0] || !served[1] || !served[2] || wire.accepted_count < 12) {
		struct wire_end *client = wire_connect();

		exchange(client, 20000);
		served[client->other->share]++;
	}
	wire_stop();
}

TEST(a_port_in_use_is_reported)
{
	struct hg_error err;

	for (size_t shares = 1; shares <= 2; shares++) {
		start_on("127.0.0.1", shares, false);
		assert_null(hg_listener_new(&wire.url, 2, &err));
		assert_contains(err.text, "already in use");
		assert_contains(err.text, "127.0.0.1");
		wire_stop();
	}
}

TEST(without_descriptors_newcomers_fail_and_the_others_go_on)
{
	struct rlimit usual, tight;

	start();
	wire.dialler->is_gateway = false; /* so that each QUIC link needs a socket */
	struct wire_end *old = wire_connect();
	int lowest_free = dup(STDERR_FILENO);

	close(lowest_free);
	assert_int_equal(getrlimit(RLIMIT_NOFILE, &usual), 0);
	tight = (struct rlimit){ lowest_free + 1, usual.rlim_max };
	assert_int_equal(setrlimit(RLIMIT_NOFILE, &tight), 0);
	struct wire_end *first = wire_dial(&wire.url, "hytale/3"), *second = wire_dial(&wire.url, "hytale/3");

	/* The first takes the last descriptor, and only a TCP listener needs another. */
	WIRE_UNTIL(second->closed && (wire.url.scheme == HG_QUIC ? first->ready : first->closed));
	exchange(old, 1000);
	assert_int_equal(setrlimit(RLIMIT_NOFILE, &usual), 0);
	assert_contains(hg_buf_text(&second->reason), "file descriptors");
	WIRE_UNTIL(wire.url.scheme != HG_QUIC || wire.accepted_count == 2);
	exchange(wire_connect(), 1000);
	wire_stop();
}

int main(void)
{
	static const char *const schemes[] = { "quic", "tcp", "tls" };
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(bulk_passes_both_ways_with_and_without_offloads),
		cmocka_unit_test(ends_know_each_other),
		cmocka_unit_test(what_is_written_before_the_handshake_and_a_close_arrives),
		cmocka_unit_test(last_words_reach_a_peer_that_is_still_sending),
		cmocka_unit_test(an_event_may_close_its_own_link_and_others),
		cmocka_unit_test(a_pause_holds_the_sender_back_and_loses_nothing),
		cmocka_unit_test(a_refused_dial_says_so),
		cmocka_unit_test(a_name_is_dialled_and_may_be_given_up_during_the_lookup),
		cmocka_unit_test(ipv6_works),
		cmocka_unit_test(shares_divide_the_connections),
		cmocka_unit_test(a_port_in_use_is_reported),
		cmocka_unit_test(without_descriptors_newcomers_fail_and_the_others_go_on),
	};
	int failed = 0;

	for (size_t i = 0; i < HG_COUNT(schemes); i++) {
		scheme = schemes[i];
		print_message("%s\n", scheme);
		failed += cmocka_run_group_tests_name(scheme, tests, NULL, NULL);
	}
	return failed;
}
