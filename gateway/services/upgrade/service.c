#include "gateway/services/upgrade/upgrade.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "gateway/notify.h"
#include "gateway/reload.h"
#include "gateway/services/control/order.h"
#include "gateway/services/history/events.h"
#include "gateway/services/metrics/metrics.h"
#include "gateway/services/presence.h"
#include "gateway/services/upgrade/remainder.h"
#include "gateway/services/upgrade/successor.h"

enum {
	MAX_PREDECESSORS = 64,
	TICK_MS = 100,
	SETTLE_MS = 10000, /* for a renewal of the credentials, or an import, that is under way */
	SETTLE_STEP_MS = 10,
	MOVE_MS = 30000,   /* from the deadline until those who have not moved are disconnected */
	STOP_MS = 10000,   /* for the old processes to stop with the newest */
	REPLACE_MS = 1000, /* from a crash of the newest process until another is started */
	RETRY_MS = 5000,   /* from a failure of that until the next attempt */
	CONN_RANGE = 1000000,
};

/* But for the atomics, it is the admin thread's. */
struct upgrade {
	struct hg_gateway *gateway;
	struct hg_handover command;
	uv_timer_t timer;
	bool is_started, is_under_way, is_exiting;
	atomic_bool is_requested, is_stopping;

	int predecessors[MAX_PREDECESSORS];
	size_t predecessor_count;
	size_t steered_count; /* how many there were when the kernel was last told where datagrams go */

	struct hg_successor successor; /* its pid is 0 while this process is the newest */
	int64_t deadline_us;           /* by the steady clock, or 0 */
	int64_t replace_us;            /* when to replace the newest process, or 0 unless that has crashed */
	bool has_failed_to_replace;
};

static bool start_successor(struct upgrade *upgrade, struct hg_problems *problems);

static struct upgrade *upgrade_of(const struct hg_gateway *gateway)
{
	return hg_service_state(gateway, &hg_upgrade_service);
}

/* The old processes, as the newest sees them */

static void tell_predecessors(const struct upgrade *upgrade, const char *name, const char *value)
{
	for (size_t i = 0; i < upgrade->predecessor_count; i++)
		hg_handover_send(upgrade->predecessors[i], name, hg_span_of(value), -1);
}

static bool has_hung_up(int channel, int wait_ms)
{
	return poll(&(struct pollfd){ .fd = channel, .events = POLLRDHUP }, 1, wait_ms) > 0;
}

static void hear_predecessor(struct upgrade *upgrade, int channel)
{
	struct hg_handover heard = { 0 };

	while (hg_handover_receive(channel, &heard))
		continue;
	hg_metrics_take_counts(upgrade->gateway, &heard);
	hg_handover_fini(&heard);
}

/* The newest process first reads what each has sent. */
static void forget_ended(struct upgrade *upgrade)
{
	for (size_t i = upgrade->predecessor_count; i--;) {
		bool has_ended = has_hung_up(upgrade->predecessors[i], 0);

		if (!upgrade->successor.pid)
			hear_predecessor(upgrade, upgrade->predecessors[i]);
		if (has_ended) {
			close(upgrade->predecessors[i]);
			upgrade->predecessors[i] = upgrade->predecessors[--upgrade->predecessor_count];
		}
	}
}

bool hg_upgrade_has_predecessors(const struct hg_gateway *gateway)
{
	forget_ended(upgrade_of(gateway));
	return upgrade_of(gateway)->predecessor_count;
}

/* The kernel would go on sending datagrams to the sockets of a process that has crashed. Once they come here,
 * its players get a stateless reset and need not wait for a timeout. That is done a tick after its channel
 * has closed, so that its other descriptors have closed too. */
