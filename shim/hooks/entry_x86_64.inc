/* The instructions of entry.S for x86-64. r10 and r11 carry no argument. */

.macro store_route
    movq route_taken@gottpoff(%rip), %r10
    movl %r11d, %fs:(%r10)
.endm

.macro enter_export number, hook
    endbr64
    movl $\number, %r11d
    store_route
    jmp \hook
.endm

.macro enter_thunk number
    endbr64
    movl $\number, %r11d
    jmp dispatch_thunk
.endm

.macro jump_to_thunk_hook first
    store_route
    leaq route_thunk_hooks(%rip), %r10
    jmp *-8 * \first(%r10, %r11, 8)
.endm

.macro ask_then_forward_dlsym
    .cfi_startproc
    endbr64
    movq (%rsp), %rdx
    subq $24, %rsp
    .cfi_adjust_cfa_offset 24
    movq %rdi, (%rsp)
    movq %rsi, 8(%rsp)
    call dlsym_intercept
    movq (%rsp), %rdi
    movq 8(%rsp), %rsi
    addq $24, %rsp
    .cfi_adjust_cfa_offset -24
    testq %rax, %rax
    jz 1f
    ret
1:  jmp *dlsym_next(%rip)
    .cfi_endproc
.endm

.macro count_then_forward_jit
    endbr64
    cmpl $1, %edi
    jne 1f
    lock incl jit_signal_compiles(%rip)
    movq jit_signal_compiles_here@gottpoff(%rip), %r10
    incl %fs:(%r10)
1:  jmp *jit_signal_real(%rip)
.endm
