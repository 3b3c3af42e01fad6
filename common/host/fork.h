/* Makes a fork wait until no thread holds a lock of ours or is opening a library. pthread_atfork
 * alone is not enough: a handler that is added while a fork is under way is not called for it. */
#pragma once

/* After fork_hold, a fork on another thread waits until fork_allow. Holds nest. A hold also waits
 * for a fork. Both waits end after some seconds, in case the host blocks the other side. */
void fork_hold(void);
void fork_allow(void);

/* Has `reset` called in the child of every later fork. For a handful of callers, once each. */
void fork_call_in_child(void (*reset)(void));

/* libjitlens.so and the engine each link a copy of this file, and must share one state. A gate is
 * one copy's set of the three functions above. */
struct fork_gate {
    void (*hold)(void);
    void (*allow)(void);
    void (*call_in_child)(void (*reset)(void));
};

/* Registers this copy's fork handlers, and gives its gate. Until then, a hold has no effect. */
const struct fork_gate *fork_gate_install(void);

/* Makes this copy use another library's gate. Call it before any hold. */
void fork_gate_share(const struct fork_gate *other);
