#include "storage/local_internal.h"

#include "storage/location.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

enum { MAX_THREADS = 8 };
enum { READ_QUEUED, READ_RUNNING, READ_DONE };

/* A read from the page cache is a copy, and is cheapest on the thread that will use the bytes. So the background
 * threads sleep until a read has had to wait for the device, and go back to sleep when reads stop waiting. */
struct local_reader {
    pthread_mutex_t lock;
    pthread_cond_t queued;
    pthread_cond_t finished;
    storage_read *first;
    storage_read **last;
    unsigned read_ahead; /* how many more reads the background threads may take */
    bool stopping;
    unsigned thread_count;
    pthread_t threads[MAX_THREADS];
};

/* Returns an errno value. */
static int read_range(int descriptor, storage_read *read, bool *waited)
{
    struct stat status;
    if (fstat(descriptor, &status) != 0)
        return errno;
    if (!S_ISREG(status.st_mode))
        return S_ISDIR(status.st_mode) ? EISDIR : ESPIPE;
    read->file_size = status.st_size;
    size_t wanted = read->offset < status.st_size ? MIN(read->length, (size_t)(status.st_size - read->offset)) : 0;

    ssize_t cached = preadv2(descriptor, &(struct iovec){read->into, wanted}, 1, read->offset, RWF_NOWAIT);
    read->received = (size_t)MAX(cached, 0);
    *waited = read->received < wanted;
    while (read->received < wanted) {
        ssize_t count = pread(descriptor, read->into + read->received, wanted - read->received,
                              read->offset + (int64_t)read->received);
        if (count == 0)
            break;
        if (count < 0 && errno != EINTR)
            return errno;
        read->received += (size_t)MAX(count, 0);
    }
    return 0;
}

static void *reader_main(void *argument);

/* Takes the read at `link` off the queue and does it. Called, and returns, with the lock held. */
static void perform(local_reader *reader, storage_read **link)
{
    storage_read *read = *link;
    *link = read->pending.next;
    if (!*link)
        reader->last = link;
    read->pending.state = READ_RUNNING;
    pthread_mutex_unlock(&reader->lock);

    bool waited = false;
    const char *path = location_local_path(read->location);
    /* Without O_NONBLOCK, opening a named pipe would wait for ever. */
    int descriptor = path ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    read->pending.error_code = descriptor < 0 ? errno : read_range(descriptor, read, &waited);
    if (descriptor >= 0)
        close(descriptor);

    pthread_mutex_lock(&reader->lock);
    read->pending.state = READ_DONE;
    pthread_cond_broadcast(&reader->finished);
    if (waited && !reader->stopping) {
        reader->read_ahead = 8 * MAX_THREADS;
        while (reader->first && reader->thread_count < MAX_THREADS &&
               pthread_create(&reader->threads[reader->thread_count], NULL, reader_main, reader) == 0)
            reader->thread_count++;
        if (reader->first)
            pthread_cond_broadcast(&reader->queued);
    }
}

static void *reader_main(void *argument)
{
    local_reader *reader = argument;
    pthread_mutex_lock(&reader->lock);
    while (!reader->stopping) {
        if (reader->first && reader->read_ahead > 0) {
            reader->read_ahead--;
            perform(reader, &reader->first);
        } else {
            pthread_cond_wait(&reader->queued, &reader->lock);
        }
    }
    pthread_mutex_unlock(&reader->lock);
    return NULL;
}

local_reader *local_reader_new(void)
{
    local_reader *reader = g_new0(local_reader, 1);
    pthread_mutex_init(&reader->lock, NULL);
    pthread_cond_init(&reader->queued, NULL);
    pthread_cond_init(&reader->finished, NULL);
    reader->last = &reader->first;
    return reader;
}

void local_reader_free(local_reader *reader)
{
    pthread_mutex_lock(&reader->lock);
    reader->stopping = true;
    pthread_cond_broadcast(&reader->queued);
    pthread_mutex_unlock(&reader->lock);
    for (unsigned i = 0; i < reader->thread_count; i++)
        pthread_join(reader->threads[i], NULL);
    pthread_cond_destroy(&reader->finished);
    pthread_cond_destroy(&reader->queued);
    pthread_mutex_destroy(&reader->lock);
    g_free(reader);
}

void local_reader_submit(local_reader *reader, storage_read *read)
{
    read->received = 0;
    read->pending.next = NULL;
    read->pending.state = READ_QUEUED;
    pthread_mutex_lock(&reader->lock);
    *reader->last = read;
    reader->last = &read->pending.next;
    if (reader->read_ahead > 0)
        pthread_cond_signal(&reader->queued);
    pthread_mutex_unlock(&reader->lock);
}

nv_status local_reader_await(local_reader *reader, storage_read *read, nv_error *err)
{
    pthread_mutex_lock(&reader->lock);
    if (read->pending.state == READ_QUEUED) {
        storage_read **link = &reader->first;
        while (*link != read)
            link = &(*link)->pending.next;
        perform(reader, link);
    }
    while (read->pending.state != READ_DONE)
        pthread_cond_wait(&reader->finished, &reader->lock);
    pthread_mutex_unlock(&reader->lock);

    const char *path;
    NV_TRY(local_resolve(&path, read->location, err));
    if (read->pending.error_code)
        return nv_fail_errno(err, read->pending.error_code, "cannot read %s", read->location);
    return NV_OK;
}
