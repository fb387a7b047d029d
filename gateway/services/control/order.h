/* An order: one request while it is carried out, on the control thread, which may wait for the workers and
 * the disk. For the files of this folder. */
#pragma once

#include "gateway/service.h"
#include "gateway/services/control/protocol.h"

struct hg_order {
	struct hg_gateway *gateway;
	struct hg_request request;

	/* Who gave it. */
	char by[64];
	enum hg_staff_role role;
	bool is_owner;    /* the gateway's own user or root, who is an admin and outranks all staff */
	uint64_t conn_id; /* of a player who gave it in chat, or 0 for the socket */

	bool is_forwarded; /* by another process */
	bool is_echo;      /* that process has carried it out too, and has written it to the history */
	bool is_foreign;   /* that process is another gateway's */

	json_t *json; /* what `request` borrows from, or NULL if the caller owns that */
	/* A verb that takes long does a part and notes its place here. It is run again until this is 0. */
	int64_t resume_at;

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

/* Starts on a line from a user of the socket. Most orders are then done, and have a resume_at of 0. */
struct hg_order *hg_order_begin(struct hg_gateway *gateway, uid_t uid, struct hg_span line);
/* The same for a request from a player whose login is verified. */
struct hg_order *hg_order_begin_in_chat(struct hg_gateway *gateway, const struct hg_online *player,
					json_t *request);
/* Frees such an order, and returns its answer so far. */
json_t *hg_order_end(struct hg_order *order);
/* Carries out all of an order whose giver is filled in, and returns the answer. */
json_t *hg_order_run(struct hg_order *order, json_t *request);
/* An admin for the gateway's own user and root, and a moderator for the socket's group. */
enum hg_staff_role hg_order_role_of_user(uid_t uid);

/* Refuses for want of rights: a problem that is also written to the audit log. Returns false. */
bool hg_order_deny(struct hg_order *order, const char *format, ...) HG_PRINTF(2);
/* False, with a problem, for a text that is too long. It takes NULL. */
bool hg_order_fits(struct hg_order *order, const char *what, const char *text, size_t max_bytes);
/* Waits until the changed records are saved. An exit status of 0 promises that a change outlasts a restart,
 * so a failure is a problem beside the result. */
bool hg_order_save(struct hg_order *order);

/* Takes what was done, adds `action` and `by`, and writes it to the audit log, the history, the log and the
 * answer. The sentence becomes the note. */
void hg_order_done(struct hg_order *order, json_t *entry, const char *format, ...) HG_PRINTF(3);
/* Its valid UTF-8 start, or null for NULL and "". */
json_t *hg_order_text(const char *text);

/* Whether the word is the player's name, uuid or #conn. */
bool hg_online_goes_by(const struct hg_online *player, const char *word);
/* How many players go by this name, uuid or #conn. *found is set if there is just one. */
size_t hg_online_count(struct hg_order *order, const char *word, struct hg_online *found);
/* The same, but anything other than one is a problem. */
bool hg_online_find(struct hg_order *order, const char *word, struct hg_online *found);
/* A new object: `conn`, `player`, `uuid`. */
json_t *hg_online_json(const struct hg_online *player);
struct hg_online hg_online_of(const struct hg_session *session);
struct hg_online hg_online_of_conn(const struct hg_conn *conn);
/* An account under its latest name, with a conn_id of 0. */
struct hg_online hg_online_of_account(struct hg_gateway *gateway, const uint8_t uuid[HG_UUID_BYTES]);
/* Like hg_online_find(), but the result has a uuid, and may be an account that is not online. */
bool hg_online_find_account(struct hg_order *order, const char *word, struct hg_online *found);

/* Runs on the session's worker while the control thread waits, and may kick. */
typedef void hg_visit_fn(struct hg_session *session, void *user);

/* Every connection, whether it has joined or not. */
void hg_visit_sessions(struct hg_order *order, hg_visit_fn *visit, void *user);
/* That player, or for NULL everyone who has joined. Returns how many. It is
 * a problem if that one has left. */
size_t hg_visit_players(struct hg_order *order, const struct hg_online *only, hg_visit_fn *visit, void *user);

/* Everyone who has joined, for a costly visit: a few at a time, so that the workers relay in between. After
 * 0.3 s the rest are visited at once, so that all are seen at nearly the same moment. */
void hg_visit_players_in_turns(struct hg_gateway *gateway, hg_visit_fn *visit, void *user);

/* That connection, if it is still there. */
void hg_visit_connection(struct hg_gateway *gateway, uint64_t conn_id, hg_visit_fn *visit, void *user);

/* rank.c. Each of the checks denies the order if it would touch a role that is not below the giver's. */
enum hg_staff_role hg_online_role(struct hg_gateway *gateway, const struct hg_online *player);
bool hg_order_may_act_on(struct hg_order *order, const struct hg_online *player);
bool hg_order_may_cover(struct hg_order *order, const struct hg_sanction_target *targets, size_t count);

/* service.c. Begins a drain, or changes its deadline unless within_us is 0. The gateway exits when it ends.
 */
void hg_control_drain(struct hg_gateway *gateway, int64_t within_us);
/* Calls the drain off. False if it has ended, and the gateway is exiting. */
bool hg_control_resume(struct hg_gateway *gateway);

/* forward.c. Runs the order's verb here, in the process that has its player, or everywhere. */
void hg_forward_run(struct hg_order *order, json_t *request);
/* For a verb that words its own request: has the other processes carry it out, and adds their answers. */
void hg_forward_to_all(struct hg_order *order, json_t *request);
/* Makes one of the rows that agree in both keys. Their other integers are added up, and nulls filled in. */
void hg_forward_sum_rows(struct hg_order *order, const char *key, const char *other_key);
/* Carries out what other processes have asked for. */
void hg_forward_serve(struct hg_gateway *gateway);

/* backends.c */
void hg_verb_backends(struct hg_order *order);
void hg_verb_move(struct hg_order *order);
void hg_verb_restart(struct hg_order *order);

/* fidelity.c */
void hg_verb_fidelity(struct hg_order *order);
void hg_finish_fidelity(struct hg_order *order);

/* staff.c */
void hg_verb_staff_add(struct hg_order *order);
void hg_verb_staff_remove(struct hg_order *order);
void hg_verb_staff_list(struct hg_order *order);

/* modes.c */
void hg_verb_maintenance(struct hg_order *order);
void hg_verb_lockdown(struct hg_order *order);
void hg_verb_slow(struct hg_order *order);

/* report.c */
void hg_verb_report(struct hg_order *order);
bool hg_may_forward_report(struct hg_order *order);

/* moderate.c */
void hg_verb_tell(struct hg_order *order);
void hg_verb_warn(struct hg_order *order);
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

/* reproduce.c */
void hg_verb_impair(struct hg_order *order);
void hg_verb_inject(struct hg_order *order);

/* compare.c */
void hg_verb_compare(struct hg_order *order);
/* Adds to a row of `why` the nearest player who sees the entity. It takes NULL. */
void hg_order_cite_witness(struct hg_order *order, json_t *row);

/* operate.c */
void hg_verb_status(struct hg_order *order);
void hg_verb_reload(struct hg_order *order);
void hg_verb_upgrade(struct hg_order *order);
void hg_verb_rules(struct hg_order *order);
void hg_finish_rules(struct hg_order *order);

/* drain.c */
void hg_verb_drain(struct hg_order *order);
void hg_finish_drain(struct hg_order *order);
void hg_verb_resume(struct hg_order *order);

/* record.c */
void hg_verb_record_start(struct hg_order *order);
void hg_verb_record_stop(struct hg_order *order);
void hg_finish_record_stop(struct hg_order *order);
void hg_verb_record_dump(struct hg_order *order);
void hg_verb_record_list(struct hg_order *order);
