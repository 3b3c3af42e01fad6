/* Logs the images that programs register with a shared CUDA runtime, used or not. */
#pragma once

/* Writes a `register` record for each shared object that registered images since the last call. */
void registrations_log(void);
