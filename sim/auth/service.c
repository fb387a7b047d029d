#include "sim/auth/service.h"

#include <errno.h>
#include <microhttpd.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "base/alloc.h"
#include "net/address.h"

enum { MAX_BODY_BYTES = 16 << 10, MAX_CONNECTIONS = 2048, IDLE_S = 60 };

static const char *text_in(const json_t *request, const char *name)
{
	const char *text = json_string_value(json_object_get(request, name));

	return text ? text : "";
}

/* Takes the token. NULL without one. */
static json_t *answer_with(const char *name, char *token)
{
	json_t *answer = token ? json_pack("{ss}", name, token) : NULL;

	free(token);
	return answer;
}

static json_t *key_set(const struct hg_sim_service *service, const json_t *request)
{
	(void)request;
	return hg_issuer_key_set(service->issuer);
}

static json_t *auth_grant(const struct hg_sim_service *service, const json_t *request)
{
	return answer_with("authorizationGrant",
			   hg_issuer_grant(service->issuer, hg_span_of(text_in(request, "identityToken")),
					   HG_SCOPE_CLIENT, text_in(request, "aud")));
}

static json_t *auth_token(const struct hg_sim_service *service, const json_t *request)
{
	return answer_with("accessToken",
			   hg_issuer_redeem(service->issuer,
					    hg_span_of(text_in(request, "authorizationGrant")),
					    &service->server, text_in(request, "x509Fingerprint")));
}

static json_t *refresh(const struct hg_sim_service *service, const json_t *request)
{
	time_t end = time(NULL) + HG_ISSUER_TOKEN_LIFE_S;
	json_t *answer = answer_with("sessionToken", hg_issuer_session(service->issuer, &service->server));
	char *identity = hg_issuer_identity(service->issuer, &service->server, HG_SCOPE_SERVER, NULL);
	char expiry[32];
	struct tm parts;

	(void)request;
	strftime(expiry, sizeof expiry, "%FT%TZ", gmtime_r(&end, &parts));
	json_object_update_new(answer, json_pack("{ss ss}", "identityToken", identity, "expiresAt", expiry));
	free(identity);
	return answer;
}

static json_t *device_code(const struct hg_sim_service *service, const json_t *request)
{
	(void)request;
	return json_pack("{ss ss ss si}", "device_code", "stand-in", "user_code", "STAND-IN",
			 "verification_uri", service->url, "interval", 0);
}

/* Everyone is approved at once. The access token is a session, so that one check serves every call. */
static json_t *oauth_token(const struct hg_sim_service *service, const json_t *request)
{
	json_t *answer = answer_with("access_token", hg_issuer_session(service->issuer, &service->server));

	(void)request;
	json_object_update_new(answer, json_pack("{ss si}", "refresh_token", "stand-in", "expires_in",
						 HG_ISSUER_TOKEN_LIFE_S));
	return answer;
}

static json_t *profiles(const struct hg_sim_service *service, const json_t *request)
{
	char uuid[HG_UUID_TEXT_BYTES];

	(void)request;
	hg_uuid_format(service->server.uuid, uuid);
	return json_pack("{s:[{ss ss}]}", "profiles", "uuid", uuid, "username", service->server.name);
}

static const struct route {
	const char *method, *path;
	bool open; /* to those without a session */
	json_t *(*answer)(const struct hg_sim_service *service, const json_t *request); /* NULL refuses */
} routes[] = {
	{ "GET", "/.well-known/jwks.json", true, key_set },
	{ "POST", "/server-join/auth-grant", false, auth_grant },
	{ "POST", "/server-join/auth-token", false, auth_token },
	{ "POST", "/game-session/refresh", false, refresh },
	{ "POST", "/game-session/new", false, refresh },
	{ "POST", "/oauth2/device/auth", true, device_code },
	{ "POST", "/oauth2/token", true, oauth_token },
	{ "GET", "/my-account/get-profiles", false, profiles },
};

static bool has_session(const struct hg_sim_service *service, struct MHD_Connection *connection)
{
	static const char scheme[] = "Bearer ";
	const char *header =
		MHD_lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_AUTHORIZATION);

	return header && !strncmp(header, scheme, strlen(scheme)) &&
	       hg_issuer_is_session(service->issuer, hg_span_of(header + strlen(scheme)), &service->server);
}

static enum MHD_Result respond(struct MHD_Connection *connection, unsigned status, const json_t *json)
{
	char *text = json ? json_dumps(json, JSON_COMPACT) : hg_strdup("{}");
	struct MHD_Response *response =
		MHD_create_response_from_buffer(strlen(text), text, MHD_RESPMEM_MUST_COPY);

	MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, "application/json");

	enum MHD_Result result = MHD_queue_response(connection, status, response);

	MHD_destroy_response(response);
	free(text);
	return result;
}

static enum MHD_Result serve(const struct hg_sim_service *service, struct MHD_Connection *connection,
			     const struct route *route, const char *body)
{
	if (!route->open && !has_session(service, connection))
		return respond(connection, MHD_HTTP_FORBIDDEN, NULL);

	json_t *request = json_loads(body, 0, NULL), *answer = route->answer(service, request);
	enum MHD_Result result = respond(connection, answer ? MHD_HTTP_OK : MHD_HTTP_BAD_REQUEST, answer);

	json_decref(answer);
	json_decref(request);
	return result;
}

/* Called for the headers, for each piece of the body, and once more at its end. */
static enum MHD_Result on_request(void *user, struct MHD_Connection *connection, const char *path,
				  const char *method, const char *version, const char *piece,
				  size_t *piece_len, void **state)
{
	struct hg_buf *body = *state;

	(void)version;
	if (!body) {
		*state = HG_NEW(struct hg_buf);
		return MHD_YES;
	}
	if (*piece_len) {
		if (body->len + *piece_len > MAX_BODY_BYTES)
			return MHD_NO;
		hg_buf_add(body, hg_span(piece, *piece_len));
		*piece_len = 0;
		return MHD_YES;
	}
	for (size_t i = 0; i < HG_COUNT(routes); i++)
		if (!strcmp(routes[i].method, method) && !strcmp(routes[i].path, path))
			return serve(user, connection, &routes[i], hg_buf_text(body));
	return respond(connection, MHD_HTTP_NOT_FOUND, NULL);
}

static void on_completed(void *user, struct MHD_Connection *connection, void **state,
			 enum MHD_RequestTerminationCode how)
{
	(void)user, (void)connection, (void)how;
	if (*state)
		hg_buf_fini(*state);
	free(*state);
}

/* Tokens name the service's URL, so the port must be known before the daemon's thread runs. */
static bool bind_port(struct hg_sim_service *service, int fd, uint16_t port, struct hg_error *err)
{
	union hg_address at = { .v4 = { .sin_family = AF_INET,
					.sin_port = htons(port),
					.sin_addr.s_addr = htonl(INADDR_LOOPBACK) } };
	socklen_t len = sizeof at.v4;

	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) ||
	    bind(fd, &at.any, len) || listen(fd, MAX_CONNECTIONS) || getsockname(fd, &at.any, &len))
		return hg_fail(err, "the stand-in session service cannot listen on port %u: %s", port,
			       strerror(errno));
	snprintf(service->url, sizeof service->url, HG_SIM_SERVICE_ORIGIN "%u", hg_address_port(&at));
	return true;
}

static bool start(struct hg_sim_service *service, int fd, bool shared, struct hg_error *err)
{
	service->issuer = (shared ? hg_issuer_new_shared : hg_issuer_new)(service->url, err);
	if (!service->issuer)
		return false;
	hg_game_profile_init(&service->server, "stand-in server");
	service->session_token = hg_issuer_session(service->issuer, &service->server);
	service->identity_token =
		hg_issuer_identity(service->issuer, &service->server, HG_SCOPE_SERVER, NULL);
	service->daemon =
		MHD_start_daemon(MHD_USE_EPOLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL, on_request,
				 service, MHD_OPTION_LISTEN_SOCKET, fd, MHD_OPTION_NOTIFY_COMPLETED,
				 on_completed, NULL, MHD_OPTION_CONNECTION_LIMIT, (unsigned)MAX_CONNECTIONS,
				 MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_S, MHD_OPTION_END);
	return service->daemon || hg_fail(err, "the stand-in session service cannot start");
}

static struct hg_sim_service *open_service(uint16_t port, bool shared, struct hg_error *err)
{
	struct hg_sim_service *service = HG_NEW(struct hg_sim_service);
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (bind_port(service, fd, port, err) && start(service, fd, shared, err))
		return service;
	if (fd >= 0)
		close(fd);
	hg_sim_service_free(service);
	return NULL;
}

struct hg_sim_service *hg_sim_service_new(struct hg_error *err)
{
	return open_service(0, false, err);
}

struct hg_sim_service *hg_sim_service_new_shared(uint16_t port, struct hg_error *err)
{
	return open_service(port, true, err);
}

void hg_sim_service_free(struct hg_sim_service *service)
{
	if (service->daemon)
		MHD_stop_daemon(service->daemon);
	free(service->session_token);
	free(service->identity_token);
	if (service->issuer)
		hg_issuer_free(service->issuer);
	free(service);
}
