/* Makes written files durable on a thread of its own, so that work goes on while the device catches up. */
#pragma once

#include "storage/storage.h"

typedef struct storage_finisher storage_finisher;

storage_finisher *storage_finisher_new(void);
/* Takes over the writer, to finish and free it. Where others are waiting, it does so at once. Thread-safe. */
void storage_finisher_add(storage_finisher *finisher, storage_writer *writer);
/* Waits for every file, and frees the finisher. Only NV_OK says that any of them is there and durable (C8). */
NV_MUST_USE nv_status storage_finisher_close(storage_finisher *finisher, nv_error *err);