static void watch_predecessors(uv_timer_t *timer)
{
	struct upgrade *upgrade = timer->data;
	struct hg_gateway *gateway = upgrade->gateway;
	struct hg_error err;

	if (upgrade->steered_count != upgrade->predecessor_count &&
	    !hg_listeners_switch(gateway->listeners, gateway->listener_count, &err))
		hg_log(HG_WARNING, "%s", err.text);
	upgrade->steered_count = upgrade->predecessor_count;
	if (!upgrade->predecessor_count)
		uv_timer_stop(timer);
	forget_ended(upgrade);
}

/* An old process */

static void leave(struct upgrade *upgrade, const char *why)
{
	if (upgrade->is_exiting)
		return;
	upgrade->is_exiting = true;
	hg_log(HG_INFO, "process %d, which has been replaced, exits: %s", (int)getpid(), why);
	kill(getpid(), SIGTERM);
}

static void set_deadline(struct upgrade *upgrade, int64_t deadline_us)
{
	if (!upgrade->deadline_us || deadline_us < upgrade->deadline_us)
		upgrade->deadline_us = deadline_us;
}

static void hear_newest(struct upgrade *upgrade)
{
	struct hg_handover heard = { 0 };
	struct hg_problems logged = { 0 };
	struct hg_error summary;
	int64_t deadline_us;

	if (!hg_handover_receive(upgrade->successor.channel, &heard) && errno == EPIPE) {
		hg_log(HG_ERROR, "the newest process has crashed; process %d keeps its players",
		       (int)getpid());
		upgrade->replace_us = hg_steady_us() + REPLACE_MS * INT64_C(1000);
	}
	if (hg_handover_text(&heard, "stop"))
		leave(upgrade, "the newest process has stopped");
	if (hg_handover_text(&heard, "reload"))
		hg_reload(upgrade->gateway, &logged, &summary);
	if (hg_handover_text(&heard, "deadline") &&
	    hg_text_to_int(hg_handover_text(&heard, "deadline"), 1, INT64_MAX, &deadline_us))
		set_deadline(upgrade, deadline_us);
	hg_problems_fini(&logged);
	hg_handover_fini(&heard);
}

/* A child that ended as the newest process is left for systemd to collect, which wants its status. */
static void collect_child(struct hg_successor *successor)
{
	siginfo_t end = { 0 };

	if (successor->child && !waitid(P_PID, successor->child, &end, WEXITED | WNOHANG | WNOWAIT) &&
	    end.si_pid && !has_hung_up(successor->channel, 0)) {
		waitpid(successor->child, NULL, 0);
		successor->child = 0;
	}
}

static void replace_newest(struct upgrade *upgrade)
{
	struct hg_successor crashed = upgrade->successor;
	struct hg_problems problems = { 0 };

	forget_ended(upgrade);
	upgrade->has_failed_to_replace = !start_successor(upgrade, &problems);
	if (upgrade->has_failed_to_replace) {
		hg_log(HG_ERROR, "nobody can join until a new process starts: %s", problems.lines[0]);
		upgrade->successor = crashed;
		upgrade->replace_us = hg_steady_us() + RETRY_MS * INT64_C(1000);
	} else {
		hg_notify_hand_over(upgrade->successor.pid);
		hg_log(HG_INFO, "recovered: process %d takes new players", (int)upgrade->successor.pid);
		upgrade->replace_us = 0;
		hg_metrics_send_counts(upgrade->gateway, upgrade->successor.channel);
		close(crashed.channel);
		if (crashed.child)
			waitpid(crashed.child, NULL, WNOHANG);
	}
	hg_problems_fini(&problems);
}

/* Nobody is moved while there is no process to move to. A draining gateway needs none. */
static void outlast_crash(struct upgrade *upgrade)
{
	bool is_draining = hg_roster_is_draining(upgrade->gateway->roster);

	if ((is_draining || upgrade->has_failed_to_replace) &&
	    !hg_remainder_tend(upgrade->gateway, HG_REMAINDER_STAYS))
		leave(upgrade, "its last player has left");
	else if (!is_draining && hg_steady_us() >= upgrade->replace_us)
		replace_newest(upgrade);
}

