/* The pipeline with a kind of job that compiles nothing, and only counts its calls. */
#include "common/cache/pipeline.h"
#include "common/compile/ptx_job.h"
#include "tests/unit/sample_store.h"
#include "tests/unit/unit.h"

#include <unistd.h>

static const struct digest KEY = {{7}};

struct toy {
    struct job job;
    struct outcome outcome;
    enum reason key_failure, compiler_failure;
    bool rejects_entries, is_in_nvidia_cache, is_stored_while_waiting;
    unsigned finds, announcements;
    enum cache_use announced;
};

static struct entry result(void)
{
    struct entry entry = {.kind = "toy", .compiler = "", .label = "", .compile_ns = 42};
    entry_add_part(&entry, "code", view_of_string("code"));
    return entry;
}

static enum reason make_keys(struct job *job, struct digest *claim_key)
{
    *claim_key = KEY;
    return ((struct toy *)job)->key_failure;
}

static bool find(struct job *job)
{
    struct toy *toy = (struct toy *)job;
    struct entry entry;
    bool found = pipeline_fetch(job, KEY, &entry);
    entry_release(&entry);
    toy->finds++;
    return found && !toy->rejects_entries;
}

static enum reason check_compiler(struct job *job)
{
    return ((struct toy *)job)->compiler_failure;
}

static const struct entry *find_in_nvidia_cache(struct job *job)
{
    static struct entry entry;
    entry = result();
    return ((struct toy *)job)->is_in_nvidia_cache ? &entry : NULL;
}

static void announce(struct job *job)
{
    struct toy *toy = (struct toy *)job;
    struct entry entry = result();
    toy->announcements++;
    toy->announced = job->outcome->use;
    if (toy->is_stored_while_waiting)
        store_put(tiers_store(job->tiers), KEY, &entry);
}

static void describe(struct job *job, struct miss_request *request)
{
    (void)job;
    request->kind = "toy";
    miss_add(request, MISS_SOURCE, NULL, view_of_string("source"));
}

static const struct job_kind kind = {make_keys, find,    check_compiler, find_in_nvidia_cache,
                                     announce,  describe};

/* Takes the toy through both halves, with `failure` as the compile's end. */
static enum job_next run(struct toy *toy, enum mode mode, enum reason failure)
{
    struct config config = {.mode = mode, .claim_timeout_ns = 1000000000};
    toy->job.kind = &kind;
    toy->job.tiers = tiers_open(&config, sample_store(mode));
    toy->job.outcome = &toy->outcome;
    enum job_next next = pipeline_begin(&toy->job);
    struct entry entry = result();
    if (next == JOB_COMPILE)
        pipeline_end(&toy->job, KEY, &entry, failure);
    tiers_close(toy->job.tiers);
    ck_assert_int_ne(access(unit_path("cache/v1/claims/07000000000000000000000000000000"), F_OK),
                     0);
    return next;
}

static void expect(const struct toy *toy, enum cache_use use, bool is_stored, enum reason reason)
{
    ck_assert_int_eq(toy->outcome.use, use);
    ck_assert_int_eq(toy->outcome.is_stored, is_stored);
    ck_assert_int_eq(outcome_reason(&toy->outcome), reason);
}

START_TEST(a_miss_is_announced_sought_twice_and_stored_and_then_hits)
{
    struct toy first = {0};
    ck_assert_int_eq(run(&first, MODE_CACHE, REASON_NONE), JOB_COMPILE);
    expect(&first, CACHE_MISS, true, REASON_NONE);
    ck_assert(first.finds == 2 && first.announcements == 1 && first.announced == CACHE_MISS);
    ck_assert_int_eq(first.outcome.miss.cause, MISS_NEVER_SEEN);

    struct toy second = {0};
    ck_assert_int_eq(run(&second, MODE_CACHE, REASON_NONE), JOB_SERVED);
    expect(&second, CACHE_HIT, false, REASON_NONE);
    ck_assert(second.finds == 1 && second.announcements == 0 && second.outcome.compile_ns == 42);
}
END_TEST

START_TEST(a_result_that_arrives_during_the_wait_is_a_hit)
{
    struct toy toy = {.is_stored_while_waiting = true};
    ck_assert_int_eq(run(&toy, MODE_CACHE, REASON_NONE), JOB_SERVED);
    expect(&toy, CACHE_HIT, false, REASON_NONE);
}
END_TEST

START_TEST(only_an_entry_that_the_kind_accepts_is_a_hit)
{
    run(&(struct toy){0}, MODE_CACHE, REASON_NONE);
    struct toy toy = {.rejects_entries = true};
    ck_assert_int_eq(run(&toy, MODE_CACHE, REASON_NONE), JOB_COMPILE);
    expect(&toy, CACHE_MISS, true, REASON_NONE);
}
END_TEST

