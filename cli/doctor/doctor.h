/* The checks of `hygate doctor`. Each prints its lines as it goes, and none changes the gateway's state. */
#pragma once

#include "gateway/config/generation.h"

struct hg_doctor {
	const struct hg_config *config;
	bool prints_json;
	size_t lines, failures;
};

/* Prints one line. The text of a failure says what to do. It may hold foreign text, but no secret. */
void hg_doctor_report(struct hg_doctor *doctor, const char *check, bool ok, const char *format, ...)
	HG_PRINTF(4);

void hg_doctor_check_credentials(struct hg_doctor *doctor);
void hg_doctor_check_clock(struct hg_doctor *doctor);
void hg_doctor_check_backends(struct hg_doctor *doctor, const struct hg_catalog *catalog);
void hg_doctor_check_ports(struct hg_doctor *doctor);
/* UDP buffers, descriptors and the disk. */
void hg_doctor_check_machine(struct hg_doctor *doctor);
void hg_doctor_check_database(struct hg_doctor *doctor);
