#include "cli/cli.h"

int main(int argc, char **argv)
{
    return argc > 0 ? hf_cli_main(argv) : 1;
}
