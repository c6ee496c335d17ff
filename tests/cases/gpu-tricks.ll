; targets: gfx950

define i32 @median(i32 %a, i32 %b, i32 %c) {
  %v0 = add i32 %a, %b
  %v1 = add i32 %v0, %c
  %v2 = call i32 @llvm.smin.i32(i32 %a, i32 %b)
  %v3 = call i32 @llvm.smin.i32(i32 %v2, i32 %c)
  %v4 = sub i32 %v1, %v3
  %v5 = call i32 @llvm.smax.i32(i32 %a, i32 %b)
  %v6 = call i32 @llvm.smax.i32(i32 %v5, i32 %c)
  %v7 = sub i32 %v4, %v6
  ret i32 %v7
}

define i32 @sum_of_distances(i32 %a, i32 %b) {
  %v0 = bitcast i32 %a to <4 x i8>
  %v1 = zext <4 x i8> %v0 to <4 x i32>
  %v2 = bitcast i32 %b to <4 x i8>
  %v3 = zext <4 x i8> %v2 to <4 x i32>
  %v4 = sub <4 x i32> %v1, %v3
  %v5 = call <4 x i32> @llvm.abs.v4i32(<4 x i32> %v4, i1 false)
  %v6 = call i32 @llvm.vector.reduce.add.v4i32(<4 x i32> %v5)
  ret i32 %v6
}

define i32 @sum_of_bytes(i32 %x) {
  %v0 = and i32 %x, 16711935
  %v1 = lshr i32 %x, 8
  %v2 = and i32 %v1, 16711935
  %v3 = add i32 %v0, %v2
  %v4 = lshr i32 %v3, 16
  %v5 = add i32 %v3, %v4
  %v6 = and i32 %v5, 65535
  ret i32 %v6
}

define i32 @mean_of_bytes(i32 %a, i32 %b) {
  %v0 = bitcast i32 %a to <4 x i8>
  %v1 = zext <4 x i8> %v0 to <4 x i16>
  %v2 = bitcast i32 %b to <4 x i8>
  %v3 = zext <4 x i8> %v2 to <4 x i16>
  %v4 = add <4 x i16> %v1, %v3
  %v5 = add <4 x i16> %v4, splat (i16 1)
  %v6 = lshr <4 x i16> %v5, splat (i16 1)
  %v7 = trunc <4 x i16> %v6 to <4 x i8>
  %v8 = bitcast <4 x i8> %v7 to i32
  ret i32 %v8
}

define i16 @saturate_two_bytes(i32 %a, i32 %b) {
  %v0 = call i32 @llvm.smax.i32(i32 %a, i32 0)
  %v1 = call i32 @llvm.smin.i32(i32 %v0, i32 255)
  %v2 = call i32 @llvm.smax.i32(i32 %b, i32 0)
  %v3 = call i32 @llvm.smin.i32(i32 %v2, i32 255)
  %v4 = shl i32 %v3, 8
  %v5 = or i32 %v1, %v4
  %v6 = trunc i32 %v5 to i16
  ret i16 %v6
}

define i32 @add_to_byte(i32 %x, i32 %y) {
  %v0 = and i32 %x, -65281
  %v1 = lshr i32 %x, 8
  %v2 = and i32 %v1, 255
  %v3 = add i32 %v2, %y
  %v4 = and i32 %v3, 255
  %v5 = shl i32 %v4, 8
  %v6 = or i32 %v0, %v5
  ret i32 %v6
}

define <2 x half> @convert_into_high_half(<2 x half> %a, float %x) {
  %v0 = fptrunc float %x to half
  %v1 = insertelement <2 x half> %a, half %v0, i64 1
  ret <2 x half> %v1
}

define <2 x half> @difference_and_sum(<2 x half> %a, <2 x half> %b) {
  %v0 = fsub <2 x half> %a, %b
  %v1 = fadd <2 x half> %a, %b
  %v2 = shufflevector <2 x half> %v0, <2 x half> %v1, <2 x i32> <i32 0, i32 3>
  ret <2 x half> %v2
}

define <2 x i16> @shift_both_lanes(<2 x i16> %a, <2 x i16> %b, <2 x i16> %c) {
  %v0 = shl <2 x i16> %a, %b
  ret <2 x i16> %v0
}

define i32 @parity_by_product(i32 %x) {
  %v0 = lshr i32 %x, 1
  %v1 = xor i32 %x, %v0
  %v2 = lshr i32 %v1, 2
  %v3 = xor i32 %v1, %v2
  %v4 = and i32 %v3, 286331153
  %v5 = mul i32 %v4, 286331153
  %v6 = lshr i32 %v5, 28
  %v7 = and i32 %v6, 1
  ret i32 %v7
}

define amdgpu_ps i64 @replicated_bits(i32 inreg %x) {
  %v0 = zext i32 %x to i64
  %v1 = shl i64 %v0, 16
  %v2 = or i64 %v0, %v1
  %v3 = and i64 %v2, 281470681808895
  %v4 = shl i64 %v3, 8
  %v5 = or i64 %v3, %v4
  %v6 = and i64 %v5, 71777214294589695
  %v7 = shl i64 %v6, 4
  %v8 = or i64 %v6, %v7
  %v9 = and i64 %v8, 1085102592571150095
  %v10 = shl i64 %v9, 2
  %v11 = or i64 %v9, %v10
  %v12 = and i64 %v11, 3689348814741910323
  %v13 = shl i64 %v12, 1
  %v14 = or i64 %v12, %v13
  %v15 = and i64 %v14, 6148914691236517205
  %v16 = shl i64 %v15, 1
  %v17 = or i64 %v15, %v16
  ret i64 %v17
}
