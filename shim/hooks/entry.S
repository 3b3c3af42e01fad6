/* The entry points of the hooks (see route.h), and two forwarding calls that C cannot express. */
#include "shim/hooks/route.h"

#if defined(__x86_64__)
#include "shim/hooks/entry_x86_64.inc"
#elif defined(__aarch64__)
#include "shim/hooks/entry_aarch64.inc"
#else
#error "jitlens has no entry code for this processor"
#endif

.macro function name
    .balign 16
    .globl \name
    .type \name, %function
\name:
.endm

.macro hidden_function name
    .hidden \name
    function \name
.endm

.altmacro
.set route, 0

.macro export_numbered hook, versioned_symbol, number
    function export_\number
.Lexport_\number:
    .pushsection .rodata
    .long .Lexport_\number - route_thunks
    .popsection
    .symver export_\number, \versioned_symbol
    enter_export \number, hook_\hook
    .size export_\number, . - export_\number
.endm

.macro export hook, versioned_symbol
    export_numbered \hook, \versioned_symbol, %route
    .set route, route + 1
.endm

/* Where each hook lies, relative to its own element. Pointers would need relocating at start-up. */
    .section .rodata
    .balign 4
    .globl route_hook_offsets
    .hidden route_hook_offsets
route_hook_offsets:
#define HOOK_OFFSET(family, name, ...) .long hook_##name - .;
HOOKS(HOOK_OFFSET)

/* Where each export lies, relative to route_thunks. */
    .globl route_export_offsets
    .hidden route_export_offsets
route_export_offsets:

    .text
#define EXPORT(hook, symbol, version) export hook, symbol@version;
#define EXPORT_HOOK(family, name, ...) family##_EXPORTS(EXPORT, name)
HOOKS(EXPORT_HOOK)
.noaltmacro

.set first_thunk, route
hidden_function route_thunks
.rept ROUTE_THUNK_COUNT
    .balign ROUTE_THUNK_BYTES
    enter_thunk route
    .set route, route + 1
.endr
dispatch_thunk:
    jump_to_thunk_hook first_thunk

/* dlsym resolves RTLD_NEXT from its return address, so we jump to the real one. */
function dlsym
    ask_then_forward_dlsym
    .size dlsym, . - dlsym

/* The driver's JIT entry point is private: we know its first argument and nothing else. */
hidden_function jit_signal_entry
    count_then_forward_jit

    .section .note.GNU-stack, "", %progbits
