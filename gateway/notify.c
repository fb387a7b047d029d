#include "gateway/notify.h"

#include <inttypes.h>
#include <systemd/sd-daemon.h>
#include <uv.h>

#include "base/buf.h"
#include "base/text.h"

void hg_notify_reloading(void)
{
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
	sd_notify(0, hg_buf_text(&message));
	hg_buf_fini(&message);
}

void hg_notify_stopping(void)
{
	sd_notify(0, "STOPPING=1\nSTATUS=");
}

uint64_t hg_notify_watchdog_ms(void)
{
	uint64_t us;

	return sd_watchdog_enabled(0, &us) > 0 ? us / 1000 : 0;
}

void hg_notify_alive(void)
{
	sd_notify(0, "WATCHDOG=1");
}
