; targets: gfx950 aarch64

define { i64, i64, i64 } @sum_with_carry_in_and_out(i64 %a0, i64 %a1, i64 %a2, i64 %b0, i64 %b1, i64 %b2) {
  %v0 = call { i64, i1 } @llvm.uadd.with.overflow.i64(i64 %a0, i64 %b0)
  %v1 = extractvalue { i64, i1 } %v0, 0
  %v2 = extractvalue { i64, i1 } %v0, 1
  %v3 = call { i64, i1 } @llvm.uadd.with.overflow.i64(i64 %a1, i64 %b1)
  %v4 = extractvalue { i64, i1 } %v3, 0
  %v5 = extractvalue { i64, i1 } %v3, 1
  %v6 = zext i1 %v2 to i64
  %v7 = call { i64, i1 } @llvm.uadd.with.overflow.i64(i64 %v4, i64 %v6)
  %v8 = extractvalue { i64, i1 } %v7, 0
  %v9 = extractvalue { i64, i1 } %v7, 1
  %v10 = add i64 %a2, %b2
  %v11 = or i1 %v5, %v9
  %v12 = zext i1 %v11 to i64
  %v13 = add i64 %v10, %v12
  %v14 = insertvalue { i64, i64, i64 } poison, i64 %v1, 0
  %v15 = insertvalue { i64, i64, i64 } %v14, i64 %v8, 1
  %v16 = insertvalue { i64, i64, i64 } %v15, i64 %v13, 2
  ret { i64, i64, i64 } %v16
}

define { i64, i64, i64 } @difference_with_borrow(i64 %a0, i64 %a1, i64 %a2, i64 %b0, i64 %b1, i64 %b2) {
  %v0 = call { i64, i1 } @llvm.usub.with.overflow.i64(i64 %a0, i64 %b0)
  %v1 = extractvalue { i64, i1 } %v0, 0
  %v2 = extractvalue { i64, i1 } %v0, 1
  %v3 = call { i64, i1 } @llvm.usub.with.overflow.i64(i64 %a1, i64 %b1)
  %v4 = extractvalue { i64, i1 } %v3, 0
  %v5 = extractvalue { i64, i1 } %v3, 1
  %v6 = zext i1 %v2 to i64
  %v7 = call { i64, i1 } @llvm.usub.with.overflow.i64(i64 %v4, i64 %v6)
  %v8 = extractvalue { i64, i1 } %v7, 0
  %v9 = extractvalue { i64, i1 } %v7, 1
  %v10 = sub i64 %a2, %b2
  %v11 = or i1 %v5, %v9
  %v12 = zext i1 %v11 to i64
  %v13 = sub i64 %v10, %v12
  %v14 = insertvalue { i64, i64, i64 } poison, i64 %v1, 0
  %v15 = insertvalue { i64, i64, i64 } %v14, i64 %v8, 1
  %v16 = insertvalue { i64, i64, i64 } %v15, i64 %v13, 2
  ret { i64, i64, i64 } %v16
}

define i32 @move_bit(i32 %x, i32 %y) {
  %v0 = and i32 %y, 1
  %v1 = icmp ne i32 %v0, 0
  %v2 = or i32 %x, 1024
  %v3 = and i32 %x, -1025
  %v4 = select i1 %v1, i32 %v2, i32 %v3
  ret i32 %v4
}

define i32 @modulus(i32 %x) {
  %v0 = srem i32 %x, 8
  %v1 = icmp slt i32 %v0, 0
  %v2 = add i32 %v0, 8
  %v3 = select i1 %v1, i32 %v2, i32 %v0
  ret i32 %v3
}

define i64 @floor_of_quotient(i64 %x) {
  %v0 = sdiv i64 %x, 4
  %v1 = srem i64 %x, 4
  %v2 = icmp slt i64 %v1, 0
  %v3 = zext i1 %v2 to i64
  %v4 = sub i64 %v0, %v3
  ret i64 %v4
}

define i64 @constant_of_two_masks(i64 %x) {
  ret i64 6172933889249138005
}

define i32 @high_product_by_halves(i32 %u, i32 %v) {
  %v0 = and i32 %u, 65535
  %v1 = ashr i32 %u, 16
  %v2 = and i32 %v, 65535
  %v3 = ashr i32 %v, 16
  %v4 = mul i32 %v1, %v2
  %v5 = mul i32 %v0, %v2
  %v6 = lshr i32 %v5, 16
  %v7 = add i32 %v4, %v6
  %v8 = mul i32 %v0, %v3
  %v9 = and i32 %v7, 65535
  %v10 = add i32 %v8, %v9
  %v11 = mul i32 %v1, %v3
  %v12 = ashr i32 %v7, 16
  %v13 = add i32 %v11, %v12
  %v14 = ashr i32 %v10, 16
  %v15 = add i32 %v13, %v14
  ret i32 %v15
}

