/* What verifying players depends on: the gateway's credentials, the session service and the clock. */
#include <inttypes.h>
#include <time.h>

#include "cli/doctor/doctor.h"
#include "gateway/auth/keys.h"
#include "gateway/auth_options.h"

/* Tokens are refused from HG_TOKEN_SKEW_S on. A clock that is off by this much is on its way there. */
enum { MAX_SKEW_S = 60 };

void hg_doctor_check_credentials(struct hg_doctor *doctor)
{
	struct hg_auth_options options = hg_auth_options_of(doctor->config);
	struct hg_error err;
	struct hg_credentials *credentials = hg_credentials_open(&options, &err);

	if (!credentials)
		hg_doctor_report(doctor, "credentials", false, "%s", err.text);
	else if (hg_credentials_session_token(credentials))
		hg_doctor_report(doctor, "credentials", true,
				 "the gateway has a session that has not expired");
	else
		hg_doctor_report(
			doctor, "credentials", true,
			"a login is stored, with which the gateway asks for a session when it starts");
	hg_credentials_free(credentials);
}

static void on_keys(void *user, const struct hg_http_response *response)
{
	struct hg_doctor *doctor = user;
	int64_t ahead_s = time(NULL) - response->date_s;

	if (response->status == 200 && json_array_size(json_object_get(response->json, "keys")))
		hg_doctor_report(doctor, "service", true, "the session service gives its keys");
	else
		hg_doctor_report(
			doctor, "service", false,
			"the session service gives no keys (%s); check auth.session_url, DNS and the "
			"firewall",
			response->summary);
	if (!response->date_s)
		hg_doctor_report(
			doctor, "clock", false,
			"the session service did not tell the time; check the clock with `timedatectl`");
	else if (imaxabs(ahead_s) > MAX_SKEW_S)
		hg_doctor_report(
			doctor, "clock", false,
			"it is %jd s %s the session service's, and from %d s on players are refused; run "
			"`timedatectl set-ntp true`",
			imaxabs(ahead_s), ahead_s > 0 ? "ahead of" : "behind", HG_TOKEN_SKEW_S);
	else
		hg_doctor_report(doctor, "clock", true, "it agrees with the session service's");
}

void hg_doctor_check_clock(struct hg_doctor *doctor)
{
	struct hg_http_request get = { .method = "GET",
				       .base = doctor->config->session_url,
				       .path = "/.well-known/jwks.json",
				       .no_retry = true,
				       .timeout_ms = HG_KEYS_TIMEOUT_MS };
	struct hg_error err;
	uv_loop_t loop;

	if (!get.base || !hg_http_check_url(get.base, &err)) {
		hg_doctor_report(doctor, "clock", false,
				 "it cannot be compared; correct auth.session_url first");
		return;
	}
	if (uv_loop_init(&loop)) {
		hg_doctor_report(doctor, "clock", false, "no descriptor is free; raise `ulimit -n`");
		return;
	}

	struct hg_http *http = hg_http_new(&loop);
	size_t lines = doctor->lines;

	hg_http_send(http, &get, on_keys, doctor);
	while (doctor->lines == lines)
		uv_run(&loop, UV_RUN_ONCE);
	hg_http_close(http);
	uv_run(&loop, UV_RUN_DEFAULT);
	uv_loop_close(&loop);
}
