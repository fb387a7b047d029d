/* The TLS key log, a service. Workers queue its lines, and a background writer appends them at once. */
#pragma once

#include "net/secrets.h"

/* For the nets of all workers, given the service's state. Secrets go nowhere while record.keylog is unset. */
struct hg_secrets hg_keylog_service_secrets(void *state);
