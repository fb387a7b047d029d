#include "gateway/auth/account_store.h"

#include <errno.h>
#include <fcntl.h>
#include <openssl/sha.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "gateway/auth/spare.h"

enum { FORMAT = 1, FILE_BYTES = 256 << 10 };

struct kind {
	const char *name, *remedy;
};

static const struct kind login_file = { HG_LOGIN_FILE, "run `hygate login` to replace it" };
static const struct kind supplied_file = { "supplied-session.json", "delete it" };

static bool damaged(const char *folder, const struct kind *kind, const char *how, struct hg_error *err)
{
	return hg_fail(err, "%s/%s is damaged (%s); %s", folder, kind->name, how, kind->remedy);
}

static bool check_format(const char *folder, const struct kind *kind, const json_t *json,
			 struct hg_error *err)
{
	json_int_t format = json_integer_value(json_object_get(json, "format"));

	if (format > FORMAT)
		return hg_fail(err, "%s/%s has format %lld, from a newer hygate; upgrade, or %s", folder,
			       kind->name, format, kind->remedy);
	return format == FORMAT || damaged(folder, kind, json ? "no \"format\"" : "not JSON", err);
}

/* *json is NULL if there is no file, and the caller's to release whatever the result. */
static bool read_file(const char *folder, const struct kind *kind, json_t **json, struct hg_error *err)
{
	*json = NULL;
	if (!folder)
		return true;

	char *path = hg_format("%s/%s", folder, kind->name);
	struct hg_buf text = { 0 };
	bool ok = access(path, F_OK) && errno == ENOENT;

	if (!ok && hg_file_read_text(path, FILE_BYTES, &text, err)) {
		*json = json_loads(hg_buf_text(&text), 0, NULL);
		ok = check_format(folder, kind, *json, err);
	}
	hg_buf_fini(&text);
	free(path);
	return ok;
}

/* Releases json. */
static bool write_file(const char *folder, const struct kind *kind, json_t *json, struct hg_error *err)
{
	char *path = hg_format("%s/%s", folder, kind->name);
	char *dump = json_dumps(json, JSON_INDENT(2)), *text = hg_format("%s\n", dump);
	bool ok = hg_folder_make(folder, err) && (hg_file_write(path, hg_span_of(text), 0600, err) ||
						  hg_spare_write(folder, path, hg_span_of(text)));

	if (ok)
		hg_spare_reserve(folder, path);
	free(text);
	free(dump);
	free(path);
	json_decref(json);
	return ok;
}

static bool read_seconds(const json_t *object, const char *key, int64_t *out)
{
	const json_t *member = json_object_get(object, key);

	*out = json_integer_value(member);
	return json_is_integer(member) && *out >= 0;
}

static bool read_session(struct hg_game_session *session, const json_t *file)
{
	const json_t *json = json_object_get(file, "session");

	return hg_secret_copy(session->token, hg_member_text(json, "token")) &&
	       hg_secret_copy(session->identity_token, hg_member_text(json, "identity_token")) &&
	       read_seconds(json, "expires", &session->expires);
}

static json_t *session_json(const struct hg_game_session *session)
{
	return json_pack("{ss ss sI}", "token", session->token, "identity_token", session->identity_token,
			 "expires", (json_int_t)session->expires);
}

/* Returns the name of the first member that is missing or wrong, or NULL. */
static const char *read_login(struct hg_operator_account *login, const json_t *file)
{
	const json_t *oauth = json_object_get(file, "oauth");

	if (!hg_secret_copy(login->oauth.refresh_token, hg_member_text(oauth, "refresh_token")) ||
	    !hg_secret_copy(login->oauth.access_token, hg_member_text(oauth, "access_token")) ||
	    !read_seconds(oauth, "access_expires", &login->oauth.access_expires))
		return "bad \"oauth\"";
	if (!hg_profile_read(&login->profile, json_object_get(file, "profile")))
		return "bad \"profile\"";
	return read_session(&login->session, file) ? NULL : "bad \"session\"";
}

bool hg_account_load(const char *folder, struct hg_operator_account *login, struct hg_error *err)
{
	json_t *json;
	bool ok = read_file(folder, &login_file, &json, err);

	memset(login, 0, sizeof *login);

	const char *fault = ok && json ? read_login(login, json) : NULL;

	json_decref(json);
	if (!fault)
		return ok;
	memset(login, 0, sizeof *login);
	return damaged(folder, &login_file, fault, err);
}

