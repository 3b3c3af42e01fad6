/* The engine has a hidden copy of libgcc's unwinder. So a walk opens no library, and shares no lock
 * with the host's exceptions, whichever unwinder those use. */
#include "shim/real/unwind.h"

#include "common/host/fork.h"

#include <setjmp.h>
#include <stdbool.h>
#include <stdint.h>
#include <unwind.h>

struct walk {
    const void **addresses;
    size_t count, capacity;
    jmp_buf end;
};

static _Thread_local struct walk *current;

static bool add_address(uintptr_t address)
{
    if (address) // NOLINTNEXTLINE(performance-no-int-to-ptr)
        current->addresses[current->count++] = (const void *)address;
    return current->count < current->capacity;
}

/* The linker's --wrap puts find_tables between libgcc and its own function. */
const void *libgcc_find_tables(void *address, void *bases) __asm__("__real__Unwind_Find_FDE");
const void *find_tables(void *address, void *bases) __asm__("__wrap__Unwind_Find_FDE");

/* Where code has no unwind tables, libgcc would read its instructions. But the first frame of a
 * coroutine may return to any address, so the walk ends there. `address` is one byte short of the
 * return address. */
const void *find_tables(void *address, void *bases)
{
    const void *tables = libgcc_find_tables(address, bases);
    if (tables)
        return tables;
    add_address((uintptr_t)address + 1);
    longjmp(current->end, 1);
}

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *frame, void *unused)
{
    (void)unused;
    return add_address(_Unwind_GetIP(frame)) ? _URC_NO_REASON : _URC_END_OF_STACK;
}

size_t unwind_stack(const void **addresses, size_t capacity)
{
    current = &(struct walk){.addresses = addresses, .capacity = capacity};
    fork_hold(); /* A libgcc built for glibc before 2.35 calls dl_iterate_phdr. */
    if (setjmp(current->end) == 0)
        _Unwind_Backtrace(add_frame, NULL);
    fork_allow();
    size_t count = current->count;
    current = NULL;
    return count;
}
