/* Paths that change under a connection, peers that fall silent, and kernels that lack something. */
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <netinet/tcp.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "net/quic/quic.h"
#include "tests/support/process.h"
#include "tests/support/test.h"
#include "tests/support/wire.h"

static bool without_ipv6, without_steering;

/* These two stand in for the C library's, to imitate other kernels. */
int socket(int domain, int type, int protocol)
{
	if (without_ipv6 && domain == AF_INET6) {
		errno = EAFNOSUPPORT;
		return -1;
	}
	return (int)syscall(SYS_socket, domain, type, protocol);
}

int setsockopt(int fd, int level, int optname, const void *optval, socklen_t optlen)
{
	if (without_steering && level == SOL_SOCKET && optname == SO_ATTACH_REUSEPORT_CBPF) {
		errno = ENOPROTOOPT;
		return -1;
	}
	return (int)syscall(SYS_setsockopt, fd, level, optname, optval, optlen);
}

static void pass_time(uint64_t ms)
{
	uint64_t end_ms = wire_now_ms() + ms;

	WIRE_UNTIL(wire_now_ms() >= end_ms);
}

static union hg_address address_of(const struct hg_url *url)
{
	union hg_address address;
	struct hg_error err;

	assert_true(hg_url_resolve(url, &address, &err));
	return address;
}

static uint16_t port_of(int fd)
{
	union hg_address address = { 0 };

	assert_false(getsockname(fd, &address.any, &(socklen_t){ sizeof address }));
	return hg_address_port(&address);
}

static int socket_to(const struct hg_url *url)
{
	union hg_address address = address_of(url);
	int fd = socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK, 0);

	assert_false(connect(fd, &address.any, hg_address_size(&address)));
	return fd;
}

static int bound_socket(int type)
{
	union hg_address address = address_of(&(struct hg_url){ HG_QUIC, "127.0.0.1", 0 });
	int fd = socket(AF_INET, type | SOCK_NONBLOCK, 0);

	assert_false(bind(fd, &address.any, hg_address_size(&address)));
	return fd;
}

/* A router between one client and the listener. It has three outside ports, and the last takes no answers. */
enum { PORTS = 3, DEAF_PORT = PORTS - 1, HELD_DATAGRAMS = 256 };

static struct {
	uv_timer_t pump;
	int inside, outside[PORTS];
	size_t port;
	union hg_address client;
	size_t mtu, largest_passed;
	uint64_t delay_ms; /* towards the client */
	struct held {
		uint64_t due_ms;
		size_t len;
		uint8_t data[1500];
	} held[HELD_DATAGRAMS];
	size_t first, end;
} nat;

static void pump(uv_timer_t *timer)
{
	socklen_t size = sizeof nat.client;
	struct held in;
	ssize_t len;

	(void)timer;
	while ((len = recvfrom(nat.inside, in.data, sizeof in.data, 0, &nat.client.any, &size)) > 0)
		if ((size_t)len <= nat.mtu)
			send(nat.outside[nat.port], in.data, len, 0);
	for (size_t port = 0; port < DEAF_PORT; port++) {
		while ((len = recv(nat.outside[port], in.data, sizeof in.data, 0)) > 0) {
			in.len = len;
			in.due_ms = wire_now_ms() + nat.delay_ms;
			if (in.len <= nat.mtu && nat.end - nat.first < HELD_DATAGRAMS)
				nat.held[nat.end++ % HELD_DATAGRAMS] = in;
		}
	}
	for (; nat.first < nat.end && nat.held[nat.first % HELD_DATAGRAMS].due_ms <= wire_now_ms();
	     nat.first++) {
		const struct held *out = &nat.held[nat.first % HELD_DATAGRAMS];

		nat.largest_passed = HG_MAX(nat.largest_passed, out->len);
		sendto(nat.inside, out->data, out->len, 0, &nat.client.any, hg_address_size(&nat.client));
	}
}

