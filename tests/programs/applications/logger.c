/* A data logger that packs records into a ring in a simulated EEPROM and reads them back. */
#include "console.h"

#define SLOTS 12
#define RECORD_SIZE 5
#define OFFSET 400

struct record {
    uint16_t minute;
    int16_t temperature;
    uint8_t battery;
};

static uint8_t eeprom[SLOTS * RECORD_SIZE];
static uint8_t head, count;
static uint16_t seed = 2718;
int byte_writes, overwritten, damaged, coldest, warmest, average;

static void write_byte(int address, uint8_t value)
{
    if (eeprom[address] == value)
        return;
    eeprom[address] = value;
    byte_writes++;
}

static uint8_t check_byte(const uint8_t *bytes)
{
    uint8_t sum = 0x5a;
    for (int i = 0; i < RECORD_SIZE - 1; i++)
        sum = (sum << 1 | sum >> 7) ^ bytes[i];
    return sum;
}

void append(const struct record *r)
{
    uint8_t bytes[RECORD_SIZE];
    uint16_t raw = r->temperature + OFFSET;
    bytes[0] = r->minute & 0xff;
    bytes[1] = r->minute >> 8;
    bytes[2] = raw >> 4;
    bytes[3] = (raw & 0x0f) << 4 | r->battery;
    bytes[4] = check_byte(bytes);
    for (int i = 0; i < RECORD_SIZE; i++)
        write_byte(head * RECORD_SIZE + i, bytes[i]);
    head = (head + 1) % SLOTS;
    if (count < SLOTS)
        count++;
    else
        overwritten++;
    if (head == 0)
        print("wrapped at minute %d\n", r->minute);
}

bool load(int index, struct record *r)
{
    int slot = (head + SLOTS - count + index) % SLOTS;
    const uint8_t *bytes = &eeprom[slot * RECORD_SIZE];
    if (bytes[4] != check_byte(bytes))
        return false;
    r->minute = bytes[0] | bytes[1] << 8;
    r->temperature = (bytes[2] << 4 | bytes[3] >> 4) - OFFSET;
    r->battery = bytes[3] & 0x0f;
    return true;
}

static void report(bool list)
{
    int sum = 0;
    int good = 0;
    coldest = INT16_MAX;
    warmest = INT16_MIN;
    for (int i = 0; i < count; i++) {
        struct record r;
        if (!load(i, &r)) {
            damaged++;
            print("record %d is damaged\n", i);
            continue;
        }
        if (r.temperature < coldest)
            coldest = r.temperature;
        if (r.temperature > warmest)
            warmest = r.temperature;
        sum += r.temperature;
        good++;
        if (list)
            print("minute %d: temperature %d, battery %d\n", r.minute, r.temperature, r.battery);
    }
    average = good ? sum / good : 0;
    print("%d records: from %d to %d, average %d\n", good, coldest, warmest, average);
}

static struct record measure(int turn)
{
    struct record r;
    seed = seed * 25173u + 13849u;
    r.minute = 100 + turn * 15;
    r.temperature = turn * 6 - 150 + (seed >> 9);
    r.battery = 15 - turn / 3;
    return r;
}

int main(void)
{
    for (int turn = 0; turn < 31; turn++) {
        struct record r = measure(turn);
        append(&r);
        if (turn % 10 == 7)
            report(false);
    }
    /* A worn cell loses a bit. */
    eeprom[17] ^= 0x08;
    report(true);
    print("writes %d, overwritten %d, damaged %d\n", byte_writes, overwritten, damaged);
    finished();
}
