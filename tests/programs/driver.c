// Calls each function of a generated module on many inputs, and prints a hash of what it did.
//
// The functions take narrower arguments than are passed here, so the rest of each register is garbage.

#include <stdint.h>
#include <stdio.h>

typedef uint64_t Vector __attribute__((vector_size(16)));
typedef uint64_t Function(uint64_t *memory, uint64_t amount, uint64_t, uint64_t, uint64_t, Vector, Vector);

extern const struct { Function *call; uint64_t result_mask; } functions[];

enum { ROUNDS = 200, WORDS = 16 };

static uint64_t random_word(void) {
    static uint64_t state = 0x9e3779b97f4a7c15;
    state ^= state << 13, state ^= state >> 7, state ^= state << 17;
    return state;
}

static uint64_t awkward_word(void) {
    uint64_t word = random_word(), low = ~0ull >> (64 - (8 << random_word() % 4));
    switch (random_word() % 8) {
    case 0: return word & ~low;
    case 1: return word | low;
    case 2: return (word & ~low) | (low / 2 + word % 2);
    case 3: return word | 0x7f800000;         // A float NaN, quiet or signalling.
    case 4: return word | 0x7ff0000000000000; // A double NaN.
    default: return word;
    }
}

int main(void) {
    for (int index = 0; functions[index].call; index++) {
        uint64_t hash = 0, memory[WORDS], in[5];
        for (int round = 0; round < ROUNDS; round++) {
            for (int i = 0; i < WORDS; i++) memory[i] = awkward_word();
            for (int i = 0; i < 5; i++) in[i] = awkward_word();
            uint64_t amount = random_word() << 32 | random_word() % 8;
            Vector x = {in[3], random_word()}, y = {in[4], random_word()};
            uint64_t result = functions[index].call(memory, amount, in[0], in[1], in[2], x, y);
            hash = (hash ^ (result & functions[index].result_mask)) * 0x100000001b3;
            for (int i = 0; i < WORDS; i++) hash = (hash ^ hash >> 29 ^ memory[i]) * 0x100000001b3;
        }
        printf("f%d %016lx\n", index, hash);
    }
}
