/* The service that keeps the network on server lists: it answers their queries, and sends the heartbeat. */
#pragma once

#include "net/net.h"

/* The hg_stray_fn of a worker. Its user is the worker's part of hg_lists_service. */
hg_stray_fn hg_lists_answer;
