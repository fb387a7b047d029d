/* PROXY headers, the flows that they name, and links that come through a balancer. */
#include <unistd.h>

#include "net/proxy/flows.h"
#include "net/proxy/header.h"
#include "tests/support/test.h"
#include "tests/support/wire.h"

#define BYTES(text) hg_span(text, sizeof(text) - 1)
#define V1 "PROXY TCP4 192.0.2.7 10.0.0.1 40000 5520\r\n"
#define V2 "\r\n\r\n\0\r\nQUIT\n"
#define V2_IPV4 V2 "\x21\x12\0\x0f\xc0\0\2\7\x0a\0\0\1\x9c\x40\x15\x90\4\0\0"

static void assert_ip(const union hg_address *address, const char *expected)
{
	char ip[INET6_ADDRSTRLEN];

	assert_string_equal(hg_address_ip(address, ip), expected);
}

static union hg_address ipv4(uint32_t ip, uint16_t port)
{
	return (union hg_address){
		.v4 = { .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = { htonl(ip) } }
	};
}

TEST(a_header_is_partial_until_its_last_byte)
{
	const struct hg_span headers[] = { BYTES(V1), BYTES(V2_IPV4) };
	struct hg_proxy_header header;

	for (size_t i = 0; i < HG_COUNT(headers); i++) {
		for (size_t n = 0; n < headers[i].len; n++)
			assert_int_equal(hg_proxy_header_parse(hg_span(headers[i].p, n), &header),
					 HG_PROXY_PARTIAL);
		assert_int_equal(hg_proxy_header_parse(headers[i], &header), HG_PROXY_FOUND);
		assert_int_equal(header.len, headers[i].len);
		assert_ip(&header.source, "192.0.2.7");
		assert_int_equal(hg_address_port(&header.source), 40000);
	}
	assert_int_equal(hg_proxy_header_parse(BYTES("PROXY TCP6 2001:db8::1 ::1 1 2\r\nx"), &header),
			 HG_PROXY_FOUND);
	assert_ip(&header.source, "2001:db8::1");
}

TEST(a_balancers_own_traffic_and_bad_headers_name_nobody)
{
	const struct hg_span own[] = { BYTES("PROXY UNKNOWN\r\n"), BYTES(V2 "\x20\0\0\0") };
	const struct hg_span bad[] = {
		BYTES("PROXY TCP4 ::1 ::1 1 2\r\n"), BYTES("PROXY TCP4 1.1.1.1 1.1.1.1 65536 2\r\n"),
		BYTES("PROXY TCP4 1.1.1.1\r\n"),     BYTES(V2 "\x21\x12\0\1x"),
		BYTES(V2 "\x21\x12\xff\xff"),        BYTES(V2 "\x31\0\0\0"),
	};
	struct hg_proxy_header header;

	for (size_t i = 0; i < HG_COUNT(own); i++) {
		assert_int_equal(hg_proxy_header_parse(own[i], &header), HG_PROXY_FOUND);
		assert_int_equal(header.source.any.sa_family, AF_UNSPEC);
	}
	for (size_t i = 0; i < HG_COUNT(bad); i++)
		assert_int_equal(hg_proxy_header_parse(bad[i], &header), HG_PROXY_INVALID);
	assert_int_equal(hg_proxy_header_parse(BYTES("PROXIMITY"), &header), HG_PROXY_ABSENT);
}

TEST(a_second_address_is_believed_only_after_a_long_silence)
{
	struct hg_flows *flows = hg_flows_new();
	union hg_address sender = ipv4(1, 1), ann = ipv4(2, 1), ann_again = ipv4(2, 2), bob = ipv4(3, 1),
			 found;

	hg_flows_learn(flows, &sender, &ann, 0);
	hg_flows_learn(flows, &sender, &ann_again, 0);
	assert_int_equal(hg_flows_find(flows, &sender, &found, HG_FLOW_IDLE_MS), HG_FLOW_KNOWN);
	hg_flows_learn(flows, &sender, &bob, HG_FLOW_IDLE_MS + 1);
	assert_int_equal(hg_flows_find(flows, &sender, &found, HG_FLOW_IDLE_MS + 1), HG_FLOW_DISPUTED);
	hg_flows_learn(flows, &sender, &bob, UINT32_MAX);
	assert_int_equal(hg_flows_find(flows, &sender, &found, UINT32_MAX), HG_FLOW_KNOWN);
	assert_true(hg_address_equal(&found, &bob));
	hg_flows_free(flows);
}

TEST(the_flow_that_was_silent_longest_makes_room)
{
	struct hg_flows *flows = hg_flows_new();
	union hg_address busy = ipv4(0, 1), silent = ipv4(1, 1), found;

	for (uint32_t i = 0; i <= HG_MAX_FLOWS; i++) {
		union hg_address sender = ipv4(i, 1);

		hg_flows_learn(flows, &sender, &sender, 0);
		assert_int_equal(hg_flows_find(flows, &busy, &found, 0), HG_FLOW_KNOWN);
	}
	assert_int_equal(hg_flows_find(flows, &silent, &found, 0), HG_FLOW_UNKNOWN);
	hg_flows_free(flows);
}

