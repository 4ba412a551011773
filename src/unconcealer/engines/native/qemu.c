/* The recorder as a plugin for QEMU.

   Distributions ship no header for plugins, and one library must serve several versions of the
   interface, so the few calls are declared here, and those that came late are looked up. */

#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "recorder.h"

#define EXPORTED __attribute__((visibility("default")))
#define IMPORTED __attribute__((weak))

enum { NO_REGISTERS = 0, STORES = 2, LOADS_AND_STORES = 3 };

struct host {
    const char *target;
    int oldest_interface, interface;
};

struct value {
    int size_shift;
    uint64_t low, high;
};

/* Private to QEMU, and so relied on only in the version that the debugger vouches for. */
struct place_in_qemu7 {
    bool is_device, is_store;
    const uint8_t *host_address;
};

IMPORTED void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, void (*)(uint64_t, void *));
IMPORTED void qemu_plugin_register_vcpu_insn_exec_cb(void *instruction, void (*)(unsigned, void *),
                                                     int flags, void *data);
IMPORTED void qemu_plugin_register_vcpu_mem_cb(void *instruction,
                                               void (*)(unsigned, uint32_t, uint64_t, void *),
                                               int flags, int directions, void *data);
IMPORTED size_t qemu_plugin_tb_n_insns(const void *block);
IMPORTED void *qemu_plugin_tb_get_insn(const void *block, size_t index);
IMPORTED uint64_t qemu_plugin_insn_vaddr(const void *instruction);
IMPORTED size_t qemu_plugin_insn_size(const void *instruction);
IMPORTED unsigned qemu_plugin_mem_size_shift(uint32_t access);
IMPORTED bool qemu_plugin_mem_is_store(uint32_t access);
IMPORTED const struct place_in_qemu7 *qemu_plugin_get_hwaddr(uint32_t access, uint64_t address);
IMPORTED bool qemu_plugin_hwaddr_is_io(const struct place_in_qemu7 *place);
IMPORTED void qemu_plugin_outs(const char *text);

static const void *(*code_of)(const void *instruction);                /* until QEMU 9.0 */
static size_t (*copy_code)(const void *instruction, void *to, size_t); /* from 9.1 */
static struct value (*value_of)(uint32_t access);                      /* from 9.2 */
/* No part of the interface, but exported wherever QEMU was built with modules. */
static void *(*cpu_numbered)(int);
static int (*debug_access)(void *cpu, uint64_t address, void *data, size_t, bool is_write);
static bool is_qemu7, has_heard;

EXPORTED int qemu_plugin_version = 1;

static bool read_from_host(uint32_t access, struct access *row)
{
    /* An unaligned access may lie in two pages. */
    unsigned stride = row->address & (row->size - 1) ? 1 : row->size;
    for (unsigned offset = 0; offset < row->size; offset += stride) {
        const struct place_in_qemu7 *place = qemu_plugin_get_hwaddr(access, row->address + offset);
        if (!place || place->is_device)
            return false;
        if (stride == 4)
            row->value |= (uint64_t)*(const uint32_t *)place->host_address << 8 * offset;
        else
            memcpy((uint8_t *)&row->value + offset, place->host_address, stride);
    }
    return true;
}

static bool read_value(unsigned cpu, uint32_t access, struct access *row)
{
    if (row->size > sizeof row->value)
        return false;
    if (value_of) {
        row->value = value_of(access).low & UINT64_MAX >> (64 - 8 * row->size);
        return true;
    }
    if (is_qemu7 && read_from_host(access, row))
        return true;
    /* Slow. QEMU 7 needs it where the MPU divides a page, which then passes for a device. */
    return debug_access && cpu_numbered && recorder_is_memory(row->address) &&
           debug_access(cpu_numbered(cpu), row->address, &row->value, row->size, false) == 0;
}

static void on_access(unsigned cpu, uint32_t access, uint64_t address, void *data)
{
    (void)data;
    if (!recorder_wants_accesses)
        return;
    unsigned size = 1u << qemu_plugin_mem_size_shift(access);
    struct access *row = recorder_access(address, size, qemu_plugin_mem_is_store(access));
    if (row && !(row->has_value = read_value(cpu, access, row)))
        row->value = 0;
}

