#include "gateway/service.h"

extern const struct hg_service hg_audit_service, hg_control_service, hg_feed_service, hg_leftovers_service,
	hg_metrics_service, hg_record_service, hg_trim_service, hg_watchdog_service;

const struct hg_service *const hg_services[] = {
	&hg_audit_service,     &hg_control_service,  &hg_feed_service,
	&hg_leftovers_service, &hg_metrics_service,  &hg_record_service,
	&hg_trim_service,      &hg_watchdog_service, NULL,
};
