/* The JSON that commands print. It is built with the log's writer, common/log/record.h. */
#pragma once

#include "common/log/record.h"

#include <stdio.h>

/* Starts an object with the member "kind", unless that is NULL, and "schema". */
struct record json_output_begin(const char *kind);

/* Closes the object, prints it on standard output and releases it. */
void json_output_end(struct record *json);

/* Prints what has been built so far, so that a long output needs little memory. */
void json_output_flush(struct record *json, FILE *out);

/* Adds a string, or null for NULL. */
void json_output_nullable(struct record *json, const char *name, const char *value);

/* Adds a value that is JSON already. */
void json_output_raw(struct record *json, const char *name, const char *value);
