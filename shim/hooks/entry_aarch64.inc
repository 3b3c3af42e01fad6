/* The instructions of entry.S for AArch64. x9, x10, x16 and x17 carry no argument. */

/* bti c, in a spelling that older assemblers know. */
.macro landing_pad
    hint #34
.endm

/* The variable then lies at x9 + x10. */
.macro find_thread_local variable
    mrs x9, tpidr_el0
    adrp x10, :gottprel:\variable
    ldr x10, [x10, #:gottprel_lo12:\variable]
.endm

.macro store_route
    find_thread_local route_taken
    str w17, [x9, x10]
.endm

.macro jump_through pointer
    adrp x16, \pointer
    ldr x16, [x16, #:lo12:\pointer]
    br x16
.endm

.macro enter_export number, hook
    landing_pad
    mov w17, #\number
    store_route
    b \hook
.endm

.macro enter_thunk number
    landing_pad
    mov w17, #\number
    b dispatch_thunk
.endm

.macro jump_to_thunk_hook first
    store_route
    sub w17, w17, #\first
    adrp x10, route_thunk_hooks
    add x10, x10, #:lo12:route_thunk_hooks
    ldr x16, [x10, w17, uxtw #3]
    br x16
.endm

.macro ask_then_forward_dlsym
    .cfi_startproc
    landing_pad
    mov x2, x30
    stp x29, x30, [sp, #-32]!
    .cfi_def_cfa_offset 32
    .cfi_offset x29, -32
    .cfi_offset x30, -24
    mov x29, sp
    stp x0, x1, [sp, #16]
    bl dlsym_intercept
    ldp x9, x1, [sp, #16]
    ldp x29, x30, [sp], #32
    .cfi_restore x29
    .cfi_restore x30
    .cfi_def_cfa_offset 0
    cbz x0, 1f
    ret
1:  mov x0, x9
    jump_through dlsym_next
    .cfi_endproc
.endm

.macro count_then_forward_jit
    landing_pad
    cmp w0, #1
    b.ne 2f
    adrp x9, jit_signal_compiles
    add x9, x9, #:lo12:jit_signal_compiles
1:  ldaxr w16, [x9]
    add w16, w16, #1
    stlxr w17, w16, [x9]
    cbnz w17, 1b
    find_thread_local jit_signal_compiles_here
    ldr w16, [x9, x10]
    add w16, w16, #1
    str w16, [x9, x10]
2:  jump_through jit_signal_real
.endm
