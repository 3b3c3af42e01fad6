#include "common/base/config_typos.h"
#include "common/base/suggestion.h"
#include "tools/commands.h"
#include "tools/manual.h"
#include "tools/scan_command.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

static int cmd_help(int argc, char **argv);

static const struct command commands[] = {
    {"run", cmd_run, "[OPTION...] [--] PROGRAM [ARGUMENT...]",
     "Run a program under jitlens, and print a summary on stderr",
     "  -q, --quiet      Print no summary\n"
     "  --fail-on LIST   Exit with 1 if the program succeeds but met one of these; see report\n"
     "  --mode MODE      cache, readonly, observe (record only) or off\n"
     "  --SETTING VALUE  Any setting of 'jitlens config': --log-dir sets JITLENS_LOG_DIR\n\n"
     "Exits as the program did; with 127 if it was not found, 126 if it could not be executed.\n",
     "run python train.py\n"
     "run --mode observe --log-dir logs -- ./simulate\n"
     "run --fail-on ptx_jit,no_binary -- ctest\n"},
    {"config", cmd_config, "[--json]", "Show each setting with its value and origin",
     "  --json  Print JSON, with the meaning of each setting\n", "config\n"},
    {"cache", cmd_cache, "ACTION [OPTION...]", "Show, check, trim or ship the cache",
     "  stats    entries, their size, hits, misses, their reasons and time saved\n"
     "  list     the results, most recently used first; --all adds bookkeeping\n"
     "  verify   check everything and set damage aside; exits with 1 if there was any\n"
     "  trim     remove entries past --size SIZE (default JITLENS_MAX_SIZE), unused for\n"
     "           --older-than TIME, or made by --compiler NAME; --dry-run only counts\n"
     "  clear    remove all entries and statistics; safe while programs run\n"
     "  export   write a seed for JITLENS_SEEDS: of the whole store, or of what was used by\n"
     "           --last-run, by --run ID, or by the processes of --logs DIR;\n"
     "           --with-inputs adds source and PTX, for 'jitlens warm' to replay\n"
     "  import   check the entries of seeds, and add them to the store\n\n"
     "The first four take --json.\n",
     "cache stats\n"
     "cache trim --older-than 30d\n"
     "cache export --last-run job.seed\n"},
    {"report", cmd_report, "[OPTION...] [LOG_DIR | FILE]...",
     "Report on the latest run, or on the given logs",
     "  --json           List every event, as JSON\n"
     "  --findings       Explain every finding, with its evidence and remedy\n"
     "  --html FILE      Write one self-contained page\n"
     "  --trace FILE     Write a timeline for Perfetto; - is standard output\n"
     "  --fail-on LIST   Exit with 1 on any of ptx_jit, no_binary, jit_failed, unknown,\n"
     "                   miss, bypass, error\n"
     "  --run ID         Only the processes of this run\n"
     "  --all            Every run in the log folder\n\n"
     "Filters. A NAME is a part of a name, or a shell pattern for all of it.\n"
     "  --rank LIST, --pid LIST, --host NAME   Processes; a list is such as 0,4-7\n"
     "  --library NAME, --kernel NAME          Events, by owner and by kernel or program\n"
     "  --kind LIST      register, load, compile, link\n"
     "  --verdict LIST   sass, ptx_jit, no_binary, jit_failed, unknown\n"
     "  --cache LIST     hit, miss, bypass, none\n"
     "  --min-time TIME  Events that took at least this long, such as 50ms\n",
     "report --findings\n"
     "report --html run.html\n"
     "report --json --rank 0 --library cufft /shared/logs\n"},
    {"inspect", cmd_inspect, "[OPTION...] PATH...",
     "Tell which GPUs the code in files runs on, without running it",
     "A PATH is a program, library, object, archive, wheel, fatbin, cubin, PTX or folder.\n\n"
     "  --arch LIST       GPUs, such as sm_90, 9.0 or 80,90; default: this machine's\n"
     "  --driver VERSION  Its CUDA version, such as 13.0, or its own, such as 580.65\n"
     "  --fail-on LIST    Exit with 1 on any of ptx_jit, no_binary, jit_failed, unknown,\n"
     "                    no_code (none was found) and missing (a needed library)\n"
     "  --sizes           Show the bytes of each architecture for each file\n"
     "  --kernels         List the kernels\n"
     "  --json            List every image and entry, as JSON\n" SCAN_COMMAND_HELP,
     "inspect ./simulate\n"
     "inspect --arch 80,90,120 --fail-on no_binary,unknown,no_code dist/k.whl\n"},
    {"extract", cmd_extract, "[OPTION...] PATH... -o DIR", "Write out the PTX and cubins of files",
     "  -o, --output DIR  The folder, which is made if need be\n"
     "  --arch LIST       Only code built for these, such as sm_90, 9.0 or 80,90\n"
     "  --kind LIST       Only ptx, or only cubin\n"
     "  --force           Replace files that have other content\n" SCAN_COMMAND_HELP,
     "extract --kind ptx libkernels.so -o ptx\n"},
    {"warm", cmd_warm, "[OPTION...] PATH... | --replay | --from-run [RUN]",
     "Compile ahead of time, into the cache",
     "A PATH is a program, library, wheel, fatbin, PTX or folder.\n\n"
     "  --replay          Compile all the inputs that the store has kept, again\n"
     "  --from-run [RUN]  Only those of the latest run, of a named one, or of a folder of logs\n"
     "  --arch LIST       GPUs, such as sm_90, 9.0 or 80,90; default: this machine's\n"
     "  -j, --jobs N      Use at most this many cores\n"
     "  --memory SIZE     Start compiles while their estimates fit, such as in 8G\n"
     "  --ptxas PATH      Compile PTX with this, and not with the driver\n"
     "  --nvrtc PATH      Replay NVRTC programs with this libnvrtc\n"
     "  --dry-run         Only list what would be compiled\n"
     "  --json            List every compile, as JSON\n" SCAN_COMMAND_HELP
     "\nExits with 1 if something could not be compiled.\n",
     "warm ./simulate\n"
     "warm --arch 80,90 .venv\n"
     "warm --replay\n"},
    {"diff", cmd_diff, "[--json] [BEFORE AFTER]", "Compare two runs, by default the latest two",
     "BEFORE and AFTER are each a log, a folder of logs, or the name of a run.\n",
     "diff\n"
     "diff logs-before logs-after\n"},
    {"doctor", cmd_doctor, "[--json]", "Check this machine, and that the preload takes effect",
     "Exits with 1 if jitlens cannot do its job here.\n", "doctor\n"},
    {"help", cmd_help, "[COMMAND | --man]", "Explain a command",
     "  --man  Print the man page's source\n", "help report\n"},
    {0},
};

