#include "server/machine.h"

#include "base/bytes.h"
#include "base/log.h"

#include <errno.h>
#include <malloc.h>
#include <sys/resource.h>
#include <sys/un.h>
#include <unistd.h>
#include <uv.h>

enum { MOST_FILES_FOR_JOURNALS = 8192, MOST_OUTGOING_CONNECTIONS = 8192 };

/* The least memory.max of this process's version 2 cgroup and of those above it. libuv looks at
 * none of them before 1.45, and since then only at the first. */
static uint64_t cgroup_limit(void)
{
    g_autofree char *memberships = NULL;
    if (!g_file_get_contents("/proc/self/cgroup", &memberships, NULL, NULL))
        return UINT64_MAX;
    char *group = strstr(memberships, "0::/");
    if (!group)
        return UINT64_MAX;
    group = g_strdelimit(group + strlen("0::"), "\n", '\0');

    uint64_t least = UINT64_MAX;
    for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
        *end = '\0';
        g_autofree char *path = g_build_filename("/sys/fs/cgroup", group, "memory.max", NULL);
        g_autofree char *text = NULL;
        if (g_file_get_contents(path, &text, NULL, NULL) && g_ascii_isdigit(*text))
            least = MIN(least, g_ascii_strtoull(text, NULL, 10));
    }
    return least;
}

uint64_t hf_machine_memory_bytes(void)
{
    const uint64_t limits[] = {uv_get_total_memory(), uv_get_constrained_memory(), cgroup_limit()};
    uint64_t least = UINT64_MAX;
    for (size_t i = 0; i < G_N_ELEMENTS(limits); i++)
        if (limits[i] > 0) /* 0 means unknown. */
            least = MIN(least, limits[i]);
    return least;
}

void hf_machine_return_memory(void)
{
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}

size_t hf_machine_outgoing_connections(void)
{
    struct rlimit files = {0};
    (void)getrlimit(RLIMIT_NOFILE, &files);
    return CLAMP(files.rlim_cur / 8, 1, MOST_OUTGOING_CONNECTIONS);
}

size_t hf_machine_raise_file_limit(void)
{
    struct rlimit files = {0};
    (void)getrlimit(RLIMIT_NOFILE, &files);
    if (setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max}) == 0)
        files.rlim_cur = files.rlim_max;
    return files.rlim_cur;
}

size_t hf_machine_allow_connections(size_t wanted, size_t files_each)
{
    size_t files = hf_machine_raise_file_limit();
    size_t room =
        (files - MIN(files / 4, MOST_FILES_FOR_JOURNALS) - hf_machine_outgoing_connections()) /
        files_each;
    if (room >= wanted)
        return wanted;
    hf_log(HF_LOG_WARNING,
           "the limit of %zu open files leaves room for %zu connections, not %zu; "
           "raise it (ulimit -Hn, or LimitNOFILE under systemd) or lower max-connections",
           files, room, wanted);
    return room;
}

void hf_machine_notify_ready(void)
{
    static const char ready[] = "READY=1";
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    hf_bytes name = hf_text(g_getenv("NOTIFY_SOCKET"));
    if (name.size == 0 || name.size > sizeof address.sun_path)
        return;
    memcpy(address.sun_path, name.data, name.size);
    if (name.data[0] == '@') /* An abstract name. */
        address.sun_path[0] = '\0';
    int manager = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (manager < 0 || sendto(manager, ready, sizeof ready - 1, 0, (struct sockaddr *)&address,
                              (socklen_t)(offsetof(struct sockaddr_un, sun_path) + name.size)) < 0)
        hf_log(HF_LOG_WARNING, "cannot write to NOTIFY_SOCKET: %s", g_strerror(errno));
    if (manager >= 0)
        close(manager);
}
