#include "storage/finisher.h"

#include <pthread.h>

/* Each holds a descriptor and a buffer. */
enum { MOST_WAITING = 2 };

struct storage_finisher {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    storage_writer *waiting[MOST_WAITING];
    size_t waiting_count;
    bool closing;
    bool has_thread;
    pthread_t thread;
    nv_error failure; /* the first */
};

static void finish(storage_finisher *self, storage_writer *writer)
{
    nv_error err;
    nv_status status = storage_writer_finish(writer, &err);
    storage_writer_free(writer);
    pthread_mutex_lock(&self->lock);
    if (status != NV_OK && self->failure.status == NV_OK)
        self->failure = err;
    pthread_mutex_unlock(&self->lock);
}

static storage_writer *await_writer(storage_finisher *self)
{
    pthread_mutex_lock(&self->lock);
    while (self->waiting_count == 0 && !self->closing)
        pthread_cond_wait(&self->changed, &self->lock);
    storage_writer *writer = self->waiting_count > 0 ? self->waiting[--self->waiting_count] : NULL;
    pthread_mutex_unlock(&self->lock);
    return writer;
}

static void *finish_all(void *argument)
{
    for (storage_writer *writer = await_writer(argument); writer; writer = await_writer(argument))
        finish(argument, writer);
    return NULL;
}

storage_finisher *storage_finisher_new(void)
{
    storage_finisher *self = g_new0(storage_finisher, 1);
    pthread_mutex_init(&self->lock, NULL);
    pthread_cond_init(&self->changed, NULL);
    self->has_thread = pthread_create(&self->thread, NULL, finish_all, self) == 0;
    return self;
}

void storage_finisher_add(storage_finisher *finisher, storage_writer *writer)
{
    pthread_mutex_lock(&finisher->lock);
    bool queued = finisher->has_thread && finisher->waiting_count < MOST_WAITING;
    if (queued) {
        finisher->waiting[finisher->waiting_count++] = writer;
        pthread_cond_broadcast(&finisher->changed);
    }
    pthread_mutex_unlock(&finisher->lock);
    if (!queued)
        finish(finisher, writer);
}

nv_status storage_finisher_close(storage_finisher *finisher, nv_error *err)
{
    pthread_mutex_lock(&finisher->lock);
    finisher->closing = true;
    pthread_cond_broadcast(&finisher->changed);
    pthread_mutex_unlock(&finisher->lock);
    if (finisher->has_thread)
        pthread_join(finisher->thread, NULL);
    nv_status status = finisher->failure.status;
    if (status != NV_OK)
        *err = finisher->failure;
    pthread_cond_destroy(&finisher->changed);
    pthread_mutex_destroy(&finisher->lock);
    g_free(finisher);
    return status;
}
