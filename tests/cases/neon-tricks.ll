; targets: aarch64

define <8 x i8> @narrow_twice(<4 x i32> %a, <4 x i32> %b) {
  %v0 = shufflevector <4 x i32> %a, <4 x i32> %b, <8 x i32> <i32 0, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7>
  %v1 = call <8 x i32> @llvm.smax.v8i32(<8 x i32> %v0, <8 x i32> splat (i32 -128))
  %v2 = call <8 x i32> @llvm.smin.v8i32(<8 x i32> %v1, <8 x i32> splat (i32 127))
  %v3 = trunc <8 x i32> %v2 to <8 x i8>
  ret <8 x i8> %v3
}

define <8 x i8> @saturating_shift(<8 x i8> %x) {
  %v0 = zext <8 x i8> %x to <8 x i16>
  %v1 = shl <8 x i16> %v0, splat (i16 3)
  %v2 = call <8 x i16> @llvm.umin.v8i16(<8 x i16> %v1, <8 x i16> splat (i16 255))
  %v3 = trunc <8 x i16> %v2 to <8 x i8>
  ret <8 x i8> %v3
}

define <8 x i8> @mixed_saturating_sum(<8 x i8> %a, <8 x i8> %b) {
  %v0 = zext <8 x i8> %a to <8 x i16>
  %v1 = sext <8 x i8> %b to <8 x i16>
  %v2 = add <8 x i16> %v0, %v1
  %v3 = call <8 x i16> @llvm.smax.v8i16(<8 x i16> %v2, <8 x i16> splat (i16 0))
  %v4 = call <8 x i16> @llvm.smin.v8i16(<8 x i16> %v3, <8 x i16> splat (i16 255))
  %v5 = trunc <8 x i16> %v4 to <8 x i8>
  ret <8 x i8> %v5
}

define <16 x i8> @half_rounded_up(<16 x i8> %x) {
  %v0 = lshr <16 x i8> %x, splat (i8 1)
  %v1 = sub <16 x i8> %x, %v0
  ret <16 x i8> %v1
}

define i32 @count_equal_lanes(<16 x i8> %a, <16 x i8> %b) {
  %v0 = icmp eq <16 x i8> %a, %b
  %v1 = zext <16 x i1> %v0 to <16 x i32>
  %v2 = call i32 @llvm.vector.reduce.add.v16i32(<16 x i32> %v1)
  ret i32 %v2
}

define <8 x i16> @join_bytes(<8 x i8> %a, <8 x i8> %b) {
  %v0 = zext <8 x i8> %a to <8 x i16>
  %v1 = zext <8 x i8> %b to <8 x i16>
  %v2 = shl <8 x i16> %v1, splat (i16 8)
  %v3 = or <8 x i16> %v0, %v2
  ret <8 x i16> %v3
}