static const struct command *find_command(const char *name)
{
    struct suggestion suggestion = {.typed = view_of_string(name)};
    for (const struct command *command = commands; command->name; command++) {
        if (strcmp(command->name, name) == 0)
            return command;
        suggestion_offer(&suggestion, command->name);
    }
    if (suggestion.best)
        command_error("'%s' is not a command; did you mean '%s'?", name, suggestion.best);
    else
        command_error("'%s' is not a command; see 'jitlens --help'", name);
    return NULL;
}

static int print_help(const struct command *command)
{
    manual_print_help(command);
    return EXIT_FINE;
}

static bool asks_for_help(const char *argument)
{
    return strcmp(argument, "--help") == 0 || strcmp(argument, "-h") == 0;
}

static int cmd_help(int argc, char **argv)
{
    if (argc > 2)
        return command_usage_error("help", "unexpected argument '%s'", argv[2]);
    if (argc < 2) {
        manual_print_overview(commands, stdout);
        return EXIT_FINE;
    }
    if (strcmp(argv[1], "--man") == 0) {
        manual_print_man_page(commands);
        return EXIT_FINE;
    }
    const struct command *command = find_command(argv[1]);
    return command ? print_help(command) : EXIT_BAD_INPUT;
}

static int dispatch(int argc, char **argv)
{
    if (argc < 1) {
        manual_print_overview(commands, stderr);
        return EXIT_BAD_INPUT;
    }
    if (asks_for_help(argv[0]))
        return cmd_help(argc, argv);
    if (strcmp(argv[0], "--version") == 0 || strcmp(argv[0], "-V") == 0) {
        puts("jitlens " JITLENS_VERSION);
        return EXIT_FINE;
    }
    const struct command *command = find_command(argv[0]);
    if (!command)
        return EXIT_BAD_INPUT;
    /* What follows the options of `run` is its program's. */
    int end = command->run == cmd_run && argc > 2 ? 2 : argc;
    for (int i = 1; i < end && strcmp(argv[i], "--") != 0; i++)
        if (asks_for_help(argv[i]))
            return print_help(command);
    config_typos_warn();
    return command->run(argc, argv);
}

/* A reader that has seen enough, such as `head`, is no error. */
static int check_output(int exit_code)
{
    bool flushed = fflush(stdout) == 0;
    if ((flushed && !ferror(stdout)) || errno == EPIPE)
        return exit_code;
    return command_error("cannot write to standard output%s%s", flushed ? "" : ": ",
                         flushed ? "" : strerror(errno));
}

int main(int argc, char **argv)
{
    return check_output(dispatch(argc - 1, argv + 1));
}
