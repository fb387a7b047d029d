/* A request is posted to the auth client's thread, where advance() takes it as far as it can go: it may have
 * to wait for keys, for a session, and for the service. It is then posted back with its answer. */
#include <stdatomic.h>

#include "base/alloc.h"
#include "base/arena.h"
#include "gateway/auth/auth_client_internal.h"

enum { ANSWER_MS = 28000, MAX_CALLS = 2 };

static const char BAD_IDENTITY[] =
	"Your Hytale sign-in could not be verified. Restart the game and try again.";
static const char BAD_ACCESS[] =
	"Your access to this server could not be verified. Please try to join again.";
static const char NO_SERVICE[] =
	"This server cannot reach Hytale's login service. Please try again in a minute.";
static const char NO_SESSION[] = "This server is not signed in to Hytale right now. Please try again later.";
static const char REFUSED[] =
	"Hytale's login service turned this login down. Restart the game and try again.";

/* What differs between a grant request and an admission request. */
struct request_kind {
	const char *token_name, *bad_token;
	/* Checks the token, and makes the call's body. */
	bool (*check)(struct hg_auth_request *request, struct hg_error *err);
	const char *path, *field;
	size_t field_bytes;
};

struct hg_auth_request {
	/* These are set before the request is posted, and never change. */
	struct hg_auth_client *client;
	const struct request_kind *kind;
	struct hg_asker asker;
	struct hg_span token_text, grant;
	const char *scope;
	char fingerprint[HG_FINGERPRINT_TEXT_BYTES]; /* empty without a certificate */

	atomic_int holders; /* references: the work itself, and a cancellation in transit */
	bool cancelled;     /* only the caller's thread uses this */

	/* These belong to the auth client's thread until the answer is posted. */
	TAILQ_ENTRY(hg_auth_request) link;
	bool open;
	uint64_t deadline_ms;
	struct hg_token token;
	json_t *body; /* set once the token has passed */
	struct hg_http_call *call;
	unsigned calls;
	const char *bearer, *refusal; /* of the last call */
	const char **result;          /* where in the answer the service's field goes */
	struct hg_auth_answer answer;
	struct hg_error cause;
	struct hg_arena texts;
};

static void advance(struct hg_auth_request *request);

static bool is_printable(struct hg_span text, size_t max_bytes)
{
	for (size_t i = 0; i < text.len; i++)
		if (text.p[i] < ' ' || text.p[i] > '~')
			return false;
	return text.len && text.len <= max_bytes;
}

static const char *keep(struct hg_auth_request *request, const char *text)
{
	return hg_arena_dup(&request->texts, hg_span_of(text));
}

static void release(struct hg_auth_request *request, int holds)
{
	if (atomic_fetch_sub(&request->holders, holds) > holds)
		return;
	hg_token_fini(&request->token);
	json_decref(request->body);
	hg_arena_fini(&request->texts);
	free(request);
}

static void deliver(void *arg)
{
	struct hg_auth_request *request = arg;

	if (!request->cancelled)
		request->asker.done(request->asker.user, &request->answer);
	release(request, 1);
}

static void close_request(struct hg_auth_request *request)
{
	if (request->call)
		hg_http_cancel(request->call);
	TAILQ_REMOVE(&request->client->requests, request, link);
	request->open = false;
}

/* After either of these two, the auth client's thread must not touch the request. */
static void answer(struct hg_auth_request *request)
{
	close_request(request);
	hg_thread_post(request->asker.thread, deliver, request);
}

#define refuse(request, why, ...) (hg_error_set(&(request)->cause, __VA_ARGS__), answer_no(request, why))

static void answer_no(struct hg_auth_request *request, const char *reason)
{
	request->answer = (struct hg_auth_answer){ .reason = reason, .cause = request->cause.text };
	answer(request);
}

static void refuse_token(struct hg_auth_request *request, const struct hg_error *err)
{
	refuse(request, request->kind->bad_token, "bad %s: %s", request->kind->token_name, err->text);
}

void hg_auth_client_advance(void *user)
{
	struct hg_auth_client *client = user;

	for (struct hg_auth_request *request = TAILQ_FIRST(&client->requests), *next; request;
	     request = next) {
		next = TAILQ_NEXT(request, link);
		if (!request->call)
			advance(request);
	}
}

