#include <arpa/inet.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "gateway/services/metrics/meter.h"
#include "gateway/services/metrics/web.h"
#include "tests/support/scrape.h"
#include "tests/support/test.h"

#define METERED(...) RIG(.args = ARGS("--metrics", "127.0.0.1:0"), __VA_ARGS__)

static size_t say(struct rig_player *player, const char *json)
{
	return rig_send(&player->client, "ChatMessage", json).len;
}

TEST(counters_add_up_over_builds_and_outlast_a_reload)
{
	struct rig *rig = METERED(.rules = "ads: drop ChatMessage if message == \"buy\"");
	struct rig_player *ann = rig_join(rig, 258, "Ann"), *bob = rig_join(rig, 51, "Bob");
	size_t bytes =
		say(ann, "{'message':'buy'}") + say(bob, "{'message':'buy'}") + say(bob, "{'message':'hi'}");
	struct hg_error err;

	scrape_await(rig, "hygate_packets_total{direction=\"to_server\",packet=\"ChatMessage\"}", 3);
	scrape_await(rig, "hygate_packet_bytes_total{direction=\"to_server\",packet=\"ChatMessage\"}",
		     (double)bytes);
	scrape_await(rig, "hygate_logins_total{outcome=\"joined\"}", 2);
	scrape_await(rig, "hygate_players", 2);

	assert_true(hg_file_write(rig->rules_path, hg_span_of("kick ChatMessage"), 0600, &err));
	kill(rig->gateway.pid, SIGHUP);
	rig_await_log(rig, "reloaded");
	say(ann, "{'message':'buy'}");
	scrape_await(rig, "hygate_verdicts_total{rule=\"rig.rules:1\",verdict=\"kick\"}", 1);
	scrape_await(rig, "hygate_verdicts_total{rule=\"ads\",verdict=\"drop\"}", 2);
	scrape_await(rig, "hygate_players", 1);
	assert_null(strstr(scrape_fetch(scrape_port(rig), "GET /metrics"), "Ann"));
	rig_stop(rig);
}

TEST(unknown_ids_share_a_label_and_count_as_decode_errors)
{
	struct rig *rig = METERED(.rules = NULL);
	struct rig_player *ann = rig_join(rig, 258, "Ann");

	rig_send_raw(&ann->server, HG_STREAM_DEFAULT,
		     hg_span("\0\0\0\0\x01\x70\0\0\0\0\0\0\x02\x70\0\0", 16));
	scrape_await(rig, "hygate_packets_total{direction=\"to_client\",packet=\"(unknown)\"}", 2);
	scrape_await(rig, "hygate_decode_errors_total{direction=\"to_client\"}", 2);
	rig_stop(rig);
}

TEST(pings_and_the_store_are_measured)
{
	struct rig *rig = METERED(.live = true);
	struct rig_player *ann = rig_join(rig, 258, "Ann");
	uint16_t port = scrape_port(rig);

	rig_sync(ann);
	rig_sync(ann);
	RIG_UNTIL(rig, scrape_value(port, "hygate_ping_seconds_count{kind=\"tick\"}") > 0);
	RIG_UNTIL(rig, scrape_value(port, "hygate_store_sections") > 0 &&
			       scrape_value(port, "hygate_store_entities") > 0);
	assert_true(scrape_value(port, "hygate_store_shared_bytes") > 0);
	RIG_UNTIL(rig, scrape_value(port, "hygate_record_flight_bytes") > 0);
	assert_true(scrape_value(port, "hygate_loop_delay_seconds_count") > 0);
	assert_true(scrape_value(port, "process_resident_memory_bytes") > 1e6);
	rig_stop(rig);
}

TEST(clients_that_hang_on_do_not_lock_a_scrape_out)
{
	struct rig *rig = METERED(.rules = NULL);
	uint16_t port = scrape_port(rig);
	int idle[4 * HG_WEB_CONNECTIONS];

	for (size_t i = 0; i < HG_COUNT(idle); i++)
		idle[i] = scrape_ask(port, i % 8 ? "GET /metrics HTTP/1.1\r\nHo" : "\xff\xfe\r\n\r\n");
	assert_contains(scrape_fetch(port, "GET /healthz"), " 200 ");
	assert_contains(scrape_fetch(port, "GET /other"), " 404 ");
	assert_contains(scrape_fetch(port, "POST /metrics"), " 405 ");
	rig_stop(rig);
	for (size_t i = 0; i < HG_COUNT(idle); i++)
		close(idle[i]);
}