static void on_tick(uv_timer_t *timer)
{
	struct upgrade *upgrade = timer->data;

	if (upgrade->is_exiting)
		return;
	if (upgrade->replace_us) {
		outlast_crash(upgrade);
		return;
	}
	hear_newest(upgrade);
	if (upgrade->replace_us)
		return;
	collect_child(&upgrade->successor);
	hg_metrics_send_counts(upgrade->gateway, upgrade->successor.channel);

	int64_t late_ms = upgrade->deadline_us ? (hg_steady_us() - upgrade->deadline_us) / 1000 : -1;
	enum hg_remainder_policy policy = late_ms < MOVE_MS ? HG_REMAINDER_MOVES : HG_REMAINDER_GOES;

	if (!hg_remainder_tend(upgrade->gateway, late_ms < 0 ? HG_REMAINDER_STAYS : policy))
		leave(upgrade, "its last player has left");
}

static void retire(struct upgrade *upgrade, int64_t within_us)
{
	struct hg_gateway *gateway = upgrade->gateway;

	hg_notify_hand_over(upgrade->successor.pid);
	hg_remainder_begin(gateway);
	hg_services_retire(gateway);
	hg_peers_retire(gateway->peers);
	if (within_us) {
		set_deadline(upgrade, hg_steady_us() + within_us);

		char *deadline = hg_format("%" PRId64, upgrade->deadline_us);

		tell_predecessors(upgrade, "deadline", deadline);
		free(deadline);
	}
	uv_update_time(upgrade->timer.loop);
	uv_timer_start(&upgrade->timer, on_tick, TICK_MS, TICK_MS);
}

/* The upgrade itself */

static const char *obstacle(struct upgrade *upgrade)
{
	const struct hg_gateway *gateway = upgrade->gateway;
	const char *recording = gateway->startup->record_file;
	struct stat status;

	forget_ended(upgrade);
	if (!gateway->extras.may_upgrade || !upgrade->command.count)
		return "this gateway runs inside a dashboard or another program; restart it instead";
	if (upgrade->successor.pid)
		return "this process has been replaced already; `hygate ctl upgrade` reaches the newest";
	if (upgrade->is_under_way)
		return "an upgrade is under way";
	if (upgrade->is_stopping || hg_roster_is_draining(gateway->roster))
		return "the gateway is draining or stopping; `hygate ctl resume` calls a drain off";
	if (getpid() == 1)
		return "this is the first process of a container, which would end with it; restart it "
		       "instead";
	if (recording && !stat(recording, &status) && S_ISFIFO(status.st_mode))
		return "record.file is a pipe, which two processes cannot share; restart the gateway instead";
	if (upgrade->predecessor_count == MAX_PREDECESSORS)
		return "too many old processes still have players";
	return NULL;
}

/* The admin thread is kept from its loop, but other processes must not take this one for dead. */
static bool meanwhile(void *user)
{
	struct upgrade *upgrade = user;

	hg_peers_tick(upgrade->gateway->peers);
	hg_forward_serve(upgrade->gateway);
	return !upgrade->is_stopping;
}

/* The new process reads the credentials and the database as it starts, so both must be at rest. */
static bool settle(struct upgrade *upgrade, struct hg_error *err)
{
	struct hg_gateway *gateway = upgrade->gateway;
	const struct hg_events *events = hg_service_state(gateway, &hg_history_service);

	for (int ms = 0; ms < SETTLE_MS && meanwhile(upgrade); ms += SETTLE_STEP_MS) {
		if (!hg_import_is_done(events->import)) {
			hg_error_set(err, "the audit files are still being imported");
		} else if (gateway->auth && !hg_auth_client_follow(gateway->auth, true)) {
			hg_error_set(err, "the credentials are being renewed, or could not be stored");
		} else {
			hg_presence_publish(gateway);
			return hg_database_save(gateway->database, err);
		}
		usleep(SETTLE_STEP_MS * 1000);
	}
	return false;
}

