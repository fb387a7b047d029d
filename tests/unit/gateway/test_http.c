#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "base/alloc.h"
#include "gateway/auth/http.h"
#include "tests/support/auth/mock_http.h"
#include "tests/support/process.h"
#include "tests/support/test.h"

struct result {
	bool done, has_json, close_client;
	long status;
	char summary[512];
};

static uv_loop_t loop;
static struct hg_http *http;
static struct mock_http *server;

static void begin(void)
{
	uv_loop_init(&loop);
	http = hg_http_new(&loop);
	server = mock_http_new();
}

static void end(void)
{
	if (http)
		hg_http_close(http);
	uv_run(&loop, UV_RUN_DEFAULT);
	assert_int_equal(uv_loop_close(&loop), 0);
	mock_http_free(server);
}

static void on_done(void *user, const struct hg_http_response *response)
{
	struct result *result = user;

	assert_false(result->done);
	result->done = true;
	result->status = response->status;
	result->has_json = response->json;
	snprintf(result->summary, sizeof result->summary, "%s", response->summary);
	if (result->close_client) {
		hg_http_close(http);
		http = NULL;
	}
}

static struct hg_http_call *start(struct hg_http_request request, struct result *result)
{
	request.method = request.method ? request.method : "GET";
	request.base = request.base ? request.base : mock_http_url(server);

	struct hg_http_call *call = hg_http_send(http, &request, on_done, result);

	assert_false(result->done);
	return call;
}

static void await(const struct result *result)
{
	while (!result->done)
		uv_run(&loop, UV_RUN_ONCE);
}

static const struct result *ask(struct hg_http_request request)
{
	static struct result result;

	result = (struct result){ 0 };
	start(request, &result);
	await(&result);
	return &result;
}

#define ASK(...) ask((struct hg_http_request){ __VA_ARGS__ })

TEST(plain_http_is_for_loopback_only)
{
	static const char *const good[] = { "https://a.test", "HTTPS://a.test/b/", "http://127.8.0.1:1",
					    "http://LocalHost", "http://[::1]:1" };
	static const char *const bad[] = { "",
					   "a.test",
					   "http://a.test",
					   "http://127.0.0.1.a.test",
					   "http://localhost@a.test",
					   "https://me:secret@a.test",
					   "https://a.test/?x",
					   "ftp://127.0.0.1",
					   "http://192.0.2.1" };
	struct hg_error err;

	for (size_t i = 0; i < HG_COUNT(good); i++)
		assert_true(hg_http_check_url(good[i], &err));
	for (size_t i = 0; i < HG_COUNT(bad); i++) {
		assert_false(hg_http_check_url(bad[i], &err));
		assert_null(strstr(err.text, "secret"));
	}
}

TEST(a_request_has_its_headers_and_its_body)
{
	begin();

	json_t *json = json_pack("{s:i}", "a", 1);
	char *base = hg_format("%s/", mock_http_url(server));

	mock_http_set(server, "/p", 200, "{}");
	assert_true(ASK("POST", base, "/p", "abc", .json = json)->has_json);
	assert_contains(mock_http_last(server, "/p"), "Authorization: Bearer abc\n");
	assert_contains(mock_http_last(server, "/p"), "Accept: application/json\n");
	assert_contains(mock_http_last(server, "/p"), "Content-Type: application/json\n");
	assert_contains(mock_http_last(server, "/p"), "User-Agent: HytaleServer/");
	assert_contains(mock_http_last(server, "/p"), "\n\n{\"a\":1}");
	ASK("POST", .path = "/p", .form = (const char *const[]){ "a", "b &=", "c", "", NULL });
	assert_contains(mock_http_last(server, "/p"), "Content-Type: application/x-www-form-urlencoded\n");
	assert_contains(mock_http_last(server, "/p"), "\n\na=b%20%26%3D&c=");
	ASK("POST", .path = "/p");
	assert_contains(mock_http_last(server, "/p"), "Content-Length: 0\n");
	assert_null(strstr(mock_http_last(server, "/p"), "Content-Type"));
	json_decref(json);
	free(base);
	end();
}

