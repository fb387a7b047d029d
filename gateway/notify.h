/* What the gateway tells systemd, or whatever else gave it a $NOTIFY_SOCKET. Without one these do nothing. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/problems.h"

/* Names the service's new main process. After it, the others here do nothing. */
void hg_notify_hand_over(pid_t pid);
void hg_notify_reloading(void);
/* After the start and after each reload. The first problem, if there is one, stays in `systemctl status`
 * until the next reload. */
void hg_notify_ready(size_t rule_count, const struct hg_problems *problems);
void hg_notify_stopping(void);
/* How long systemd waits for hg_notify_alive() before it restarts the gateway, or 0 if it does not. */
uint64_t hg_notify_watchdog_ms(void);
void hg_notify_alive(void);