enum placement { FIRST, EACH, ALONE };

/* A balancer with one flow, which names 192.0.2.7. */
struct balancer {
	int front, back;
	union hg_address client;
	struct hg_span header;
	enum placement placement;
	bool has_sent;
};

static bool relay(struct balancer *balancer)
{
	uint8_t bytes[4096], *payload = bytes + balancer->header.len;
	ssize_t len;

	memcpy(bytes, balancer->header.p, balancer->header.len);
	while ((len = recvfrom(balancer->front, payload, 2048, 0, &balancer->client.any,
			       &(socklen_t){ sizeof balancer->client })) > 0) {
		bool joined =
			balancer->placement == EACH || (balancer->placement == FIRST && !balancer->has_sent);

		if (balancer->placement == ALONE && !balancer->has_sent)
			send(balancer->back, bytes, balancer->header.len, 0);
		send(balancer->back, joined ? bytes : payload, len + (joined ? balancer->header.len : 0), 0);
		balancer->has_sent = true;
	}
	while ((len = recv(balancer->back, bytes, sizeof bytes, 0)) > 0)
		sendto(balancer->front, bytes, len, 0, &balancer->client.any, sizeof balancer->client.v4);
	return true;
}

static void connect_through(struct hg_span header, enum placement placement)
{
	struct balancer balancer = {
		.front = socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK, 0),
		.back = socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK, 0),
		.header = header,
		.placement = placement,
	};
	union hg_address front = ipv4(INADDR_LOOPBACK, 0), target = ipv4(INADDR_LOOPBACK, wire.url.port);
	union hg_address back = ipv4(INADDR_LOOPBACK + 1 + wire.accepted_count, 0);
	struct hg_url url = wire.url;
	size_t index = wire.accepted_count;

	assert_true(balancer.front >= 0 && balancer.back >= 0);
	assert_false(bind(balancer.front, &front.any, sizeof front.v4));
	assert_false(getsockname(balancer.front, &front.any, &(socklen_t){ sizeof front }));
	assert_false(bind(balancer.back, &back.any, sizeof back.v4));
	assert_false(connect(balancer.back, &target.any, sizeof target.v4));
	url.port = hg_address_port(&front);
	struct wire_end *client = wire_dial(&url, "hytale/3");

	hg_link_write(client->link, 0, hg_span_of("hello"));
	WIRE_UNTIL(relay(&balancer) && wire.accepted_count > index &&
		   wire.accepted[index]->streams[0].got.len);
	assert_ip(hg_link_peer(wire.accepted[index]->link), "192.0.2.7");
	wire_close(client, 0, hg_span_of(""));
	WIRE_UNTIL(relay(&balancer) && wire.accepted[index]->closed);
	close(balancer.front);
	close(balancer.back);
}

TEST(every_placement_reaches_the_share_of_its_connection)
{
	struct hg_trusted_proxies proxies;
	struct hg_error err;

	wire_start("127.0.0.1:0", WIRE_SHARES, false);
	assert_false(hg_trusted_proxies_parse("10.0.0.0/33", &proxies, &err));
	assert_true(hg_trusted_proxies_parse("::1, 127.0.0.0/24", &proxies, &err));
	for (size_t i = 0; i < WIRE_SHARES; i++)
		hg_net_trust(wire.nets[i], &proxies);
	for (int i = 0; i < 12; i++)
		connect_through(i % 2 ? BYTES(V1) : BYTES(V2_IPV4), i % 3);
	wire_stop();
}

TEST(over_tcp_only_a_trusted_senders_header_is_taken)
{
	struct hg_trusted_proxies proxies;
	struct hg_error err;

	wire_start("tcp://127.0.0.1:0", 1, false);
	for (size_t trusted = 0; trusted < 2; trusted++) {
		assert_true(hg_trusted_proxies_parse(trusted ? "127.0.0.1" : "127.0.0.2", &proxies, &err));
		hg_net_trust(wire.nets[0], &proxies);
		struct wire_end *client = wire_dial(&wire.url, NULL);
		const char *expected = trusted ? "hello" : V1 "hello";

		for (const char *c = V1 "hello"; *c; c++) {
			hg_link_write(client->link, 0, hg_span(c, 1));
			WIRE_UNTIL(!hg_link_queued(client->link, 0));
		}
		WIRE_UNTIL(wire.accepted_count > trusted &&
			   wire.accepted[trusted]->streams[0].got.len >= strlen(expected));
		assert_span_is(hg_buf_span(&wire.accepted[trusted]->streams[0].got), expected);
		assert_ip(hg_link_peer(wire.accepted[trusted]->link), trusted ? "192.0.2.7" : "127.0.0.1");
	}
	wire_stop();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_header_is_partial_until_its_last_byte),
		cmocka_unit_test(a_balancers_own_traffic_and_bad_headers_name_nobody),
		cmocka_unit_test(a_second_address_is_believed_only_after_a_long_silence),
		cmocka_unit_test(the_flow_that_was_silent_longest_makes_room),
		cmocka_unit_test(every_placement_reaches_the_share_of_its_connection),
		cmocka_unit_test(over_tcp_only_a_trusted_senders_header_is_taken),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