static struct wire_end *start_behind_nat(size_t shares)
{
	wire_start("127.0.0.1:0", shares, false);
	memset(&nat, 0, sizeof nat);
	nat.mtu = 1500;
	nat.inside = bound_socket(SOCK_DGRAM);
	for (size_t i = 0; i < PORTS; i++)
		nat.outside[i] = socket_to(&wire.url);
	uv_timer_init(&wire.loop, &nat.pump);
	uv_timer_start(&nat.pump, pump, 1, 1);
	uint16_t direct = wire.url.port;

	wire.url.port = port_of(nat.inside);
	struct wire_end *client = wire_connect();

	wire.url.port = direct;
	wire_transfer(client, 0, 1);
	return client;
}

static void stop_with_nat(void)
{
	uv_close((uv_handle_t *)&nat.pump, NULL);
	wire_stop();
	close(nat.inside);
	for (size_t i = 0; i < PORTS; i++)
		close(nat.outside[i]);
}

static struct hg_quic *quic_of(const struct wire_end *end)
{
	return end->link->state;
}

static void find_large_mtu(struct wire_end *end)
{
	WIRE_UNTIL(ngtcp2_conn_get_path_max_tx_udp_payload_size(quic_of(end)->conn) > 1400);
}

TEST(data_flows_both_ways_after_the_mtu_falls_and_large_datagrams_come_back)
{
	struct wire_end *client = start_behind_nat(1), *server = client->other;

	find_large_mtu(client);
	find_large_mtu(server);
	nat.mtu = 1252;
	wire_transfer(server, 3, 50000);
	wire_transfer(client, 0, 50000);
	nat.mtu = 1500;
	nat.largest_passed = 0;
	quic_of(server)->path.narrow_until = uv_hrtime();
	wire_transfer(server, 3, 50000);
	assert_true(nat.largest_passed > 1400);
	stop_with_nat();
}

TEST(small_packets_that_pass_do_not_hide_a_fallen_mtu)
{
	struct wire_end *client = start_behind_nat(1), *server = client->other;

	find_large_mtu(server);
	nat.mtu = 1252;
	hg_link_write(server->link, 3, wire_noise(3, 3000));
	for (uint64_t since_ms = wire_now_ms(); client->streams[3].got.len < 3000;) {
		hg_link_write(server->link, 0, hg_span_of("tick"));
		wire_step(since_ms, "the large packet");
	}
	stop_with_nat();
}

static bool is_seen_at(const struct wire_end *server, size_t port)
{
	return hg_address_port(hg_link_peer(server->link)) == port_of(nat.outside[port]);
}

static void move_to(struct wire_end *client, size_t port)
{
	nat.port = port;
	wire_transfer(client, 0, 1000);
	WIRE_UNTIL(is_seen_at(client->other, port));
}

TEST(only_a_validated_address_becomes_the_peer)
{
	struct wire_end *client = start_behind_nat(2), *server = client->other;

	nat.port = DEAF_PORT;
	wire_transfer(client, 0, 100);
	pass_time(50);
	assert_true(is_seen_at(server, 0));
	move_to(client, 0);
	assert_int_equal(server->moves, 0);
	move_to(client, 1);
	assert_int_equal(server->moves, 1);
	move_to(client, 0);
	assert_int_equal(server->moves, 2);
	stop_with_nat();
}

/* The client holds the acknowledgement of a lone datagram for HG_QUIC_ACK_HOLD_MS. */
static int64_t measure_ms(struct wire_end *server)
{
	for (int i = 0; i < 10; i++) {
		wire_transfer(server, 0, 10);
		WIRE_UNTIL(!hg_link_queued(server->link, 0));
	}
	return hg_link_round_trip_us(server->link) / 1000;
}

TEST(the_round_trip_leaves_out_held_acknowledgements_and_follows_the_path)
{
	struct wire_end *server = start_behind_nat(1)->other;

	WIRE_UNTIL(measure_ms(server) < 10);
	nat.delay_ms = 80;
	WIRE_UNTIL(measure_ms(server) > 70);
	WIRE_UNTIL(measure_ms(server) < 100);
	stop_with_nat();
}

