#include "gateway/services/control/socket.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/text.h"

char *hg_control_path(const struct hg_config *config)
{
	if (config->control)
		return hg_strdup(config->control);
	return config->state_dir ? hg_format("%s/control.sock", config->state_dir) : NULL;
}

bool hg_control_address(const char *path, struct sockaddr_un *address, struct hg_error *err)
{
	*address = (struct sockaddr_un){ .sun_family = AF_UNIX };
	if (strlen(path) >= sizeof address->sun_path)
		return hg_fail(err,
			       "%s is too long for a socket's path, which has %zu bytes at most; give a "
			       "shorter --control",
			       path, sizeof address->sun_path - 1);
	memcpy(address->sun_path, path, strlen(path));
	return true;
}

static bool find_group(const char *name, gid_t *id, struct hg_error *err)
{
	const struct group *group = getgrnam(name);
	int64_t number = group ? group->gr_gid : 0;

	if (!group && !hg_text_to_int(name, 0, UINT32_MAX - 1, &number))
		return hg_fail(err, "gateway.control_group: there is no group \"%s\"", name);
	*id = (gid_t)number;
	return true;
}

static int new_socket(void)
{
	return socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

static bool clear_path(const struct sockaddr_un *address, struct hg_error *err)
{
	const char *path = address->sun_path;
	struct stat file;

	if (lstat(path, &file))
		return true;
	if (!S_ISSOCK(file.st_mode))
		return hg_fail(err, "%s exists and is no socket; move it away, or give another --control",
			       path);

	int probe = new_socket();
	int failure =
		probe < 0 || connect(probe, (const struct sockaddr *)address, sizeof *address) ? errno : 0;

	if (probe >= 0)
		close(probe);
	if (!failure || failure == EAGAIN)
		return hg_fail(err,
			       "another gateway is using the control socket %s; stop it, or give another "
			       "--control",
			       path);
	if (failure == ECONNREFUSED)
		failure = unlink(path) ? errno : 0;
	return !failure || hg_fail(err, "cannot replace the socket %s: %s", path, strerror(failure));
}

/* Nobody can connect before listen(), and by then the group and the mode are final. */
static bool open_up(int fd, const char *path, const char *group, gid_t group_id, struct hg_error *err)
{
	if (group && lchown(path, (uid_t)-1, group_id))
		return hg_fail(err, "cannot give %s to the group %s: %s; is the gateway's user a member?",
			       path, group, strerror(errno));
	if (fchmodat(AT_FDCWD, path, group ? 0660 : 0600, AT_SYMLINK_NOFOLLOW) || listen(fd, SOMAXCONN))
		return hg_fail(err, "cannot listen on %s: %s", path, strerror(errno));
	return true;
}

bool hg_control_regroup(int fd, const char *path, const char *group, struct hg_error *err)
{
	gid_t group_id = 0;

	return (!group || find_group(group, &group_id, err)) && open_up(fd, path, group, group_id, err);
}

int hg_control_listen(const char *path, const char *group, struct hg_error *err)
{
	struct sockaddr_un address;
	gid_t group_id = 0;

	if (!hg_control_address(path, &address, err) || (group && !find_group(group, &group_id, err)) ||
	    !clear_path(&address, err))
		return -1;

	int fd = new_socket();

	/* The file is born with the descriptor's mode, less the umask. */
	if (fd < 0 || fchmod(fd, 0600) || bind(fd, (const struct sockaddr *)&address, sizeof address))
		hg_error_set(err, "cannot make the control socket %s: %s", path, strerror(errno));
	else if (open_up(fd, path, group, group_id, err))
		return fd;
	else
		unlink(path);
	if (fd >= 0)
		close(fd);
	return -1;
}
