#include "shim/watch/got.h"

#include <sys/mman.h>
#include <unistd.h>

struct redirect {
    const struct object *object;
    const ElfW(Sym) * symbols;
    const char *names;
    got_chooser *choose;
    void *context;
};

static bool holds_an_address(const ElfW(Rela) * relocation)
{
    uint32_t type = ELF64_R_TYPE(relocation->r_info);
#ifdef __x86_64__
    return type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT ||
           (type == R_X86_64_64 && relocation->r_addend == 0);
#else
    return type == R_AARCH64_JUMP_SLOT || type == R_AARCH64_GLOB_DAT ||
           (type == R_AARCH64_ABS64 && relocation->r_addend == 0);
#endif
}

static bool write_slot(const struct object *object, void **slot, void *value)
{
    /* The loader protects only the whole pages of the read-only range. */
    size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    char *page = (char *)slot - (uintptr_t)slot % page_bytes;
    bool is_protected = object_segment(object, PT_GNU_RELRO, page + page_bytes - 1) != NULL;
    const ElfW(Phdr) *segment = object_segment(object, PT_LOAD, slot);
    if (!segment || !(segment->p_flags & PF_W) ||
        (is_protected && mprotect(page, page_bytes, PROT_READ | PROT_WRITE) != 0))
        return false;
    __atomic_store_n(slot, value, __ATOMIC_RELEASE);
    if (is_protected)
        mprotect(page, page_bytes, PROT_READ);
    return true;
}

/* The first `skipped` relocations are known to name no symbol. */
static bool redirect_table(const struct redirect *redirect, int64_t table_tag, int64_t size_tag,
                           size_t skipped)
{
    const ElfW(Rela) *table = object_dynamic_address(redirect->object, table_tag);
    size_t count = table ? object_dynamic_value(redirect->object, size_tag) / sizeof(*table) : 0;
    for (size_t i = skipped; i < count; i++) {
        const ElfW(Sym) *symbol = &redirect->symbols[ELF64_R_SYM(table[i].r_info)];
        if (!holds_an_address(&table[i]) || symbol->st_shndx != SHN_UNDEF)
            continue;
        void *replacement = redirect->choose(redirect->names + symbol->st_name, redirect->context);
        void **slot = object_memory(redirect->object, table[i].r_offset);
        if (replacement && !write_slot(redirect->object, slot, replacement))
            return false;
    }
    return true;
}

bool got_redirect(const struct object *object, got_chooser *choose, void *context)
{
    struct redirect redirect = {object, object_dynamic_address(object, DT_SYMTAB),
                                object_dynamic_address(object, DT_STRTAB), choose, context};
    return redirect.symbols && redirect.names &&
           redirect_table(&redirect, DT_JMPREL, DT_PLTRELSZ, 0) &&
           redirect_table(&redirect, DT_RELA, DT_RELASZ,
                          object_dynamic_value(object, DT_RELACOUNT));
}