/* QEMU does not call this again for an instruction that it restarts to reach a device. */
static void on_instruction(unsigned cpu, void *site)
{
    (void)cpu;
    recorder_step(site);
}

static void on_store_in_trial(unsigned cpu, uint32_t access, uint64_t address, void *data)
{
    (void)cpu, (void)data;
    if (!qemu_plugin_mem_is_store(access))
        return;
    struct access *page = trial_store(address, 1u << qemu_plugin_mem_size_shift(access));
    if (page && !recorder_is_memory(address))
        page->has_value = !qemu_plugin_hwaddr_is_io(qemu_plugin_get_hwaddr(access, address));
}

static void on_instruction_in_trial(unsigned cpu, void *site)
{
    (void)cpu;
    trial_step(site);
}

static void on_access_in_summary(unsigned cpu, uint32_t access, uint64_t address, void *data)
{
    (void)cpu, (void)data;
    struct access *row = recorder_wants_accesses ? summary_access(address, access) : NULL;
    if (row) {
        row->size = 1u << qemu_plugin_mem_size_shift(access);
        row->is_store = qemu_plugin_mem_is_store(access);
    }
}

static void on_instruction_in_summary(unsigned cpu, void *site)
{
    (void)cpu;
    summary_step(site);
}

static void on_access_in_survey(unsigned cpu, uint32_t access, uint64_t address, void *data)
{
    (void)data;
    if (!recorder_wants_accesses || !survey_access(address, qemu_plugin_mem_is_store(access)))
        return;
    struct access store = {.address = address, .size = 1u << qemu_plugin_mem_size_shift(access)};
    if (read_value(cpu, access, &store))
        survey_value(address, store.value);
}

static const struct callbacks {
    void (*step)(unsigned, void *);
    void (*access)(unsigned, uint32_t, uint64_t, void *);
    int directions;
} CALLBACKS[] = {
    [LOGGING] = {on_instruction, on_access, LOADS_AND_STORES},
    [SUMMARISING] = {on_instruction_in_summary, on_access_in_summary, LOADS_AND_STORES},
    [TRYING] = {on_instruction_in_trial, on_store_in_trial, STORES},
    [SURVEYING] = {on_instruction_in_summary, on_access_in_survey, LOADS_AND_STORES},
};

static void on_translation(uint64_t id, void *block)
{
    (void)id;
    const struct callbacks *job = &CALLBACKS[shared->job];
    for (size_t index = 0; index < qemu_plugin_tb_n_insns(block); index++) {
        void *instruction = qemu_plugin_tb_get_insn(block, index);
        uint32_t code = 0;
        size_t size = qemu_plugin_insn_size(instruction);
        size = size < sizeof code ? size : sizeof code;
        if (copy_code)
            copy_code(instruction, &code, size);
        else if (size)
            memcpy(&code, code_of(instruction), size);
        struct site *site = recorder_site(qemu_plugin_insn_vaddr(instruction), code, size);
        qemu_plugin_register_vcpu_insn_exec_cb(instruction, job->step, NO_REGISTERS, site);
        qemu_plugin_register_vcpu_mem_cb(instruction, job->access, NO_REGISTERS, job->directions,
                                         NULL);
    }
}

static bool number_after(const char *label, const char *line, int base, uint64_t *number)
{
    const char *found = strstr(line, label);
    if (found)
        *number = strtoull(found + strlen(label), NULL, base);
    return found;
}

static bool is_among(uint64_t number, uint64_t bits)
{
    return number < 64 && bits >> number & 1;
}

static void enter(bool is_fault, uint64_t pc)
{
    recorder_entry();
    if (shared->job == TRYING)
        trial_exception(is_fault, pc);
}

