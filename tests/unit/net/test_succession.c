/* Listeners that pass from one set of nets to another, as they do between processes. */
#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "net/carrier.h"
#include "net/listener.h"
#include "net/proxy/flows.h"
#include "net/upgrade.h"
#include "tests/support/test.h"
#include "tests/support/wire.h"

static bool without_steering;

/* This stands in for the C library's, to imitate an older kernel. */
int setsockopt(int fd, int level, int optname, const void *optval, socklen_t optlen)
{
	if (without_steering && level == SOL_SOCKET && optname == SO_ATTACH_REUSEPORT_CBPF) {
		errno = ENOPROTOOPT;
		return -1;
	}
	return (int)syscall(SYS_setsockopt, fd, level, optname, optval, optlen);
}

struct successor {
	struct hg_listener *listener;
	struct hg_net *nets[WIRE_SHARES];
	size_t shares, accepted;
};

static void on_accept(void *user, struct hg_link *link)
{
	((struct successor *)user)->accepted++;
	hg_link_close(link, &(struct hg_close){ .reason = hg_span_of("") });
}

static void adopt(struct successor *next, struct hg_listener *from, const char *text, size_t shares)
{
	struct hg_net_options options = { .certificate = wire.certificate };
	struct hg_error err = { "" };
	struct hg_bundle bundle;
	struct hg_url url;
	size_t opened;

	*next = (struct successor){ .shares = shares };
	if (!hg_url_parse(text, &url, &err) || !hg_listeners_export(&from, 1, &bundle, &err) ||
	    !hg_listeners_adopt(&bundle, &url, 1, shares, &next->listener, &opened, &err))
		fail_msg("%s", err.text);
	hg_bundle_fini(&bundle);
	for (size_t i = 0; i < shares; i++) {
		next->nets[i] = hg_net_new(&wire.loop, &options, &err);
		hg_net_listen(next->nets[i], next->listener, i, on_accept, next);
	}
}

static void switch_to(struct successor *next)
{
	struct hg_error err;

	assert_true(hg_listeners_switch(&next->listener, 1, &err));
}

static void retire_first(void)
{
	for (size_t i = 0; i < WIRE_SHARES && wire.nets[i]; i++)
		hg_net_retire(wire.nets[i]);
}

static void end(struct successor *next)
{
	uint64_t until_ms = wire_now_ms() + 50;

	for (size_t i = 0; i < next->shares; i++) {
		hg_net_hurry(next->nets[i]);
		hg_net_close(next->nets[i]);
	}
	WIRE_UNTIL(wire_now_ms() > until_ms && uv_run(&wire.loop, UV_RUN_NOWAIT) &&
		   uv_run(&wire.loop, UV_RUN_NOWAIT));
	hg_listener_free(next->listener);
}

static void assert_takes_newcomers(struct successor *next)
{
	size_t expected = next->accepted + 8;

	for (int i = 0; i < 8; i++)
		wire_dial(&wire.url, "hytale/3");
	WIRE_UNTIL(next->accepted == expected);
}

static void assert_carries(struct wire_end *client)
{
	struct hg_buf *got = &client->other->streams[0].got;
	size_t expected = got->len + 50000;

	hg_link_write(client->link, 0, wire_noise(1, 50000));
	WIRE_UNTIL(got->len == expected);
}

static void upgrade(const char *url, size_t old_shares, size_t new_shares)
{
	struct successor next;

	wire_start(url, old_shares, false);
	struct wire_end *client = wire_connect();

	adopt(&next, wire.listener, url, new_shares);
	assert_int_equal(next.listener->is_unsteered, without_steering);
	assert_int_equal(hg_listener_url(next.listener)->port, wire.url.port);
	switch_to(&next);
	retire_first();
	assert_takes_newcomers(&next);
	assert_carries(client);
	assert_int_equal(wire.accepted_count, 1);
	assert_true(hg_net_is_settled(wire.nets[0]));
	end(&next);
	wire_stop();
}

TEST(links_stay_and_newcomers_go_to_the_successor)
{
	const char *urls[] = { "127.0.0.1:0", "tls://127.0.0.1:0" };

	for (size_t i = 0; i < HG_COUNT(urls); i++) {
		upgrade(urls[i], 4, 1);
		upgrade(urls[i], 1, 3);
	}
}

TEST(without_steering_the_successor_forwards)
{
	without_steering = true;
	upgrade("127.0.0.1:0", 2, 2);
	without_steering = false;
}

TEST(a_handshake_under_way_ends_where_it_began)
{
	struct successor next;

	wire_start("127.0.0.1:0", 1, false);
	adopt(&next, wire.listener, "127.0.0.1:0", 2);
	wire_dial(&wire.url, "hytale/3");
	WIRE_UNTIL(wire.nets[0]->handshakes);
	switch_to(&next);
	retire_first();
	assert_false(hg_net_is_settled(wire.nets[0]));
	WIRE_UNTIL(hg_net_is_settled(wire.nets[0]));
	assert_int_equal(wire.accepted_count, 1);
	assert_int_equal(next.accepted, 0);
	end(&next);
	wire_stop();
}