/* This process goes on numbering connections while the new one starts, so it keeps half a range at least. */
static void pack(const struct upgrade *upgrade, const struct hg_bundle *bundle, struct hg_handover *handover)
{
	struct hg_gateway *gateway = upgrade->gateway;
	uint64_t range = (hg_roster_next_id(gateway->roster) + CONN_RANGE / 2) / CONN_RANGE + 1;
	char *last_conn = hg_format("%" PRIu64, range * CONN_RANGE);

	hg_successor_note_command(handover, &upgrade->command);
	hg_handover_add(handover, "last conn", hg_span_of(last_conn), -1);
	hg_handover_add(handover, "lineage", hg_span_of(hg_peers_self(gateway->peers)->lineage), -1);
	hg_handover_add(handover, "state", hg_span_of(""), gateway->state_lock);
	hg_handover_add(handover, "listeners", hg_span_of(bundle->text), -1);
	for (size_t i = 0; i < bundle->fd_count; i++)
		hg_handover_add(handover, "listener", hg_span_of(""), bundle->fds[i]);
	for (size_t i = 0; i < upgrade->predecessor_count; i++)
		hg_handover_add(handover, "channel", hg_span_of(""), upgrade->predecessors[i]);
	hg_services_hand_over(gateway, handover);
	free(last_conn);
}

void hg_upgrade_take_bundle(struct hg_handover *inherited, struct hg_bundle *bundle)
{
	const char *text = hg_handover_text(inherited, "listeners");

	*bundle = (struct hg_bundle){ .text = text ? hg_strdup(text) : NULL };
	for (int fd; (fd = hg_handover_take_fd(inherited, "listener", NULL)) >= 0;)
		HG_APPEND(bundle->fds, bundle->fd_count, fd);
}

static bool start_successor(struct upgrade *upgrade, struct hg_problems *problems)
{
	struct hg_gateway *gateway = upgrade->gateway;
	struct hg_error err = { "the gateway was told to stop" };
	struct hg_handover handover = { 0 };
	struct hg_bundle bundle = { 0 };

	if (!settle(upgrade, &err) ||
	    !hg_listeners_export(gateway->listeners, gateway->listener_count, &bundle, &err)) {
		hg_problem(problems, "cannot upgrade now: %s", err.text);
		return false;
	}
	pack(upgrade, &bundle, &handover);

	bool ok = hg_successor_start(&upgrade->successor, &handover, meanwhile, upgrade, problems);

	hg_handover_fini(&handover);
	hg_bundle_fini(&bundle);
	if (!ok)
		hg_listeners_resume(gateway->listeners, gateway->listener_count);
	return ok;
}

pid_t hg_upgrade(struct hg_gateway *gateway, int64_t within_us, struct hg_problems *problems)
{
	struct upgrade *upgrade = upgrade_of(gateway);
	const char *why_not = obstacle(upgrade);

	if (why_not) {
		hg_problem(problems, "cannot upgrade: %s", why_not);
		return 0;
	}
	upgrade->is_under_way = true;
	if (start_successor(upgrade, problems))
		retire(upgrade, within_us);
	else if (gateway->auth)
		hg_auth_client_follow(gateway->auth, false);
	upgrade->is_under_way = false;
	return upgrade->successor.pid;
}

static void upgrade_on_request(void *state)
{
	struct upgrade *upgrade = state;
	struct hg_problems problems = { 0 };
	pid_t pid = hg_upgrade(upgrade->gateway, 0, &problems);

	if (pid)
		hg_log(HG_INFO, "upgraded: process %d takes new players", (int)pid);
	else
		hg_log(HG_ERROR, "%s", problems.lines[0]); /* the others repeat what is in the log */
	hg_problems_fini(&problems);
	upgrade->is_requested = false;
}

