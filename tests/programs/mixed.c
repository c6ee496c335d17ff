// Loops, memory, calls, floats and NEON, with a checksum of everything as the output.
#include <arm_neon.h>
#include <stdint.h>
#include <stdio.h>

#define KEEP __attribute__((noinline))
enum { SIZE = 256 };

static uint64_t state = 0x1234567;
KEEP static uint32_t next(void) {
    state ^= state << 13, state ^= state >> 7, state ^= state << 17;
    return state >> 20;
}

KEEP void pack(uint16_t *out, const uint8_t *in, int count) {
#pragma clang loop vectorize(disable)
    for (int i = 0; i < count; i++, in += 3)
        out[i] = (in[0] >> 3) << 11 | (in[1] >> 2) << 5 | in[2] >> 3;
}

KEEP uint64_t fields(const uint8_t *bytes, int count) {
    uint64_t sum = 0;
    for (int i = 0; i + 1 < count; i++) {
        unsigned a = bytes[i], b = bytes[i + 1];
        int signed_part = (int8_t)(a ^ b) >> 2;
        sum = sum * 33 + (a > b ? (a & 0xf0) | (b & 0x0f) : (a << 9 | b << 1) & 0xffff);
        if (signed_part < -3 && (sum & 4)) sum -= (uint64_t)(a | b) + (a & b) + next() % 10;
    }
    return sum;
}

KEEP double blend(const float *values, int count) {
    float32x4_t total = vdupq_n_f32(0);
    for (int i = 0; i + 4 <= count; i += 4) total = vfmaq_n_f32(total, vld1q_f32(values + i), 0.25f);
    return vaddvq_f32(total) / (count | 1);
}

KEEP uint32_t distance(const uint8_t *a, const uint8_t *b, int count) {
    uint16x8_t total = vdupq_n_u16(0);
    for (int i = 0; i + 8 <= count; i += 8) total = vabal_u8(total, vld1_u8(a + i), vld1_u8(b + i));
    return vaddlvq_u16(total);
}

int main(void) {
    uint8_t bytes[3 * SIZE];
    uint16_t packed[SIZE];
    float values[SIZE];
    for (int round = 0; round < 50; round++) {
        for (int i = 0; i < 3 * SIZE; i++) bytes[i] = next();
        int count = next() % SIZE + 1;
        pack(packed, bytes, count);
        for (int i = 0; i < count; i++) values[i] = (int16_t)packed[i] / 7.0f;
        printf("%llx %a %u\n", (unsigned long long)fields(bytes, count), blend(values, count),
               distance(bytes, bytes + SIZE, count));
    }
}
