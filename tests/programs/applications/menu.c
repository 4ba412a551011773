/* A settings menu worked by four debounced keys. */
#include "console.h"

#define STABLE_SAMPLES 2
#define ITEMS 3

enum key { UP = 1, DOWN = 2, ENTER = 4, BACK = 8 };
enum screen { HOME, BROWSE, EDIT };

struct setting {
    const char *name;
    int16_t value, low, high, step;
};

static struct setting settings[ITEMS] = {
    {"volume", 6, 0, 10, 3}, {"contrast", 50, 20, 80, 5}, {"offset", 0, -3, 3, 2},
};
/* One hexadecimal digit for each sample of the keys. */
static const char samples[] = "404400440011001011004400220044002200808800"
                              "1100110044002200220020440088001100";
static enum screen screen;
static struct {
    uint8_t last, stable, count;
} keys;

uint8_t cursor;
int16_t draft;
uint16_t presses, bounces, saves, cancels;

static uint8_t debounce(uint8_t raw)
{
    if (raw != keys.last) {
        if (keys.last != keys.stable)
            bounces++;
        keys.last = raw;
        keys.count = 0;
    }
    if (keys.count < STABLE_SAMPLES)
        keys.count++;
    if (keys.count < STABLE_SAMPLES)
        return 0;
    uint8_t pressed = raw & ~keys.stable;
    keys.stable = raw;
    return pressed;
}

static void adjust(const struct setting *item, int direction)
{
    draft += direction * item->step;
    if (draft > item->high) {
        draft = item->high;
        print("at maximum\n");
    } else if (draft < item->low) {
        draft = item->low;
        print("at minimum\n");
    }
}

void handle_key(uint8_t key)
{
    struct setting *item = &settings[cursor];
    switch (screen) {
    case HOME:
        if (key & ENTER) {
            screen = BROWSE;
            print("menu opened\n");
        }
        break;
    case BROWSE:
        if (key & DOWN)
            cursor = (cursor + 1) % ITEMS;
        else if (key & UP)
            cursor = (cursor + ITEMS - 1) % ITEMS;
        else if (key & ENTER) {
            draft = item->value;
            screen = EDIT;
            print("editing %s from %d\n", item->name, draft);
        } else {
            screen = HOME;
            print("menu closed\n");
        }
        break;
    case EDIT:
        if (key & (UP | DOWN)) {
            adjust(item, (key & UP) ? 1 : -1);
            break;
        }
        if (key & ENTER) {
            item->value = draft;
            saves++;
            print("saved %s as %d\n", item->name, item->value);
        } else {
            cancels++;
            print("discarded %d\n", draft);
        }
        screen = BROWSE;
        break;
    }
}

int main(void)
{
    for (unsigned i = 0; samples[i]; i++) {
        uint8_t key = debounce(samples[i] - '0');
        if (key) {
            presses++;
            handle_key(key);
        }
    }
    for (int i = 0; i < ITEMS; i++)
        print("%s = %d\n", settings[i].name, settings[i].value);
    print("presses %d, bounces %d\n", presses, bounces);
    print("saves %d, cancels %d, cursor %d\n", saves, cancels, cursor);
    finished();
}
