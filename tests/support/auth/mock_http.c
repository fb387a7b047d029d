#include "tests/support/auth/mock_http.h"

#include <arpa/inet.h>
#include <microhttpd.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>
#include <uv.h>

#include "base/alloc.h"
#include "base/arena.h"
#include "base/buf.h"
#include "base/file.h"
#include "tests/support/test.h"

struct answer {
	const char *path, *body;
	unsigned status;
	bool given;
	const char *retry_after;
};

struct mock_http {
	struct MHD_Daemon *daemon;
	char url[32];
	pthread_mutex_t lock; /* for the rest */
	pthread_cond_t changed;
	bool stopping;
	const char *forbidden_path, *forbidden;
	struct hg_arena texts;
	struct answer *answers;
	struct mock_request *requests;
	size_t answer_count, request_count;
};

static const char *keep(struct mock_http *mock, const char *text)
{
	return hg_arena_dup(&mock->texts, hg_span_of(text ? text : ""));
}

static struct answer next_answer(struct mock_http *mock, const char *path)
{
	struct answer last = { .body = "", .status = MHD_HTTP_NOT_FOUND };

	for (size_t i = 0; i < mock->answer_count; i++) {
		if (strcmp(mock->answers[i].path, path) != 0)
			continue;
		last = mock->answers[i];
		mock->answers[i].given = true;
		if (!last.given)
			break;
	}
	return last;
}

static enum MHD_Result note_header(void *text, enum MHD_ValueKind kind, const char *name, const char *value)
{
	(void)kind;
	hg_buf_printf(text, "%s: %s\n", name, value);
	return MHD_YES;
}

static struct answer take_request(struct mock_http *mock, struct MHD_Connection *connection,
				  const char *method, const char *path, const char *body)
{
	const char *authorization = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Authorization");
	struct hg_buf text = { 0 };
	struct answer answer;

	hg_buf_printf(&text, "%s\n", method);
	MHD_get_connection_values(connection, MHD_HEADER_KIND, note_header, &text);
	hg_buf_printf(&text, "\n%s", body);
	pthread_mutex_lock(&mock->lock);

	struct mock_request request = { keep(mock, method),
					keep(mock, path),
					keep(mock, body),
					keep(mock, authorization),
					keep(mock, hg_buf_text(&text)),
					uv_hrtime() / 1000000 };

	HG_APPEND(mock->requests, mock->request_count, request);
	while (!(answer = next_answer(mock, path)).status && !mock->stopping)
		pthread_cond_wait(&mock->changed, &mock->lock);
	if (mock->forbidden && !strcmp(path, mock->forbidden_path) && strstr(request.text, mock->forbidden))
		answer.status = MHD_HTTP_FORBIDDEN;
	pthread_mutex_unlock(&mock->lock);
	hg_buf_fini(&text);
	return answer;
}

static enum MHD_Result serve(void *user, struct MHD_Connection *connection, const char *path,
			     const char *method, const char *version, const char *upload,
			     size_t *upload_bytes, void **state)
{
	struct mock_http *mock = user;
	struct hg_buf *body = *state;

	(void)version;
	if (!body) {
		*state = HG_NEW(struct hg_buf);
		return MHD_YES;
	}
	if (*upload_bytes) {
		hg_buf_add(body, hg_span(upload, *upload_bytes));
		*upload_bytes = 0;
		return MHD_YES;
	}

	struct answer answer = take_request(mock, connection, method, path, hg_buf_text(body));
	struct MHD_Response *response = MHD_create_response_from_buffer(
		strlen(answer.body), hg_strdup(answer.body), MHD_RESPMEM_MUST_FREE);
	if (answer.status / 100 == 3)
		MHD_add_response_header(response, "Location", "/elsewhere");
	if (answer.retry_after)
		MHD_add_response_header(response, "Retry-After", answer.retry_after);

	enum MHD_Result result =
		answer.status ? MHD_queue_response(connection, answer.status, response) : MHD_NO;

	MHD_destroy_response(response);
	return result;
}

static void forget(void *user, struct MHD_Connection *connection, void **state,
		   enum MHD_RequestTerminationCode why)
{
	(void)user, (void)connection, (void)why;
	if (*state)
		hg_buf_fini(*state);
	free(*state);
}

/* pem holds a certificate and its key, or is NULL for plain HTTP. */
static struct mock_http *start(const char *pem)
{
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	struct mock_http *mock = HG_NEW(struct mock_http);

	pthread_mutex_init(&mock->lock, NULL);
	pthread_cond_init(&mock->changed, NULL);
	pem = pem ? keep(mock, pem) : NULL;
	mock->daemon = MHD_start_daemon(MHD_USE_THREAD_PER_CONNECTION | MHD_USE_AUTO_INTERNAL_THREAD |
						MHD_USE_ITC | (pem ? MHD_USE_TLS : 0),
					0, NULL, NULL, serve, mock, MHD_OPTION_SOCK_ADDR, &address,
					MHD_OPTION_NOTIFY_COMPLETED, forget, NULL,
					pem ? MHD_OPTION_HTTPS_MEM_CERT : MHD_OPTION_END, pem,
					MHD_OPTION_HTTPS_MEM_KEY, pem, MHD_OPTION_END);
	assert_non_null(mock->daemon);
	snprintf(mock->url, sizeof mock->url, "%s://127.0.0.1:%u", pem ? "https" : "http",
		 MHD_get_daemon_info(mock->daemon, MHD_DAEMON_INFO_BIND_PORT)->port);
	return mock;
}

