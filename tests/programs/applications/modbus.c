/* A Modbus RTU slave that parses eight-byte requests and serves a table of registers. */
#include "console.h"

#define STATION 17
#define REGISTERS 6
#define WRITABLE 0x3c

enum state { ADDRESS, FUNCTION, DATA, CHECK_LOW, CHECK_HIGH };
enum exception { NONE, BAD_FUNCTION, BAD_ADDRESS, BAD_VALUE };

/* Station, function, register, count or value, and the noise on the line. */
static const uint16_t script[][5] = {
    {17, 3, 0, 2, 0}, {17, 6, 2, 750, 0}, {9, 6, 2, 1, 0}, {17, 6, 1, 5, 0},
    {17, 6, 3, 99, 4}, {17, 3, 2, 4, 0}, {17, 5, 0, 0, 0}, {17, 3, 4, 3, 0},
    {17, 6, 5, 4660, 0}, {17, 3, 1, 0, 0}, {17, 3, 5, 1, 0},
};
static uint16_t registers[REGISTERS] = {230, 501, 600, 12, 40, 7};
static struct {
    enum state state;
    uint8_t station, function, count;
    uint16_t crc;
    uint32_t data;
} parser;

uint16_t served, refused, ignored, crc_errors;
uint32_t read_total;

static uint16_t crc_add(uint16_t crc, uint8_t byte)
{
    crc ^= byte;
    for (int bit = 0; bit < 8; bit++)
        crc = (crc & 1) ? (crc >> 1) ^ 0xa001 : crc >> 1;
    return crc;
}

static enum exception read_registers(uint16_t first, uint16_t count)
{
    if (count == 0)
        return BAD_VALUE;
    if (first + count > REGISTERS)
        return BAD_ADDRESS;
    for (int i = first; i < first + count; i++) {
        print("read register %d: %d\n", i, registers[i]);
        read_total += registers[i];
    }
    return NONE;
}

static enum exception write_register(uint16_t index, uint16_t value)
{
    if (index >= REGISTERS || !(WRITABLE & (1u << index)))
        return BAD_ADDRESS;
    print("write register %d: %d, was %d\n", index, value, registers[index]);
    registers[index] = value;
    return NONE;
}

static enum exception (*const handlers[8])(uint16_t, uint16_t) = {
    [3] = read_registers, [6] = write_register,
};

void dispatch(void)
{
    enum exception result = BAD_FUNCTION;
    if (parser.function < 8 && handlers[parser.function])
        result = handlers[parser.function](parser.data >> 16, parser.data & 0xffff);
    if (result == NONE) {
        served++;
        return;
    }
    refused++;
    print("reply %02x, exception %d\n", parser.function | 0x80, result);
}

void receive(uint8_t byte)
{
    parser.crc = crc_add(parser.state == ADDRESS ? 0xffff : parser.crc, byte);
    switch (parser.state) {
    case ADDRESS:
        parser.station = byte;
        parser.state = FUNCTION;
        break;
    case FUNCTION:
        parser.function = byte;
        parser.count = 0;
        parser.state = DATA;
        break;
    case DATA:
        parser.data = parser.data << 8 | byte;
        if (++parser.count == 4)
            parser.state = CHECK_LOW;
        break;
    case CHECK_LOW:
        parser.state = CHECK_HIGH;
        break;
    case CHECK_HIGH:
        parser.state = ADDRESS;
        if (parser.crc != 0) {
            crc_errors++;
            print("bad CRC\n");
        } else if (parser.station != STATION)
            ignored++;
        else
            dispatch();
        break;
    }
}

static void transmit(const uint16_t *row)
{
    uint8_t bytes[6] = {row[0], row[1], row[2] >> 8, row[2], row[3] >> 8, row[3]};
    uint16_t crc = 0xffff;
    for (int i = 0; i < 6; i++) {
        crc = crc_add(crc, bytes[i]);
        receive(bytes[i]);
    }
    receive((crc & 0xff) ^ row[4]);
    receive(crc >> 8);
}

int main(void)
{
    for (unsigned i = 0; i < sizeof script / sizeof script[0]; i++)
        transmit(script[i]);
    print("served %d, refused %d, ignored %d\n", served, refused, ignored);
    print("CRC errors %d, total read %u\n", crc_errors, (unsigned)read_total);
    finished();
}