/* QEMU takes an instruction out of its count if it finds the fault only in carrying it out. */
static bool hear_cortex_m(const char *line)
{
    enum { FETCH_ABORT = 3, DATA_ABORT = 4, STACK_LIMIT = 19, DIVISION_BY_ZERO = 23 };
    enum { FAULT_VECTORS = 0xF8 };
    static uint64_t kind, pc;
    uint64_t vector;
    if (number_after("Taking exception ", line, 10, &kind)) {
        pc = recorder_newest->address;
        if (is_among(kind, 1 << DATA_ABORT | 1 << STACK_LIMIT | 1 << DIVISION_BY_ZERO))
            recorder_uncount();
        return true;
    }
    if (kind == FETCH_ABORT)
        number_after("...at fault address ", line, 16, &pc);
    if (strstr(line, "...taking pending") && number_after("exception ", line, 10, &vector))
        enter(is_among(vector, FAULT_VECTORS), pc);
    return !strncmp(line, "...", 3) || strstr(line, "Exception return") ||
           strstr(line, "Loaded reset");
}

static bool hear_riscv(const char *line)
{
    enum { ILLEGAL = 2, BAD_ACCESSES = 0xA0F0, FAULTS = 0xB0FF, OPCODE = 0x7F, SYSTEM = 0x73 };
    uint64_t cause, pc;
    if (!number_after("cause:", line, 16, &cause) || !number_after("epc:", line, 16, &pc))
        return false;
    bool is_fault = strstr(line, "async:0") && is_among(cause, FAULTS);
    bool is_bad_csr = cause == ILLEGAL && (recorder_newest->code & OPCODE) == SYSTEM;
    if (is_fault && (is_bad_csr || is_among(cause, BAD_ACCESSES)))
        recorder_uncount();
    enter(is_fault, pc);
    return true;
}

static ssize_t hear(void *cookie, const char *text, size_t length)
{
    (void)cookie;
    char line[256] = "";
    memcpy(line, text, length < sizeof line ? length : sizeof line - 1);
    bool is_ours = hear_cortex_m(line) || hear_riscv(line);
    has_heard |= is_ours;
    return is_ours ? (ssize_t)length : write(STDERR_FILENO, text, length);
}

#ifdef __APPLE__
static int hear_on_macos(void *cookie, const char *text, int length)
{
    return hear(cookie, text, length);
}
#endif

/* Plugins are not told of exceptions, but `log int` reports each to stderr as it is taken.
   QEMU notes where stderr is before it loads plugins, so the library is also preloaded. */
__attribute__((constructor)) static void prepare(void)
{
    if (!qemu_plugin_outs)
        return; /* this is some program that only starts QEMU */
    if (dlsym(RTLD_DEFAULT, "qemu_plugin_num_vcpus"))
        qemu_plugin_version = 2; /* from 9.0 on, QEMU refuses the first */
#ifdef __APPLE__
    FILE *stream = fwopen(NULL, hear_on_macos);
#else
    FILE *stream = fopencookie(NULL, "w", (cookie_io_functions_t){.write = hear});
#endif
    if (stream && !setvbuf(stream, NULL, _IOLBF, BUFSIZ))
        stderr = stream;
}

/* The arguments are memory=FD, socket=FD and major=VERSION. With none, it tests itself. */
EXPORTED int qemu_plugin_install(uint64_t id, const struct host *host, int count, char **arguments)
{
    if (count != 3) {
        qemu_plugin_outs("...\n");
        _exit(!has_heard);
    }
    int values[3];
    for (int index = 0; index < count; index++)
        values[index] = atoi(strchr(arguments[index], '=') + 1);
    is_qemu7 = values[2] == 7;
    if (host->interface < 3)
        code_of = dlsym(RTLD_DEFAULT, "qemu_plugin_insn_data");
    else
        copy_code = dlsym(RTLD_DEFAULT, "qemu_plugin_insn_data");
    value_of = dlsym(RTLD_DEFAULT, "qemu_plugin_mem_get_value");
    cpu_numbered = dlsym(RTLD_DEFAULT, "qemu_get_cpu");
    debug_access = dlsym(RTLD_DEFAULT, "cpu_memory_rw_debug");
    if (!recorder_open(values[0], values[1]))
        return 1;
    qemu_plugin_register_vcpu_tb_trans_cb(id, on_translation);
    return 0;
}