define i32 @bytes_to_bits(i32 %x) {
  %v0 = and i32 %x, 1
  %v1 = lshr i32 %x, 7
  %v2 = and i32 %v1, 2
  %v3 = or i32 %v0, %v2
  %v4 = lshr i32 %x, 14
  %v5 = and i32 %v4, 4
  %v6 = or i32 %v3, %v5
  %v7 = lshr i32 %x, 21
  %v8 = and i32 %v7, 8
  %v9 = or i32 %v6, %v8
  ret i32 %v9
}

define i32 @smear_of_an_odd_word(i32 %x) {
  %v0 = or i32 %x, 1
  %v1 = lshr i32 %v0, 1
  %v2 = or i32 %v0, %v1
  %v3 = lshr i32 %v2, 2
  %v4 = or i32 %v2, %v3
  %v5 = lshr i32 %v4, 4
  %v6 = or i32 %v4, %v5
  %v7 = lshr i32 %v6, 8
  %v8 = or i32 %v6, %v7
  %v9 = lshr i32 %v8, 16
  %v10 = or i32 %v8, %v9
  ret i32 %v10
}

define i32 @smear_up(i32 %x) {
  %v0 = shl i32 %x, 1
  %v1 = or i32 %x, %v0
  %v2 = shl i32 %v1, 2
  %v3 = or i32 %v1, %v2
  %v4 = shl i32 %v3, 4
  %v5 = or i32 %v3, %v4
  %v6 = shl i32 %v5, 8
  %v7 = or i32 %v5, %v6
  %v8 = shl i32 %v7, 16
  %v9 = or i32 %v7, %v8
  ret i32 %v9
}

define i32 @shift_in_flag(i32 %x, i32 %a, i32 %b) {
  %v0 = shl i32 %x, 1
  %v1 = icmp ule i32 %a, %b
  %v2 = zext i1 %v1 to i32
  %v3 = or i32 %v0, %v2
  ret i32 %v3
}

define i32 @trailing_zeros_by_count(i32 %x) {
  %v0 = sub i32 0, %x
  %v1 = or i32 %x, %v0
  %v2 = call i32 @llvm.ctpop.i32(i32 %v1)
  %v3 = sub i32 32, %v2
  ret i32 %v3
}

define i32 @signed_shift_by_complement(i32 %x, i32 %n) {
  %v0 = icmp slt i32 %x, 0
  %v1 = xor i32 %x, -1
  %v2 = and i32 %n, 31
  %v3 = lshr i32 %v1, %v2
  %v4 = xor i32 %v3, -1
  %v5 = lshr i32 %x, %v2
  %v6 = select i1 %v0, i32 %v4, i32 %v5
  ret i32 %v6
}

define i32 @flipped_signs(i32 %a, i32 %b) {
  %v0 = xor i32 %a, -2147483648
  %v1 = xor i32 %b, -2147483648
  %v2 = icmp ult i32 %v0, %v1
  %v3 = zext i1 %v2 to i32
  ret i32 %v3
}

define i32 @sign_from_its_flag(i32 %x) {
  %field = and i32 %x, 511
  %flag = and i32 %x, 256
  %twice = shl i32 %flag, 1
  %r = sub i32 %field, %twice
  ret i32 %r
}

define i32 @leading_zeros_of_field(i32 %x) {
  %field = and i32 %x, 1023
  %count = call i32 @llvm.ctlz.i32(i32 %field, i1 false)
  %r = sub i32 %count, 22
  ret i32 %r
}

define i64 @bytes_for_elements(i64 %length) {
  %count = ashr exact i64 %length, 3
  %r = mul i64 %count, 40
  ret i64 %r
}

define i16 @short_count_of_elements(i64 %end, i64 %start) {
  %bytes = sub i64 %end, %start
  %count = lshr exact i64 %bytes, 2
  %short = trunc i64 %count to i16
  ret i16 %short
}

define i32 @chosen_product(i1 zeroext %c, i32 %a, i32 %b, i32 %scale) {
  %first = mul i32 %a, %scale
  %second = mul i32 %scale, %b
  %chosen = select i1 %c, i32 %first, i32 %second
  ret i32 %chosen
}
