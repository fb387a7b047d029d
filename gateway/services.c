#include "gateway/service.h"

#define SERVICE(name) extern const struct hg_service hg_##name##_service;
#include "services.inc"
#undef SERVICE

const struct hg_service *const hg_services[] = {
#define SERVICE(name) &hg_##name##_service,
#include "services.inc"
#undef SERVICE
	NULL,
};
