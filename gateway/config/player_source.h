/* What `source = player` needs of the machine. */
#pragma once

#include "gateway/config/backends.h"

/* Reports what is missing, and logs which players the option cannot serve. May wait for DNS. */
void hg_player_source_check(const struct hg_backend_set *backends, const struct hg_config *config,
			    struct hg_problems *problems);
