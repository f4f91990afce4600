#include "storage/local_internal.h"

#include "base/random.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

/* The device starts on each stretch of this size at once, so that little is left for the final sync. */
enum { WRITEBACK_STEP = 4 << 20, MAX_PARTS = 256 };

typedef struct {
    storage_writer base;
    char *location;
    const char *path; /* within `location` */
    int descriptor;
    int64_t size;
    int64_t written_back;
    bool finished;
} local_writer;

/* These two return an errno value. */
static int sync_parent(const char *path)
{
    g_autofree char *parent = g_path_get_dirname(path);
    int descriptor = open(parent, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor < 0)
        return errno;
    /* EINVAL: this file system has no such thing as syncing a folder. */
    int code = fsync(descriptor) != 0 && errno != EINVAL ? errno : 0;
    close(descriptor);
    return code;
}

static int make_parents(const char *path)
{
    g_autofree char *parent = g_path_get_dirname(path);
    int code = mkdir(parent, 0777) == 0 ? 0 : errno;
    if (code == ENOENT && strlen(parent) < strlen(path)) {
        code = make_parents(parent);
        if (code == 0)
            code = mkdir(parent, 0777) == 0 ? 0 : errno;
    }
    return code == 0 || code == EEXIST ? sync_parent(parent) : code;
}

static nv_status writer_append(storage_writer *base, const nv_bytes *parts, size_t count, nv_error *err)
{
    local_writer *writer = (local_writer *)base;
    size_t done = 0; /* bytes of parts[0] that are written */
    while (count > 0) {
        struct iovec vectors[MAX_PARTS];
        size_t used = 0;
        for (size_t total = 0; used < MIN(count, MAX_PARTS) && total < WRITEBACK_STEP; used++) {
            size_t skip = used == 0 ? done : 0;
            vectors[used] = (struct iovec){skip ? (void *)(parts[used].data + skip) : (void *)parts[used].data,
                                           parts[used].size - skip};
            total += vectors[used].iov_len;
        }
        ssize_t written = writev(writer->descriptor, vectors, (int)used);
        if (written < 0 && errno == EINTR)
            continue;
        if (written < 0)
            return nv_fail_errno(err, errno, "cannot write %s", writer->location);
        writer->size += written;
        for (done += (size_t)written; count > 0 && done >= parts->size; parts++, count--)
            done -= parts->size;

        if (writer->size - writer->written_back >= WRITEBACK_STEP) {
            /* Only a hint: fsync reports what goes wrong. */
            (void)sync_file_range(writer->descriptor, writer->written_back, writer->size - writer->written_back,
                                  SYNC_FILE_RANGE_WRITE);
            writer->written_back = writer->size;
        }
    }
    return NV_OK;
}

static nv_status writer_finish(storage_writer *base, nv_error *err)
{
    local_writer *writer = (local_writer *)base;
    int code = fsync(writer->descriptor) == 0 ? 0 : errno;
    if (close(writer->descriptor) != 0 && code == 0)
        code = errno;
    writer->descriptor = -1;
    if (code == 0)
        code = sync_parent(writer->path);
    if (code != 0)
        return nv_fail_errno(err, code, "cannot write %s", writer->location);
    writer->finished = true;
    return NV_OK;
}

static void writer_free(storage_writer *base)
{
    local_writer *writer = (local_writer *)base;
    if (writer->descriptor >= 0)
        close(writer->descriptor);
    if (!writer->finished)
        unlink(writer->path);
    g_free(writer->location);
    g_free(writer);
}

nv_status local_create(storage *store G_GNUC_UNUSED, storage_writer **out, const char *location, nv_error *err)
{
    const int flags = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC;
    const char *path;
    NV_TRY(local_resolve(&path, location, err));
    int descriptor = open(path, flags, 0666);
    if (descriptor < 0 && errno == ENOENT) {
        int code = make_parents(path);
        if (code != 0)
            return nv_fail_errno(err, code, "cannot create the folder of %s", location);
        descriptor = open(path, flags, 0666);
    }
    if (descriptor < 0)
        return nv_fail_errno(err, errno, "cannot create %s", location);

    local_writer *writer = g_new(local_writer, 1);
    *writer = (local_writer){
        .base = {writer_append, writer_finish, writer_free},
        .location = g_strdup(location),
        .descriptor = descriptor,
    };
    writer->path = writer->location + (path - location);
    *out = &writer->base;
    return NV_OK;
}

/* Returns an errno value. Network file systems lack RENAME_NOREPLACE, but their hard links are atomic. */
static int rename_exclusively(const char *from, const char *to)
{
    if (renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE) == 0)
        return 0;
    if (errno != EINVAL && errno != ENOSYS)
        return errno;
    int code = link(from, to) == 0 ? 0 : errno;
    /* A link whose reply was lost is resent, and then fails because of its own success (C6). */
    struct stat status;
    if (code != 0 && (stat(from, &status) != 0 || status.st_nlink < 2))
        return code;
    unlink(from);
    return 0;
}

nv_status local_publish(storage *store, const char *location, nv_bytes content, bool replace, nv_error *err)
{
    const char *path;
    NV_TRY(local_resolve(&path, location, err));
    g_autofree char *draft = g_strdup_printf("%s.%s.tmp", path, nv_random_uuid().text);
    NV_TRY(storage_write_file(store, draft, content, err));

    int code = !replace ? rename_exclusively(draft, path) : rename(draft, path) == 0 ? 0 : errno;
    bool maybe_visible = code == 0 || code == EIO || code == ETIMEDOUT;
    if (code == 0)
        code = sync_parent(path);
    else
        unlink(draft);
    if (code == 0)
        return NV_OK;
    nv_error_set_errno(err, code, "cannot publish %s", location);
    if (maybe_visible)
        err->status = NV_OUTCOME_UNKNOWN;
    return nv_error_status(err);
}
