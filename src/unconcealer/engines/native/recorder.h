/* Counts and logs what a core does. It knows no emulator: an adapter tells it what happens.

   The debugger maps `struct shared` too (shared.py mirrors it), and touches it only while the
   core is stopped or waits in `recorder_hand_over`. */

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    MOST_SITES = 1 << 22,
    MOST_ROWS = 1 << 18,
    MOST_SPANS = 1 << 12,
    CHAINS = 1 << 20,
    SURVEY_SLOTS = 1 << 20,
};

/* A logged step is a site's number, and these. */
#define IS_ENTRY (1u << 31)
#define IS_UNCOUNTED (1u << 30)

/* A list of them ends with an empty one. */
struct span {
    uint64_t start, size;
};

struct site {
    uint64_t address;
    uint32_t code, size;
    uint32_t next;  /* the one before it in its hash chain */
    uint32_t round; /* the newest in which it ran */
    uint64_t time;  /* when it last ran, for a summary */
};

struct access {
    uint64_t address, value;
    uint32_t step;
    uint8_t size, is_store, has_value, by_device;
};

/* What a process is for. */
enum job { LOGGING, SUMMARISING, TRYING, SURVEYING };

enum ending { NOT_ENDED, AT_LIMIT, AT_STOP, AT_FAULT };

/* In a trial, `steps` gets each site once, and `accesses` each page that is stored into. */
struct trial {
    uint64_t ending, pc, is_at_entry;
    uint64_t caller, interrupted; /* the steps before the ending, and before the newest exception */
    uint64_t effort, most_effort, blank_sites;
    struct span stops[MOST_SPANS], guards[MOST_SPANS], handled_faults[MOST_SPANS];
};

struct survey {
    uint64_t interrupted;             /* the instruction before the newest exception */
    uint64_t noted[SURVEY_SLOTS];     /* fingerprints */
    uint64_t values[SURVEY_SLOTS];    /* by place: what a handler last stored */
    uint32_t writers[SURVEY_SLOTS];   /* by place: the complement of its newest store's address */
    uint32_t addresses[SURVEY_SLOTS]; /* by instruction: the place that it last accessed */
};

struct shared {
    uint64_t job;
    uint64_t round;      /* the number of this trial, or of this piece of a summary */
    uint64_t time;       /* of the next step */
    uint64_t entry_time; /* of the newest handler's first step */
    uint64_t since, until;
    uint64_t alarm;       /* the next time at which a summary has more to do than usual */
    uint64_t is_finished; /* nothing more will be logged */
    uint64_t site_count, step_count, access_count;
    struct trial trial;
    struct span memory[MOST_SPANS]; /* where reading has no side effects */
    uint32_t steps[MOST_ROWS];
    struct access accesses[MOST_ROWS];
    struct site sites[MOST_SITES]; /* the first stands for all that found no room */
    uint32_t chains[CHAINS];
    struct survey survey;
};

extern struct shared *shared;
extern struct site *recorder_newest;

bool recorder_open(int memory_fd, int socket_fd);
struct site *recorder_site(uint64_t address, uint32_t code, uint32_t size);
bool recorder_is_piece_full(void);
/* It may not return: an adapter can leave the emulator instead, and report the step again. */
extern void (*recorder_hand_over)(void);
bool recorder_overlaps(const struct span *spans, uint64_t address, uint64_t size);
bool recorder_is_memory(uint64_t address);

void recorder_step(struct site *site);
/* The newest step faulted, in a way that leaves the emulator's clock where it was. */
void recorder_uncount(void);
/* The core has gone to an exception's handler. */
void recorder_entry(void);
/* Whether the newest step's accesses should be reported. */
extern bool recorder_wants_accesses;
/* After an access. If it is logged, the caller may put the value into its row. */
struct access *recorder_access(uint64_t address, unsigned size, bool is_store);

/* A summary takes these in place of `recorder_step` and `recorder_access`. `steps` gets each site
   once, and `accesses` each place, with the newest time as `value` and that site as `step`. */
void summary_step(struct site *site);
/* `kind` is any number for a size and a direction. The caller puts both into a new row. */
struct access *summary_access(uint64_t address, uint32_t kind);

/* A survey takes `summary_step` and this. `accesses` gets new fingerprints as addresses. */
bool survey_access(uint64_t address, bool is_store);
/* After `survey_access` has asked for it. */
void survey_value(uint64_t address, uint64_t value);

/* A trial takes these in place of `recorder_step` and `recorder_access`. */
void trial_step(struct site *site);
/* A row for a new page. The caller sets `has_value` if it is memory that we were not told of. */
struct access *trial_store(uint64_t address, unsigned size);
void trial_exception(bool is_fault, uint64_t pc);