TEST(odd_answers_are_reported_and_not_followed)
{
	char *huge = hg_format("{}%*s", HG_HTTP_BODY_BYTES, "");

	begin();
	mock_http_set(server, "/moved", 302, "");
	mock_http_set(server, "/list", 200, "[]");
	mock_http_set(server, "/huge", 200, huge);
	assert_contains(ASK(.path = "/moved")->summary, "/moved answered 302");
	assert_int_equal(mock_http_count(server, "/elsewhere"), 0);
	assert_false(ASK(.path = "/list")->has_json);
	assert_contains(ASK(.path = "/huge")->summary, "longer than");
	free(huge);
	end();
}

TEST(a_bearer_cannot_add_headers)
{
	begin();
	assert_contains(ASK(.path = "/p", .bearer = "a\r\nX: y")->summary, "bearer token holds");
	assert_int_equal(mock_http_count(server, "/p"), 0);
	end();
}

TEST(loopback_is_never_reached_through_a_proxy)
{
	struct mock_http *proxy = mock_http_new();

	setenv("http_proxy", mock_http_url(proxy), 1);
	setenv("no_proxy", "other.test", 1);
	begin();
	mock_http_set(server, "/p", 200, "{}");
	assert_int_equal(ASK(.path = "/p")->status, 200);
	end();
	mock_http_free(proxy);
	unsetenv("http_proxy");
}

TEST(a_server_that_has_gone_fails_the_call)
{
	begin();

	struct mock_http *gone = mock_http_new();
	char *url = hg_strdup(mock_http_url(gone));

	mock_http_free(gone);

	const struct result *result = ASK(.base = url, .path = "/p");

	assert_int_equal(result->status, 0);
	assert_contains(result->summary, "/p failed: ");
	free(url);
	end();
}

TEST(a_held_call_delays_no_other_and_can_be_ended)
{
	struct result cancelled = { 0 }, closed = { 0 }, closing = { .close_client = true };

	begin();
	mock_http_set(server, "/held", 0, "");

	struct hg_http_call *call = start((struct hg_http_request){ .path = "/held" }, &cancelled);

	start((struct hg_http_request){ .path = "/held" }, &closed);
	assert_int_equal(ASK(.path = "/p")->status, 404);
	hg_http_cancel(call);
	start((struct hg_http_request){ .path = "/p" }, &closing);
	await(&closing);
	end();
	assert_false(cancelled.done || closed.done);
}

TEST(a_busy_service_is_asked_again_and_no_sooner_than_it_says)
{
	begin();
	mock_http_answer_busy(server, "/p", 429, "1");
	mock_http_answer(server, "/p", 503, "<html>");
	mock_http_answer(server, "/p", 200, "{}");
	assert_true(ASK("POST", .path = "/p", .form = (const char *const[]){ "a", "b", NULL })->has_json);
	assert_true(mock_http_request(server, "/p", 1).time_ms >=
		    mock_http_request(server, "/p", 0).time_ms + 999);
	assert_string_equal(mock_http_request(server, "/p", 2).body, "a=b");
	end();
}

TEST(a_refusal_or_a_long_pause_is_not_tried_again)
{
	time_t later = time(NULL) + 600;
	char date[64];

	strftime(date, sizeof date, "%a, %d %b %Y %H:%M:%S GMT", gmtime(&later));
	begin();
	mock_http_answer(server, "/p", 400, "");
	mock_http_answer_busy(server, "/p", 503, "99999999999");
	mock_http_answer_busy(server, "/p", 429, date);
	mock_http_answer(server, "/p", 500, "");
	assert_int_equal(ASK(.path = "/p")->status, 400);
	assert_contains(ASK(.path = "/p")->summary, "answered 503 and asked for a pause of 3600 s");
	assert_contains(ASK(.path = "/p")->summary, "answered 429 and asked for a pause of");
	assert_int_equal(ASK(.path = "/p", .no_retry = true)->status, 500);
	assert_int_equal(mock_http_count(server, "/p"), 4);
	end();
}

