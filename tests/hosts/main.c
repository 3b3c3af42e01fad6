#include "tests/hosts/script.h"

int main(int argc, char **argv)
{
    script_main(argv + 1, (size_t)argc - 1);
    return 0;
}
