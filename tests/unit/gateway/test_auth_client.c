#include <stdio.h>
#include <time.h>

#include "base/alloc.h"
#include "base/digest.h"
#include "base/rng.h"
#include "gateway/auth/account_store.h"
#include "gateway/auth/auth_client.h"
#include "gateway/auth/keys.h"
#include "gateway/auth/token.h"
#include "tests/support/auth/mock_http.h"
#include "tests/support/auth/signer.h"
#include "tests/support/process.h"
#include "tests/support/test.h"

#define KEYS "/.well-known/jwks.json"
#define GRANT "/server-join/auth-grant"
#define TOKEN "/server-join/auth-token"
#define REFRESH "/game-session/refresh"
#define SERVER "'scope':'hytale:server'"

struct ask {
	char *token;
	const char *grant; /* NULL asks for one */
	bool editor;
	struct hg_auth_request *request; /* NULL once answered */
	uv_sem_t answered;
	char outcome[1024];
};

static struct mock_http *service;
static struct hg_thread *asker;
static struct hg_auth_client *client;
static struct hg_auth_options options;
static struct hg_error err;

static char *sign(int key, const char *changes)
{
	return signer_sign(key, mock_http_url(service), time(NULL), changes);
}

static void publish(int last_key)
{
	json_t *set = signer_key_set(1, last_key);
	char *text = json_dumps(set, 0);

	mock_http_set(service, KEYS, 200, text);
	free(text);
	json_decref(set);
}

static void prepare(void)
{
	service = mock_http_new();
	asker = hg_thread_new("asker", &err);
	options = (struct hg_auth_options){ mock_http_url(service), mock_http_url(service),
					    mock_http_url(service), .session_token = "first" };
	publish(1);
	mock_http_set(service, GRANT, 200, "{\"authorizationGrant\":\"granted\"}");
	mock_http_set(service, TOKEN, 200, "{\"accessToken\":\"admitted\"}");
}

static bool restart(char *identity)
{
	static char supplied[HG_TOKEN_BYTES];

	if (client)
		hg_auth_client_free(client);
	snprintf(supplied, sizeof supplied, "%s", identity);
	free(identity);
	options.identity_token = supplied;
	client = hg_auth_client_new(&options, hg_span_of("our certificate"), &err);
	return client;
}

static void begin(void)
{
	setenv("HYTALE_SERVER_AUDIENCE", "us", 1);
	prepare();
	assert_true(restart(sign(1, SERVER)));
}

static void end(void)
{
	hg_auth_client_free(client);
	client = NULL;
	hg_thread_free(asker);
	mock_http_free(service);
}

static void on_answer(void *user, const struct hg_auth_answer *answer)
{
	struct ask *ask = user;

	if (answer->reason)
		snprintf(ask->outcome, sizeof ask->outcome, "%s", answer->cause);
	else if (ask->grant)
		snprintf(ask->outcome, sizeof ask->outcome, "%s", answer->server_access_token);
	else
		snprintf(ask->outcome, sizeof ask->outcome, "%s to %s", answer->grant, answer->identity.name);
	ask->request = NULL;
	uv_sem_post(&ask->answered);
}

static void send_ask(void *arg)
{
	struct ask *ask = arg;
	struct hg_asker from = { asker, on_answer, ask };
	struct hg_identity alice = { .name = "Alice" };

	hg_uuid_parse(hg_span_of(SIGNER_UUID), alice.uuid);
	ask->request = ask->grant ? hg_auth_client_admit(client, &alice, hg_span_of(ask->token),
							 hg_span_of(ask->grant), hg_span_of("abc"), from)
				  : hg_auth_client_grant(client, hg_span_of(ask->token), ask->editor, from);
	free(ask->token);
}

static struct ask *start(struct ask ask)
{
	struct ask *started = HG_NEW(struct ask);

	*started = ask;
	uv_sem_init(&started->answered, 0);
	hg_thread_call(asker, send_ask, started);
	return started;
}

static const char *finish(struct ask *ask)
{
	static char outcome[sizeof ask->outcome];

	uv_sem_wait(&ask->answered);
	memcpy(outcome, ask->outcome, sizeof outcome);
	free(ask);
	return outcome;
}

#define START(...) start((struct ask){ .token = __VA_ARGS__ })
#define ASK(...) finish(START(__VA_ARGS__))
#define BOUND "'cnf':{'x5t#S256':'ungWv48Bz-pBQUDeXa4iI7ADYaOWF3qctBD_YfIAFa0'}"

