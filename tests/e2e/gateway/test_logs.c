#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "tests/support/rig.h"
#include "tests/support/test.h"

static const char *audit_text(struct hg_buf *text)
{
	struct hg_error err;

	assert_true(hg_file_read(scratch_path("state/audit.log"), 1 << 20, text, &err));
	return hg_buf_text(text);
}

TEST(the_audit_log_has_filtered_lines_as_typed_but_no_secret)
{
	struct rig *rig = RIG(.rules = "ads: drop ChatMessage if message contains \"buy\"\n"
				       "tidy: set ChatMessage.message = \"hm\" if message contains \"darn\"\n"
				       "out: kick ChatMessage if message == \"bye\"\n");
	struct rig_player *ann = rig_join(rig, 258, "Ann");
	struct hg_buf text = { 0 };

	rig_send(&ann->client, "ChatMessage", "{'message':'harmless'}");
	rig_send(&ann->client, "ChatMessage", "{'message':'buy é\\u001b\\n'}");
	RIG_UNTIL(rig, strstr(audit_text(&text), "ads"));
	rig_send(&ann->client, "ChatMessage", "{'message':'darn it'}");
	rig_send(&ann->client, "ChatMessage", "{'message':'/login darn-hunter2'}");
	rig_send(&ann->client, "ChatMessage", "{'message':'bye'}");
	rig_await_close(&ann->client);
	rig_stop(rig);

	const char *all = audit_text(&text);

	assert_contains(all, "\"event\":\"join\",\"player\":\"Ann\",\"uuid\":\"");
	assert_contains(all,
			"\"ip\":\"127.0.0.1\",\"backend\":\"main\",\"verdict\":\"drop\",\"rule\":\"ads\","
			"\"text\":\"buy \\u00E9\\u001B\\n\"}\n");
	assert_contains(all,
			"\"verdict\":\"edit\",\"rule\":\"tidy\",\"text\":\"darn it\",\"became\":\"hm\"}\n");
	assert_contains(all, "\"text\":\"/login ***\"}\n");
	assert_contains(all, "\"verdict\":\"kick\",\"rule\":\"out\",\"text\":\"bye\"}\n");
	assert_contains(all, "\"event\":\"leave\",\"player\":\"Ann\"");
	assert_null(strstr(all, "harmless"));
	assert_null(strstr(all, "hunter2"));
	hg_buf_fini(&text);
}

#define RUN_ARGS(...)                                                                                        \
	ARGS("run", "--auth", "none", "--listen", "127.0.0.1:0", "--backend", "127.0.0.1:1", "--state-dir",  \
	     scratch_path("state"), __VA_ARGS__)

TEST(an_audit_log_that_cannot_be_written_stops_the_start)
{
	char *setting = hg_format("audit.file=%s", scratch_path("no/such/audit.log"));
	struct outcome run = run_hygate(RUN_ARGS("--set", setting), NULL);

	assert_int_equal(run.status, 1);
	assert_contains(run.log, "audit.file: cannot write the audit log ");
	assert_contains(run.log, "no/such/audit.log: No such file");
	free(setting);
}

TEST(the_log_takes_its_form_from_the_configuration)
{
	struct child gateway;

	child_start(&gateway, RUN_ARGS("--set", "log.format=json"), NULL);
	for (int i = 0; i < 2000 && !strstr(child_log(&gateway), "listening on "); i++)
		usleep(10000);
	assert_contains(child_log(&gateway),
			"\"level\":\"info\",\"message\":\"listening on quic://127.0.0.1:");
	child_fini(&gateway);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_audit_log_has_filtered_lines_as_typed_but_no_secret),
		cmocka_unit_test(an_audit_log_that_cannot_be_written_stops_the_start),
		cmocka_unit_test(the_log_takes_its_form_from_the_configuration),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
