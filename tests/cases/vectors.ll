; targets: aarch64

; Three lanes lie in one register, and the fourth may hold anything.
define <3 x float> @rotated_product(<3 x float> %a, <3 x float> %b) {
  %turned = shufflevector <3 x float> %a, <3 x float> poison, <3 x i32> <i32 1, i32 2, i32 0>
  %r = fmul <3 x float> %turned, %b
  ret <3 x float> %r
}

; The padding is no part of a reduction.
define i16 @least_of_six(<6 x i16> %a, <6 x i16> %b) {
  %sum = add <6 x i16> %a, %b
  %r = call i16 @llvm.vector.reduce.umin(<6 x i16> %sum)
  ret i16 %r
}

; Two rows share each interleaving.
define <16 x i32> @transposed(<16 x i32> %m) {
  %r = shufflevector <16 x i32> %m, <16 x i32> poison,
    <16 x i32> <i32 0, i32 4, i32 8, i32 12, i32 1, i32 5, i32 9, i32 13,
                i32 2, i32 6, i32 10, i32 14, i32 3, i32 7, i32 11, i32 15>
  ret <16 x i32> %r
}

; Two shuffles of different lanes are one.
define <8 x i16> @swapped_twice(<4 x i32> %a) {
  %words = shufflevector <4 x i32> %a, <4 x i32> poison, <4 x i32> <i32 1, i32 0, i32 3, i32 2>
  %shorts = bitcast <4 x i32> %words to <8 x i16>
  %r = shufflevector <8 x i16> %shorts, <8 x i16> poison,
    <8 x i32> <i32 1, i32 0, i32 3, i32 2, i32 5, i32 4, i32 7, i32 6>
  ret <8 x i16> %r
}

define i32 @sum_of_signed_bytes(<16 x i8> %a) {
  %wide = sext <16 x i8> %a to <16 x i32>
  %r = call i32 @llvm.vector.reduce.add(<16 x i32> %wide)
  ret i32 %r
}

; The comparisons are joined before their bits are gathered.
define i32 @either_matches(<32 x i8> %a, <32 x i8> %b, <32 x i8> %c) {
  %is.b = icmp eq <32 x i8> %a, %b
  %is.c = icmp eq <32 x i8> %a, %c
  %b.bits = bitcast <32 x i1> %is.b to i32
  %c.bits = bitcast <32 x i1> %is.c to i32
  %r = or i32 %b.bits, %c.bits
  ret i32 %r
}

define i1 @any_below(<16 x i8> %a, <16 x i8> %b) {
  %is.below = icmp ult <16 x i8> %a, %b
  %bits = bitcast <16 x i1> %is.below to i16
  %r = icmp ne i16 %bits, 0
  ret i1 %r
}

define <8 x i8> @rounded_bytes(<8 x i16> %a, <8 x i16> %gain) {
  %product = call <8 x i16> @llvm.aarch64.neon.sqrdmulh.v8i16(<8 x i16> %a, <8 x i16> %gain)
  %r = call <8 x i8> @llvm.aarch64.neon.sqrshrn.v8i8(<8 x i16> %product, i32 3)
  ret <8 x i8> %r
}

; Each vector has two rows.
define <16 x i16> @transposed_shorts(<16 x i16> %m) {
  %r = shufflevector <16 x i16> %m, <16 x i16> poison,
    <16 x i32> <i32 0, i32 4, i32 8, i32 12, i32 1, i32 5, i32 9, i32 13,
                i32 3, i32 7, i32 11, i32 15, i32 2, i32 6, i32 10, i32 14>
  ret <16 x i16> %r
}

; A table of two registers, which must be neighbours.
define <8 x i16> @zigzag(<8 x i16> %a, <8 x i16> %unused, <8 x i16> %b) {
  %r = shufflevector <8 x i16> %a, <8 x i16> %b,
    <8 x i32> <i32 0, i32 1, i32 4, i32 8, i32 5, i32 2, i32 3, i32 6>
  ret <8 x i16> %r
}

; A reduction by logic folds the register in half.
define i8 @parity_of_bytes(<16 x i8> %v) {
  %r = call i8 @llvm.vector.reduce.xor(<16 x i8> %v)
  ret i8 %r
}