static void allow_renewal(void)
{
	char *identity = sign(1, SERVER);
	char *body = hg_format("{\"sessionToken\":\"second\",\"identityToken\":\"%s\"}", identity);

	mock_http_set(service, REFRESH, 200, body);
	free(body);
	free(identity);
}

TEST(a_login_is_granted_for_our_audience_and_bound_to_our_certificate)
{
	char ours[HG_FINGERPRINT_TEXT_BYTES];

	begin();
	assert_string_equal(ASK(sign(1, "")), "granted to Alice");
	assert_contains(mock_http_last(service, GRANT), "\"aud\":\"us\"");
	assert_string_equal(ASK(sign(1, "'scope':'hytale:editor'"), .editor = true), "granted to Alice");
	assert_string_equal(ASK(sign(1, BOUND), .grant = "theirs"), "admitted");
	hg_fingerprint(hg_span_of("our certificate"), ours);
	assert_contains(mock_http_last(service, TOKEN), ours);
	assert_contains(mock_http_last(service, TOKEN), "\"authorizationGrant\":\"theirs\"");
	end();
}

TEST(what_we_can_refuse_ourselves_costs_no_call)
{
	begin();
	assert_contains(ASK(sign(1, ""), .editor = true), "lacks the scope hytale:editor");
	assert_contains(ASK(sign(1, "'profile':null")), "no username");
	assert_contains(ASK(sign(1, "'profile':{'username':'Seventeen_letters'}")), "no username");
	assert_contains(ASK(sign(1, "'profile':{'username':'a\\nb'}")), "no username");
	assert_contains(ASK(sign(1, ""), .grant = "g"), "another certificate");
	assert_contains(ASK(sign(1, BOUND ",'username':'alice'"), .grant = "g"), "its username is");
	assert_contains(ASK(sign(1, BOUND ",'sub':'10112233-4455-4677-8899-aabbccddeeff'"), .grant = "g"),
			"another account");
	assert_contains(ASK(sign(1, BOUND), .grant = ""), "without a grant");
	assert_contains(ASK(sign(1, BOUND), .grant = "\xff"), "without a grant");
	assert_int_equal(mock_http_count(service, GRANT) + mock_http_count(service, TOKEN), 0);
	end();
}

TEST(a_useless_answer_fails_the_login)
{
	char *huge = hg_format("{\"authorizationGrant\":\"%0*d\"}", HG_GRANT_BYTES + 1, 0);
	const char *const bodies[] = { "", "{}", "{\"authorizationGrant\":\"\"}", huge };

	begin();
	for (size_t i = 0; i < HG_COUNT(bodies); i++) {
		mock_http_set(service, GRANT, 200, bodies[i]);
		assert_contains(ASK(sign(1, "")), "without an authorizationGrant");
	}
	mock_http_set(service, GRANT, 404, "{\"authorizationGrant\":\"granted\"}");
	assert_contains(ASK(sign(1, "")), "answered 404");
	free(huge);
	end();
}

TEST(one_fetch_serves_all_who_need_a_new_key_and_holds_up_nobody_else)
{
	begin();
	mock_http_set(service, KEYS, 0, "");

	struct ask *first = START(sign(2, "")), *second = START(sign(2, "")), *forged = START(sign(3, ""));

	assert_string_equal(ASK(sign(1, "")), "granted to Alice");
	publish(2);
	assert_string_equal(finish(first), "granted to Alice");
	assert_string_equal(finish(second), "granted to Alice");
	assert_contains(finish(forged), "not known");
	assert_contains(ASK(sign(3, "")), "not known");
	assert_int_equal(mock_http_count(service, KEYS), 2);
	end();
}

TEST(a_dead_session_is_renewed_and_the_call_made_again)
{
	begin();
	allow_renewal();
	mock_http_forbid(service, GRANT, "Bearer first");
	assert_string_equal(ASK(sign(1, "")), "granted to Alice");
	assert_contains(mock_http_last(service, GRANT), "Bearer second");
	end();
}

TEST(bad_grants_cost_other_players_nothing)
{
	begin();
	mock_http_set(service, TOKEN, 403, "{}");
	mock_http_set(service, REFRESH, 0, "");

	struct ask *bad = START(sign(1, BOUND), .grant = "bad");

	mock_http_await(service, REFRESH, 1);
	assert_string_equal(ASK(sign(1, "")), "granted to Alice");
	allow_renewal();
	assert_contains(finish(bad), "answered 403");
	assert_contains(ASK(sign(1, BOUND), .grant = "bad"), "answered 403");
	assert_string_equal(ASK(sign(1, "")), "granted to Alice");
	assert_int_equal(mock_http_count(service, REFRESH), 1);
	end();
}

