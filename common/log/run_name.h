/* Names for a run, where JITLENS_RUN gives none. */
#pragma once

struct run_name {
    char text[17];
};

/* A name that no other call gives, on any host. */
struct run_name run_name_fresh(void);

/* The name that all processes under one LD_PRELOAD share. It is derived from the topmost ancestor
 * that started with our library preloaded, or else from this process. */
struct run_name run_name_of_process_tree(void);
