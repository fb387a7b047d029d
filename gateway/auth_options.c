#include "gateway/auth_options.h"

#include <stdlib.h>

static const char *variable(const char *name)
{
	const char *value = getenv(name);

	return value && value[0] ? value : NULL;
}

struct hg_auth_options hg_auth_options_of(const struct hg_config *config)
{
	return (struct hg_auth_options){
		.session_url = config->session_url,
		.oauth_url = config->oauth_url,
		.account_url = config->account_url,
		.state_dir = config->state_dir,
		.session_token = variable("HYTALE_SERVER_SESSION_TOKEN"),
		.identity_token = variable("HYTALE_SERVER_IDENTITY_TOKEN"),
	};
}
