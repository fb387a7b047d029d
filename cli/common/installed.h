/* How a command that is not told which gateway is meant finds the system's service (docs/start/install.md).
 */
#pragma once

#include "cli/command.h"
#include "gateway/config/config.h"

/* What a command wants of a gateway. */
enum hg_need {
	HG_NEED_NOTHING, /* it is one itself, and never takes the service's configuration unasked */
	HG_NEED_SOCKET,
	HG_NEED_SCHEMAS,
	HG_NEED_STATE, /* the private files of the state folder */
};

/* It is empty if no service is to be looked for. */
const char *hg_service_config_path(void);

/* Reads the file of -c into a configuration that has only its defaults. Without -c it reads the service's,
 * unless a flag or the user's own state folder says that another gateway is meant. With the service's and
 * HG_NEED_STATE, root becomes the service's user for good. False if the service is closed to this user, which
 * is then the one problem. HG_NEED_STATE also sets the variables of the service's environment file if the
 * configuration is the service's, even by -c. */
bool hg_read_chosen_config(const struct hg_args *args, enum hg_need need, struct hg_config *config,
			   struct hg_problems *problems);
