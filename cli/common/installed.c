#include "cli/common/installed.h"

#include <errno.h>
#include <grp.h>
#include <libgen.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "cli/common/environment_file.h"
#include "gateway/services/control/socket.h"

static bool names_a_gateway(const struct hg_args *args)
{
	static const char *const flags[] = { "state-dir", "control", "backend", "set" };

	for (size_t i = 0; i < HG_COUNT(flags); i++)
		if (hg_args_get(args, flags[i]))
			return true;
	return false;
}

static bool has_own_gateway(const struct hg_config *defaults, enum hg_need need)
{
	if (need != HG_NEED_SOCKET)
		return defaults->state_dir && !access(defaults->state_dir, F_OK);

	char *socket = hg_control_path(defaults);
	bool found = socket && !access(socket, F_OK);

	free(socket);
	return found;
}

/* A folder that is yet to be made goes by the nearest one above it. */
static bool stat_nearest(const char *folder, struct stat *status)
{
	char *copy = hg_strdup(folder), *path = copy;
	bool found;

	while (!(found = !stat(path, status)) && strlen(path) > 1)
		path = dirname(path);
	free(copy);
	return found;
}

/* Root becomes the folder's owner, so that the service can read what this command writes, and a check finds
 * what the service would. */
static bool act_as_owner(const char *folder, struct hg_problems *problems)
{
	struct stat status;

	if (!folder || !stat_nearest(folder, &status) || status.st_uid == geteuid())
		return true;
	if (geteuid()) {
		hg_problem(
			problems,
			"%s is private to the hygate service; run this with sudo, or give --state-dir for a "
			"gateway of your own",
			folder);
		return false;
	}

	const struct passwd *user = getpwuid(status.st_uid);
	gid_t group = user ? user->pw_gid : status.st_gid;

	if (!(user ? initgroups(user->pw_name, group) : setgroups(0, NULL)) && !setgid(group) &&
	    !setuid(status.st_uid))
		return true;
	hg_problem(problems, "cannot become the owner of %s: %s", folder, strerror(errno));
	return false;
}

const char *hg_service_config_path(void)
{
	const char *given = getenv("HYGATE_SERVICE_CONFIG");

	return given ? given : "/etc/hygate/hygate.conf";
}

static bool is_service_config(const char *path)
{
	struct stat given, service;

	return !stat(path, &given) && !stat(hg_service_config_path(), &service) &&
	       given.st_dev == service.st_dev && given.st_ino == service.st_ino;
}

/* Only root may read the file, so this comes before act_as_owner(). */
static void take_service_environment(void)
{
	char *path = hg_path_beside(hg_service_config_path(), "environment");

	hg_environment_file_apply(path);
	free(path);
}

static bool read_service_config(enum hg_need need, struct hg_config *config, struct hg_problems *problems)
{
	const char *path = hg_service_config_path();

	if (!access(path, R_OK)) {
		hg_config_read(config, path, problems);
		if (need == HG_NEED_STATE)
			take_service_environment();
		return need != HG_NEED_STATE || act_as_owner(config->state_dir, problems);
	}
	/* Anyone may start a gateway of their own, but this user has none to talk to. */
	if (errno != EACCES || need != HG_NEED_SOCKET)
		return true;
	hg_problem(problems,
		   "you may not read %s; for the service, use sudo or join the group hygate; for another "
		   "gateway, give its --control, --state-dir or -c",
		   path);
	return false;
}

bool hg_read_chosen_config(const struct hg_args *args, enum hg_need need, struct hg_config *config,
			   struct hg_problems *problems)
{
	const char *path = hg_args_get(args, "config");

	if (path && need == HG_NEED_STATE && is_service_config(path))
		take_service_environment();
	if (path)
		hg_config_read(config, path, problems);
	else if (need != HG_NEED_NOTHING && !names_a_gateway(args) && !has_own_gateway(config, need))
		return read_service_config(need, config, problems);
	return true;
}
