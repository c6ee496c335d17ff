// The Keccak-f[1600] permutation of one state for each work item. To make keccak.ll:
//   clang -O2 -S -emit-llvm --target=amdgcn-amd-amdhsa -mcpu=gfx950 -nogpulib keccak.cl
typedef unsigned long lane;

static constant lane ROUND_CONSTANTS[24] = {
    0x0000000000000001, 0x0000000000008082, 0x800000000000808a, 0x8000000080008000,
    0x000000000000808b, 0x0000000080000001, 0x8000000080008081, 0x8000000000008009,
    0x000000000000008a, 0x0000000000000088, 0x0000000080008009, 0x000000008000000a,
    0x000000008000808b, 0x800000000000008b, 0x8000000000008089, 0x8000000000008003,
    0x8000000000008002, 0x8000000000000080, 0x000000000000800a, 0x800000008000000a,
    0x8000000080008081, 0x8000000000008080, 0x0000000080000001, 0x8000000080008008,
};
static constant int ROTATIONS[25] = {
    0, 1, 62, 28, 27, 36, 44, 6, 55, 20, 3, 10, 43, 25, 39, 41, 45, 15, 21, 8, 18, 2, 61, 56, 14,
};

kernel void keccak(global lane *states) {
    unsigned item = __builtin_amdgcn_workgroup_id_x() * 256 + __builtin_amdgcn_workitem_id_x();
    lane a[25], moved[25], column[5];
#pragma unroll
    for (int i = 0; i < 25; i++) a[i] = states[item * 25ul + i];
#pragma nounroll
    for (int round = 0; round < 24; round++) {
#pragma unroll
        for (int x = 0; x < 5; x++) column[x] = a[x] ^ a[x + 5] ^ a[x + 10] ^ a[x + 15] ^ a[x + 20];
#pragma unroll
        for (int i = 0; i < 25; i++) {
            int x = i % 5, y = i / 5;
            lane parity = column[(x + 4) % 5] ^ __builtin_rotateleft64(column[(x + 1) % 5], 1);
            moved[y + 5 * ((2 * x + 3 * y) % 5)] = __builtin_rotateleft64(a[i] ^ parity, ROTATIONS[i]);
        }
#pragma unroll
        for (int i = 0; i < 25; i++) {
            int row = i - i % 5;
            a[i] = moved[i] ^ (~moved[row + (i + 1) % 5] & moved[row + (i + 2) % 5]);
        }
        a[0] ^= ROUND_CONSTANTS[round];
    }
#pragma unroll
    for (int i = 0; i < 25; i++) states[item * 25ul + i] = a[i];
}
