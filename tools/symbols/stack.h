/* Shows a logged stack, with the function, file and line of each frame. */
#pragma once

#include "tools/logs/json.h"

/* Adds the member "stack". */
void stack_add_json(struct record *record, const cJSON *stack);

/* Gives a name (see names.h) such as "launch (app.cu:12) < main (app+0x1234)", without the frames
 * of NVIDIA's runtime and of the C library. NULL if no frame is left, or `stack` is NULL. */
const char *stack_callers(const cJSON *stack);
