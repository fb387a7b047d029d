#include "tests/support/test.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <unistd.h>

#include "gateway/services/alerts/format.h"
#include "gateway/services/alerts/webhook.h"

static struct hg_buf text;

/* Takes the alert. */
static const char *described(json_t *alert, enum hg_alert_style style)
{
	text.len = 0;
	hg_alert_describe(&text, alert, style);
	json_decref(alert);
	return hg_buf_text(&text);
}

static json_t *about_line(struct hg_span line)
{
	return hg_alert_json(&(struct hg_alert){ .player = "Ann", .rule = "ads", .line = line });
}

TEST(a_players_text_cannot_leave_its_inline_code)
{
	assert_string_equal(described(about_line(hg_span_of("`**a**")), HG_ALERT_MARKDOWN),
			    "Alert about `Ann`, rule `ads`: `\u02cb**a**`");
	assert_null(strchr(described(about_line(hg_span_of("a\n# b")), HG_ALERT_MARKDOWN), '\n'));
}

TEST(the_longest_alert_fits_a_message)
{
	char odd[5000] = { 0 };
	struct hg_span all = hg_span(memset(odd, 0xff, sizeof odd - 1), sizeof odd - 1);
	struct hg_alert alert = { HG_ALERT_BAN, odd, odd, odd, odd, all, all, INT32_MAX };

	assert_in_range(strlen(described(hg_alert_json(&alert), HG_ALERT_MARKDOWN)), 1000, 1900);
}

TEST(secrets_and_addresses_are_hidden)
{
	json_t *login = about_line(hg_span_of("/login hunter2"));
	json_t *ban = hg_alert_json(&(struct hg_alert){ .kind = HG_ALERT_BAN, .player = "203.0.113.7" });

	hg_alert_hide_secrets(login, &(struct hg_chat_commands){ .secret = HG_SECRET_COMMANDS });
	assert_string_equal(described(login, HG_ALERT_PLAIN), "Alert about Ann, rule ads: /login ***");
	assert_null(strstr(described(hg_alert_without_addresses(ban), HG_ALERT_PLAIN), "203"));
	assert_string_equal(described(ban, HG_ALERT_PLAIN), "Ban of 203.0.113.7");
}

/* Runs the loop until a whole post has come, answers it, and returns it. */
static const char *answer_post(uv_loop_t *loop, int listener, const char *status)
{
	int fd = -1;

	text.len = 0;
	for (int turn = 0; !text.len || text.p[text.len - 1] != '}'; turn++) {
		assert_true(turn < 20000);
		uv_run(loop, UV_RUN_NOWAIT);
		usleep(1000);
		fd = fd < 0 ? accept4(listener, NULL, NULL, SOCK_NONBLOCK) : fd;

		ssize_t count = fd < 0 ? 0 : read(fd, hg_buf_reserve(&text, 4096), 4096);

		text.len += HG_MAX(count, 0);
	}
	dprintf(fd, "HTTP/1.1 %s\r\nConnection: close\r\nContent-Length: 0\r\n\r\n", status);
	close(fd);
	return hg_buf_text(&text);
}

TEST(alerts_that_met_a_429_go_again_in_one_message)
{
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	int listener = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
	json_t *one = about_line(hg_span_of("one")), *two = about_line(hg_span_of("two"));
	char url[64];
	uv_loop_t loop;

	assert_int_equal(bind(listener, (struct sockaddr *)&address, sizeof address), 0);
	assert_int_equal(listen(listener, 4), 0);
	getsockname(listener, (struct sockaddr *)&address, &(socklen_t){ sizeof address });
	snprintf(url, sizeof url, "http://127.0.0.1:%d/hook?thread_id=7", ntohs(address.sin_port));
	uv_loop_init(&loop);

	struct hg_webhook *webhook = hg_webhook_new(&loop);

	hg_webhook_set_url(webhook, url);
	hg_webhook_add(webhook, one);
	hg_webhook_add(webhook, two);
	assert_contains(answer_post(&loop, listener, "429 Busy"), "POST /hook?thread_id=7 ");
	assert_contains(answer_post(&loop, listener, "204 Done"),
			"`one`\\nAlert about `Ann`, rule `ads`: `two`");
	assert_contains(hg_buf_text(&text), "allowed_mentions");
	hg_webhook_close(webhook);
	uv_run(&loop, UV_RUN_DEFAULT);
	assert_int_equal(uv_loop_close(&loop), 0);
	close(listener);
	json_decref(one);
	json_decref(two);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_players_text_cannot_leave_its_inline_code),
		cmocka_unit_test(the_longest_alert_fits_a_message),
		cmocka_unit_test(secrets_and_addresses_are_hidden),
		cmocka_unit_test(alerts_that_met_a_429_go_again_in_one_message),
	};
	int failed = cmocka_run_group_tests(tests, NULL, NULL);

	hg_buf_fini(&text);
	return failed;
}
