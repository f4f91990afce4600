package neve.history;

/** The worst that happened to the table during a run of neve. */
enum Rivalry {
    NONE,
    /** Rows were added, updated or deleted, and every data file stayed. */
    ROW_CHANGES,
    ANYTHING
}
