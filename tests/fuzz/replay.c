/* Runs a fuzz target once on each file that is named, with no need for libFuzzer. */
#include "common/base/file.h"
#include "tests/fuzz/fuzz.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    MAX_INPUT_BYTES = 64 << 20
};

static bool replay(const char *path)
{
    struct buffer content = {0};
    bool was_read = file_read(path, MAX_INPUT_BYTES, &content);
    if (was_read) {
        /* A block of the exact size, so that AddressSanitizer sees a read past the end. */
        uint8_t *input = malloc(content.size ? content.size : 1);
        FUZZ_REQUIRE(input);
        memcpy(input, buffer_string(&content), content.size);
        fprintf(stderr, "%s\n", path);
        LLVMFuzzerTestOneInput(input, content.size);
        free(input);
    } else {
        perror(path);
    }
    buffer_release(&content);
    return was_read;
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        fprintf(stderr, "usage: %s INPUT...\n", argv[0]);
        return 2;
    }
    for (int i = 1; i < argc; i++)
        if (!replay(argv[i]))
            return 2;
    return 0;
}