TEST(a_retry_under_way_ends_where_it_began)
{
	union hg_address peer = { .v4 = { AF_INET } };
	struct hg_address_bucket *crowd[4096];
	struct successor next;
	size_t count = 0;

	wire_start("127.0.0.1:0", 1, false);
	struct hg_net *old = wire.nets[0];

	for (; hg_net_admits(old, &peer) == HG_ADMIT; peer.v4.sin_addr.s_addr++) {
		assert_true(count < HG_COUNT(crowd));
		crowd[count++] = hg_handshake_limiter_enter(old->limiter, &peer);
	}
	adopt(&next, wire.listener, "127.0.0.1:0", 2);
	wire_dial(&wire.url, "hytale/3");
	WIRE_UNTIL(old->servers->expects_link(old->servers));
	assert_int_equal(old->handshakes, 0);
	switch_to(&next);
	retire_first();
	assert_false(hg_net_is_settled(old));
	WIRE_UNTIL(wire.accepted_count);
	assert_int_equal(next.accepted, 0);
	while (count)
		hg_handshake_limiter_leave(old->limiter, crowd[--count]);
	end(&next);
	wire_stop();
}

TEST(a_datagram_behind_a_header_reaches_the_old_process)
{
	static const char datagram[] = "PROXY TCP4 192.0.2.7 10.0.0.1 40000 5520\r\n"
				       "\x40\0the rest of an id of slot 0, and a payload";
	struct hg_trusted_proxies proxies = { 0 };
	union hg_address port, sender = { 0 }, found;
	struct hg_error err;
	struct successor next;

	wire_start("127.0.0.1:0", 1, false);
	adopt(&next, wire.listener, "127.0.0.1:0", 1);
	assert_true(hg_trusted_proxies_parse("127.0.0.1", &proxies, &err));
	hg_net_trust(next.nets[0], &proxies);
	switch_to(&next);
	int fd = socket(AF_INET, SOCK_DGRAM, 0);

	assert_true(hg_url_resolve(&wire.url, &port, &err));
	assert_int_equal(connect(fd, &port.any, hg_address_size(&port)), 0);
	assert_int_equal(getsockname(fd, &sender.any, &(socklen_t){ sizeof sender }), 0);
	assert_int_equal(send(fd, datagram, sizeof datagram, 0), sizeof datagram);
	WIRE_UNTIL(hg_flows_find(wire.listener->flows, &sender, &found, uv_now(&wire.loop)) == HG_FLOW_KNOWN);
	assert_int_equal(hg_address_port(&found), 40000);
	close(fd);
	end(&next);
	wire_stop();
}

TEST(a_successor_that_fails_after_its_switch_is_undone)
{
	const char *urls[] = { "127.0.0.1:0", "tcp://127.0.0.1:0" };
	struct successor next;

	for (size_t i = 0; i < HG_COUNT(urls); i++) {
		wire_start(urls[i], 2, false);
		adopt(&next, wire.listener, urls[i], 3);
		switch_to(&next);
		end(&next);
		hg_listeners_resume(&wire.listener, 1);
		for (int n = 0; n < 8; n++)
			assert_carries(wire_connect());
		wire_stop();
	}
}

TEST(the_slots_of_a_process_that_exited_are_used_again_and_flows_carry_over)
{
	union hg_address sender = { .v4 = { AF_INET, 1 } }, player = { .v4 = { AF_INET, 2 } }, found;
	struct successor second, third, fourth;

	wire_start("127.0.0.1:0", 2, false);
	struct wire_end *client = wire_connect();

	hg_flows_learn(wire.listener->flows, &sender, &player, 0);
	adopt(&second, wire.listener, "127.0.0.1:0", 1);
	adopt(&third, second.listener, "127.0.0.1:0", 2);
	end(&second);
	adopt(&fourth, third.listener, "127.0.0.1:0", 3);
	assert_int_equal(fourth.listener->slot_count, 7);
	switch_to(&fourth);
	assert_takes_newcomers(&fourth);
	assert_carries(client);
	assert_int_equal(hg_flows_find(fourth.listener->flows, &sender, &found, 0), HG_FLOW_KNOWN);
	assert_true(hg_address_equal(&found, &player));
	end(&third);
	end(&fourth);
	wire_stop();
}

TEST(a_bundle_that_is_not_ours_is_refused)
{
	char texts[][16] = { "2", "12", "1 1,0,0", "" };
	struct hg_error err;
	size_t opened;

	for (size_t i = 0; i < HG_COUNT(texts); i++)
		assert_false(hg_listeners_adopt(&(struct hg_bundle){ .text = texts[i] }, NULL, 0, 1, NULL,
						&opened, &err));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(links_stay_and_newcomers_go_to_the_successor),
		cmocka_unit_test(without_steering_the_successor_forwards),
		cmocka_unit_test(a_handshake_under_way_ends_where_it_began),
		cmocka_unit_test(a_retry_under_way_ends_where_it_began),
		cmocka_unit_test(a_datagram_behind_a_header_reaches_the_old_process),
		cmocka_unit_test(a_successor_that_fails_after_its_switch_is_undone),
		cmocka_unit_test(the_slots_of_a_process_that_exited_are_used_again_and_flows_carry_over),
		cmocka_unit_test(a_bundle_that_is_not_ours_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
