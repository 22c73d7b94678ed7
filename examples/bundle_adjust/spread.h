/* A scene's way from its file to the ranks, and back. */
#ifndef BUNDLE_ADJUST_SPREAD_H
#define BUNDLE_ADJUST_SPREAD_H

/* Frees what ranks_load() kept for writing. The rest of spread.c is declared in ranks.h. */
void spread_release(void);

#endif
