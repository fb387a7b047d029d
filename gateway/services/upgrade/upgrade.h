/* Replacing the running program while players stay. The old process hands its sockets to a new one, keeps its
 * players, and exits after the last. The newest process holds a socket to each old one, over which it passes
 * on reloads, deadlines and the word to stop. Each process in between keeps a copy of that socket, so after a
 * crash it closes only for the latest survivor, which starts a replacement. */
#pragma once

#include "gateway/service.h"
#include "net/upgrade.h"

/* On the admin thread. Returns the new process's pid once that takes players, or 0 with problems. Unless
 * within_us is 0, the players who remain after that time are moved. */
pid_t hg_upgrade(struct hg_gateway *gateway, int64_t within_us, struct hg_problems *problems);
/* On the admin thread: whether a process that this one has replaced still runs. */
bool hg_upgrade_has_predecessors(const struct hg_gateway *gateway);

/* In a new process: the listeners' sockets, or an empty bundle if `inherited` is NULL. */
void hg_upgrade_take_bundle(struct hg_handover *inherited, struct hg_bundle *bundle);
