/* A command buffer: changes to a store, written down to be carried out later and in order. Any thread may
 * fill one. A command for an entity that is gone by then does nothing. */
#pragma once

#include "store/ecs/store.h"

enum { HG_COMMANDS_BYTES = 16 << 20, HG_SUBMITTED_BUFFERS = 1024 };

/* A buffer for another thread to fill and submit. Once opened, it may outlive the
 * store, but not the registry. */
struct hg_commands *hg_commands_open(struct hg_store *store);
/* From any thread. The commands are carried out at the store's next tick. False if the store is gone or too
 * many buffers wait; the caller then still has this one. */
bool hg_commands_submit(struct hg_commands *commands);
/* Gives the buffer up without carrying anything out. */
void hg_commands_release(struct hg_commands *commands);

/* As their namesakes in store.h. False, with nothing taken over, once the buffer is full. */
bool hg_commands_add(struct hg_commands *commands, struct hg_holder *holder, enum hg_reason reason);
bool hg_commands_remove(struct hg_commands *commands, struct hg_ref ref, enum hg_reason reason);
bool hg_commands_put(struct hg_commands *commands, struct hg_ref ref, int component, const void *value);
bool hg_commands_drop(struct hg_commands *commands, struct hg_ref ref, int component);
/* Calls `run` on the store's thread with `bytes` of zeroed memory, aligned for any type, which the caller
 * fills in before its next command. NULL once the buffer is full. */
typedef void hg_command_fn(struct hg_store *store, void *data);
void *hg_commands_run(struct hg_commands *commands, hg_command_fn *run, size_t bytes);
