/* What the gateway tells systemd, or whatever else gave it a $NOTIFY_SOCKET. Without one these do nothing. */
#pragma once

#include "base/problems.h"

void hg_notify_reloading(void);
/* After the start and after each reload. The first problem, if there is one, stays in `systemctl status`
 * until the next reload. */
void hg_notify_ready(size_t rule_count, const struct hg_problems *problems);
void hg_notify_stopping(void);
