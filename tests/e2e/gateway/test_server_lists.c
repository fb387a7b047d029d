#include <arpa/inet.h>
#include <poll.h>
#include <unistd.h>

#include "base/alloc.h"
#include "gateway/services/lists/query.h"
#include "tests/support/auth/mock_http.h"
#include "tests/support/rig.h"
#include "tests/support/test.h"

#define HEARTBEAT "/servers/heartbeat"
#define BYTES(text) hg_span(text, sizeof(text) - 1)

static int dial(const struct rig *rig)
{
	struct sockaddr_in to = { AF_INET, htons(rig->url.port), { htonl(INADDR_LOOPBACK) }, { 0 } };
	int fd = socket(AF_INET, SOCK_DGRAM, 0);

	assert_int_equal(connect(fd, (struct sockaddr *)&to, sizeof to), 0);
	return fd;
}

static struct hg_span receive(int fd, int wait_ms)
{
	static uint8_t answer[2048];

	if (poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, wait_ms) != 1)
		return hg_span(answer, 0);
	return hg_span(answer, recv(fd, answer, sizeof answer, 0));
}

static struct hg_span ask(int fd, struct hg_span request, int wait_ms)
{
	assert_int_equal(send(fd, request.p, request.len, 0), request.len);
	return receive(fd, wait_ms);
}

TEST(queries_give_the_totals_and_the_motd_but_no_name)
{
	struct rig *rig = RIG(.args = ARGS("--set", "gateway.query=true", "--set", "gateway.max_players=7"));
	struct rig_player *ann = rig_join(rig, 258, "Ann");
	uint8_t request[51] = "ONEQUERY\1";
	int fd = dial(rig);

	rig_send(&ann->server, "ServerInfo", "{'serverName': 'Isle', 'motd': 'Hi'}");
	rig_send(&ann->server, "ServerInfo", "{'serverName': 'Isle', 'motd': 'Hi, Ann'}");
	rig_sync(ann);
	assert_memory_equal(ask(fd, BYTES("HYQUERY\0\1"), 9000).p,
			    "HYREPLY\0\1\4\0Isle\2\0Hi\1\0\0\0\7\0\0\0", 27);
	memcpy(request + 9, ask(fd, BYTES("ONEQUERY\0"), 9000).p + 9, 32);
	assert_true(hg_span_contains(ask(fd, hg_span(request, sizeof request), 9000),
				     BYTES("\4\0Isle\2\0Hi\1\0\0\0\7\0\0\0")));
	request[20] ^= 1;
	assert_false(hg_span_contains(ask(fd, hg_span(request, sizeof request), 200), BYTES("ONEREPLY")));
	close(fd);
	rig_stop(rig);
}

TEST(one_address_gets_few_answers_and_by_default_none)
{
	for (int on = 0; on < 2; on++) {
		struct rig *rig = RIG(.args = on ? ARGS("--set", "gateway.query=true") : NULL);
		uint64_t began = uv_hrtime(), answers = 0;
		int fd = dial(rig);

		for (int i = 0; i < 150; i++)
			answers += ask(fd, BYTES("HYQUERY\0\0"), 0).len > 0;
		while (receive(fd, on && !answers ? 9000 : 300).len)
			answers++;
		assert_true(on ? answers && answers <= 21 + (uv_hrtime() - began) / 50000000 : !answers);
		close(fd);
		rig_stop(rig);
	}
}

TEST(a_token_is_bound_to_its_address_and_lapses)
{
	static const uint8_t key[HG_QUERY_KEY_BYTES] = { 1 };
	union hg_address address = { .v4.sin_family = AF_INET };
	struct hg_query_origin origin = { key, &address, 300 };
	uint8_t request[51] = "HYQUERY2\2";
	struct hg_buf challenge = { 0 };
	struct hg_list_query query;

	assert_true(hg_query_parse(&query, BYTES("HYQUERY2\0")));
	hg_query_answer(&challenge, &query, &origin, &(struct hg_server_summary){ 0 });
	memcpy(request + 9, challenge.p + 9, 32);
	hg_buf_fini(&challenge);
	assert_false(hg_query_parse(&query, hg_span(request, sizeof request - 1)));
	assert_true(hg_query_parse(&query, hg_span(request, sizeof request)));
	origin.now_s = 360;
	assert_false(hg_query_is_proven(&query, &origin));
	origin.now_s = 359;
	assert_true(hg_query_is_proven(&query, &origin));
	address.v4.sin_addr.s_addr = 1;
	assert_false(hg_query_is_proven(&query, &origin));
}

TEST(the_heartbeat_carries_the_session_and_its_outcome_is_logged)
{
	for (int refused = 0; refused < 2; refused++) {
		struct mock_http *list = mock_http_new();
		char *url = hg_format("auth.discovery_url=%s", mock_http_url(list));

		mock_http_set(list, HEARTBEAT, refused ? 404 : 204, "");

		struct rig *rig = RIG(.auth = true,
				      .args = ARGS("--set", url, "--set", "gateway.discovery_token=hunter2"));

		rig_await_log(rig, refused ? "check gateway.discovery_token" : "takes our heartbeat");

		struct mock_request request = mock_http_request(list, HEARTBEAT, 0);

		assert_string_equal(request.method, "POST");
		assert_contains(request.authorization, "Bearer ");
		assert_contains(request.body, "\"discoveryToken\":\"hunter2\"");
		assert_contains(request.body, "\"serverVersion\"");
		rig_stop(rig);
		mock_http_free(list);
		free(url);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(queries_give_the_totals_and_the_motd_but_no_name),
		cmocka_unit_test(one_address_gets_few_answers_and_by_default_none),
		cmocka_unit_test(a_token_is_bound_to_its_address_and_lapses),
		cmocka_unit_test(the_heartbeat_carries_the_session_and_its_outcome_is_logged),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
