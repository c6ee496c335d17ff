; targets: aarch64

; The extension folds into both of its users, and is gone from the first block.
define void @scale_or_offset(<4 x i16> %a, <4 x i16> %b, i1 %scales, ptr %out) {
start:
  %wide = sext <4 x i16> %a to <4 x i32>
  br i1 %scales, label %scale, label %offset
scale:
  %factor = sext <4 x i16> %b to <4 x i32>
  %product = mul <4 x i32> %wide, %factor
  store <4 x i32> %product, ptr %out
  ret void
offset:
  %old = load <4 x i32>, ptr %out
  %sum = add <4 x i32> %old, %wide
  store <4 x i32> %sum, ptr %out
  ret void
}

define i64 @sum_of_bytes(ptr %bytes, i64 %count) {
start:
  br label %loop
loop:
  %index = phi i64 [ 0, %start ], [ %next, %loop ]
  %sum = phi i64 [ 0, %start ], [ %more, %loop ]
  %address = getelementptr i8, ptr %bytes, i64 %index
  %byte = load i8, ptr %address
  %wide = zext i8 %byte to i64
  %more = add i64 %sum, %wide
  %next = add i64 %index, 1
  %done = icmp eq i64 %next, %count
  br i1 %done, label %end, label %loop
end:
  ret i64 %more
}
