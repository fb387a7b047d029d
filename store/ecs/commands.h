/* A command buffer: changes to a store, written down to be carried out later and in order. Any thread may
 * take and fill one. A command for an entity that is gone by then does nothing. */
#pragma once

#include "store/ecs/store.h"

enum { HG_COMMANDS_BYTES = 16 << 20, HG_SUBMITTED_BUFFERS = 1024 };

/* From the registry's pool. */
struct hg_commands *hg_commands_take(struct hg_registry *registry);
/* Back to it, without carrying anything out. */
void hg_commands_release(struct hg_commands *commands);
/* From any thread, while the store lives: they are carried out at its next tick. False if too many wait; the
 * caller then still has them. */
bool hg_commands_submit(struct hg_commands *commands, struct hg_store *store);

/* As their namesakes in store.h. False, with nothing taken over, once the buffer is full. */
bool hg_commands_add(struct hg_commands *commands, struct hg_holder *holder, enum hg_reason reason);
bool hg_commands_remove(struct hg_commands *commands, struct hg_ref ref, enum hg_reason reason);
bool hg_commands_put(struct hg_commands *commands, struct hg_ref ref, int component, const void *value);
bool hg_commands_drop(struct hg_commands *commands, struct hg_ref ref, int component);
