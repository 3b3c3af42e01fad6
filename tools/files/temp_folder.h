/* A private temporary folder. */
#pragma once

/* Makes one under $TMPDIR or /tmp, and gives its path; NULL on failure. */
char *temp_folder_make(void);

/* Removes the folder with its content, and frees the path. Accepts NULL. */
void temp_folder_remove(char *folder);
