/* Carries out what filters do to players (filters/moderation/moderation.h): strikes, mutes, bans and alerts.
 */
#pragma once

#include "filters/moderation/moderation.h"
#include "gateway/worker.h"

/* On the admin thread, for an account that may be offline: adds strikes, and runs the `after` steps of the
 * rules in force. Returns the bits of the effects, 1 << HG_EFFECT_STRIKE among them, or 0 if no strike could
 * be added. hg_database_save() tells whether they are saved. */
unsigned hg_effects_strike(struct hg_gateway *gateway, const uint8_t uuid[HG_UUID_BYTES], const char *name,
			   unsigned count, const struct hg_cause *cause);
/* From any thread: the account's strikes of the last day. */
unsigned hg_effects_recent_strikes(struct hg_gateway *gateway, const uint8_t uuid[HG_UUID_BYTES]);
/* Deletes the strikes of the account with this uuid. */
void hg_effects_forget(struct hg_gateway *gateway, const char *uuid);
