/* A library for LD_PRELOAD that pauses a program, or makes it fail, at chosen file operations.
 *
 *   SHIM_CALLS   any of: create read write sync remove
 *   SHIM_PATH    a pattern for fnmatch(3), matched against the whole path
 *   SHIM_ERRNO   matching calls fail with this number; or
 *   SHIM_SOCKET  matching calls send "CALL PATH" to this descriptor and wait for a byte in reply; or
 *   SHIM_STDIO   they print "shim: CALL PATH" on standard error and wait for a byte on standard input, for tests in
 *                Java, which cannot pass a descriptor on
 *
 * The functions get their libc names by assembler label, so that the headers' own declarations, fortified
 * wrappers and large-file redirections do not get in the way.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

static int number_from(const char *variable)
{
    const char *text = getenv(variable);
    return text ? (int)strtol(text, NULL, 10) : -1;
}

/* Once the test has closed its end, nothing waits any more. */
static void wait_for_test(const char *call, const char *path)
{
    static pthread_mutex_t one_at_a_time = PTHREAD_MUTEX_INITIALIZER;
    int test = number_from("SHIM_SOCKET");
    char message[PATH_MAX + 16];
    char reply;

    (void)snprintf(message, sizeof message, "%s %s", call, path);
    pthread_mutex_lock(&one_at_a_time);
    bool told = getenv("SHIM_STDIO") ? dprintf(STDERR_FILENO, "shim: %s\n", message) > 0
                                     : test >= 0 && send(test, message, strlen(message), MSG_NOSIGNAL) > 0;
    if (told)
        // NOLINTNEXTLINE(clang-analyzer-unix.BlockInCriticalSection): the other threads are meant to wait too.
        while (read(test >= 0 ? test : STDIN_FILENO, &reply, 1) < 0 && errno == EINTR)
            continue;
    pthread_mutex_unlock(&one_at_a_time);
}

/* Returns false, with errno set, if the call must fail. */
static bool allow_path(const char *call, const char *path)
{
    const char *calls = getenv("SHIM_CALLS");
    const char *pattern = getenv("SHIM_PATH");
    if (!calls || !pattern || !strstr(calls, call) || fnmatch(pattern, path, 0) != 0)
        return true;

    int failure = number_from("SHIM_ERRNO");
    if (failure > 0) {
        errno = failure;
        return false;
    }
    wait_for_test(call, path);
    return true;
}

static bool allow_descriptor(const char *call, int descriptor)
{
    char link[32];
    char path[PATH_MAX] = {0};

    (void)snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    return readlink(link, path, sizeof path - 1) < 0 || allow_path(call, path);
}

static int open_if_allowed(int folder, const char *path, int flags, va_list rest)
{
    int (*real)(int, const char *, int, ...) = dlsym(RTLD_NEXT, "openat64");
    bool creates = (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE;
    mode_t mode = creates ? va_arg(rest, mode_t) : 0;

    return allow_path(creates ? "create" : "read", path) ? real(folder, path, flags, mode) : -1;
}

#define INTERCEPT_OPEN(name, folder, ...)                            \
    int shim_##name(__VA_ARGS__, int flags, ...) __asm__(#name);     \
    int shim_##name(__VA_ARGS__, int flags, ...)                     \
    {                                                                \
        va_list rest;                                                \
        va_start(rest, flags);                                       \
        int descriptor = open_if_allowed(folder, path, flags, rest); \
        va_end(rest);                                                \
        return descriptor;                                           \
    }

INTERCEPT_OPEN(open, AT_FDCWD, const char *path)
INTERCEPT_OPEN(open64, AT_FDCWD, const char *path)
INTERCEPT_OPEN(openat, folder, int folder, const char *path)
INTERCEPT_OPEN(openat64, folder, int folder, const char *path)

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and parameter lists.
#define INTERCEPT(type, name, parameters, arguments, allowed) \
    type shim_##name parameters __asm__(#name);               \
    type shim_##name parameters                               \
    {                                                         \
        type(*real) parameters = dlsym(RTLD_NEXT, #name);     \
        return (allowed) ? real arguments : -1;               \
    }
// NOLINTEND(bugprone-macro-parentheses)

#define INTERCEPT_WRITE(name, parameters, arguments) \
    INTERCEPT(ssize_t, name, parameters, arguments, allow_descriptor("write", to))

INTERCEPT_WRITE(write, (int to, const void *data, size_t size), (to, data, size))
INTERCEPT_WRITE(writev, (int to, const struct iovec *parts, int count), (to, parts, count))
INTERCEPT_WRITE(pwrite, (int to, const void *data, size_t size, off_t at), (to, data, size, at))
INTERCEPT_WRITE(pwrite64, (int to, const void *data, size_t size, off64_t at), (to, data, size, at))
INTERCEPT_WRITE(pwritev, (int to, const struct iovec *parts, int count, off_t at), (to, parts, count, at))
INTERCEPT_WRITE(pwritev64, (int to, const struct iovec *parts, int count, off64_t at), (to, parts, count, at))
INTERCEPT_WRITE(copy_file_range, (int from, off64_t *from_at, int to, off64_t *at, size_t size, unsigned flags),
                (from, from_at, to, at, size, flags))

INTERCEPT(int, fsync, (int descriptor), (descriptor), allow_descriptor("sync", descriptor))
INTERCEPT(int, fdatasync, (int descriptor), (descriptor), allow_descriptor("sync", descriptor))
INTERCEPT(int, unlink, (const char *path), (path), allow_path("remove", path))
INTERCEPT(int, unlinkat, (int folder, const char *path, int flags), (folder, path, flags), allow_path("remove", path))
