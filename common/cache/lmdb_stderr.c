/* LMDB's stderr; see common/CMakeLists.txt. LMDB writes to it only when an assertion fails. */
#include <stdio.h>

FILE *lmdb_stderr;

__attribute__((constructor)) static void bind_stderr(void)
{
    lmdb_stderr = stderr;
}