static bool check_identity(struct hg_auth_request *request, struct hg_error *err)
{
	struct hg_identity *identity = &request->answer.identity;
	struct hg_token_subject subject;

	if (!hg_token_check_identity(&request->token, hg_auth_client_context(request->client), request->scope,
				     &subject, err))
		return false;
	if (!subject.name || !is_printable(hg_span_of(subject.name), HG_USERNAME_BYTES))
		return hg_fail(err, "it has no username of 1 to %d ASCII characters", HG_USERNAME_BYTES);
	memcpy(identity->uuid, subject.uuid, sizeof identity->uuid);
	memcpy(identity->name, subject.name, strlen(subject.name) + 1);
	request->answer.skin = subject.skin;
	request->body = json_pack("{s:s, s:s}", "identityToken", request->token_text.p, "aud",
				  request->client->audience);
	return true;
}

static bool check_access(struct hg_auth_request *request, struct hg_error *err)
{
	const struct hg_auth_client *client = request->client;
	const struct hg_identity *identity = &request->answer.identity;
	struct hg_token_subject subject;

	if (!request->fingerprint[0])
		return hg_fail(err, "the player showed no certificate for it to be bound to");
	if (!hg_token_check_access(&request->token, hg_auth_client_context(client), client->audience,
				   request->fingerprint, &subject, err))
		return false;
	if (memcmp(subject.uuid, identity->uuid, sizeof subject.uuid) != 0)
		return hg_fail(err, "it is for another account than the identity token");
	if (strcmp(subject.name, identity->name) != 0)
		return hg_fail(err, "its username is \"%.64s\", not \"%s\"", subject.name, identity->name);
	if (!is_printable(request->grant, HG_GRANT_BYTES))
		return hg_fail(err, "it came without a grant for this server, of 1 to %d ASCII characters",
			       HG_GRANT_BYTES);
	request->body = json_pack("{s:s, s:s}", "authorizationGrant", request->grant.p, "x509Fingerprint",
				  client->fingerprint);
	return true;
}

static const struct request_kind GRANT = {
	.token_name = "identity token",
	.bad_token = BAD_IDENTITY,
	.check = check_identity,
	.path = "/server-join/auth-grant",
	.field = "authorizationGrant",
	.field_bytes = HG_GRANT_BYTES,
};

static const struct request_kind ADMIT = {
	.token_name = "access token",
	.bad_token = BAD_ACCESS,
	.check = check_access,
	.path = "/server-join/auth-token",
	.field = "accessToken",
	.field_bytes = HG_TOKEN_BYTES,
};

/* False if the request now waits for keys, or was refused. A token that a known key has signed never waits,
 * so that the fetch which a forgery sets off holds up no honest player. */
static bool pass_token(struct hg_auth_request *request)
{
	struct hg_auth_client *client = request->client;
	struct hg_error err;

	if (hg_signing_keys_are_old(&client->keys, uv_now(client->timer.loop)))
		hg_auth_client_fetch_keys(client);
	if (hg_signing_keys_verify(&client->keys, &request->token, &err)) {
		if (request->kind->check(request, &err))
			return true;
	} else if (hg_auth_client_fetch_keys(client)) {
		return false;
	}
	if (client->keys.set.count)
		refuse_token(request, &err);
	else
		refuse(request, NO_SERVICE, "cannot check the %s: the keys of %s could not be fetched",
		       request->kind->token_name, client->issuer);
	return false;
}

/* The service refuses a dead session and a player's bad grant alike. So the call is made once more if there
 * is a newer session by now or after a renewal: that also saves the calls which a renewal has overtaken. */
static void on_refusal(struct hg_auth_request *request, const char *summary)
{
	struct hg_credentials *credentials = request->client->credentials;
	const char *session = hg_credentials_session_token(credentials);

	if (session && !strcmp(session, request->bearer))
		hg_credentials_refused(credentials);
	request->refusal = keep(request, summary);
	advance(request);
}

static void on_response(void *user, const struct hg_http_response *response)
{
	struct hg_auth_request *request = user;
	const struct request_kind *kind = request->kind;
	const char *value = json_string_value(json_object_get(response->json, kind->field));

	request->call = NULL;
	if (response->status == 401 || response->status == 403) {
		on_refusal(request, response->summary);
	} else if (response->status != 200) {
		refuse(request, response->status == 400 ? REFUSED : NO_SERVICE, "%s", response->summary);
	} else if (!value || !is_printable(hg_span_of(value), kind->field_bytes)) {
		refuse(request, NO_SERVICE, "%s without an %s of 1 to %zu ASCII characters",
		       response->summary, kind->field, kind->field_bytes);
	} else {
		*request->result = keep(request, value);
		answer(request);
	}
}

static void call_service(struct hg_auth_request *request, const char *session, const char *identity)
{
	struct hg_http_request post = {
		.method = "POST",
		.base = request->client->issuer,
		.path = request->kind->path,
		.bearer = session,
		.json = request->body,
	};

	request->calls++;
	request->bearer = keep(request, session);
	request->answer.server_identity_token = keep(request, identity);
	request->call = hg_http_send(request->client->http, &post, on_response, request);
}