static void restart_listener(void)
{
	struct hg_error err;

	hg_listener_free(wire.listener);
	wire.listener = hg_listener_new(&wire.url, 1, &err);
	assert_non_null(wire.listener);
}

/* Returns the length of the listener's answer to a short header with this id. */
static size_t ask(int fd, const ngtcp2_cid *id, size_t len, uint8_t answer[100])
{
	uint8_t datagram[1200] = { 0x40 };
	ssize_t got;

	memcpy(datagram + 1, id->data, id->datalen);
	assert_int_equal(send(fd, datagram, len, 0), len);
	WIRE_UNTIL((got = recv(fd, answer, 100, 0)) > 0);
	return got;
}

TEST(a_listener_that_has_forgotten_a_connection_resets_it)
{
	struct hg_error err;

	wire_start("127.0.0.1:0", 1, false);
	struct wire_end *client = wire_connect();

	wire_transfer(client, 0, 1);
	hg_link_free(client->other->link);
	client->other->link = NULL;
	hg_net_close(wire.nets[0]);
	uv_run(&wire.loop, UV_RUN_NOWAIT);
	restart_listener();
	wire.nets[0] =
		hg_net_new(&wire.loop, &(struct hg_net_options){ .certificate = wire.certificate }, &err);
	hg_net_listen(wire.nets[0], wire.listener, 0, NULL, NULL);
	hg_link_write(client->link, 0, wire_noise(0, 100));
	WIRE_UNTIL(client->closed);
	assert_contains(hg_buf_text(&client->reason), "no longer knows");
	wire_stop();
}

TEST(links_to_one_server_share_a_socket_and_all_hear_that_it_has_died)
{
	struct hg_error err;

	wire_start("127.0.0.1:0", 1, false);
	struct wire_end *clients[] = { wire_connect(), wire_connect() };

	assert_true(hg_address_equal(hg_link_peer(clients[0]->other->link),
				     hg_link_peer(clients[1]->other->link)));
	for (size_t i = 0; i < HG_COUNT(clients); i++)
		wire_transfer(clients[i], 0, 100000);
	for (size_t i = 0; i < HG_COUNT(clients); i++) {
		hg_link_free(clients[i]->other->link);
		clients[i]->other->link = NULL;
	}
	hg_net_close(wire.nets[0]);
	uv_run(&wire.loop, UV_RUN_NOWAIT);
	hg_listener_free(wire.listener);
	hg_link_write(clients[0]->link, 0, wire_noise(0, 100));
	WIRE_UNTIL(clients[0]->closed && clients[1]->closed);
	assert_contains(hg_buf_text(&clients[1]->reason), hg_socket_error(ECONNREFUSED));
	wire.listener = hg_listener_new(&wire.url, 1, &err);
	wire.nets[0] =
		hg_net_new(&wire.loop, &(struct hg_net_options){ .certificate = wire.certificate }, &err);
	wire_stop();
}

static bool share_a_socket(const struct wire_end *a, const struct wire_end *b)
{
	return hg_address_equal(hg_link_peer(a->other->link), hg_link_peer(b->other->link));
}

TEST(those_who_play_share_their_socket_with_one_of_a_crowd)
{
	wire_start("127.0.0.1:0", 1, false);
	struct wire_end *player = wire_connect();
	uint64_t settled_ms = wire_now_ms() + 1100;

	WIRE_UNTIL(wire_now_ms() > settled_ms);
	struct wire_end *first = wire_connect(), *second = wire_connect(), *third = wire_connect();

	assert_true(share_a_socket(player, first));
	assert_false(share_a_socket(player, second));
	assert_true(share_a_socket(second, third));
	wire_stop();
}

static bool has_deferred(void)
{
	return wire.nets[0]->deferred.bytes;
}

