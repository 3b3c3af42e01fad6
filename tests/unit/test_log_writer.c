#include "common/base/array.h"
#include "common/base/file.h"
#include "common/base/text.h"
#include "common/log/folder.h"
#include "common/log/writer.h"
#include "tests/unit/unit.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static struct config config;
static struct log_writer *writer;
static struct buffer logs; /* The content of all files, as read_logs last saw it. */

static void open_writer(void)
{
    config.log_dir = (char *)unit_path("deep/logs");
    writer = log_writer_open(&config);
}

static void append(const char *kind)
{
    struct record record;
    record_init(&record, kind);
    log_writer_append(writer, &record);
}

static size_t read_logs(void)
{
    glob_t found = {0};
    glob(unit_path("deep/logs/*.jsonl"), 0, NULL, &found);
    size_t count = found.gl_pathc;
    buffer_release(&logs);
    for (size_t i = 0; i < count; i++)
        ck_assert(file_read(found.gl_pathv[i], SIZE_MAX, &logs));
    globfree(&found);
    return count;
}

static size_t count_lines(const char *part)
{
    size_t count = 0;
    struct view rest = buffer_view(&logs);
    for (struct view line; text_next_field(&rest, '\n', &line);) {
        ck_assert(line.data[0] == '{' && line.data[line.size - 1] == '}');
        count += view_contains(line, view_of_string(part));
    }
    return count;
}

static void expect_truncated(size_t limit_bytes, size_t slack_bytes)
{
    const char *last_line = "{\"kind\":\"truncated\"}\n";
    ck_assert_uint_eq(read_logs(), 1);
    ck_assert(logs.size <= limit_bytes && logs.size > limit_bytes - slack_bytes);
    ck_assert_uint_eq(count_lines("\"truncated\""), 1);
    ck_assert_str_eq(buffer_string(&logs) + logs.size - strlen(last_line), last_line);
}

static rlim_t set_limit(unsigned resource, rlim_t value)
{
    struct rlimit limit;
    getrlimit(resource, &limit);
    setrlimit(resource, &(struct rlimit){value, limit.rlim_max});
    return limit.rlim_cur;
}

START_TEST(first_record_creates_the_file)
{
    setenv("RANK", "3", 1);
    setenv("SLURM_PROCID", "0", 1);
    open_writer();
    ck_assert(access(unit_path("deep"), F_OK) != 0);
    errno = EDOM;
    append("load");
    ck_assert(errno == EDOM && read_logs() == 1);
    ck_assert(view_starts_with(buffer_view(&logs),
                               view_of_string("{\"kind\":\"process\",\"format\":1,")));
    ck_assert(count_lines("\"rank\":3,") == 1 && count_lines("{\"kind\":\"load\"}") == 1);
}
END_TEST

static void *append_many(void *unused)
{
    for (int i = 0; i < 500; i++)
        append("load");
    return unused;
}

START_TEST(threads_share_one_file)
{
    pthread_t threads[4];
    open_writer();
    for (size_t i = 0; i < ARRAY_COUNT(threads); i++)
        ck_assert(pthread_create(&threads[i], NULL, append_many, NULL) == 0);
    for (size_t i = 0; i < ARRAY_COUNT(threads); i++)
        pthread_join(threads[i], NULL);
    ck_assert(read_logs() == 1 && count_lines("\"load\"") == 2000 && count_lines("") == 2001);
}
END_TEST

START_TEST(forked_child_starts_its_own_file)
{
    open_writer();
    append("load");
    pid_t child = fork();
    if (child == 0) {
        log_writer_after_fork(writer);
        append("load");
        _exit(0);
    }
    waitpid(child, NULL, 0);
    append("load");
    ck_assert(read_logs() == 2 && count_lines("\"process\"") == 2 && count_lines("") == 5);
}
END_TEST

START_TEST(deleted_log_starts_again_with_its_opening)
{
    open_writer();
    append("driver");
    append("load");
    log_folder_prune(config.log_dir, 0, 0);
    ck_assert(rmdir(config.log_dir) == 0);
    append("compile");
    ck_assert(read_logs() == 1 && count_lines("") == 3 && count_lines("\"process\"") == 1);
    ck_assert(count_lines("\"driver\"") == 1 && count_lines("\"compile\"") == 1);
}
END_TEST