TEST(retries_come_to_an_end_and_can_be_cancelled)
{
	struct result cancelled = { 0 };

	begin();
	mock_http_answer_busy(server, "/cancelled", 429, "8");
	mock_http_set(server, "/p", 500, "");

	struct hg_http_call *call = start((struct hg_http_request){ .path = "/cancelled" }, &cancelled);
	struct result failed = { 0 };

	start((struct hg_http_request){ .path = "/p" }, &failed);
	while (mock_http_count(server, "/p") < 3)
		uv_run(&loop, UV_RUN_ONCE);
	hg_http_cancel(call);
	await(&failed);
	assert_int_equal(failed.status, 500);
	assert_in_range(mock_http_count(server, "/p"), 4, 10);
	assert_int_equal(mock_http_count(server, "/cancelled"), 1);
	end();
	assert_false(cancelled.done);
}

static void begin_tls(const char *name)
{
	begin();
	mock_http_free(server);
	server = mock_https_new(name, scratch_path("ca.pem"));
	mock_http_set(server, "/p", 200, "{}");
}

static void expect_distrust(void)
{
	assert_contains(ASK(.path = "/p", .bearer = "secret")->summary, "certificate");
	assert_int_equal(mock_http_count(server, "/p"), 0);
}

TEST(a_certificate_needs_a_trusted_authority_and_the_right_name)
{
	begin_tls("IP:127.0.0.1");
	expect_distrust();
	hg_http_trust(http, scratch_path("ca.pem"));
	assert_int_equal(ASK(.path = "/p")->status, 200);
	end();

	begin_tls("DNS:other.test");
	hg_http_trust(http, scratch_path("ca.pem"));
	expect_distrust();
	end();
}

TEST(calls_outlive_one_that_is_cancelled_in_its_handshake)
{
	struct result first = { 0 }, waiting[3] = { 0 };

	begin_tls("DNS:other.test");

	struct hg_http_call *call = start((struct hg_http_request){ .path = "/p" }, &first);

	for (size_t i = 0; i < HG_COUNT(waiting); i++)
		start((struct hg_http_request){ .path = "/p" }, &waiting[i]);
	uv_run(&loop, UV_RUN_NOWAIT);
	if (!first.done)
		hg_http_cancel(call);
	for (size_t i = 0; i < HG_COUNT(waiting); i++) {
		await(&waiting[i]);
		assert_contains(waiting[i].summary, "certificate");
	}
	end();
}

/* The server speaks HTTP/1.1, so each held call has a connection of its own. */
TEST(the_authorities_are_read_once_for_a_crowd_and_a_held_call_delays_no_other)
{
	struct result held[100] = { 0 };

	begin_tls("IP:127.0.0.1");
	hg_http_trust(http, scratch_path("ca.pem"));
	mock_http_set(server, "/held", 0, "");
	start((struct hg_http_request){ .path = "/held" }, &held[0]);
	assert_int_equal(ASK(.path = "/p")->status, 200);
	assert_int_equal(unlink(scratch_path("ca.pem")), 0);
	for (size_t i = 1; i < HG_COUNT(held); i++)
		start((struct hg_http_request){ .path = "/held" }, &held[i]);
	assert_int_equal(ASK(.path = "/p")->status, 200);
	mock_http_set(server, "/held", 200, "{}");
	for (size_t i = 0; i < HG_COUNT(held); i++) {
		await(&held[i]);
		assert_int_equal(held[i].status, 200);
	}
	end();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(plain_http_is_for_loopback_only),
		cmocka_unit_test(a_request_has_its_headers_and_its_body),
		cmocka_unit_test(odd_answers_are_reported_and_not_followed),
		cmocka_unit_test(a_bearer_cannot_add_headers),
		cmocka_unit_test(loopback_is_never_reached_through_a_proxy),
		cmocka_unit_test(a_server_that_has_gone_fails_the_call),
		cmocka_unit_test(a_held_call_delays_no_other_and_can_be_ended),
		cmocka_unit_test(a_busy_service_is_asked_again_and_no_sooner_than_it_says),
		cmocka_unit_test(a_refusal_or_a_long_pause_is_not_tried_again),
		cmocka_unit_test(calls_outlive_one_that_is_cancelled_in_its_handshake),
		cmocka_unit_test(retries_come_to_an_end_and_can_be_cancelled),
		cmocka_unit_test(a_certificate_needs_a_trusted_authority_and_the_right_name),
		cmocka_unit_test(the_authorities_are_read_once_for_a_crowd_and_a_held_call_delays_no_other),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