static void advance(struct hg_auth_request *request)
{
	const struct hg_credentials *credentials = request->client->credentials;

	if (!request->body && !pass_token(request))
		return;

	const char *session = hg_credentials_session_token(credentials);
	const char *identity = hg_credentials_identity_token(credentials);
	bool may_call = request->calls < MAX_CALLS;

	if (may_call && session && identity && (!request->bearer || strcmp(session, request->bearer) != 0)) {
		if (is_printable(hg_span_of(identity), HG_TOKEN_BYTES))
			call_service(request, session, identity);
		else
			refuse(request, NO_SESSION,
			       "the gateway's identity token is not 1 to %d ASCII characters",
			       HG_TOKEN_BYTES);
	} else if (may_call && hg_credentials_renewing(credentials)) {
		return;
	} else if (request->refusal) {
		refuse(request, REFUSED, "%s; if that happens to every player, run `hygate login`",
		       request->refusal);
	} else {
		refuse(request, NO_SESSION,
		       "the gateway has no live game session; if that lasts, run `hygate login`");
	}
}

static void expire(uv_timer_t *timer)
{
	struct hg_auth_client *client = timer->data;
	uint64_t now = uv_now(client->timer.loop);
	struct hg_auth_request *request;

	while ((request = TAILQ_FIRST(&client->requests)) && request->deadline_ms <= now)
		refuse(request, NO_SERVICE, "gave up after %d s, waiting for %s from %s", ANSWER_MS / 1000,
		       request->call   ? request->kind->field
		       : request->body ? "a new game session"
				       : "the keys",
		       client->issuer);
	if (request)
		uv_timer_start(timer, expire, request->deadline_ms - now, 0);
}

static void open_request(void *arg)
{
	struct hg_auth_request *request = arg;
	struct hg_auth_client *client = request->client;
	struct hg_error err;

	request->open = true;
	request->deadline_ms = uv_now(client->timer.loop) + ANSWER_MS;
	TAILQ_INSERT_TAIL(&client->requests, request, link);
	if (!uv_is_active((uv_handle_t *)&client->timer))
		uv_timer_start(&client->timer, expire, ANSWER_MS, 0);
	if (hg_token_parse(&request->token, request->token_text, &err))
		advance(request);
	else
		refuse_token(request, &err);
}

/* One byte past the limit is enough for it to be refused later. */
static struct hg_span copy_bounded(struct hg_auth_request *request, struct hg_span text, size_t max_bytes)
{
	text.len = HG_MIN(text.len, max_bytes + 1);
	return hg_span(hg_arena_dup(&request->texts, text), text.len);
}

static struct hg_auth_request *new_request(struct hg_auth_client *client, const struct request_kind *kind,
					   struct hg_span token, struct hg_asker asker)
{
	struct hg_auth_request *request = HG_NEW(struct hg_auth_request);

	request->client = client;
	request->kind = kind;
	request->asker = asker;
	request->token_text = copy_bounded(request, token, HG_TOKEN_BYTES);
	atomic_init(&request->holders, 1);
	return request;
}

struct hg_auth_request *hg_auth_client_grant(struct hg_auth_client *client, struct hg_span identity_token,
					     bool editor, struct hg_asker asker)
{
	struct hg_auth_request *request = new_request(client, &GRANT, identity_token, asker);

	request->scope = editor ? "hytale:editor" : "hytale:client";
	request->result = &request->answer.grant;
	hg_thread_post(client->thread, open_request, request);
	return request;
}

struct hg_auth_request *hg_auth_client_admit(struct hg_auth_client *client,
					     const struct hg_identity *identity, struct hg_span access_token,
					     struct hg_span server_grant, struct hg_span player_certificate,
					     struct hg_asker asker)
{
	struct hg_auth_request *request = new_request(client, &ADMIT, access_token, asker);

	request->answer.identity = *identity;
	request->grant = copy_bounded(request, server_grant, HG_GRANT_BYTES);
	if (player_certificate.len)
		hg_fingerprint(player_certificate, request->fingerprint);
	request->result = &request->answer.server_access_token;
	hg_thread_post(client->thread, open_request, request);
	return request;
}

/* If the answer is already posted, deliver() drops the work's reference. */
static void abandon(void *arg)
{
	struct hg_auth_request *request = arg;
	bool was_open = request->open;

	if (was_open)
		close_request(request);
	release(request, 1 + was_open);
}

void hg_auth_request_cancel(struct hg_auth_request *request)
{
	request->cancelled = true;
	atomic_fetch_add(&request->holders, 1);
	hg_thread_post(request->client->thread, abandon, request);
}