struct mock_http *mock_http_new(void)
{
	return start(NULL);
}

static X509 *self_sign(EVP_PKEY *key, const char *name)
{
	X509 *x509 = X509_new();
	X509_EXTENSION *names = X509V3_EXT_conf_nid(NULL, NULL, NID_subject_alt_name, name);

	assert_true(
		X509_set_version(x509, X509_VERSION_3) && X509_gmtime_adj(X509_getm_notBefore(x509), -60) &&
		X509_gmtime_adj(X509_getm_notAfter(x509), 3600) &&
		X509_NAME_add_entry_by_txt(X509_get_subject_name(x509), "CN", MBSTRING_ASC,
					   (const uint8_t *)"mock", -1, -1, 0) &&
		X509_set_issuer_name(x509, X509_get_subject_name(x509)) && X509_add_ext(x509, names, -1) &&
		X509_set_pubkey(x509, key) && X509_sign(x509, key, EVP_sha256()));
	X509_EXTENSION_free(names);
	return x509;
}

struct mock_http *mock_https_new(const char *name, const char *ca_file)
{
	EVP_PKEY *key = EVP_EC_gen("P-256");
	X509 *x509 = self_sign(key, name);
	BIO *pem = BIO_new(BIO_s_mem());
	struct hg_error err;
	char *text;

	assert_true(PEM_write_bio_X509(pem, x509));

	long certificate_bytes = BIO_get_mem_data(pem, &text);

	assert_true(hg_file_write(ca_file, hg_span(text, certificate_bytes), 0600, &err));
	assert_true(PEM_write_bio_PrivateKey(pem, key, NULL, NULL, 0, NULL, NULL) && BIO_write(pem, "", 1));
	BIO_get_mem_data(pem, &text);

	struct mock_http *mock = start(text);

	BIO_free(pem);
	X509_free(x509);
	EVP_PKEY_free(key);
	return mock;
}

void mock_http_free(struct mock_http *mock)
{
	pthread_mutex_lock(&mock->lock);
	mock->stopping = true;
	pthread_cond_broadcast(&mock->changed);
	pthread_mutex_unlock(&mock->lock);
	MHD_stop_daemon(mock->daemon);
	pthread_cond_destroy(&mock->changed);
	pthread_mutex_destroy(&mock->lock);
	hg_arena_fini(&mock->texts);
	free(mock->answers);
	free(mock->requests);
	free(mock);
}

const char *mock_http_url(const struct mock_http *mock)
{
	return mock->url;
}

static void add_answer(struct mock_http *mock, const char *path, unsigned status, const char *body,
		       const char *retry_after, bool alone)
{
	pthread_mutex_lock(&mock->lock);
	for (size_t i = 0; alone && i < mock->answer_count; i++)
		mock->answers[i].given |= !strcmp(mock->answers[i].path, path);

	struct answer answer = { keep(mock, path), keep(mock, body), status, false,
				 retry_after ? keep(mock, retry_after) : NULL };

	HG_APPEND(mock->answers, mock->answer_count, answer);
	pthread_cond_broadcast(&mock->changed);
	pthread_mutex_unlock(&mock->lock);
}

void mock_http_answer(struct mock_http *mock, const char *path, unsigned status, const char *body)
{
	add_answer(mock, path, status, body, NULL, false);
}

void mock_http_answer_busy(struct mock_http *mock, const char *path, unsigned status, const char *retry_after)
{
	add_answer(mock, path, status, "", retry_after, false);
}

void mock_http_set(struct mock_http *mock, const char *path, unsigned status, const char *body)
{
	add_answer(mock, path, status, body, NULL, true);
}

void mock_http_forbid(struct mock_http *mock, const char *path, const char *authorization)
{
	pthread_mutex_lock(&mock->lock);
	mock->forbidden_path = keep(mock, path);
	mock->forbidden = keep(mock, authorization);
	pthread_mutex_unlock(&mock->lock);
}

/* Counts the path's requests, and copies out the one of that number. */
static size_t scan(struct mock_http *mock, const char *path, size_t index, struct mock_request *out)
{
	size_t count = 0;

	pthread_mutex_lock(&mock->lock);
	for (size_t i = 0; i < mock->request_count; i++)
		if (!strcmp(mock->requests[i].path, path) && count++ == index)
			*out = mock->requests[i];
	pthread_mutex_unlock(&mock->lock);
	return count;
}

size_t mock_http_count(struct mock_http *mock, const char *path)
{
	struct mock_request first;

	return scan(mock, path, 0, &first);
}

struct mock_request mock_http_request(struct mock_http *mock, const char *path, size_t index)
{
	struct mock_request request = { 0 };

	if (scan(mock, path, index, &request) <= index)
		fail_msg("%s has had no request number %zu", path, index);
	return request;
}

const char *mock_http_last(struct mock_http *mock, const char *path)
{
	return mock_http_request(mock, path, mock_http_count(mock, path) - 1).text;
}

void mock_http_await(struct mock_http *mock, const char *path, size_t count)
{
	for (int ms = 0; mock_http_count(mock, path) < count; ms++) {
		assert_true(ms < 10000);
		usleep(1000);
	}
}
