#pragma once

/* Writes a `register` record for each library that has registered images since the last call. */
void registrations_log(void);
