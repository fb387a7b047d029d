/* The credentials in the state folder: credentials.json for what `hygate login` gave, and
 * supplied-session.json for the session that a supplied pair of tokens has become. Both are versioned JSON,
 * written atomically with mode 0600. These wait for the disk. No error quotes a file's content. */
#pragma once

#include "gateway/auth/account.h"

/* Reserves room, so that both files can be written on a full disk. Takes NULL. */
void hg_account_reserve(const char *folder);

/* A missing file, or a NULL folder, gives a zeroed result. A damaged or newer one is an error. */
bool hg_account_load(const char *folder, struct hg_operator_account *login, struct hg_error *err);
/* Replaces whatever is there. */
bool hg_account_save(const char *folder, const struct hg_operator_account *login, struct hg_error *err);
/* For a running gateway, which last saw `seen` there. Leaves the file alone, and fails, if it cannot be read
 * or if someone has logged in since. */
bool hg_account_update(const char *folder, const struct hg_operator_account *seen,
		       const struct hg_operator_account *login, struct hg_error *err);

/* The result is zeroed, too, if the stored session came from another pair than `supplied`. */
bool hg_supplied_load(const char *folder, const struct hg_game_session *supplied,
		      struct hg_game_session *renewed, struct hg_error *err);
/* Leaves a damaged or newer file alone, and fails. */
bool hg_supplied_save(const char *folder, const struct hg_game_session *supplied,
		      const struct hg_game_session *renewed, struct hg_error *err);

#define HG_LOGIN_FILE "credentials.json"