static bool write_login(const char *folder, const struct hg_operator_account *login, struct hg_error *err)
{
	const struct hg_oauth *oauth = &login->oauth;
	json_t *json =
		json_pack("{si s{ss ss} s{ss ss sI} so}", "format", FORMAT, "profile", "uuid",
			  login->profile.uuid, "username", login->profile.name, "oauth", "refresh_token",
			  oauth->refresh_token, "access_token", oauth->access_token, "access_expires",
			  (json_int_t)oauth->access_expires, "session", session_json(&login->session));

	return write_file(folder, &login_file, json, err);
}

static bool is_unchanged(const char *folder, const struct hg_operator_account *seen, struct hg_error *err)
{
	struct hg_operator_account stored;

	if (!hg_account_load(folder, &stored, err))
		return false;
	return !stored.oauth.refresh_token[0] ||
	       !strcmp(stored.oauth.refresh_token, seen->oauth.refresh_token) ||
	       hg_fail(err, "%s/%s holds a newer login, which the next renewal will use", folder,
		       login_file.name);
}

/* The lock keeps `hygate login` from writing between a gateway's look at the file and its own write. It
 * has a file to itself, since a gateway holds the folder's lock for as long as it runs. */
static int lock_files(const char *folder)
{
	char *path = hg_format("%s/credentials.lock", folder);
	int lock = open(path, O_RDONLY | O_CREAT | O_CLOEXEC, 0600);

	free(path);
	if (lock >= 0)
		TEMP_FAILURE_RETRY(flock(lock, LOCK_EX));
	return lock;
}

static void unlock_files(int lock)
{
	if (lock >= 0)
		close(lock);
}

static bool write_locked(const char *folder, const struct hg_operator_account *seen,
			 const struct hg_operator_account *login, struct hg_error *err)
{
	int lock = lock_files(folder);
	bool ok = (!seen || is_unchanged(folder, seen, err)) && write_login(folder, login, err);

	unlock_files(lock);
	return ok;
}

void hg_account_reserve(const char *folder)
{
	const struct kind *const kinds[] = { &login_file, &supplied_file };

	for (size_t i = 0; folder && i < HG_COUNT(kinds); i++) {
		char *path = hg_format("%s/%s", folder, kinds[i]->name);

		hg_spare_reserve(folder, path);
		free(path);
	}
}

bool hg_account_save(const char *folder, const struct hg_operator_account *login, struct hg_error *err)
{
	return write_locked(folder, NULL, login, err);
}

bool hg_account_update(const char *folder, const struct hg_operator_account *seen,
		       const struct hg_operator_account *login, struct hg_error *err)
{
	return write_locked(folder, seen, login, err);
}

/* The digest identifies a supplied pair of tokens without storing the tokens. */
static json_t *digest_of(const struct hg_game_session *supplied)
{
	uint8_t digest[SHA256_DIGEST_LENGTH];
	struct hg_buf text = { 0 };

	hg_buf_printf(&text, "%s %s", supplied->token, supplied->identity_token);
	SHA256(text.p, text.len, digest);
	text.len = 0;
	hg_hex_encode(&text, hg_span(digest, sizeof digest));

	json_t *json = json_string(hg_buf_text(&text));

	hg_buf_fini(&text);
	return json;
}

bool hg_supplied_load(const char *folder, const struct hg_game_session *supplied,
		      struct hg_game_session *renewed, struct hg_error *err)
{
	json_t *json, *digest = digest_of(supplied);
	bool ok = read_file(folder, &supplied_file, &json, err);

	if (ok && json && !read_session(renewed, json))
		ok = damaged(folder, &supplied_file, "bad \"session\"", err);
	if (!ok || !json_equal(digest, json_object_get(json, "renewed_from")))
		memset(renewed, 0, sizeof *renewed);
	json_decref(digest);
	json_decref(json);
	return ok;
}

bool hg_supplied_save(const char *folder, const struct hg_game_session *supplied,
		      const struct hg_game_session *renewed, struct hg_error *err)
{
	struct hg_game_session stored;
	int lock = lock_files(folder);
	bool ok = hg_supplied_load(folder, supplied, &stored, err) &&
		  write_file(folder, &supplied_file,
			     json_pack("{si so so}", "format", FORMAT, "renewed_from", digest_of(supplied),
				       "session", session_json(renewed)),
			     err);

	unlock_files(lock);
	return ok;
}
