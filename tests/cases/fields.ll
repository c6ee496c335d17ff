; targets: gfx950

define i32 @spread_four_bits(i32 %x, i32 %low) {
  %nibbles = and i32 %low, 252645135
  %s0 = lshr i32 %x, 4
  %b0 = and i32 %s0, 16
  %s1 = shl i32 %x, 3
  %b1 = and i32 %s1, 4096
  %s2 = shl i32 %x, 10
  %b2 = and i32 %s2, 1048576
  %s3 = shl i32 %x, 17
  %b3 = and i32 %s3, 268435456
  %o0 = or i32 %b1, %nibbles
  %o1 = or i32 %o0, %b0
  %o2 = or i32 %o1, %b2
  %r = or i32 %o2, %b3
  ret i32 %r
}

define i32 @gather_signs(i32 %x) {
  %bytes = bitcast i32 %x to <4 x i8>
  %signs = lshr <4 x i8> %bytes, splat (i8 7)
  %bits = trunc <4 x i8> %signs to <4 x i1>
  %all = bitcast <4 x i1> %bits to i4
  %r = zext i4 %all to i32
  ret i32 %r
}

define i32 @bytes_less_16(i32 %x) {
  %small = and i32 %x, 522133279
  %bytes = bitcast i32 %small to <4 x i8>
  %less = add <4 x i8> %bytes, splat (i8 -16)
  %r = bitcast <4 x i8> %less to i32
  ret i32 %r
}

define i32 @byte_differences(i32 %x, i32 %y) {
  %a = bitcast i32 %x to <4 x i8>
  %b = bitcast i32 %y to <4 x i8>
  %d = sub <4 x i8> %a, %b
  %r = bitcast <4 x i8> %d to i32
  ret i32 %r
}

define i32 @signed_dot(i32 %x, i32 %y, i32 %sum) {
  %a = bitcast i32 %x to <4 x i8>
  %b = bitcast i32 %y to <4 x i8>
  %wide.a = sext <4 x i8> %a to <4 x i32>
  %wide.b = sext <4 x i8> %b to <4 x i32>
  %products = mul <4 x i32> %wide.a, %wide.b
  %dot = call i32 @llvm.vector.reduce.add(<4 x i32> %products)
  %r = add i32 %sum, %dot
  ret i32 %r
}

define i32 @dot_of_shorts(<2 x i16> %a, <2 x i16> %b, i32 %sum) {
  %wide.a = sext <2 x i16> %a to <2 x i32>
  %wide.b = sext <2 x i16> %b to <2 x i32>
  %products = mul <2 x i32> %wide.a, %wide.b
  %low = extractelement <2 x i32> %products, i32 0
  %high = extractelement <2 x i32> %products, i32 1
  %first = add i32 %sum, %high
  %r = add i32 %first, %low
  ret i32 %r
}

define <4 x i32> @transposed_bytes(<4 x i32> %rows) {
  %bytes = bitcast <4 x i32> %rows to <16 x i8>
  %turned = shufflevector <16 x i8> %bytes, <16 x i8> poison, <16 x i32> <i32 0, i32 4, i32 8, i32 12, i32 1, i32 5, i32 9, i32 13, i32 2, i32 6, i32 10, i32 14, i32 3, i32 7, i32 11, i32 15>
  %r = bitcast <16 x i8> %turned to <4 x i32>
  ret <4 x i32> %r
}

define i32 @exchange(i32 %a, i32 %b, i32 %direction) {
  %up = and i32 %direction, 1
  %is.greater = icmp ugt i32 %a, %b
  %order = zext i1 %is.greater to i32
  %stays = icmp eq i32 %up, %order
  %r = select i1 %stays, i32 %a, i32 %b
  ret i32 %r
}

define <2 x half> @weights(i32 %x) {
  %shorts = bitcast i32 %x to <2 x i16>
  %small = and <2 x i16> %shorts, splat (i16 31)
  %centred = add <2 x i16> %small, splat (i16 -16)
  %r = sitofp <2 x i16> %centred to <2 x half>
  ret <2 x half> %r
}

define float @scaled_half(half %h, float %scale) {
  %wide = fpext half %h to float
  %r = fmul float %wide, %scale
  ret float %r
}
