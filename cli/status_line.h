/* One line of progress on standard error. It shows on a terminal alone, once a job has taken long.
 */
#ifndef KEEL_CLI_STATUS_LINE_H
#define KEEL_CLI_STATUS_LINE_H

#include <keel.h>

void status_line_show(const char *format, ...) KEEL_PRINTF(1);

/* Call this before printing anything else. */
void status_line_clear(void);

/* Options that show the reading of this file. */
keel_read_options showing_progress(const char *path);

#endif
