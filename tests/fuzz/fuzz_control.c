/* What an operator gives a gateway. The first piece says which reader gets the second: the control protocol,
 * the configuration, the state folder's files, a key log, or the small forms within those. No request is
 * carried out, and no path or host that an input names is opened. */
#include "base/netmask.h"
#include "captures/keylog.h"
#include "gateway/auth/account_store.h"
#include "gateway/auth/keys.h"
#include "gateway/config/config.h"
#include "gateway/services/control/protocol.h"
#include "gateway/services/control/term.h"
#include "gateway/state/sanctions.h"
#include "gateway/state/sanctions/import.h"
#include "store/report.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/auth/signer.h"
#include "tests/support/captures/staged_quic.h"

enum reader { REQUEST, CONFIGURATION, BANS, CREDENTIALS, SESSION_KEYS, KEY_LOG, WORD, READERS };

static void consult(struct hg_sanctions *sanctions)
{
	static const uint8_t uuid[HG_UUID_BYTES] = { 1 };
	struct hg_error told;
	json_t *list = hg_sanctions_list(sanctions);

	assert_true(json_is_array(list));
	json_decref(list);
	hg_sanctions_match(sanctions, HG_BAN, "192.0.2.1", "Bob", uuid, &told);
	hg_sanctions_match(sanctions, HG_MUTE, "::1", "Bob", uuid, &told);
	hg_sanctions_free(sanctions);
}

static void read_word(struct hg_span bytes)
{
	const char *text = fuzz_text(bytes);
	char spelling[HG_URL_TEXT_BYTES];
	uint8_t uuid[HG_UUID_BYTES];
	struct hg_url url, again;
	struct hg_error err;

	if (hg_url_parse(text, &url, &err))
		assert_true(hg_url_parse(hg_url_format(&url, spelling), &again, &err) &&
			    again.port == url.port);
	if (hg_uuid_parse(bytes, uuid)) {
		hg_uuid_format(uuid, spelling);
		assert_true(hg_span_is_like(bytes, spelling));
	}
	hg_netmask_parse(bytes, &(struct hg_netmask){ 0 });
	hg_place_parse(text, &(struct hg_place){ 0 });
	hg_text_to_duration(text, &(int64_t){ 0 });
}

static void read_request(struct hg_span line)
{
	json_t *json = json_loadb((const char *)line.p, line.len, JSON_REJECT_DUPLICATES, NULL);
	struct hg_request request;
	struct hg_error err;

	if (json && hg_request_read(json, &request, &err)) {
		struct hg_records *records = hg_records_new();
		struct hg_sanctions *sanctions = hg_sanctions_new(records);
		struct hg_term term;
		struct hg_sanction ban = { .target = request.args[0], .reason = request.args[1], .by = "me" };

		for (size_t i = 0; i < request.verb->min_args; i++)
			read_word(hg_span_of(request.args[i]));
		if (ban.target && hg_sanctions_add(sanctions, HG_BAN, &ban, &err) && request.duration_us)
			assert_true(hg_sanctions_lift(sanctions, HG_BAN, ban.target, NULL));
		hg_term_parse(ban.reason, &term, &err);
		consult(sanctions);
		hg_records_free(records);
	}
	json_decref(json);
}

static void read_configuration(struct hg_span text)
{
	struct hg_problems problems = { 0 };
	struct hg_config config;

	hg_config_init(&config);
	hg_config_read(&config, fuzz_file("hygate.ini", text), &problems);
	hg_config_fini(&config);
	hg_problems_fini(&problems);
}

static void read_bans(struct hg_span text)
{
	struct hg_error err;

	fuzz_file("bans.json", text);

	struct hg_records *records = hg_records_new();
	struct hg_sanctions *sanctions = hg_sanctions_new(records);

	hg_bans_file_import(fuzz_folder(), records, &err);
	consult(sanctions);
	hg_records_free(records);
}

static void read_credentials(struct hg_span text)
{
	static struct hg_operator_account login;
	struct hg_error err;

	fuzz_file(HG_LOGIN_FILE, text);
	hg_account_load(fuzz_folder(), &login, &err);
}

