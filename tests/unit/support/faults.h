/* A clock, a storage and a catalog that do as a test tells them. */
#pragma once

#include "catalog/catalog.h"

/* Starts at the real time, and moves only when it is slept on or `now_ms` is changed. */
typedef struct {
    nv_clock base;
    int64_t now_ms;
} fake_clock;

fake_clock fake_clock_new(void);

/* Each pattern is NULL, or matches whole locations with `*` and `?`. */
typedef struct {
    storage base;
    storage *inner;
    const char *fail_reads;
    const char *fail_creates;
    const char *fail_removes;
    const char *omit_from_listing;
    const char *fail_listing_at;
    void (*after_listing)(void *context); /* runs once */
    void *context;
} faulty_storage;

/* `inner` stays the caller's, and the result needs no freeing. */
faulty_storage faulty_storage_over(storage *inner);

typedef enum {
    FAULT_NONE,
    FAULT_REJECT,       /* a definite error */
    FAULT_LOSE_REPLY,   /* the commit lands; its outcome is unknown */
    FAULT_RESEND,       /* it lands, and is answered with the conflict of a second copy */
    FAULT_LOSE_REQUEST, /* it does not land; its outcome is unknown */
} commit_fault;

/* It passes for a remote catalog, whose commits may land late. */
typedef struct {
    catalog base;
    catalog *inner;
    int commits; /* that were sent */
    commit_fault fault;
    bool down_after_commit; /* loads fail once a commit has been sent */
    /* Runs just before each of the first `races` commits, as another writer. */
    void (*rival)(void *context);
    void *context;
    int races;
} faulty_catalog;

faulty_catalog faulty_catalog_over(catalog *inner);
