/* What the files of the local backend share. */
#pragma once

#include "storage/local.h"

NV_MUST_USE nv_status local_resolve(const char **path, const char *location, nv_error *err);

/* local_read.c: reads run on a few background threads, or on whoever awaits one that has not begun. */
typedef struct local_reader local_reader;
local_reader *local_reader_new(void);
void local_reader_free(local_reader *reader);
void local_reader_submit(local_reader *reader, storage_read *read);
NV_MUST_USE nv_status local_reader_await(local_reader *reader, storage_read *read, nv_error *err);

/* local_write.c */
NV_MUST_USE nv_status local_create(storage *store, storage_writer **out, const char *location, nv_error *err);
NV_MUST_USE nv_status local_publish(storage *store, const char *location, nv_bytes content, bool replace,
                                    nv_error *err);