START_TEST(file_size_limit_raises_no_signal)
{
    open_writer();
    rlim_t previous = set_limit(RLIMIT_FSIZE, 4000);
    append_many(NULL);
    set_limit(RLIMIT_FSIZE, previous);
    expect_truncated(4000, 20);
}
END_TEST

START_TEST(records_wait_out_a_shortage_of_descriptors)
{
    open_writer();
    rlim_t previous = set_limit(RLIMIT_NOFILE, 0);
    append("driver");
    append("load");
    set_limit(RLIMIT_NOFILE, previous);
    append("lookup");
    ck_assert(read_logs() == 1 && count_lines("") == 4);
    ck_assert(strstr(buffer_string(&logs),
                     "{\"kind\":\"driver\"}\n{\"kind\":\"load\"}\n{\"kind\":\"lookup\"}\n"));
}
END_TEST

START_TEST(long_shortage_of_descriptors_truncates_the_log)
{
    open_writer();
    rlim_t previous = set_limit(RLIMIT_NOFILE, 0);
    for (size_t i = 0; i < LOG_BACKLOG_MAX_BYTES / 10; i++)
        append("load");
    set_limit(RLIMIT_NOFILE, previous);
    append("load");
    append("load");
    expect_truncated(2 * LOG_BACKLOG_MAX_BYTES, LOG_BACKLOG_MAX_BYTES);
}
END_TEST

START_TEST(only_a_log_in_the_default_folder_is_capped)
{
    static char kind[RECORD_MAX_STRING_BYTES];
    memset(kind, 'x', sizeof(kind) - 1);
    config.log_dir_is_default = _i;
    open_writer();
    for (size_t i = 0; i <= LOG_FILE_MAX_BYTES / sizeof(kind); i++)
        append(kind);
    if (config.log_dir_is_default)
        expect_truncated(LOG_FILE_MAX_BYTES, 2 * sizeof(kind));
    else
        ck_assert(read_logs() == 1 && logs.size > LOG_FILE_MAX_BYTES);
}
END_TEST

/* The chance that none of the last 2000 prunes is below 1e-13. */
START_TEST(writers_prune_the_default_folder)
{
    config = (struct config){.log_dir_is_default = true, .run = (char *)"run"};
    for (int i = 0; i < LOG_FOLDER_MAX_FILES + 2000; i++) {
        open_writer();
        append("load");
        log_writer_close(writer);
    }
    size_t count = read_logs();
    ck_assert(count >= LOG_FOLDER_MAX_FILES && count < LOG_FOLDER_MAX_FILES + 2000);
}
END_TEST

START_TEST(pruning_takes_our_oldest_files_only)
{
    static const char *const names[] = {"notes.jsonl", "jitlens-1-1.jsonl.bak", "jitlens-9-1.jsonl",
                                        "jitlens-8-1.jsonl", "jitlens-7-1.jsonl"};
    for (size_t i = 0; i < ARRAY_COUNT(names); i++) {
        int fd = file_open(unit_path(names[i]), O_WRONLY | O_CREAT);
        time_t age_s = _i == 2 && i <= 2 ? (LOG_FOLDER_MAX_DAYS + 1) * 24 * 3600 : 10 - (time_t)i;
        struct timespec times[2] = {{0}, {.tv_sec = time(NULL) - age_s}};
        ck_assert(ftruncate(fd, 100) == 0 && futimens(fd, times) == 0);
        file_close(fd);
    }
    log_folder_prune(unit_path(""), _i == 1 ? 2 : 100, _i ? 10000 : 299);
    for (size_t i = 0; i < ARRAY_COUNT(names); i++)
        ck_assert_int_eq(access(unit_path(names[i]), F_OK) == 0, i != 2);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, first_record_creates_the_file);
    tcase_add_test(tests, threads_share_one_file);
    tcase_add_test(tests, forked_child_starts_its_own_file);
    tcase_add_test(tests, deleted_log_starts_again_with_its_opening);
    tcase_add_test(tests, file_size_limit_raises_no_signal);
    tcase_add_test(tests, records_wait_out_a_shortage_of_descriptors);
    tcase_add_test(tests, long_shortage_of_descriptors_truncates_the_log);
    tcase_add_loop_test(tests, only_a_log_in_the_default_folder_is_capped, 0, 2);
    tcase_add_test(tests, writers_prune_the_default_folder);
    tcase_add_loop_test(tests, pruning_takes_our_oldest_files_only, 0, 3);
}