static void read_session_keys(struct hg_span text)
{
	struct hg_signing_keys keys;

	fuzz_file("session-keys.json", text);
	hg_signing_keys_init(&keys, "issuer", fuzz_folder());
	assert_true(keys.set.count <= HG_MAX_KEYS);
	hg_signing_keys_fini(&keys);
}

static void add_keys(void *tracker, struct hg_span lines)
{
	hg_quic_tracker_add_keys(tracker, lines);
}

static void read_key_log(struct hg_span text)
{
	struct hg_problems notes = { 0 };
	struct hg_error err;
	struct stage stage;

	stage_init(&stage);

	struct hg_keyfile *file = hg_keyfile_open(fuzz_file("keys.log", text), add_keys, stage.tracker, &err);

	if (file)
		hg_keyfile_finish(file, &notes);
	hg_keyfile_free(file);
	hg_problems_fini(&notes);
	stage_fini(&stage);
}

void fuzz_run(struct hg_span *pieces, size_t count)
{
	static void (*const readers[READERS])(struct hg_span) = {
		read_request,      read_configuration, read_bans, read_credentials,
		read_session_keys, read_key_log,       read_word,
	};

	if (count > 1)
		readers[fuzz_take(pieces, 1) % READERS](pieces[1]);
}

static void seed(enum reader reader, const char *text)
{
	seed_number(reader, 1);
	seed_next_piece();
	seed_text("%s", text);
	seed_end();
}

static void seed_configuration(struct hg_span block)
{
	seed(CONFIGURATION, strchrnul(fuzz_text(block), '\n'));
}

static void seed_tables(void)
{
	char text[512];

	for (const struct hg_verb *verb = hg_verbs; verb->name; verb++) {
		snprintf(text, sizeof text, "{'version':1,'verb':'%s','args':[%s%s]%s%s}", verb->name,
			 verb->max_args ? "'Bob'" : "", verb->max_args > 1 ? ",'1, 2.5, 3'" : "",
			 verb->options && strstr(verb->options, "for ") ? ",'for':'2h'" : "",
			 verb->options && strstr(verb->options, "file") ? ",'file':'a'" : "");
		seed(REQUEST, text);
	}
	for (const struct hg_config_key *key = hg_config_keys; key->name; key++) {
		int section = (int)strcspn(key->name, ".");

		snprintf(text, sizeof text, "[%.*s]\r\n%s = '%s' # why\n[plugin.a]\nb = c\n", section,
			 key->name, key->name + section + 1, key->initial ? key->initial : "1");
		seed(CONFIGURATION, text);
	}
}

void fuzz_make_seeds(void)
{
	static const char *const words[] = { "tls://[::1]:5520", "example.test:1", "192.0.2.0/24",
					     "fe80::/10",        SIGNER_UUID,      "1.5h",
					     "-1, 2.5, 3e9" };
	struct visit visit = visit_of(NULL, 1, SEALER_AES_256);
	struct hg_buf lines = { 0 };

	seed_tables();
	seed_each_quoted("docs/reference/configuration.md", "```", seed_configuration);
	for (size_t i = 0; i < HG_COUNT(words); i++)
		seed(WORD, words[i]);
	seed(BANS, "{'format':1,'sanctions':[{'kind':'mute','target':'Bob','uuid':'" SIGNER_UUID "',"
		   "'reason':'Rude','by':'me','time':1,'expires':9000000000},{'kind':'ban',"
		   "'target':'192.0.2.0/24','uuid':null,'reason':null,'by':'me','time':1,'expires':null}]}");
	seed(CREDENTIALS, "{'format':1,'profile':{'uuid':'" SIGNER_UUID "','username':'Alice'},"
			  "'oauth':{'refresh_token':'r','access_token':'a','access_expires':1},"
			  "'session':{'token':'t','identity_token':'i','expires':1}}");
	seed(SESSION_KEYS, "{'version':1,'issuer':'issuer','keys':[{'kty':'OKP','crv':'Ed25519','kid':'a',"
			   "'x':'AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA'}]}");
	visit_log(&visit, &lines);
	seed(KEY_LOG, hg_buf_text(&lines));
	hg_buf_fini(&lines);
}