TEST(handshakes_that_come_at_once_wait_their_turn_and_all_finish)
{
	enum { CROWD = 16 };

	wire_start("127.0.0.1:0", 1, false);
	for (size_t i = 0; i < CROWD; i++)
		wire_dial(&wire.url, "hytale/3");
	WIRE_UNTIL(has_deferred());
	WIRE_UNTIL(wire.accepted_count == CROWD && !has_deferred());
	for (size_t i = 0; i < CROWD; i++)
		assert_true(wire.dialled[i]->ready);
	wire_stop();
}

/* Each datagram that leaves the queue is replaced, so it stays full. */
static void flood(void *net, struct hg_path *path, struct hg_span datagram)
{
	hg_deferred_offer(net, false, flood, net, path, datagram);
}

TEST(a_flood_of_handshakes_does_not_crowd_out_the_answers_of_a_server)
{
	wire_start("127.0.0.1:0", 1, false);
	struct hg_deferred_queue *deferred = &wire.dialler->deferred;
	size_t before;

	deferred->spent_ns = HG_NEVER;
	do {
		before = deferred->bytes;
		flood(wire.dialler, &(struct hg_path){ 0 }, hg_span_of("noise"));
	} while (deferred->bytes > before);
	assert_true(wire_connect()->ready);
	hg_deferred_forget(wire.dialler, wire.dialler);
	wire_stop();
}

TEST(resets_are_smaller_than_their_cause_and_differ_by_id_and_listener)
{
	enum { TOKEN = NGTCP2_STATELESS_RESET_TOKENLEN };
	const ngtcp2_cid id = { HG_QUIC_ID_BYTES, "one id.." }, other_id = { HG_QUIC_ID_BYTES, "another." };
	uint8_t first[100], next[100];
	struct hg_error err;

	wire_start("127.0.0.1:0", 1, false);
	struct hg_listener *second = hg_listener_new(&(struct hg_url){ HG_QUIC, "127.0.0.1", 0 }, 1, &err);
	int fd = socket_to(&wire.url), second_fd = socket_to(hg_listener_url(second));
	const uint8_t *token = first + ask(fd, &id, 1200, first) - TOKEN;

	hg_net_listen(wire.nets[0], second, 0, NULL, NULL);
	for (size_t len = 22; len < 60; len++) {
		size_t got = ask(fd, &id, len, next);

		assert_true(got < len);
		assert_memory_equal(next + got - TOKEN, token, TOKEN);
	}
	size_t got = ask(fd, &other_id, 100, next);

	assert_memory_not_equal(next + got - TOKEN, token, TOKEN);
	got = ask(second_fd, &id, 100, next);
	assert_memory_not_equal(next + got - TOKEN, token, TOKEN);
	close(fd);
	close(second_fd);
	wire_stop();
	hg_listener_free(second);
}

/* Dials a plain socket, which is returned in *peer. */
static struct wire_end *dial_tcp(int listener, int *peer)
{
	struct wire_end *end = wire_dial(&(struct hg_url){ HG_TCP, "127.0.0.1", port_of(listener) }, "");

	WIRE_UNTIL(end->ready);
	WIRE_UNTIL((*peer = accept(listener, NULL, NULL)) >= 0);
	return end;
}

TEST(a_tcp_servers_delayed_acknowledgements_are_not_distance)
{
	int listener = bound_socket(SOCK_STREAM), peer;

	wire_start("127.0.0.1:0", 1, false);
	assert_false(listen(listener, 1));
	struct wire_end *end = dial_tcp(listener, &peer);

	for (int i = 0; i < 20; i++) {
		assert_false(setsockopt(peer, IPPROTO_TCP, TCP_QUICKACK, &(int){ 0 }, sizeof(int)));
		hg_link_write(end->link, 0, hg_span_of("pong"));
		pass_time(25);
		assert_int_equal(send(peer, "tick", 4, 0), 4);
		pass_time(5);
	}
	assert_in_range(hg_link_round_trip_us(end->link), 0, 8000);
	close(peer);
	close(listener);
	wire_stop();
}