static void assert_refused(const char *address, const char *words)
{
	struct outcome run =
		run_hygate(ARGS("run", "--auth", "none", "--listen", "127.0.0.1:0", "--backend",
				"127.0.0.1:1", "--state-dir", scratch_path("other"), "--metrics", address),
			   NULL);

	assert_int_equal(run.status, 1);
	assert_contains(run.log, "gateway.metrics: ");
	assert_contains(run.log, words);
}

TEST(a_bad_or_busy_address_stops_the_start)
{
	struct rig *rig = METERED(.rules = NULL);
	char *busy = hg_format("127.0.0.1:%u", scrape_port(rig));

	assert_refused(busy, "Address already in use");
	assert_refused("9520", "write HOST:PORT");
	assert_refused("[::1]", "write HOST:PORT");
	assert_refused("http://127.0.0.1:9520", "write HOST:PORT");
	assert_refused("127.0.0.1:99999", "a port from 0 to 65535");
	free(busy);
	rig_stop(rig);
}

static void block(void *semaphore)
{
	uv_sem_wait(semaphore);
}

static void await_health(uint16_t port, const char *words)
{
	for (int i = 0; i < 1000 && !strstr(scrape_fetch(port, "GET /healthz"), words); i++)
		usleep(20000);
	assert_contains(scrape_fetch(port, "GET /healthz"), words);
}

static uint16_t free_port(void)
{
	struct hg_error err;
	struct hg_web *web = hg_web_new("127.0.0.1:0", -1, &err);
	uint16_t port = (uint16_t)strtoul(strrchr(hg_web_url(web), ':') + 1, NULL, 10);

	hg_web_free(web);
	return port;
}

/* With the gateway in this process, since nothing outside can stop one worker. */
TEST(health_fails_while_a_worker_is_stuck_or_the_gateway_drains)
{
	uint16_t port = free_port();
	char *address = hg_format("127.0.0.1:%u", port);
	const char *const settings[][2] = {
		{ "gateway.metrics", address },       { "gateway.listen", "127.0.0.1:0" },
		{ "gateway.backend", "127.0.0.1:1" }, { "gateway.state_dir", scratch_path("inside") },
		{ "gateway.workers", "2" },           { "auth.mode", "none" },
	};
	struct hg_config config;
	struct hg_problems problems = { 0 };
	struct hg_error err;
	uv_sem_t gate;

	hg_config_init(&config);
	for (size_t i = 0; i < HG_COUNT(settings); i++)
		assert_true(hg_config_set(&config, settings[i][0], settings[i][1], &err));

	struct hg_gateway *gateway = hg_gateway_new(&config, &(struct hg_gateway_extras){ 0 }, &problems);

	assert_true(gateway && hg_gateway_start(gateway, &problems));
	await_health(port, " 200 ");
	uv_sem_init(&gate, 0);
	hg_thread_post(gateway->workers[1].thread, block, &gate);
	await_health(port, " 503 ");
	await_health(port, "stuck: 1 of 2 workers");
	assert_true(scrape_value(port, "hygate_stuck_workers") == 1);
	uv_sem_post(&gate);
	await_health(port, " 200 ");
	hg_roster_set_draining(gateway->roster, true);
	await_health(port, " 503 ");
	hg_gateway_free(gateway);
	uv_sem_destroy(&gate);
	hg_config_fini(&config);
	free(address);
}

TEST(labels_past_the_bound_share_one)
{
	struct hg_figures figures;

	hg_figures_init(&figures, 1);
	assert_string_equal(hg_figures_rule(&figures, "a", 1)->label, "a");
	assert_string_equal(hg_figures_rule(&figures, "b", 1)->label, "(other)");
	assert_string_equal(hg_figures_rule(&figures, "c", 1)->label, "(other)");
	assert_string_equal(hg_figures_rule(&figures, "a", 1)->label, "a");
	assert_int_equal(figures.rule_count, 2);
	hg_figures_fini(&figures);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(counters_add_up_over_builds_and_outlast_a_reload),
		cmocka_unit_test(unknown_ids_share_a_label_and_count_as_decode_errors),
		cmocka_unit_test(pings_and_the_store_are_measured),
		cmocka_unit_test(clients_that_hang_on_do_not_lock_a_scrape_out),
		cmocka_unit_test(a_bad_or_busy_address_stops_the_start),
		cmocka_unit_test(health_fails_while_a_worker_is_stuck_or_the_gateway_drains),
		cmocka_unit_test(labels_past_the_bound_share_one),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
