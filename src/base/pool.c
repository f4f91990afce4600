#include "base/pool.h"

#include <pthread.h>

typedef struct loop {
    struct loop *older;
    nv_pool_step step;
    void *context;
    size_t count;
    size_t width;
    size_t started;
    size_t running;
    unsigned depth; /* how many loops enclose this one */
    size_t failed_index;
    nv_status status;
    nv_error *err;
} loop;

struct nv_pool {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    loop *newest;
    bool stopping;
    unsigned worker_count;
    pthread_t *workers;
};

static _Thread_local unsigned current_depth;

static bool can_start(const loop *work)
{
    return work->started < work->count && work->running < work->width && work->status == NV_OK;
}

/* The outermost open loop of at least `min_depth`: coarse steps keep threads busy for longest. */
static loop *find_work(const nv_pool *pool, unsigned min_depth)
{
    loop *best = NULL;
    for (loop *work = pool->newest; work; work = work->older) {
        if (work->depth >= min_depth && can_start(work) && (!best || work->depth <= best->depth))
            best = work;
    }
    return best;
}

/* Called, and returns, with the lock held. */
static void run_step(nv_pool *pool, loop *work)
{
    size_t index = work->started++;
    unsigned outer_depth = current_depth;
    nv_error err;
    work->running++;
    pthread_mutex_unlock(&pool->lock);

    current_depth = work->depth + 1;
    nv_status status = work->step(work->context, index, &err);
    current_depth = outer_depth;

    pthread_mutex_lock(&pool->lock);
    if (status != NV_OK && (work->status == NV_OK || index < work->failed_index)) {
        work->status = status;
        work->failed_index = index;
        *work->err = err;
    }
    work->running--;
    if (work->running == 0 || work->running + 1 == work->width)
        pthread_cond_broadcast(&pool->changed);
}

static void *worker_main(void *argument)
{
    nv_pool *pool = argument;
    pthread_mutex_lock(&pool->lock);
    while (!pool->stopping) {
        loop *work = find_work(pool, 0);
        if (work)
            run_step(pool, work);
        else
            pthread_cond_wait(&pool->changed, &pool->lock);
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

nv_pool *nv_pool_new(unsigned threads)
{
    nv_pool *pool = g_new0(nv_pool, 1);
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->changed, NULL);
    pool->workers = g_new(pthread_t, threads);
    /* Where the system grants fewer threads than were asked for, the loops still finish. */
    while (pool->worker_count + 1 < threads &&
           pthread_create(&pool->workers[pool->worker_count], NULL, worker_main, pool) == 0)
        pool->worker_count++;
    return pool;
}

void nv_pool_free(nv_pool *pool)
{
    if (!pool)
        return;
    pthread_mutex_lock(&pool->lock);
    pool->stopping = true;
    pthread_cond_broadcast(&pool->changed);
    pthread_mutex_unlock(&pool->lock);
    for (unsigned i = 0; i < pool->worker_count; i++)
        pthread_join(pool->workers[i], NULL);
    pthread_cond_destroy(&pool->changed);
    pthread_mutex_destroy(&pool->lock);
    g_free(pool->workers);
    g_free(pool);
}

unsigned nv_pool_threads(const nv_pool *pool)
{
    return pool ? pool->worker_count + 1 : 1;
}

nv_status nv_pool_for_at_most(nv_pool *pool, size_t width, size_t count, nv_pool_step step, void *context,
                              nv_error *err)
{
    if (nv_pool_threads(pool) == 1 || count <= 1 || width <= 1) {
        for (size_t i = 0; i < count; i++)
            NV_TRY(step(context, i, err));
        return NV_OK;
    }

    loop own = {.step = step, .context = context, .count = count, .width = width, .depth = current_depth, .err = err};
    pthread_mutex_lock(&pool->lock);
    own.older = pool->newest;
    pool->newest = &own;
    pthread_cond_broadcast(&pool->changed);
    while (can_start(&own) || own.running > 0) {
        /* While it waits the caller helps only with deeper loops, whose steps are shorter than its own. */
        loop *work = can_start(&own) ? &own : find_work(pool, own.depth + 1);
        if (work)
            run_step(pool, work);
        else
            pthread_cond_wait(&pool->changed, &pool->lock);
    }
    loop **link = &pool->newest;
    while (*link != &own)
        link = &(*link)->older;
    *link = own.older;
    pthread_mutex_unlock(&pool->lock);
    return own.status;
}

nv_status nv_pool_for(nv_pool *pool, size_t count, nv_pool_step step, void *context, nv_error *err)
{
    return nv_pool_for_at_most(pool, SIZE_MAX, count, step, context, err);
}