static void drop_all_input(int fd)
{
	struct sock_filter code = BPF_STMT(BPF_RET | BPF_K, 0);
	struct sock_fprog program = { 1, &code };

	assert_false(setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof program));
}

/* All kinds wait side by side, since each takes the whole time. */
TEST(a_dead_server_is_given_up_and_a_quiet_or_stalled_one_is_not)
{
	struct wire_end *dead_quic = start_behind_nat(1), *quiet_quic = wire_connect();
	int listener = bound_socket(SOCK_STREAM), peers[4];

	assert_false(listen(listener, 4));
	struct wire_end *dead = dial_tcp(listener, &peers[0]), *written_late = dial_tcp(listener, &peers[1]);
	struct wire_end *quiet = dial_tcp(listener, &peers[2]), *stalled = dial_tcp(listener, &peers[3]);

	nat.mtu = 0;
	drop_all_input(peers[0]);
	drop_all_input(peers[1]);
	hg_link_write(stalled->link, 0, wire_noise(0, 16 << 20));
	pass_time(HG_SERVER_SILENCE_MS / 2);
	assert_false(dead_quic->closed || dead->closed || written_late->closed);
	hg_link_write(written_late->link, 0, hg_span_of("still there?"));
	pass_time(HG_SERVER_SILENCE_MS / 2 + 3000);
	assert_true(dead_quic->closed && dead->closed && written_late->closed);
	assert_contains(hg_buf_text(&dead_quic->reason), "timed out");
	assert_false(quiet_quic->closed || quiet->closed || stalled->closed);
	assert_true(hg_link_queued(stalled->link, 0) > 0);
	for (size_t i = 0; i < HG_COUNT(peers); i++)
		close(peers[i]);
	close(listener);
	stop_with_nat();
}

/* Our own dial leaves such a name out, so it is put into a hello that is yet to be written. */
static void dial_naming(const char *name)
{
	struct hg_link *link = hg_link_new(wire.dialler, HG_QUIC, true);

	link->peer = address_of(&wire.url);
	assert_null(hg_quic_dial(link, NULL, "hytale/3"));
	assert_false(gnutls_server_name_set(((struct hg_quic *)link->state)->tls, GNUTLS_NAME_DNS, name,
					    strlen(name)));
	hg_link_write(link, 0, hg_span_of("keeps it until the handshake ends"));
	hg_link_close(link, &(struct hg_close){ 0 });
	WIRE_UNTIL(LIST_EMPTY(&wire.dialler->links));
}

TEST(a_refused_handshake_is_logged_with_its_cause_at_a_bounded_rate)
{
	enum { REFUSALS = 30 };
	const char *path = scratch_write("log", "");
	int usual = dup(STDERR_FILENO), log = open(path, O_WRONLY);
	struct hg_buf text = { 0 };
	struct hg_error err;
	size_t lines = 0;

	wire_start("127.0.0.1:0", 1, false);
	dup2(log, STDERR_FILENO);
	dial_naming("my_server.example");
	for (int i = 0; i < REFUSALS; i++) {
		struct wire_end *client = wire_dial(&wire.url, "h3");

		WIRE_UNTIL(client->closed);
	}
	dup2(usual, STDERR_FILENO);
	close(usual);
	close(log);
	assert_true(hg_file_read(path, 1 << 20, &text, &err));
	assert_contains(hg_buf_text(&text), "TLS alert 120");
	if (!wire.accepted_count) /* a later GnuTLS may take the name */
		assert_contains(hg_buf_text(&text), "my_server.example");
	for (const char *at = hg_buf_text(&text); (at = strstr(at, "TLS refused")); at++)
		lines++;
	assert_true(lines < REFUSALS / 3);
	hg_buf_fini(&text);
	wire_stop();
}

