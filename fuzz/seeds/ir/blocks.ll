%pair = type { i32, [3 x i8] }
define void @g(ptr addrspace(1) %p, i32 %n) !dbg !1 {
  br label %loop
loop:
  %i = phi i32 [ 0, %0 ], [ %next, %loop ]
  %q = getelementptr inbounds %pair, ptr addrspace(1) %p, i32 %i, i32 1, i64 2
  %b = load i8, ptr addrspace(1) %q, align 1, !range !0
    #dbg_value(i8 %b, !1, !DIExpression(), !1)
  %c = xor i8 %b, ptrtoint (ptr @g to i8)
  store i8 %c, ptr addrspace(1) %q
  %next = add i32 %i, 1
  switch i32 %next, label %loop [ i32 7, label %out ]
out:
  call void asm sideeffect "nop", "r"(i32 %n)
  ret void
}
!0 = !{i8 0, i8 5}