TEST(a_bad_supplied_token_stops_the_start_but_a_failing_service_does_not)
{
	prepare();
	assert_false(restart(sign(1, "")));
	assert_contains(err.text, "lacks the scope hytale:server");
	assert_false(restart(sign(2, SERVER)));
	assert_contains(err.text, "HYTALE_SERVER_IDENTITY_TOKEN is not valid");
	mock_http_set(service, KEYS, 500, "");
	assert_true(restart(sign(1, SERVER)));
	assert_contains(ASK(sign(1, "")), "could not be fetched");
	end();
}

TEST(an_expired_supplied_token_lives_on_in_its_renewal)
{
	struct hg_game_session supplied = { .token = "first" },
			       renewed = { "second", .expires = time(NULL) + 3000 };

	prepare();

	char *expired = sign(1, SERVER ",'exp':1000"), *live = sign(1, SERVER);

	snprintf(supplied.identity_token, sizeof supplied.identity_token, "%s", expired);
	snprintf(renewed.identity_token, sizeof renewed.identity_token, "%s", live);
	free(live);
	options.state_dir = scratch_path("renewed");
	assert_true(hg_supplied_save(options.state_dir, &supplied, &renewed, &err));
	assert_true(restart(expired));
	assert_string_equal(ASK(sign(1, "")), "granted to Alice");
	assert_contains(mock_http_last(service, GRANT), "Bearer second");
	end();
}

TEST(the_keys_on_disk_bridge_a_failing_fetch)
{
	prepare();
	options.state_dir = scratch_path("new/state");
	assert_true(restart(sign(1, SERVER)));
	mock_http_set(service, KEYS, 500, "");
	assert_true(restart(sign(1, SERVER)));
	assert_string_equal(ASK(sign(1, "")), "granted to Alice");
	end();
}

/* Nothing may touch the ask after this, which a sanitizer would see. */
static void cancel_and_free(void *arg)
{
	struct ask *ask = arg;

	if (ask->request)
		hg_auth_request_cancel(ask->request);
	free(ask);
}

TEST(a_request_can_be_cancelled_at_any_moment)
{
	struct hg_rng rng = { 3 };

	begin();
	for (int i = 0; i < 300; i++) {
		struct ask *ask = START(i % 2 ? sign(1, "") : hg_strdup("refused at once"));

		uv_sleep(hg_rng_below(&rng, 3));
		hg_thread_call(asker, cancel_and_free, ask);
	}
	assert_string_equal(ASK(sign(1, "")), "granted to Alice");
	end();
}

TEST(a_login_outlasts_a_busy_service)
{
	begin();
	assert_string_equal(ASK(sign(1, "")), "granted to Alice");
	mock_http_answer(service, GRANT, 503, "");
	mock_http_answer(service, GRANT, 200, "{\"authorizationGrant\":\"late\"}");
	assert_string_equal(ASK(sign(1, "")), "late to Alice");
	end();
}

TEST(a_failed_fetch_locks_out_a_new_key_for_one_pause)
{
	begin();
	mock_http_set(service, KEYS, 500, "");
	assert_contains(ASK(sign(2, "")), "not known");
	publish(2);
	assert_contains(ASK(sign(2, "")), "not known");
	assert_int_equal(mock_http_count(service, KEYS), 2);
	uv_sleep(HG_KEYS_PAUSE_MS + 10);
	assert_string_equal(ASK(sign(2, "")), "granted to Alice");
	end();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_login_is_granted_for_our_audience_and_bound_to_our_certificate),
		cmocka_unit_test(what_we_can_refuse_ourselves_costs_no_call),
		cmocka_unit_test(a_useless_answer_fails_the_login),
		cmocka_unit_test(one_fetch_serves_all_who_need_a_new_key_and_holds_up_nobody_else),
		cmocka_unit_test(a_dead_session_is_renewed_and_the_call_made_again),
		cmocka_unit_test(bad_grants_cost_other_players_nothing),
		cmocka_unit_test(a_bad_supplied_token_stops_the_start_but_a_failing_service_does_not),
		cmocka_unit_test(an_expired_supplied_token_lives_on_in_its_renewal),
		cmocka_unit_test(the_keys_on_disk_bridge_a_failing_fetch),
		cmocka_unit_test(a_request_can_be_cancelled_at_any_moment),
		cmocka_unit_test(a_login_outlasts_a_busy_service),
		cmocka_unit_test(a_failed_fetch_locks_out_a_new_key_for_one_pause),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
