/* An alert as JSON, with the keys of `ctl events`, and as a sentence. */
#pragma once

#include <jansson.h>

#include "base/buf.h"
#include "filters/chat.h"
#include "gateway/services/alerts/alerts.h"

json_t *hg_alert_json(const struct hg_alert *alert);
/* Stands for so many alerts that a full queue had no room for. */
json_t *hg_alert_lost(size_t count);
void hg_alert_hide_secrets(json_t *alert, const struct hg_chat_commands *commands);
/* A copy for those who may not see addresses. */
json_t *hg_alert_without_addresses(const json_t *alert);

enum hg_alert_style { HG_ALERT_PLAIN, HG_ALERT_MARKDOWN };

/* Appends one line of less than 1,900 bytes. In Markdown, all foreign text is inline code. */
void hg_alert_describe(struct hg_buf *out, const json_t *alert, enum hg_alert_style style);
