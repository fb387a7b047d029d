#include "game/profile.h"

#include <openssl/sha.h>
#include <stdio.h>

void hg_game_profile_init(struct hg_game_profile *profile, const char *name)
{
	uint8_t digest[SHA256_DIGEST_LENGTH];

	snprintf(profile->name, sizeof profile->name, "%s", name);
	memcpy(profile->uuid, SHA256((const uint8_t *)name, strlen(name), digest), sizeof profile->uuid);
}
