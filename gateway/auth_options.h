/* The auth client's options, as the configuration and the environment give them. */
#pragma once

#include "gateway/auth/credentials.h"
#include "gateway/config/config.h"

/* It borrows its texts. The tokens are those of HYTALE_SERVER_SESSION_TOKEN and HYTALE_SERVER_IDENTITY_TOKEN,
 * where an empty variable counts as none. */
struct hg_auth_options hg_auth_options_of(const struct hg_config *config);
