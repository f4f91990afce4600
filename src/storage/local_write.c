#include "storage/local_internal.h"

#include "base/pages.h"
#include "base/random.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* Whole stretches of this size go straight to the device. The file must be synced anyway, and filling the page cache
 * with it costs more than the rest of a compaction, and evicts what queries are reading. */
enum { STAGE_SIZE = NV_HUGE_PAGE };

typedef struct {
    storage_writer base;
    char *location;
    const char *path; /* within `location` */
    int descriptor;
    bool direct;
    uint8_t *stage;
    size_t staged;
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

/* Whether the file system agreed. */
static bool set_direct(local_writer *writer, bool direct)
{
    if (writer->direct != direct && fcntl(writer->descriptor, F_SETFL, direct ? O_DIRECT : 0) == 0)
        writer->direct = direct;
    return writer->direct == direct;
}

/* Returns an errno value. Where a direct write is refused or cut short, the rest goes through the page cache. */
static int write_staged(local_writer *writer)
{
    set_direct(writer, writer->staged == STAGE_SIZE);
    for (size_t done = 0; done < writer->staged;) {
        ssize_t written = write(writer->descriptor, writer->stage + done, writer->staged - done);
        int code = written < 0 ? errno : 0;
        if (code != 0 && code != EINTR && !(code == EINVAL && writer->direct && set_direct(writer, false)))
            return code;
        done += (size_t)MAX(written, 0);
    }
    writer->staged = 0;
    return 0;
}

static nv_status writer_append(storage_writer *base, const nv_bytes *parts, size_t count, nv_error *err)
{
    local_writer *writer = (local_writer *)base;
    for (size_t i = 0; i < count; i++) {
        for (size_t done = 0; done < parts[i].size;) {
            size_t size = MIN(parts[i].size - done, STAGE_SIZE - writer->staged);
            memcpy(writer->stage + writer->staged, parts[i].data + done, size);
            done += size;
            writer->staged += size;
            int code = writer->staged == STAGE_SIZE ? write_staged(writer) : 0;
            if (code != 0)
                return nv_fail_errno(err, code, "cannot write %s", writer->location);
        }
    }
    return NV_OK;
}

static nv_status writer_finish(storage_writer *base, nv_error *err)
{
    local_writer *writer = (local_writer *)base;
    int code = write_staged(writer);
    if (code == 0 && fsync(writer->descriptor) != 0)
        code = errno;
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
    nv_pages_unmap(writer->stage, STAGE_SIZE);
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
    if (nv_pages_map(&writer->stage, STAGE_SIZE, err) != NV_OK) {
        writer_free(&writer->base);
        return nv_wrap(err, "cannot write %s", location);
    }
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
