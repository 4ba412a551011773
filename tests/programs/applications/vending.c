/* A vending machine that takes coins, sells from its stock and pays out change. */
#include "console.h"

#define COINS 4
#define PRODUCTS 3
#define CREDIT_LIMIT 250
#define KIND_MASK 0xf0
#define INDEX_MASK 0x0f

enum input { COIN = 0x10, SELECT = 0x20, CANCEL = 0x30 };

struct product {
    const char *name;
    uint8_t price, stock;
};

static const uint8_t values[COINS] = {100, 50, 10, 5};
static uint8_t tubes[COINS] = {0, 1, 4, 1};
static struct product products[PRODUCTS] = {{"water", 65, 2}, {"juice", 120, 1}, {"nuts", 85, 2}};
static const uint8_t inputs[] = {
    COIN | 0, SELECT | 0, COIN | 1, SELECT | 1, COIN | 0, SELECT | 1, COIN | 2, CANCEL,
    COIN | 7, COIN | 0, SELECT | 1, SELECT | 2, COIN | 0, COIN | 0, CANCEL, COIN | 1,
    COIN | 2, COIN | 3, SELECT | 0, COIN | 1, COIN | 2, COIN | 2, COIN | 2, COIN | 2,
    SELECT | 2, COIN | 0, COIN | 0, COIN | 1, COIN | 3, SELECT | 0, CANCEL,
};

uint16_t credit, revenue, paid_out;
uint8_t sales, rejected, sold_out;

static void accept_coin(uint8_t coin)
{
    if (coin >= COINS || credit + values[coin] > CREDIT_LIMIT) {
        rejected++;
        print("coin %d rejected at credit %d\n", coin, credit);
        return;
    }
    tubes[coin]++;
    credit += values[coin];
}

static bool pay(uint16_t amount)
{
    uint8_t plan[COINS];
    uint16_t left = amount;
    for (int i = 0; i < COINS; i++) {
        plan[i] = left / values[i];
        if (plan[i] > tubes[i])
            plan[i] = tubes[i];
        left -= plan[i] * values[i];
    }
    if (left != 0)
        return false;
    for (int i = 0; i < COINS; i++)
        tubes[i] -= plan[i];
    paid_out += amount;
    return true;
}

void sell(uint8_t slot)
{
    struct product *product = &products[slot];
    if (sold_out & (1u << slot)) {
        print("%s is sold out\n", product->name);
        return;
    }
    if (credit < product->price) {
        print("insert %d more\n", product->price - credit);
        return;
    }
    uint16_t change = credit - product->price;
    if (!pay(change)) {
        print("exact change only\n");
        return;
    }
    credit = 0;
    revenue += product->price;
    sales++;
    product->stock--;
    if (product->stock == 0)
        sold_out |= 1u << slot;
    print("sold %s, change %d\n", product->name, change);
}

void handle_input(uint8_t input)
{
    uint8_t index = input & INDEX_MASK;
    switch (input & KIND_MASK) {
    case COIN:
        accept_coin(index);
        break;
    case SELECT:
        if (index < PRODUCTS)
            sell(index);
        break;
    case CANCEL:
        if (credit > 0 && pay(credit)) {
            print("refunded %d\n", credit);
            credit = 0;
        }
        break;
    }
}

int main(void)
{
    for (unsigned i = 0; i < sizeof inputs; i++)
        handle_input(inputs[i]);
    int cash = 0;
    for (int i = 0; i < COINS; i++)
        cash += tubes[i] * values[i];
    print("sales %d, revenue %d, paid out %d\n", sales, revenue, paid_out);
    print("cash %d, rejected %d, sold out %x\n", cash, rejected, sold_out);
    finished();
}