TEST(without_steering_a_client_can_still_move)
{
	without_steering = true;
	struct wire_end *client = start_behind_nat(4);

	without_steering = false;
	move_to(client, 1);
	for (int i = 0; i < 8; i++)
		assert_int_equal(wire_connect()->other->share, 0);
	stop_with_nat();
}

TEST(without_ipv6_its_wildcard_takes_ipv4)
{
	without_ipv6 = true;
	wire_start("[::]:0", 2, false);
	without_ipv6 = false;
	assert_string_equal(wire.url.host, "0.0.0.0");
	wire.url = (struct hg_url){ HG_QUIC, "127.0.0.1", wire.url.port };
	wire_transfer(wire_connect(), 0, 1000);
	wire_stop();
}

TEST(both_wildcards_share_a_port_in_either_order)
{
	int probe = socket(AF_INET6, SOCK_DGRAM, 0);
	bool has_ipv6 = probe >= 0;

	if (has_ipv6)
		close(probe);
	for (int round = 0; round < 8; round++) {
		enum hg_scheme scheme = round & 2 ? HG_TCP : HG_QUIC;
		int fd = bound_socket(scheme == HG_TCP ? SOCK_STREAM : SOCK_DGRAM);
		struct hg_listener *listeners[2];
		struct hg_url urls[2];
		struct hg_error err;
		size_t opened;

		urls[round & 1] = (struct hg_url){ scheme, "0.0.0.0", port_of(fd) };
		urls[!(round & 1)] = (struct hg_url){ scheme, "::", port_of(fd) };
		close(fd);
		without_ipv6 = round & 4;
		if (!hg_listeners_open(urls, 2, 2, listeners, &opened, &err))
			fail_msg("%s", err.text);
		assert_int_equal(opened, has_ipv6 && !without_ipv6 ? 2 : 1);
		without_ipv6 = false;
		while (opened)
			hg_listener_free(listeners[--opened]);
	}
}

TEST(a_certificate_that_cannot_be_saved_lasts_for_the_run)
{
	struct hg_error err;
	struct hg_certificate *certificate =
		hg_certificate_open(scratch_path("absent/certificate.pem"), &err);

	assert_non_null(certificate);
	assert_true(hg_certificate_key(certificate).len > 0);
	hg_certificate_free(certificate);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(data_flows_both_ways_after_the_mtu_falls_and_large_datagrams_come_back),
		cmocka_unit_test(small_packets_that_pass_do_not_hide_a_fallen_mtu),
		cmocka_unit_test(only_a_validated_address_becomes_the_peer),
		cmocka_unit_test(the_round_trip_leaves_out_held_acknowledgements_and_follows_the_path),
		cmocka_unit_test(a_listener_that_has_forgotten_a_connection_resets_it),
		cmocka_unit_test(links_to_one_server_share_a_socket_and_all_hear_that_it_has_died),
		cmocka_unit_test(those_who_play_share_their_socket_with_one_of_a_crowd),
		cmocka_unit_test(handshakes_that_come_at_once_wait_their_turn_and_all_finish),
		cmocka_unit_test(a_flood_of_handshakes_does_not_crowd_out_the_answers_of_a_server),
		cmocka_unit_test(resets_are_smaller_than_their_cause_and_differ_by_id_and_listener),
		cmocka_unit_test(a_tcp_servers_delayed_acknowledgements_are_not_distance),
		cmocka_unit_test(a_dead_server_is_given_up_and_a_quiet_or_stalled_one_is_not),
		cmocka_unit_test(a_refused_handshake_is_logged_with_its_cause_at_a_bounded_rate),
		cmocka_unit_test(without_steering_a_client_can_still_move),
		cmocka_unit_test(without_ipv6_its_wildcard_takes_ipv4),
		cmocka_unit_test(both_wildcards_share_a_port_in_either_order),
		cmocka_unit_test(a_certificate_that_cannot_be_saved_lasts_for_the_run),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
