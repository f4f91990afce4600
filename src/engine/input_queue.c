#include "engine/input_queue.h"

/* A batch is small enough to still be in the processor's cache when its columns are worked on. */
enum { BATCH_BYTES = 4 << 20, BATCH_FILES = 256, LARGEST_WHOLE_FILE = 16 << 20, FOOTER_BYTES_PER_COLUMN = 512 };

static void close_files(input_batch *batch)
{
    for (size_t i = 0; i < batch->count; i++)
        input_file_close(&batch->files[i]);
    g_clear_pointer(&batch->files, g_free);
    batch->count = 0;
}

void input_queue_close(input_queue *queue)
{
    close_files(&queue->current);
    close_files(&queue->next);
    nv_buffer_free(&queue->current.bytes);
    nv_buffer_free(&queue->next.bytes);
}

static nv_status submit_next(input_queue *queue, nv_error *err)
{
    const rewrite_input *inputs = queue->task->source.inputs + queue->submitted;
    size_t available = MIN(queue->task->source.input_count - queue->submitted, BATCH_FILES);
    size_t whole_limit = MIN(queue->environment->memory / 16, LARGEST_WHOLE_FILE);
    size_t wanted = MIN(whole_limit, BATCH_BYTES);
    size_t count = 0;
    size_t room = 0;
    for (size_t weight = 0; count < available; count++) {
        weight += MIN((size_t)MAX(inputs[count].file_size, 0), wanted) +
                  FOOTER_BYTES_PER_COLUMN * queue->layout->schema.column_count;
        if (count > 0 && weight > wanted)
            break;
        room += input_file_first_read(&inputs[count], whole_limit) + NV_BUFFER_SLACK;
    }
    if (count == 0)
        return NV_OK;

    input_batch *batch = &queue->next;
    batch->bytes.budget = queue->environment->runtime->budget;
    if (room > batch->bytes.capacity)
        nv_buffer_free(&batch->bytes);
    NV_TRY(nv_buffer_reserve(&batch->bytes, room + room / 16 * (room > batch->bytes.capacity), err));
    batch->files = g_new(input_file, count);
    for (uint8_t *at = batch->bytes.data; batch->count < count; batch->count++) {
        size_t length = input_file_first_read(&inputs[batch->count], whole_limit);
        input_file_begin(&batch->files[batch->count], &inputs[batch->count], at, length, queue->environment);
        at += length + NV_BUFFER_SLACK;
    }
    queue->submitted += count;
    return NV_OK;
}

static nv_status open_step(void *context, size_t index, nv_error *err)
{
    const input_queue *queue = context;
    NV_TRY(nv_runtime_check(queue->environment->runtime, err));
    return input_file_open(&queue->current.files[index], queue->layout, err);
}

nv_status input_queue_advance(input_queue *queue, nv_error *err)
{
    if (queue->submitted == 0)
        NV_TRY(submit_next(queue, err));
    close_files(&queue->current);
    input_batch spent = queue->current;
    queue->current = queue->next;
    queue->next = spent;
    NV_TRY(submit_next(queue, err));
    return nv_pool_for(queue->environment->runtime->pool, queue->current.count, open_step, queue, err);
}
