; targets: aarch64

; The extension is part of the address, and the load extends its own result.
define i64 @element(ptr %table, i32 %index) {
  %wide = sext i32 %index to i64
  %address = getelementptr i16, ptr %table, i64 %wide
  %short = load i16, ptr %address
  %r = sext i16 %short to i64
  ret i64 %r
}

; Neighbours are paired, but not across a store that may reach them.
define void @swap_fields(ptr %p, ptr %q) {
  %p1 = getelementptr i8, ptr %p, i64 4
  %a = load i32, ptr %p
  %b = load i32, ptr %p1
  store i32 %b, ptr %p
  store i32 %a, ptr %p1
  %q1 = getelementptr i8, ptr %q, i64 4
  store i32 %a, ptr %q
  %c = load i32, ptr %p
  store i32 %c, ptr %q1
  ret void
}

; Only the byte that is used is loaded, unless the load is volatile.
define i32 @third_bytes(ptr %p, ptr %q) {
  %a = load i32, ptr %p
  %b = load volatile i32, ptr %q
  %a.high = lshr i32 %a, 16
  %b.high = lshr i32 %b, 16
  %a.byte = and i32 %a.high, 255
  %b.byte = and i32 %b.high, 255
  %r = mul i32 %a.byte, %b.byte
  ret i32 %r
}

define i32 @publish(ptr %flag, ptr %data, ptr %reply) {
  store i32 0, ptr %data
  store atomic i8 1, ptr %flag release, align 1
  %r = load atomic i32, ptr %reply acquire, align 4
  ret i32 %r
}

define <4 x float> @gather_and_scale(ptr %p, ptr %q, <4 x float> %v) {
  %x = load float, ptr %p
  %y = load float, ptr %q
  %w = insertelement <4 x float> %v, float %x, i32 2
  %one = insertelement <4 x float> poison, float %y, i32 0
  %all = shufflevector <4 x float> %one, <4 x float> poison, <4 x i32> zeroinitializer
  %r = fadd <4 x float> %w, %all
  ret <4 x float> %r
}

; The lane cannot be loaded into a vector that is itself loaded after a store.
define <4 x i32> @lane_before_store(ptr %p, ptr %q, ptr %r) {
  %x = load i32, ptr %p
  store i32 0, ptr %q
  %v = load <4 x i32>, ptr %r
  %w = insertelement <4 x i32> %v, i32 %x, i32 1
  ret <4 x i32> %w
}

; The subtraction sets the flags for the branch.
define void @release(ptr %count, ptr %freed) {
start:
  %old = load i64, ptr %count
  %new = sub i64 %old, 1
  store i64 %new, ptr %count
  %is.last = icmp eq i64 %old, 1
  br i1 %is.last, label %last, label %end
last:
  store i8 1, ptr %freed
  br label %end
end:
  ret void
}

; Cheap work becomes a select.
define i32 @distance(i32 %a, i32 %b) {
start:
  %is.less = icmp ult i32 %a, %b
  br i1 %is.less, label %less, label %more
less:
  %up = sub i32 %b, %a
  ret i32 %up
more:
  %down = sub i32 %a, %b
  ret i32 %down
}

; Dear work stays behind its branch.
define i64 @quotient_or_zero(i64 %a, i64 %b) {
start:
  %is.zero = icmp eq i64 %b, 0
  br i1 %is.zero, label %end, label %divide
divide:
  %q = udiv i64 %a, %b
  %square = udiv i64 %q, %b
  br label %end
end:
  %r = phi i64 [ %a, %start ], [ %square, %divide ]
  ret i64 %r
}

; The branch shows that the mask does nothing, but only on one of its ways.
define void @low_byte(i32 %x, ptr %small, ptr %large) {
start:
  %is.small = icmp ult i32 %x, 256
  br i1 %is.small, label %yes, label %no
yes:
  %a = and i32 %x, 255
  store i32 %a, ptr %small
  ret void
no:
  %b = urem i32 %x, 512
  store i32 %b, ptr %large
  ret void
}

; Both values of the phi fit the mask.
define i32 @either_width(i1 %is.wide, ptr %p) {
start:
  br i1 %is.wide, label %wide, label %narrow
wide:
  %short = load i16, ptr %p
  %a = zext i16 %short to i32
  br label %end
narrow:
  %byte = load i8, ptr %p
  %b = zext i8 %byte to i32
  br label %end
end:
  %x = phi i32 [ %a, %wide ], [ %b, %narrow ]
  %masked = and i32 %x, 65535
  %r = mul i32 %masked, %x
  ret i32 %r
}

define void @classify(i32 %c, ptr %p) {
start:
  switch i32 %c, label %end [ i32 48, label %digit  i32 49, label %digit  i32 50, label %digit
                              i32 32, label %space ]
digit:
  store i32 %c, ptr %p
  br label %end
space:
  store i8 0, ptr %p
  br label %end
end:
  ret void
}

define i64 @ninth_and_tenth(i64, i64, i64, i64, i64, i64, i64, i64, i8 %ninth, i64 %tenth) {
  %wide = sext i8 %ninth to i64
  %r = mul i64 %wide, %tenth
  ret i64 %r
}

define void @copy_odd_sizes(ptr %to, ptr %from) {
  %a = load i24, ptr %from
  %b = add i24 %a, 1
  store i24 %b, ptr %to
  ret void
}

; The pointer is moved on by the access.
define ptr @put_byte(ptr %p, i8 %byte) {
  store i8 %byte, ptr %p
  %next = getelementptr i8, ptr %p, i64 1
  ret ptr %next
}

define i64 @pop(ptr %top) {
  %p = load ptr, ptr %top
  %below = getelementptr i8, ptr %p, i64 -8
  %x = load i64, ptr %below
  store ptr %below, ptr %top
  ret i64 %x
}

; Not where the pointer itself is stored.
define ptr @link(ptr %p) {
  %next = getelementptr i8, ptr %p, i64 16
  store ptr %next, ptr %p
  ret ptr %next
}

; The middle bytes of an aligned word are not aligned.
define i16 @middle_if_aligned(ptr %p) "target-features"="+strict-align" {
  %word = load i32, ptr %p, align 4
  %high = lshr i32 %word, 8
  %r = trunc i32 %high to i16
  ret i16 %r
}

define i32 @packed_field(ptr %p) "target-features"="+strict-align" {
  %r = load i32, ptr %p, align 1
  ret i32 %r
}
