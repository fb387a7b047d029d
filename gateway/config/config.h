/* The configuration: defaults, then a file, then flags. docs/reference/configuration.md describes every key.
 */
#pragma once

#include "base/arena.h"
#include "base/buf.h"
#include "base/problems.h"
#include "filters/plugins.h"
#include "net/address.h"

enum { HG_CONFIG_LIST_ITEMS = 64, HG_CONFIG_SETTINGS = 256 };

enum hg_auth_mode { HG_AUTH_HYTALE, HG_AUTH_NONE };
enum hg_unknown_build { HG_UNKNOWN_PASS, HG_UNKNOWN_REFUSE, HG_UNKNOWN_BY_AUTH_MODE };
enum hg_malformed { HG_MALFORMED_PASS, HG_MALFORMED_KICK };

struct hg_config_list {
	const char *items[HG_CONFIG_LIST_ITEMS];
	size_t count;
	int source; /* private */
};

enum { HG_MAX_BACKENDS = 64, HG_BACKEND_NAME_BYTES = 32 };

/* A server that players are relayed to: a [backend.NAME] section, or gateway.backend as `main`. */
struct hg_backend {
	const char *name; /* in lower case */
	struct hg_url url;
	const char *password, *hosts; /* or NULL; hosts has commas between its names */
	int64_t max_players;          /* 0 for no limit */
	int role;                     /* the least hg_staff_role that may enter */
	bool dials_as_player;         /* from the player's own address */

	/* A generation fills these in. */
	bool may_be_open;          /* a firewall guards it, so it need not ask for a password */
	char ip[INET6_ADDRSTRLEN]; /* what its host resolved to, or "" */
};

/* Text that is not set is NULL. A key with a few choices holds its enum in an int. */
struct hg_config {
	struct hg_config_list listen;
	const char *backend, *backend_password;
	struct hg_backend backends[HG_MAX_BACKENDS]; /* the sections, in the order of the file */
	size_t backend_count;
	const char *name, *public_address, *route;
	const char *trusted_proxies;
	int64_t hold_seconds;
	bool query;
	const char *discovery_token; /* a secret */
	struct hg_config_list rules;
	const char *state_dir, *schema_dir, *control, *keylog;
	int64_t workers, zstd_level, recall_megabytes;
	int64_t max_players;                 /* 0 for no limit */
	int64_t max_connections_per_address; /* 0 for no limit; -1 to go by the address */
	int64_t packets_per_s;               /* from one player; 0 for no limit */
	int64_t buffer_megabytes;
	int64_t chunk_rate; /* 0 for no limit; -1 to go by the address */
	int unknown_build, malformed;
	bool reencode, offload;

	int64_t max_entities, max_sections, store_megabytes;

	const char *metrics, *control_group;
	int log_level;  /* an hg_level */
	int log_format; /* text, json */
	const char *audit_file;
	int64_t audit_megabytes, audit_files;
	const char *database; /* PostgreSQL's URL, or NULL for SQLite */
	int64_t history_days, history_megabytes;
	const char *webhook; /* a secret */
	const char *record_file, *record_dir;
	int64_t record_megabytes, record_files, flight_megabytes, flight_seconds;
	bool dump_on_warning, record_voice;

	struct hg_chat_commands commands;
	struct hg_config_list plugins;
	struct hg_plugin_setting settings[HG_CONFIG_SETTINGS];
	size_t setting_count;

	int auth_mode;
	bool allow_open, allow_open_backend;
	const char *session_url, *oauth_url, *account_url, *discovery_url;
	int64_t max_logins, max_logins_per_address;

	/* private */
	struct hg_arena arena;
	int source;
};

/* What a change of a key takes. */
enum hg_key_scope { HG_KEY_LIVE, HG_KEY_NEW_SESSIONS, HG_KEY_RESTART };

struct hg_config_key {
	const char *name;  /* section.key; NULL ends the table */
	const char *flag;  /* or NULL */
	const char *value; /* what to call its value; for a choice, the choices between bars */
	const char *help;
	enum hg_key_scope scope;

	/* private */
	int kind;
	size_t offset;
	const char *initial;
	int64_t min, max;
};

extern const struct hg_config_key hg_config_keys[];

void hg_config_init(struct hg_config *config);
void hg_config_fini(struct hg_config *config);

/* Makes *copy a configuration of its own, for hg_config_fini(). */
void hg_config_copy(struct hg_config *copy, const struct hg_config *config);
/* Gives each key that needs a restart the value that it has in `running`, and appends the names of those that
 * differed, with commas between them. */
void hg_config_keep_running(struct hg_config *config, const struct hg_config *running,
			    struct hg_buf *differed);

/* Sets section.key. Values of a repeatable key add up, and replace those of the default or the file.
 * An empty value unsets a text. */
bool hg_config_set(struct hg_config *config, const char *key, const char *value, struct hg_error *err);
/* Reads an INI file, whose paths are relative to it. Call it before hg_config_set(). */
void hg_config_read(struct hg_config *config, const char *path, struct hg_problems *problems);
/* What is wrong with the keys taken together. May wait for DNS. */
void hg_config_check(const struct hg_config *config, struct hg_problems *problems);

/* For the file reader. Whether the name has the form plugin.NAME.KEY, which only hg_config_set() takes. */
bool hg_config_is_setting(const char *name);
/* The same for backend.NAME.KEY, which backends.c takes. */
bool hg_config_is_backend_key(const char *name);
bool hg_config_set_backend_key(struct hg_config *config, const char *name, const char *value,
			       struct hg_error *err);
/* NULL, with the nearest name in err, if there is no such key. */
const struct hg_config_key *hg_config_key(const char *name, struct hg_error *err);
bool hg_config_key_is_repeatable(const struct hg_config_key *key);
/* A path is taken as seen from `file`, unless that is NULL. */
bool hg_config_assign(struct hg_config *config, const struct hg_config_key *key, const char *value,
		      const char *file, struct hg_error *err);
