#include "gateway/service.h"

#include "gateway/services/bulletins.h"

/* The history uses the audit log when it opens, and the control socket uses the history. The upgrade stops
 * first, since one that is under way holds the admin thread up. */
static const struct hg_service *const services[] = {
	&hg_upgrade_service,  &hg_audit_service,    &hg_history_service,       &hg_alert_service,
	&hg_bulletin_service, &hg_ban_service,      &hg_effects_service,       &hg_control_service,
	&hg_fallback_service, &hg_presence_service, &hg_feed_service,          &hg_keylog_service,
	&hg_metrics_service,  &hg_command_service,  &hg_staff_command_service, &hg_mute_service,
	&hg_slow_service,     &hg_record_service,   &hg_stored_service,        &hg_trim_service,
	&hg_watchdog_service, &hg_lists_service,    &hg_fidelity_service,
};

_Static_assert(HG_COUNT(services) <= HG_MAX_SERVICES, "the gateway and each worker have a slot for each");

/* Runs the statement for each service that has the hook and a state. */
#define FOR_EACH(gateway, hook)                                                                              \
	for (size_t i = 0; i < HG_COUNT(services); i++)                                                      \
		if (services[i]->hook && (gateway)->services[i])

static size_t slot_of(const struct hg_service *service)
{
	size_t slot = 0;

	while (slot + 1 < HG_COUNT(services) && services[slot] != service)
		slot++;
	return slot;
}

void *hg_service_state(const struct hg_gateway *gateway, const struct hg_service *service)
{
	return gateway->services[slot_of(service)];
}

void *hg_service_part(const struct hg_worker *worker, const struct hg_service *service)
{
	return worker->services[slot_of(service)];
}

bool hg_services_open(struct hg_gateway *gateway, struct hg_error *err)
{
	for (size_t i = 0; i < HG_COUNT(services); i++) {
		if (services[i]->is_wanted && !services[i]->is_wanted(gateway->startup))
			continue;
		gateway->services[i] = services[i]->open ? services[i]->open(gateway, err) : gateway;
		if (!gateway->services[i])
			return false;
	}
	return true;
}

void hg_services_attach(struct hg_worker *worker)
{
	FOR_EACH(worker->gateway, attach)
		worker->services[i] = services[i]->attach(worker->gateway->services[i], worker);
}

void hg_services_start(struct hg_gateway *gateway)
{
	FOR_EACH(gateway, start)
		services[i]->start(gateway->services[i]);
}

void hg_services_reload(struct hg_gateway *gateway, struct hg_problems *problems)
{
	FOR_EACH(gateway, reload)
		services[i]->reload(gateway->services[i], &gateway->generation->config, problems);
}

void hg_services_incident(struct hg_worker *worker, struct hg_conn *conn, const char *why, bool by_rule)
{
	FOR_EACH(worker->gateway, incident)
		services[i]->incident(worker->services[i], conn, why, by_rule);
}

void hg_services_hand_over(struct hg_gateway *gateway, struct hg_handover *handover)
{
	FOR_EACH(gateway, hand_over)
		services[i]->hand_over(gateway->services[i], handover);
}

void hg_services_retire(struct hg_gateway *gateway)
{
	FOR_EACH(gateway, retire)
		services[i]->retire(gateway->services[i]);
}

void hg_services_stop(struct hg_gateway *gateway)
{
	FOR_EACH(gateway, stop)
		services[i]->stop(gateway->services[i]);
}

void hg_services_detach(struct hg_worker *worker)
{
	FOR_EACH(worker->gateway, detach)
		services[i]->detach(worker->services[i]);
}

void hg_services_close(struct hg_gateway *gateway)
{
	for (size_t i = HG_COUNT(services); i--;)
		if (services[i]->close && gateway->services[i])
			services[i]->close(gateway->services[i]);
}