START_TEST(a_job_without_a_key_is_never_looked_up)
{
    struct toy toy = {.key_failure = REASON_UNKNOWN_OPTION};
    ck_assert_int_eq(run(&toy, MODE_CACHE, REASON_NONE), JOB_PASS_ON);
    expect(&toy, CACHE_BYPASS, false, REASON_UNKNOWN_OPTION);
    ck_assert_uint_eq(toy.finds, 0);
}
END_TEST

START_TEST(a_job_without_a_compiler_can_still_hit)
{
    struct toy cold = {.compiler_failure = REASON_NO_CONTEXT};
    struct toy warm = cold;
    ck_assert_int_eq(run(&cold, MODE_CACHE, REASON_NONE), JOB_PASS_ON);
    expect(&cold, CACHE_BYPASS, false, REASON_NO_CONTEXT);
    run(&(struct toy){0}, MODE_CACHE, REASON_NONE);
    ck_assert_int_eq(run(&warm, MODE_CACHE, REASON_NONE), JOB_SERVED);
}
END_TEST

START_TEST(only_a_failure_of_the_store_leaves_a_miss)
{
    struct toy rejected = {0};
    struct toy refused = {0};
    run(&rejected, MODE_CACHE, REASON_COMPILE_FAILED);
    run(&refused, MODE_CACHE, REASON_STORE_BUSY);
    expect(&rejected, CACHE_BYPASS, false, REASON_COMPILE_FAILED);
    expect(&refused, CACHE_MISS, false, REASON_STORE_BUSY);
}
END_TEST

START_TEST(a_store_that_cannot_be_written_passes_on_all_that_another_can_compile)
{
    struct toy ordinary = {0};
    struct toy rescue = {.job.must_compile = true};
    ck_assert_int_eq(run(&ordinary, MODE_READONLY, REASON_NONE), JOB_PASS_ON);
    ck_assert_int_eq(run(&rescue, MODE_READONLY, REASON_NONE), JOB_COMPILE);
    expect(&ordinary, CACHE_BYPASS, false, REASON_READONLY_MODE);
    expect(&rescue, CACHE_MISS, false, REASON_READONLY_MODE);
}
END_TEST

START_TEST(a_result_from_nvidias_cache_is_a_hit_that_is_stored)
{
    struct toy toy = {.is_in_nvidia_cache = true};
    ck_assert_int_eq(run(&toy, MODE_CACHE, REASON_NONE), JOB_SERVED);
    expect(&toy, CACHE_HIT, true, REASON_NONE);
    ck_assert(toy.outcome.tier == TIER_NVIDIA && toy.announcements == 0);
}
END_TEST

START_TEST(a_later_job_cannot_turn_a_shared_outcome_into_a_hit)
{
    struct toy toy = {0};
    run(&toy, MODE_CACHE, REASON_NONE);
    ck_assert_int_eq(run(&toy, MODE_CACHE, REASON_NONE), JOB_SERVED);
    expect(&toy, CACHE_MISS, true, REASON_NONE);
}
END_TEST

START_TEST(the_key_of_a_ptx_result_is_that_of_the_first_release)
{
    struct ptx_compiler compiler = {.id.text = "0123456789abcdef"};
    struct image_entry entry = {.kind = CODE_PTX, .stored = view_of_string(".version 8.0")};
    struct ptx_job job = {&compiler, &entry, 90, .options = " -O1"};
    struct ptx_keys keys;
    ck_assert_int_eq(ptx_job_keys(&job, &keys), REASON_NONE);
    struct digest_text key = digest_to_text(keys.result);
    ck_assert_str_eq(key.text, "58e7566812c7749896a66e6162be9d00");
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, a_miss_is_announced_sought_twice_and_stored_and_then_hits);
    tcase_add_test(tests, a_result_that_arrives_during_the_wait_is_a_hit);
    tcase_add_test(tests, only_an_entry_that_the_kind_accepts_is_a_hit);
    tcase_add_test(tests, a_job_without_a_key_is_never_looked_up);
    tcase_add_test(tests, a_job_without_a_compiler_can_still_hit);
    tcase_add_test(tests, only_a_failure_of_the_store_leaves_a_miss);
    tcase_add_test(tests, a_store_that_cannot_be_written_passes_on_all_that_another_can_compile);
    tcase_add_test(tests, a_result_from_nvidias_cache_is_a_hit_that_is_stored);
    tcase_add_test(tests, a_later_job_cannot_turn_a_shared_outcome_into_a_hit);
    tcase_add_test(tests, the_key_of_a_ptx_result_is_that_of_the_first_release);
}
