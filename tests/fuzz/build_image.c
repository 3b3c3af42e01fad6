/* Writes the image that a case such as "sm_90a+compute_80" names to stdout, as a seed. */
#include "common/base/file.h"
#include "tests/unit/image_builder.h"

#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    struct buffer image = {0};
    int exit_code = 2;
    if (argc != 2 || !builder_add_case(&image, view_of_string(argv[1])))
        fprintf(stderr, "usage: %s CASE\n", argv[0]);
    else if (!file_write(STDOUT_FILENO, buffer_view(&image)))
        perror(argv[0]);
    else
        exit_code = 0;
    buffer_release(&image);
    return exit_code;
}
