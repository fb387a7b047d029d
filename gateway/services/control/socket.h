/* The control socket as a file: where it is, who may use it, and whether a gateway is behind it. Every error
 * names the path. */
#pragma once

#include <sys/un.h>

#include "base/error.h"
#include "gateway/config/config.h"

/* gateway.control, or the default in the state folder, or NULL if there is neither. The caller frees it. */
char *hg_control_path(const struct hg_config *config);
/* Fails if the path is too long for a socket. */
bool hg_control_address(const char *path, struct sockaddr_un *address, struct hg_error *err);
/* A listening socket for our user alone, or for the group too unless that is NULL. It replaces a stale
 * socket, and nothing else. -1 on failure. */
int hg_control_listen(const char *path, const char *group, struct hg_error *err);
/* Gives the same access to a socket that listens already. */
bool hg_control_regroup(int fd, const char *path, const char *group, struct hg_error *err);
