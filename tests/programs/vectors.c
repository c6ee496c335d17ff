// Vector code whose extends, halves and logic llc leaves apart from their users.

#include <arm_neon.h>
#include <stdio.h>

#define APART __attribute__((noinline))

static uint64_t state = 1;

static uint8x16_t draw(void) {
  uint8_t bytes[16];
  for (int i = 0; i < 16; i++) {
    state = state * 6364136223846793005u + 1442695040888963407u;
    bytes[i] = state >> 61 == 0 ? 255 : state >> 56;
  }
  return vld1q_u8(bytes);
}

APART static void accumulate(uint16x8_t *to, uint16x8_t *from, uint8x8_t narrow, int way) {
  uint16x8_t wide = vmovl_u8(narrow);
  if (way & 1) to[0] = vaddq_u16(to[0], wide);
  if (way & 2) from[0] = vsubq_u16(from[0], wide);
}

APART static void accumulate_high(int32x4_t *to, int32x4_t *from, int16x8_t both, int way) {
  int32x4_t wide = vmovl_s16(vget_high_s16(both));
  if (way & 1) to[0] = vaddq_s32(to[0], wide);
  if (way & 2) from[0] = vsubq_s32(from[0], wide);
}

APART static void multiply_high(uint32x4_t *to, uint16x8_t a, uint16x8_t b, int count) {
  uint16x4_t x = vget_high_u16(a), y = vget_high_u16(b);
  for (int i = 0; i < count; i++) to[i] = vmlal_u16(to[i], x, y);
}

APART static void shift_and_add(uint32x4_t *to, uint32x4_t *from, uint32x4_t a, int way) {
  uint32x4_t shifted = vshrq_n_u32(a, 5), inverted = vmvnq_u32(a);
  if (way & 1) to[0] = vandq_u32(vaddq_u32(to[0], shifted), inverted);
  if (way & 2) from[0] = vorrq_u32(vaddq_u32(from[0], shifted), inverted);
}

APART static void narrow(uint8x16_t *to, uint16x8_t a, uint16x8_t b, int way) {
  uint16x8_t sum = vaddq_u16(a, b);
  if (way & 1) to[0] = vcombine_u8(vshrn_n_u16(sum, 8), vmovn_u16(vshrq_n_u16(b, 3)));
}

APART static void blend(uint8_t *to, const uint8_t *a, const uint8_t *b, int count) {
  for (int i = 0; i < count; i++)
    to[i] = (a[i] * 77 + b[i] * 150 + ((a[i] | b[i]) ^ (a[i] & b[i]))) >> 8;
}

int main(void) {
  for (int round = 0; round < 50; round++) {
    uint8x16_t v[6];
    for (int i = 0; i < 6; i++) v[i] = draw();
    accumulate((void *)&v[0], (void *)&v[1], vget_low_u8(draw()), round);
    accumulate_high((void *)&v[1], (void *)&v[2], (int16x8_t)draw(), round);
    multiply_high((void *)v, (uint16x8_t)draw(), (uint16x8_t)v[5], round % 4);
    shift_and_add((void *)&v[2], (void *)&v[3], (uint32x4_t)draw(), round);
    narrow(&v[4], (uint16x8_t)v[0], (uint16x8_t)draw(), round);
    blend((void *)&v[0], (void *)&v[2], (void *)&v[4], round % 33);
    for (int i = 0; i < 96; i++) printf("%02x", ((uint8_t *)v)[i]);
    printf("\n");
  }
}
