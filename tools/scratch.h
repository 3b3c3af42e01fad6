/* A private temporary folder. */
#pragma once

/* Its path under $TMPDIR or /tmp, or NULL. */
char *scratch_make(void);

/* Removes the folder with its content, and frees the path. Accepts NULL. */
void scratch_remove(char *folder);
