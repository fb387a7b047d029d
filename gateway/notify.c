#include "gateway/notify.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <systemd/sd-daemon.h>
#include <uv.h>

#include "base/buf.h"
#include "base/text.h"

static atomic_bool has_handed_over;

static void notify(const char *message)
{
	if (!has_handed_over)
		sd_notify(0, message);
}

void hg_notify_hand_over(pid_t pid)
{
	has_handed_over = true;
	sd_notifyf(0, "MAINPID=%d\nWATCHDOG=1", (int)pid);
}

void hg_notify_reloading(void)
{
	if (!has_handed_over)
		sd_notifyf(0, "RELOADING=1\nMONOTONIC_USEC=%" PRIu64, uv_hrtime() / 1000);
}

void hg_notify_ready(size_t rule_count, const struct hg_problems *problems)
{
	enum { SHOWN_BYTES = 500 }; /* escaped, it still fits the 4 KiB that systemd reads */
	struct hg_buf message = { 0 };

	hg_buf_printf(&message, "READY=1\nSTATUS=Relaying (rules: %zu)", rule_count);
	if (problems->count) {
		hg_buf_printf(&message, "; the last reload failed: ");
		hg_text_escape(&message,
			       hg_span(problems->lines[0], strnlen(problems->lines[0], SHOWN_BYTES)));
	}
	notify(hg_buf_text(&message));
	hg_buf_fini(&message);
}

void hg_notify_stopping(void)
{
	notify("STOPPING=1\nSTATUS=");
}

uint64_t hg_notify_watchdog_ms(void)
{
	uint64_t us;

	return sd_watchdog_enabled(0, &us) > 0 ? us / 1000 : 0;
}

void hg_notify_alive(void)
{
	notify("WATCHDOG=1");
}
