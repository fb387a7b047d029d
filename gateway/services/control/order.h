/* An order: one request while it is carried out, on the control thread, which may wait for the workers and
 * the disk. For the files of this folder. */
#pragma once

#include "gateway/service.h"
#include "gateway/services/control/protocol.h"

struct hg_order {
	struct hg_gateway *gateway;
	struct hg_request request;
	uid_t uid; /* of who gave it, as the kernel says */
	char by[64];

	/* The answer. It has failed if there are problems. */
	json_t *rows;
	struct hg_problems problems;
	struct hg_error note;
	struct hg_error warning; /* what the rows leave out; it is shown with --json too */
};

/* A player who was online a moment ago. */
struct hg_online {
	uint64_t conn_id;
	char name[64], uuid[HG_UUID_TEXT_BYTES]; /* "" where unknown */
};

/* Carries out a line, and returns the answer. */
json_t *hg_order_answer(struct hg_gateway *gateway, uid_t uid, struct hg_span line);

/* Takes what was done, adds `action` and `by`, and writes it to the audit log, the history, the log and the
 * answer. The sentence becomes the note. */
void hg_order_done(struct hg_order *order, json_t *entry, const char *format, ...) HG_PRINTF(3);
/* Its valid UTF-8 start, or null for NULL and "". */
json_t *hg_order_text(const char *text);

/* How many players go by this name, uuid or #conn. *found is set if there is just one. */
size_t hg_online_count(struct hg_order *order, const char *word, struct hg_online *found);
/* The same, but anything other than one is a problem. */
bool hg_online_find(struct hg_order *order, const char *word, struct hg_online *found);
/* A new object: `conn`, `player`, `uuid`. */
json_t *hg_online_json(const struct hg_online *player);
struct hg_online hg_online_of(const struct hg_session *session);

/* Runs on the session's worker while the control thread waits, and may kick. */
typedef void hg_visit_fn(struct hg_session *session, void *user);

/* Every connection, whether it has joined or not. */
void hg_visit_sessions(struct hg_order *order, hg_visit_fn *visit, void *user);
/* That player, or for NULL everyone who has joined. Returns how many. It is
 * a problem if that one has left. */
size_t hg_visit_players(struct hg_order *order, const struct hg_online *only, hg_visit_fn *visit, void *user);

/* moderate.c */
void hg_verb_kick(struct hg_order *order);
void hg_verb_say(struct hg_order *order);

/* sanction.c */
void hg_verb_mute(struct hg_order *order);
void hg_verb_unmute(struct hg_order *order);
void hg_verb_ban(struct hg_order *order);
void hg_verb_unban(struct hg_order *order);
void hg_verb_bans(struct hg_order *order);

/* events.c */
void hg_verb_events(struct hg_order *order);

/* history.c */
void hg_verb_history(struct hg_order *order);
void hg_verb_search(struct hg_order *order);
void hg_verb_whois(struct hg_order *order);
void hg_verb_forget(struct hg_order *order);

/* inspect.c */
void hg_verb_players(struct hg_order *order);
void hg_verb_state(struct hg_order *order);
void hg_verb_why(struct hg_order *order);
void hg_verb_findings(struct hg_order *order);
void hg_verb_ping(struct hg_order *order);

/* operate.c */
void hg_verb_status(struct hg_order *order);
void hg_verb_reload(struct hg_order *order);
void hg_verb_rules(struct hg_order *order);
void hg_verb_drain(struct hg_order *order);

/* record.c */
void hg_verb_record_start(struct hg_order *order);
void hg_verb_record_stop(struct hg_order *order);
void hg_verb_record_dump(struct hg_order *order);
void hg_verb_record_list(struct hg_order *order);
