#include "gateway/auth/keys.h"

#include <errno.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/digest.h"
#include "base/file.h"
#include "base/log.h"

enum { COPY_VERSION = 1, COPY_BYTES = 256 << 10 };

static bool parse_key(json_t *entry, struct hg_signing_key *key)
{
	const char *kty, *x, *crv = "Ed25519", *kid = "";
	struct hg_buf bytes = { 0 };
	bool ok =
		!json_unpack(entry, "{s:s, s:s, s?s, s?s}", "kty", &kty, "x", &x, "crv", &crv, "kid", &kid) &&
		!strcmp(kty, "OKP") && !strcmp(crv, "Ed25519") && strlen(kid) <= HG_KID_BYTES &&
		hg_base64url_decode(&bytes, hg_span_of(x)) && bytes.len == HG_KEY_BYTES;

	if (ok) {
		memcpy(key->kid, kid, strlen(kid) + 1);
		memcpy(key->x, bytes.p, bytes.len);
	}
	hg_buf_fini(&bytes);
	return ok;
}

/* Keys of other kinds are passed over: the service may publish them for others. */
static bool parse_set(const json_t *jwks, struct hg_key_set *set)
{
	const json_t *entries = json_object_get(jwks, "keys");

	memset(set, 0, sizeof *set);
	for (size_t i = 0; i < json_array_size(entries) && set->count < HG_MAX_KEYS; i++)
		set->count += parse_key(json_array_get(entries, i), &set->keys[set->count]);
	return set->count;
}

static bool load(struct hg_signing_keys *keys, struct hg_error *err)
{
	struct hg_buf text = { 0 };
	bool ok = hg_file_read_text(keys->path, COPY_BYTES, &text, err);
	json_t *copy = ok ? json_loads(hg_buf_text(&text), JSON_REJECT_DUPLICATES, NULL) : NULL;
	json_int_t version = json_integer_value(json_object_get(copy, "version"));
	const char *issuer = json_string_value(json_object_get(copy, "issuer"));

	if (version > COPY_VERSION)
		ok = hg_fail(err, "%s was written by a newer hygate", keys->path);
	else if (ok && (version != COPY_VERSION || !issuer ||
			(!strcmp(issuer, keys->issuer) && !parse_set(copy, &keys->set))))
		ok = hg_fail(err, "%s is damaged", keys->path);
	json_decref(copy);
	hg_buf_fini(&text);
	return ok;
}

static json_t *key_to_json(const struct hg_signing_key *key)
{
	struct hg_buf x = { 0 };

	hg_base64url_encode(&x, hg_span(key->x, sizeof key->x));

	json_t *entry = json_pack("{s:s, s:s, s:s, s:s}", "kty", "OKP", "crv", "Ed25519", "kid", key->kid,
				  "x", hg_buf_text(&x));

	hg_buf_fini(&x);
	return entry;
}

static bool save(const struct hg_signing_keys *keys, struct hg_error *err)
{
	json_t *entries = json_array();

	for (size_t i = 0; i < keys->set.count; i++)
		json_array_append_new(entries, key_to_json(&keys->set.keys[i]));

	json_t *copy = json_pack("{s:i, s:s, s:o}", "version", COPY_VERSION, "issuer", keys->issuer, "keys",
				 entries);
	char *text = json_dumps(copy, JSON_INDENT(2)), *folder = hg_path_beside(keys->path, "");
	bool ok = (text || hg_fail(err, "auth.session_url is not UTF-8")) && hg_folder_make(folder, err) &&
		  hg_file_write(keys->path, hg_span_of(text), 0600, err);

	free(folder);
	free(text);
	json_decref(copy);
	return ok;
}

void hg_signing_keys_init(struct hg_signing_keys *keys, const char *issuer, const char *state_dir)
{
	struct hg_error err;

	*keys = (struct hg_signing_keys){ .issuer = issuer };
	if (!state_dir)
		return;
	keys->path = hg_format("%s/session-keys.json", state_dir);
	if ((!access(keys->path, F_OK) || errno != ENOENT) && !load(keys, &err))
		hg_log(HG_WARNING, "%s; it is replaced once the session service sends its keys", err.text);
}

void hg_signing_keys_fini(struct hg_signing_keys *keys)
{
	free(keys->path);
}

bool hg_signing_keys_fetched(struct hg_signing_keys *keys, const json_t *jwks, uint64_t now_ms)
{
	struct hg_key_set set;
	struct hg_error err;
	bool usable = parse_set(jwks, &set);

	if (usable && (keys->unsaved || set.count != keys->set.count ||
		       memcmp(set.keys, keys->set.keys, sizeof set.keys) != 0)) {
		keys->set = set;
		keys->unsaved = keys->path && !save(keys, &err);
		if (keys->unsaved)
			hg_log(HG_WARNING, "the session service's keys are kept in memory only: %s",
			       err.text);
	}
	if (keys->fetched_before)
		keys->next_fetch_ms = now_ms + HG_KEYS_PAUSE_MS;
	if (usable || !keys->fetched_before)
		keys->fetched_ms = now_ms;
	keys->fetched_before = true;
	return usable;
}

bool hg_signing_keys_are_old(const struct hg_signing_keys *keys, uint64_t now_ms)
{
	return keys->fetched_before && now_ms - keys->fetched_ms >= HG_KEYS_OLD_MS;
}

bool hg_signing_keys_verify(const struct hg_signing_keys *keys, const struct hg_token *token,
			    struct hg_error *err)
{
	for (size_t i = 0; i < keys->set.count; i++) {
		const struct hg_signing_key *key = &keys->set.keys[i];

		if (!token->kid || !strcmp(token->kid, key->kid))
			return hg_token_signed_by(token, key->x) ||
			       hg_fail(err, "its signature was not made by the session service");
	}
	return hg_fail(err, "it names a signing key that the session service is not known to have");
}