void hg_gateway_upgrade(struct hg_gateway *gateway)
{
	if (!atomic_exchange(&upgrade_of(gateway)->is_requested, true))
		hg_thread_post(gateway->admin, upgrade_on_request, upgrade_of(gateway));
}

/* The service */

static void *open_upgrade(struct hg_gateway *gateway, struct hg_error *err)
{
	struct upgrade *upgrade = HG_NEW(struct upgrade);
	const char *last_conn = hg_handover_text(gateway->extras.inherited, "last conn");
	const char *lineage = hg_handover_text(gateway->extras.inherited, "lineage");
	int64_t number;

	(void)err;
	upgrade->gateway = gateway;
	upgrade->successor.channel = -1;
	hg_successor_note_command(&upgrade->command, gateway->extras.inherited);
	if (lineage)
		hg_peers_join_lineage(gateway->peers, lineage);
	if (last_conn && hg_text_to_int(last_conn, 0, INT64_MAX, &number))
		hg_roster_skip_ids(gateway->roster, number);
	return upgrade;
}

/* The old processes become this one's only now, so that a failed start does not stop them. The last channel
 * leads to the one that waits for the word. */
static void take_over(struct upgrade *upgrade, struct hg_handover *inherited)
{
	int channel = -1;
	struct hg_error ignored;

	while (upgrade->predecessor_count < MAX_PREDECESSORS &&
	       (channel = hg_handover_take_fd(inherited, "channel", NULL)) >= 0)
		upgrade->predecessors[upgrade->predecessor_count++] = channel;
	upgrade->steered_count = upgrade->predecessor_count;
	uv_timer_start(&upgrade->timer, watch_predecessors, TICK_MS, TICK_MS);
	hg_presence_publish(upgrade->gateway);
	hg_database_save(upgrade->gateway->database, &ignored);
	hg_successor_report_ready(inherited, upgrade->predecessors[upgrade->predecessor_count - 1]);
}

static void begin(void *state)
{
	struct upgrade *upgrade = state;

	uv_timer_init(hg_thread_loop(upgrade->gateway->admin), &upgrade->timer);
	upgrade->timer.data = upgrade;
	upgrade->is_started = true;
	if (upgrade->gateway->extras.inherited)
		take_over(upgrade, upgrade->gateway->extras.inherited);
}

static void start(void *state)
{
	hg_thread_call(((struct upgrade *)state)->gateway->admin, begin, state);
}

static void reload(void *upgrade, const struct hg_config *config, struct hg_problems *problems)
{
	(void)config, (void)problems;
	if (!((struct upgrade *)upgrade)->successor.pid)
		tell_predecessors(upgrade, "reload", "");
}

static void end(void *state)
{
	struct upgrade *upgrade = state;

	if (upgrade->is_started)
		uv_close((uv_handle_t *)&upgrade->timer, NULL);
	if (!upgrade->successor.pid)
		tell_predecessors(upgrade, "stop", "");
}

static void stop(void *state)
{
	struct upgrade *upgrade = state;

	upgrade->is_stopping = true;
	hg_thread_call(upgrade->gateway->admin, end, upgrade);
}

/* The old processes hold the ports too, and whoever stops this one may start another at once. */
static void close_upgrade(void *state)
{
	struct upgrade *upgrade = state;
	int64_t deadline_us = upgrade->successor.pid ? 0 : hg_steady_us() + STOP_MS * INT64_C(1000);

	for (size_t i = 0; i < upgrade->predecessor_count; i++) {
		has_hung_up(upgrade->predecessors[i], (int)HG_MAX((deadline_us - hg_steady_us()) / 1000, 0));
		close(upgrade->predecessors[i]);
	}
	/* The channel to the newest process stays open until this one exits, which is what that waits for. */
	hg_handover_fini(&upgrade->command);
	free(upgrade);
}

const struct hg_service hg_upgrade_service = {
	.open = open_upgrade, .start = start, .reload = reload, .stop = stop, .close = close_upgrade
};
