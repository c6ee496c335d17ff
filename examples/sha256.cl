// SHA-256 of one padded 64-byte block for each work item. To make sha256.ll:
//   clang -O2 -S -emit-llvm --target=amdgcn-amd-amdhsa -mcpu=gfx950 -nogpulib sha256.cl
typedef unsigned word;

static constant word ROUND_CONSTANTS[64] = {
    0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
    0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
    0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
    0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
    0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
    0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
    0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
    0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2,
};
static constant word START[8] = {
    0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19,
};

static word right(word x, int by) { return __builtin_rotateright32(x, by); }

kernel void sha256(global const word *blocks, global word *digests) {
    word item = __builtin_amdgcn_workgroup_id_x() * 256 + __builtin_amdgcn_workitem_id_x();
    word w[16], s[8];
#pragma unroll
    for (int i = 0; i < 16; i++) w[i] = blocks[item * 16ul + i];
#pragma unroll
    for (int i = 0; i < 8; i++) s[i] = START[i];
#pragma unroll
    for (int t = 0; t < 64; t++) {
        if (t >= 16) {
            word early = w[(t + 1) % 16], late = w[(t + 14) % 16];
            w[t % 16] += (right(early, 7) ^ right(early, 18) ^ early >> 3) + w[(t + 9) % 16] +
                         (right(late, 17) ^ right(late, 19) ^ late >> 10);
        }
        word a = s[0], e = s[4];
        word first = s[7] + (right(e, 6) ^ right(e, 11) ^ right(e, 25)) +
                     ((e & s[5]) ^ (~e & s[6])) + ROUND_CONSTANTS[t] + w[t % 16];
        word second = (right(a, 2) ^ right(a, 13) ^ right(a, 22)) +
                      ((a & s[1]) ^ (a & s[2]) ^ (s[1] & s[2]));
#pragma unroll
        for (int i = 7; i > 0; i--) s[i] = s[i - 1];
        s[4] += first;
        s[0] = first + second;
    }
#pragma unroll
    for (int i = 0; i < 8; i++) digests[item * 8ul + i] = s[i] + START[i];
}
