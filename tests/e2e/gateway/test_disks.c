/* A full disk, and what a crash or a failed start leaves. A limit on file sizes stands in for the full disk.
 */
#include <fcntl.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "tests/support/rig.h"
#include "tests/support/test.h"

#define CTL(...) run_hygate(ARGS("ctl", "--state-dir", scratch_path("state"), __VA_ARGS__), NULL)
#define STATE_RIG(...) RIG(.args = ARGS("--state-dir", scratch_path("state"), __VA_ARGS__))

static bool holds(const char *name, const char *text)
{
	struct hg_buf content = { 0 };
	struct hg_error err;
	bool does = hg_file_read(scratch_path(name), 64 << 20, &content, &err) &&
		    hg_span_contains(hg_buf_span(&content), hg_span_of(text));

	hg_buf_fini(&content);
	return does;
}

static void limit_files(const struct rig *rig, rlim_t bytes)
{
	struct rlimit limit;

	assert_int_equal(getrlimit(RLIMIT_FSIZE, &limit), 0);
	limit.rlim_cur = HG_MIN(bytes, limit.rlim_max);
	assert_int_equal(prlimit(rig->gateway.pid, RLIMIT_FSIZE, &limit, NULL), 0);
}

TEST(a_ban_on_a_full_disk_holds_says_so_and_is_saved_once_there_is_room)
{
	struct rig *rig = STATE_RIG("--workers", "1");
	struct rig_player *ann = rig_join(rig, 258, "Ann");

	assert_int_equal(CTL("ban", "Forgiven").status, 0);
	limit_files(rig, 0);

	struct outcome done = CTL("ban", "Ann", "Rude", "--json");

	assert_int_equal(done.status, 1);
	assert_contains(done.log, "in force but unsaved");
	assert_contains(done.out, "\"unsaved\":true");
	assert_contains(rig_await_reason(ann), "Rude");
	assert_contains(CTL("unban", "Forgiven").log, "in force but unsaved");
	assert_contains(CTL("bans").out, "unsaved");
	assert_false(holds("state/state.db-wal", "Rude"));
	limit_files(rig, RLIM_INFINITY);
	RIG_UNTIL(rig, holds("state/state.db-wal", "Rude"));
	assert_contains(CTL("unban", "Forgiven").log, "no ban of Forgiven");
	assert_int_equal(CTL("unban", "Ann").status, 0);
	rig_stop(rig);
}

TEST(starts_that_fail_or_serve_nobody_rotate_no_recording_away)
{
	const char *path = scratch_write("game.pcapng", "earlier");
	const char *script = scratch_write("broken.lua", "local missing; missing.field = 1\n");

	for (int i = 0; i < 3; i++)
		assert_int_equal(run_hygate(ARGS("run", "--listen", "quic://127.0.0.1:0", "--backend",
						 "quic://127.0.0.1:9", "--auth", "none", "--record", path,
						 "--plugin", script),
					    NULL)
					 .status,
				 1);
	assert_true(holds("game.pcapng", "earlier"));
	for (int i = 0; i < 3; i++)
		rig_stop(STATE_RIG("--record", path));
	assert_true(holds("game.pcapng.1", "earlier"));
	assert_int_equal(access(scratch_path("game.pcapng.2"), F_OK), -1);
}

TEST(a_start_clears_away_half_written_files_and_no_others)
{
	static const char *const left[] = { "state/bans.json" HG_FILE_PARTIAL "abcdef",
					    "state/any.key" HG_FILE_PARTIAL "123456",
					    "state/schemas/9.json" HG_FILE_PARTIAL "q1W2e3",
					    "state/credentials.json.x7KpQ2", "state/certificate.pem.TTb0Zr" };
	static const char *const own[] = { "state/credentials.json.backup",
					   "state/credentials.json.Backup",
					   "state/credentials.json.BACKUP",
					   "state/bans.json.240131",
					   "state/bans.json.myCopy",
					   "state/bans.json.oldV12",
					   "state/notes.x7KpQ2" };
	const char *in_use = scratch_write("state/credentials.json" HG_FILE_PARTIAL "inUse1", "{");
	int writer = open(in_use, O_RDONLY | O_CLOEXEC);

	assert_true(writer >= 0 && !flock(writer, LOCK_EX));
	for (size_t i = 0; i < HG_COUNT(left); i++)
		scratch_write(left[i], "{");
	for (size_t i = 0; i < HG_COUNT(own); i++)
		scratch_write(own[i], "{");
	rig_stop(STATE_RIG("--workers", "1"));
	for (size_t i = 0; i < HG_COUNT(left); i++)
		assert_false(holds(left[i], "{"));
	for (size_t i = 0; i < HG_COUNT(own); i++)
		assert_true(holds(own[i], "{"));
	assert_int_equal(access(in_use, F_OK), 0);
	close(writer);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_ban_on_a_full_disk_holds_says_so_and_is_saved_once_there_is_room),
		cmocka_unit_test(starts_that_fail_or_serve_nobody_rotate_no_recording_away),
		cmocka_unit_test(a_start_clears_away_half_written_files_and_no_others),
	};

	signal(SIGXFSZ, SIG_IGN); /* which the gateway inherits */
	return cmocka_run_group_tests(tests, NULL, NULL);
}
