/* A Cortex-M core in Unicorn. It counts, and stops where the debugger has something to decide.
   engines/chip/native.py mirrors `struct core`. */
#include "hooks.h"
#include "recorder.h"

enum { SLOTS = 1 << 14, PAGE_BITS = 10 };

enum reason {
    /* Before an instruction, which has not been counted. */
    AT_TIME_LIMIT,
    AT_DUE,
    AT_BREAKPOINT,
    AT_HAND_OVER,
    IS_IDLE,
    BEFORE_STORE,
    FETCH_FAILED,
    FETCH_FORBIDDEN,
    NOT_THUMB,
    /* In an instruction, which has been counted and has had no effect. */
    ACCESS_FAILED,
    ACCESS_FORBIDDEN,
    UNALIGNED,
    UNDEFINED,
    NO_COPROCESSOR,
    DIVISION_BY_ZERO,
    STACK_LIMIT,
    DEBUG_EVENT,
    /* After an instruction. */
    EXCEPTION_RETURN,
    SUPERVISOR_CALL,
    HINT,
};

/* What a snapshot holds. Between runs, this and not Unicorn has the registers. */
struct state {
    uint64_t time, entry_time;
    uint64_t probe_at, probe_gap, probe_time, probe_digest, memory_digest;
    uint32_t probe_pc, probe_misses, probe_matches;
    uint32_t r[13], lr, pc, xpsr, msp, psp, control, primask, basepri, faultmask, fpscr;
    uint32_t msplim, psplim, exclusive_address, exclusive_size;
    uint32_t s[32];
};

enum kind { PLAIN, IF_THEN, IS_HINT, CALL, MASKING, MOVE_TO_SPECIAL, DIVIDING, MULTIPLE,
            FLOATING, SETTING_SP, LOAD_EXCLUSIVE, END_EXCLUSIVE };

struct decoded {
    uint32_t address, code;
    uint8_t size, kind, is_trapped, is_forbidden;
    const uint8_t *host;
    struct site *site;
};

struct core {
    uint64_t alarm; /* until then, a plain instruction is only counted */
    struct state state;
    uint64_t limit, due;
    uint64_t reason, address;
    uint64_t watched_address, watched_size, watched_pc, watched_time; /* of a store if before it */
    uint64_t has_fpu, is_fpu_on, traps_division, traps_unaligned, is_interrupt_held;
    uint64_t sees_accesses, needs_priming, primer;
    uint32_t current, current_code;
    struct unicorn unicorn;
    struct shared *shared;
    /* The value that is read, or more than 32 bits for a bus error. */
    uint64_t (*device)(uint32_t address, uint32_t size, uint32_t is_store, uint32_t value);
    struct view views[MOST_VIEWS];
    struct span breakpoints[MOST_SPANS], watched[2][MOST_SPANS], forbidden[3][MOST_GUARDS];
    uint8_t has_code[1 << (32 - PAGE_BITS - 3)]; /* a bit for each page that has been executed */

    /* Private. */
    uint32_t next, if_then, current_if_then, current_exclusive_size;
    bool is_running, is_priming, has_left;
    struct site *newest;
    uint32_t plain[SLOTS]; /* the complement of an address, so that zero is none */
    struct decoded decoded[SLOTS];
};

enum unicorn_register { NZCV = 2, FPSCR = 6, LR = 10, PC, SP, D0 = 14, R0 = 66, IPSR = 114, MSP,
                        PSP, CONTROL, XPSR = 120, EPSR, PRIMASK = 123, BASEPRI, FAULTMASK = 126,
                        WHOLE_XPSR = 138 };
enum { THUMB = 1 << 24, IF_THEN_BITS = 3 << 25 | 0x3F << 10 };

static inline uint32_t core_get(struct core *core, int name)
{
    uint32_t value = 0;
    core->unicorn.read(core->unicorn.engine, name, &value);
    return value;
}

static inline void core_set(struct core *core, int name, uint32_t value)
{
    core->unicorn.write(core->unicorn.engine, name, &value);
}

void core_load_registers(struct core *core);
void core_store_registers(struct core *core);
void core_prime(struct core *core);
/* Whether the core has come round to the very state that it was in. */
bool core_probe(struct core *core, uint32_t pc);
enum kind core_kind_of(uint32_t code, unsigned size);
