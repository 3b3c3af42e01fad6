/* Each build of the stand-in has its own time, as each of NVIDIA's has. */
#include "tests/fake/driver.h"

#ifndef BUILD_TIME
#define BUILD_TIME "Jul  7 202612:14:08"
#endif

const char driver_build_time[] = BUILD_TIME;
