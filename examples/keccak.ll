; ModuleID = 'keccak.cl'
source_filename = "keccak.cl"
target datalayout = "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

@ROUND_CONSTANTS = internal unnamed_addr addrspace(4) constant [24 x i64] [i64 1, i64 32898, i64 -9223372036854742902, i64 -9223372034707259392, i64 32907, i64 2147483649, i64 -9223372034707259263, i64 -9223372036854743031, i64 138, i64 136, i64 2147516425, i64 2147483658, i64 2147516555, i64 -9223372036854775669, i64 -9223372036854742903, i64 -9223372036854743037, i64 -9223372036854743038, i64 -9223372036854775680, i64 32778, i64 -9223372034707292150, i64 -9223372034707259263, i64 -9223372036854742912, i64 2147483649, i64 -9223372034707259384], align 8

; Function Attrs: nofree norecurse nosync nounwind memory(argmem: readwrite)
define protected amdgpu_kernel void @keccak(ptr addrspace(1) noundef align 8 captures(none) %0) local_unnamed_addr #0 !kernel_arg_addr_space !9 !kernel_arg_access_qual !10 !kernel_arg_type !11 !kernel_arg_base_type !12 !kernel_arg_type_qual !13 {
  %2 = tail call i32 @llvm.amdgcn.workgroup.id.x()
  %3 = shl i32 %2, 8
  %4 = tail call i32 @llvm.amdgcn.workitem.id.x()
  %5 = add i32 %3, %4
  %6 = zext i32 %5 to i64
  %7 = mul nuw nsw i64 %6, 200
  %8 = getelementptr inbounds nuw i8, ptr addrspace(1) %0, i64 %7
  %9 = load i64, ptr addrspace(1) %8, align 8, !tbaa !14, !amdgpu.noclobber !16
  %10 = getelementptr inbounds nuw i8, ptr addrspace(1) %8, i64 8
  %11 = load i64, ptr addrspace(1) %10, align 8, !tbaa !14, !amdgpu.noclobber !16
  %12 = getelementptr inbounds nuw i8, ptr addrspace(1) %8, i64 16
  %13 = load i64, ptr addrspace(1) %12, align 8, !tbaa !14, !amdgpu.noclobber !16
  %14 = getelementptr inbounds nuw i8, ptr addrspace(1) %8, i64 24
  %15 = load i64, ptr addrspace(1) %14, align 8, !tbaa !14, !amdgpu.noclobber !16
  %16 = getelementptr inbounds nuw i8, ptr addrspace(1) %8, i64 32
  %17 = load i64, ptr addrspace(1) %16, align 8, !tbaa !14, !amdgpu.noclobber !16
  %18 = getelementptr inbounds nuw i8, ptr addrspace(1) %8, i64 40
  %19 = load i64, ptr addrspace(1) %18, align 8, !tbaa !14, !amdgpu.noclobber !16
  %20 = getelementptr inbounds nuw i8, ptr addrspace(1) %8, i64 48
  %21 = load i64, ptr addrspace(1) %20, align 8, !tbaa !14, !amdgpu.noclobber !16
  %22 = getelementptr inbounds nuw i8, ptr addrspace(1) %8, i64 56
  %23 = load i64, ptr addrspace(1) %22, align 8, !tbaa !14, !amdgpu.noclobber !16
  %24 = getelementptr inbounds nuw i8, ptr addrspace(1) %8, i64 64
  %25 = load i64, ptr addrspace(1) %24, align 8, !tbaa !14, !amdgpu.noclobber !16
  %26 = getelementptr inbounds nuw i8, ptr addrspace(1) %8, i64 72
  %27 = load i64, ptr addrspace(1) %26, align 8, !tbaa !14, !amdgpu.noclobber !16
  %28 = getelementptr inbounds nuw i8, ptr addrspace(1) %8, i64 80
  %29 = load i64, ptr addrspace(1) %28, align 8, !tbaa !14, !amdgpu.noclobber !16
  %30 = getelementptr inbounds nuw i8, ptr addrspace(1) %8, i64 88
  %31 = load i64, ptr addrspace(1) %30, align 8, !tbaa !14, !amdgpu.noclobber !16
  %32 = getelementptr inbounds nuw i8, ptr addrspace(1) %8, i64 96
  %33 = load i64, ptr addrspace(1) %32, align 8, !tbaa !14, !amdgpu.noclobber !16
  %34 = getelementptr inbounds nuw i8, ptr addrspace(1) %8, i64 104
  %35 = load i64, ptr addrspace(1) %34, align 8, !tbaa !14, !amdgpu.noclobber !16
  %36 = getelementptr inbounds nuw i8, ptr addrspace(1) %8, i64 112
  %37 = load i64, ptr addrspace(1) %36, align 8, !tbaa !14, !amdgpu.noclobber !16
  %38 = getelementptr inbounds nuw i8, ptr addrspace(1) %8, i64 120
  %39 = load i64, ptr addrspace(1) %38, align 8, !tbaa !14, !amdgpu.noclobber !16
  %40 = getelementptr inbounds nuw i8, ptr addrspace(1) %8, i64 128
  %41 = load i64, ptr addrspace(1) %40, align 8, !tbaa !14, !amdgpu.noclobber !16
  %42 = getelementptr inbounds nuw i8, ptr addrspace(1) %8, i64 136
  %43 = load i64, ptr addrspace(1) %42, align 8, !tbaa !14, !amdgpu.noclobber !16
  %44 = getelementptr inbounds nuw i8, ptr addrspace(1) %8, i64 144
  %45 = load i64, ptr addrspace(1) %44, align 8, !tbaa !14, !amdgpu.noclobber !16
  %46 = getelementptr inbounds nuw i8, ptr addrspace(1) %8, i64 152
  %47 = load i64, ptr addrspace(1) %46, align 8, !tbaa !14, !amdgpu.noclobber !16
  %48 = getelementptr inbounds nuw i8, ptr addrspace(1) %8, i64 160
  %49 = load i64, ptr addrspace(1) %48, align 8, !tbaa !14, !amdgpu.noclobber !16
  %50 = getelementptr inbounds nuw i8, ptr addrspace(1) %8, i64 168
  %51 = load i64, ptr addrspace(1) %50, align 8, !tbaa !14, !amdgpu.noclobber !16
  %52 = getelementptr inbounds nuw i8, ptr addrspace(1) %8, i64 176
  %53 = load i64, ptr addrspace(1) %52, align 8, !tbaa !14, !amdgpu.noclobber !16
  %54 = getelementptr inbounds nuw i8, ptr addrspace(1) %8, i64 184
  %55 = load i64, ptr addrspace(1) %54, align 8, !tbaa !14, !amdgpu.noclobber !16
  %56 = getelementptr inbounds nuw i8, ptr addrspace(1) %8, i64 192
  %57 = load i64, ptr addrspace(1) %56, align 8, !tbaa !14, !amdgpu.noclobber !16
  br label %58

58:                                               ; preds = %1, %58
  %59 = phi i64 [ %9, %1 ], [ %242, %58 ]
  %60 = phi i64 [ %11, %1 ], [ %168, %58 ]
  %61 = phi i64 [ %13, %1 ], [ %171, %58 ]
  %62 = phi i64 [ %15, %1 ], [ %174, %58 ]
  %63 = phi i64 [ %17, %1 ], [ %177, %58 ]
  %64 = phi i64 [ %19, %1 ], [ %180, %58 ]
  %65 = phi i64 [ %21, %1 ], [ %183, %58 ]
  %66 = phi i64 [ %23, %1 ], [ %186, %58 ]
  %67 = phi i64 [ %25, %1 ], [ %189, %58 ]
  %68 = phi i64 [ %27, %1 ], [ %192, %58 ]
  %69 = phi i64 [ %29, %1 ], [ %195, %58 ]
  %70 = phi i64 [ %31, %1 ], [ %198, %58 ]
  %71 = phi i64 [ %33, %1 ], [ %201, %58 ]
  %72 = phi i64 [ %35, %1 ], [ %204, %58 ]
  %73 = phi i64 [ %37, %1 ], [ %207, %58 ]
  %74 = phi i64 [ %39, %1 ], [ %210, %58 ]
  %75 = phi i64 [ %41, %1 ], [ %213, %58 ]
  %76 = phi i64 [ %43, %1 ], [ %216, %58 ]
  %77 = phi i64 [ %45, %1 ], [ %219, %58 ]
  %78 = phi i64 [ %47, %1 ], [ %222, %58 ]
  %79 = phi i64 [ %49, %1 ], [ %225, %58 ]
  %80 = phi i64 [ %51, %1 ], [ %228, %58 ]
  %81 = phi i64 [ %53, %1 ], [ %231, %58 ]
  %82 = phi i64 [ %55, %1 ], [ %234, %58 ]
  %83 = phi i64 [ %57, %1 ], [ %237, %58 ]
  %84 = phi i32 [ 0, %1 ], [ %243, %58 ]
  %85 = xor i64 %64, %59
  %86 = xor i64 %85, %69
  %87 = xor i64 %86, %74
  %88 = xor i64 %87, %79
  %89 = xor i64 %65, %60
  %90 = xor i64 %89, %70
  %91 = xor i64 %90, %75
  %92 = xor i64 %91, %80
  %93 = xor i64 %66, %61
  %94 = xor i64 %93, %71
  %95 = xor i64 %94, %76
  %96 = xor i64 %95, %81
  %97 = xor i64 %67, %62
  %98 = xor i64 %97, %72
  %99 = xor i64 %98, %77
  %100 = xor i64 %99, %82
  %101 = xor i64 %68, %63
  %102 = xor i64 %101, %73
  %103 = xor i64 %102, %78
  %104 = xor i64 %103, %83
  %105 = tail call i64 @llvm.fshl.i64(i64 %92, i64 %92, i64 1)
  %106 = xor i64 %105, %104
  %107 = xor i64 %106, %59
  %108 = tail call i64 @llvm.fshl.i64(i64 %96, i64 %96, i64 1)
  %109 = xor i64 %108, %88
  %110 = xor i64 %109, %60
  %111 = tail call i64 @llvm.fshl.i64(i64 %110, i64 %110, i64 1)
  %112 = tail call i64 @llvm.fshl.i64(i64 %100, i64 %100, i64 1)
  %113 = xor i64 %112, %92
  %114 = xor i64 %113, %61
  %115 = tail call i64 @llvm.fshl.i64(i64 %114, i64 %114, i64 62)
  %116 = tail call i64 @llvm.fshl.i64(i64 %104, i64 %104, i64 1)
  %117 = xor i64 %116, %96
  %118 = xor i64 %117, %62
  %119 = tail call i64 @llvm.fshl.i64(i64 %118, i64 %118, i64 28)
  %120 = tail call i64 @llvm.fshl.i64(i64 %88, i64 %88, i64 1)
  %121 = xor i64 %120, %100
  %122 = xor i64 %121, %63
  %123 = tail call i64 @llvm.fshl.i64(i64 %122, i64 %122, i64 27)
  %124 = xor i64 %106, %64
  %125 = tail call i64 @llvm.fshl.i64(i64 %124, i64 %124, i64 36)
  %126 = xor i64 %109, %65
  %127 = tail call i64 @llvm.fshl.i64(i64 %126, i64 %126, i64 44)
  %128 = xor i64 %113, %66
  %129 = tail call i64 @llvm.fshl.i64(i64 %128, i64 %128, i64 6)
  %130 = xor i64 %117, %67
  %131 = tail call i64 @llvm.fshl.i64(i64 %130, i64 %130, i64 55)
  %132 = xor i64 %121, %68
  %133 = tail call i64 @llvm.fshl.i64(i64 %132, i64 %132, i64 20)
  %134 = xor i64 %106, %69
  %135 = tail call i64 @llvm.fshl.i64(i64 %134, i64 %134, i64 3)
  %136 = xor i64 %109, %70
  %137 = tail call i64 @llvm.fshl.i64(i64 %136, i64 %136, i64 10)
  %138 = xor i64 %113, %71
  %139 = tail call i64 @llvm.fshl.i64(i64 %138, i64 %138, i64 43)
  %140 = xor i64 %117, %72
  %141 = tail call i64 @llvm.fshl.i64(i64 %140, i64 %140, i64 25)
  %142 = xor i64 %121, %73
  %143 = tail call i64 @llvm.fshl.i64(i64 %142, i64 %142, i64 39)
  %144 = xor i64 %106, %74
  %145 = tail call i64 @llvm.fshl.i64(i64 %144, i64 %144, i64 41)
  %146 = xor i64 %109, %75
  %147 = tail call i64 @llvm.fshl.i64(i64 %146, i64 %146, i64 45)
  %148 = xor i64 %113, %76
  %149 = tail call i64 @llvm.fshl.i64(i64 %148, i64 %148, i64 15)
  %150 = xor i64 %117, %77
  %151 = tail call i64 @llvm.fshl.i64(i64 %150, i64 %150, i64 21)
  %152 = xor i64 %121, %78
  %153 = tail call i64 @llvm.fshl.i64(i64 %152, i64 %152, i64 8)
  %154 = xor i64 %106, %79
  %155 = tail call i64 @llvm.fshl.i64(i64 %154, i64 %154, i64 18)
  %156 = xor i64 %109, %80
  %157 = tail call i64 @llvm.fshl.i64(i64 %156, i64 %156, i64 2)
  %158 = xor i64 %113, %81
  %159 = tail call i64 @llvm.fshl.i64(i64 %158, i64 %158, i64 61)
  %160 = xor i64 %117, %82
  %161 = tail call i64 @llvm.fshl.i64(i64 %160, i64 %160, i64 56)
  %162 = xor i64 %121, %83
  %163 = tail call i64 @llvm.fshl.i64(i64 %162, i64 %162, i64 14)
  %164 = xor i64 %127, -1
  %165 = and i64 %139, %164
  %166 = xor i64 %139, -1
  %167 = and i64 %151, %166
  %168 = xor i64 %167, %127
  %169 = xor i64 %151, -1
  %170 = and i64 %163, %169
  %171 = xor i64 %170, %139
  %172 = xor i64 %163, -1
  %173 = and i64 %107, %172
  %174 = xor i64 %173, %151
  %175 = xor i64 %107, -1
  %176 = and i64 %127, %175
  %177 = xor i64 %176, %163
  %178 = xor i64 %133, -1
  %179 = and i64 %135, %178
  %180 = xor i64 %179, %119
  %181 = xor i64 %135, -1
  %182 = and i64 %147, %181
  %183 = xor i64 %182, %133
  %184 = xor i64 %147, -1
  %185 = and i64 %159, %184
  %186 = xor i64 %185, %135
  %187 = xor i64 %159, -1
  %188 = and i64 %119, %187
  %189 = xor i64 %188, %147
  %190 = xor i64 %119, -1
  %191 = and i64 %133, %190
  %192 = xor i64 %191, %159
  %193 = xor i64 %129, -1
  %194 = and i64 %141, %193
  %195 = xor i64 %194, %111
  %196 = xor i64 %141, -1
  %197 = and i64 %153, %196
  %198 = xor i64 %197, %129
  %199 = xor i64 %153, -1
  %200 = and i64 %155, %199
  %201 = xor i64 %200, %141
  %202 = xor i64 %155, -1
  %203 = and i64 %111, %202
  %204 = xor i64 %203, %153
  %205 = xor i64 %111, -1
  %206 = and i64 %129, %205
  %207 = xor i64 %206, %155
  %208 = xor i64 %125, -1
  %209 = and i64 %137, %208
  %210 = xor i64 %209, %123
  %211 = xor i64 %137, -1
  %212 = and i64 %149, %211
  %213 = xor i64 %212, %125
  %214 = xor i64 %149, -1
  %215 = and i64 %161, %214
  %216 = xor i64 %215, %137
  %217 = xor i64 %161, -1
  %218 = and i64 %123, %217
  %219 = xor i64 %218, %149
  %220 = xor i64 %123, -1
  %221 = and i64 %125, %220
  %222 = xor i64 %221, %161
  %223 = xor i64 %131, -1
  %224 = and i64 %143, %223
  %225 = xor i64 %224, %115
  %226 = xor i64 %143, -1
  %227 = and i64 %145, %226
  %228 = xor i64 %227, %131
  %229 = xor i64 %145, -1
  %230 = and i64 %157, %229
  %231 = xor i64 %230, %143
  %232 = xor i64 %157, -1
  %233 = and i64 %115, %232
  %234 = xor i64 %233, %145
  %235 = xor i64 %115, -1
  %236 = and i64 %131, %235
  %237 = xor i64 %236, %157
  %238 = zext nneg i32 %84 to i64
  %239 = getelementptr inbounds nuw i64, ptr addrspace(4) @ROUND_CONSTANTS, i64 %238
  %240 = load i64, ptr addrspace(4) %239, align 8, !tbaa !14
  %241 = xor i64 %165, %240
  %242 = xor i64 %241, %107
  %243 = add nuw nsw i32 %84, 1
  %244 = icmp eq i32 %243, 24
  br i1 %244, label %245, label %58, !llvm.loop !17

245:                                              ; preds = %58
  store i64 %242, ptr addrspace(1) %8, align 8, !tbaa !14
  store i64 %168, ptr addrspace(1) %10, align 8, !tbaa !14
  store i64 %171, ptr addrspace(1) %12, align 8, !tbaa !14
  store i64 %174, ptr addrspace(1) %14, align 8, !tbaa !14
  store i64 %177, ptr addrspace(1) %16, align 8, !tbaa !14
  store i64 %180, ptr addrspace(1) %18, align 8, !tbaa !14
  store i64 %183, ptr addrspace(1) %20, align 8, !tbaa !14
  store i64 %186, ptr addrspace(1) %22, align 8, !tbaa !14
  store i64 %189, ptr addrspace(1) %24, align 8, !tbaa !14
  store i64 %192, ptr addrspace(1) %26, align 8, !tbaa !14
  store i64 %195, ptr addrspace(1) %28, align 8, !tbaa !14
  store i64 %198, ptr addrspace(1) %30, align 8, !tbaa !14
  store i64 %201, ptr addrspace(1) %32, align 8, !tbaa !14
  store i64 %204, ptr addrspace(1) %34, align 8, !tbaa !14
  store i64 %207, ptr addrspace(1) %36, align 8, !tbaa !14
  store i64 %210, ptr addrspace(1) %38, align 8, !tbaa !14
  store i64 %213, ptr addrspace(1) %40, align 8, !tbaa !14
  store i64 %216, ptr addrspace(1) %42, align 8, !tbaa !14
  store i64 %219, ptr addrspace(1) %44, align 8, !tbaa !14
  store i64 %222, ptr addrspace(1) %46, align 8, !tbaa !14
  store i64 %225, ptr addrspace(1) %48, align 8, !tbaa !14
  store i64 %228, ptr addrspace(1) %50, align 8, !tbaa !14
  store i64 %231, ptr addrspace(1) %52, align 8, !tbaa !14
  store i64 %234, ptr addrspace(1) %54, align 8, !tbaa !14
  store i64 %237, ptr addrspace(1) %56, align 8, !tbaa !14
  ret void
}

; Function Attrs: alwaysinline nofree norecurse nosync nounwind memory(argmem: readwrite)
define protected void @__clang_ocl_kern_imp_keccak(ptr addrspace(1) noundef align 8 captures(none) %0) local_unnamed_addr #1 !kernel_arg_addr_space !9 !kernel_arg_access_qual !10 !kernel_arg_type !11 !kernel_arg_base_type !12 !kernel_arg_type_qual !13 {
  %2 = tail call i32 @llvm.amdgcn.workgroup.id.x()
  %3 = shl i32 %2, 8
  %4 = tail call i32 @llvm.amdgcn.workitem.id.x()
  %5 = add i32 %3, %4
  %6 = zext i32 %5 to i64
  %7 = mul nuw nsw i64 %6, 200
  %8 = getelementptr inbounds nuw i8, ptr addrspace(1) %0, i64 %7
  %9 = load i64, ptr addrspace(1) %8, align 8, !tbaa !14
  %10 = getelementptr inbounds nuw i8, ptr addrspace(1) %8, i64 8
  %11 = load i64, ptr addrspace(1) %10, align 8, !tbaa !14
  %12 = getelementptr inbounds nuw i8, ptr addrspace(1) %8, i64 16
  %13 = load i64, ptr addrspace(1) %12, align 8, !tbaa !14
  %14 = getelementptr inbounds nuw i8, ptr addrspace(1) %8, i64 24
  %15 = load i64, ptr addrspace(1) %14, align 8, !tbaa !14
  %16 = getelementptr inbounds nuw i8, ptr addrspace(1) %8, i64 32
  %17 = load i64, ptr addrspace(1) %16, align 8, !tbaa !14
  %18 = getelementptr inbounds nuw i8, ptr addrspace(1) %8, i64 40
  %19 = load i64, ptr addrspace(1) %18, align 8, !tbaa !14
  %20 = getelementptr inbounds nuw i8, ptr addrspace(1) %8, i64 48
  %21 = load i64, ptr addrspace(1) %20, align 8, !tbaa !14
  %22 = getelementptr inbounds nuw i8, ptr addrspace(1) %8, i64 56
  %23 = load i64, ptr addrspace(1) %22, align 8, !tbaa !14
  %24 = getelementptr inbounds nuw i8, ptr addrspace(1) %8, i64 64
  %25 = load i64, ptr addrspace(1) %24, align 8, !tbaa !14
  %26 = getelementptr inbounds nuw i8, ptr addrspace(1) %8, i64 72
  %27 = load i64, ptr addrspace(1) %26, align 8, !tbaa !14
  %28 = getelementptr inbounds nuw i8, ptr addrspace(1) %8, i64 80
  %29 = load i64, ptr addrspace(1) %28, align 8, !tbaa !14
  %30 = getelementptr inbounds nuw i8, ptr addrspace(1) %8, i64 88
  %31 = load i64, ptr addrspace(1) %30, align 8, !tbaa !14
  %32 = getelementptr inbounds nuw i8, ptr addrspace(1) %8, i64 96
  %33 = load i64, ptr addrspace(1) %32, align 8, !tbaa !14
  %34 = getelementptr inbounds nuw i8, ptr addrspace(1) %8, i64 104
  %35 = load i64, ptr addrspace(1) %34, align 8, !tbaa !14
  %36 = getelementptr inbounds nuw i8, ptr addrspace(1) %8, i64 112
  %37 = load i64, ptr addrspace(1) %36, align 8, !tbaa !14
  %38 = getelementptr inbounds nuw i8, ptr addrspace(1) %8, i64 120
  %39 = load i64, ptr addrspace(1) %38, align 8, !tbaa !14
  %40 = getelementptr inbounds nuw i8, ptr addrspace(1) %8, i64 128
  %41 = load i64, ptr addrspace(1) %40, align 8, !tbaa !14
  %42 = getelementptr inbounds nuw i8, ptr addrspace(1) %8, i64 136
  %43 = load i64, ptr addrspace(1) %42, align 8, !tbaa !14
  %44 = getelementptr inbounds nuw i8, ptr addrspace(1) %8, i64 144
  %45 = load i64, ptr addrspace(1) %44, align 8, !tbaa !14
  %46 = getelementptr inbounds nuw i8, ptr addrspace(1) %8, i64 152
  %47 = load i64, ptr addrspace(1) %46, align 8, !tbaa !14
  %48 = getelementptr inbounds nuw i8, ptr addrspace(1) %8, i64 160
  %49 = load i64, ptr addrspace(1) %48, align 8, !tbaa !14
  %50 = getelementptr inbounds nuw i8, ptr addrspace(1) %8, i64 168
  %51 = load i64, ptr addrspace(1) %50, align 8, !tbaa !14
  %52 = getelementptr inbounds nuw i8, ptr addrspace(1) %8, i64 176
  %53 = load i64, ptr addrspace(1) %52, align 8, !tbaa !14
  %54 = getelementptr inbounds nuw i8, ptr addrspace(1) %8, i64 184
  %55 = load i64, ptr addrspace(1) %54, align 8, !tbaa !14
  %56 = getelementptr inbounds nuw i8, ptr addrspace(1) %8, i64 192
  %57 = load i64, ptr addrspace(1) %56, align 8, !tbaa !14
  br label %58

58:                                               ; preds = %1, %58
  %59 = phi i64 [ %9, %1 ], [ %242, %58 ]
  %60 = phi i64 [ %11, %1 ], [ %168, %58 ]
  %61 = phi i64 [ %13, %1 ], [ %171, %58 ]
  %62 = phi i64 [ %15, %1 ], [ %174, %58 ]
  %63 = phi i64 [ %17, %1 ], [ %177, %58 ]
  %64 = phi i64 [ %19, %1 ], [ %180, %58 ]
  %65 = phi i64 [ %21, %1 ], [ %183, %58 ]
  %66 = phi i64 [ %23, %1 ], [ %186, %58 ]
  %67 = phi i64 [ %25, %1 ], [ %189, %58 ]
  %68 = phi i64 [ %27, %1 ], [ %192, %58 ]
  %69 = phi i64 [ %29, %1 ], [ %195, %58 ]
  %70 = phi i64 [ %31, %1 ], [ %198, %58 ]
  %71 = phi i64 [ %33, %1 ], [ %201, %58 ]
  %72 = phi i64 [ %35, %1 ], [ %204, %58 ]
  %73 = phi i64 [ %37, %1 ], [ %207, %58 ]
  %74 = phi i64 [ %39, %1 ], [ %210, %58 ]
  %75 = phi i64 [ %41, %1 ], [ %213, %58 ]
  %76 = phi i64 [ %43, %1 ], [ %216, %58 ]
  %77 = phi i64 [ %45, %1 ], [ %219, %58 ]
  %78 = phi i64 [ %47, %1 ], [ %222, %58 ]
  %79 = phi i64 [ %49, %1 ], [ %225, %58 ]
  %80 = phi i64 [ %51, %1 ], [ %228, %58 ]
  %81 = phi i64 [ %53, %1 ], [ %231, %58 ]
  %82 = phi i64 [ %55, %1 ], [ %234, %58 ]
  %83 = phi i64 [ %57, %1 ], [ %237, %58 ]
  %84 = phi i32 [ 0, %1 ], [ %243, %58 ]
  %85 = xor i64 %64, %59
  %86 = xor i64 %85, %69
  %87 = xor i64 %86, %74
  %88 = xor i64 %87, %79
  %89 = xor i64 %65, %60
  %90 = xor i64 %89, %70
  %91 = xor i64 %90, %75
  %92 = xor i64 %91, %80
  %93 = xor i64 %66, %61
  %94 = xor i64 %93, %71
  %95 = xor i64 %94, %76
  %96 = xor i64 %95, %81
  %97 = xor i64 %67, %62
  %98 = xor i64 %97, %72
  %99 = xor i64 %98, %77
  %100 = xor i64 %99, %82
  %101 = xor i64 %68, %63
  %102 = xor i64 %101, %73
  %103 = xor i64 %102, %78
  %104 = xor i64 %103, %83
  %105 = tail call i64 @llvm.fshl.i64(i64 %92, i64 %92, i64 1)
  %106 = xor i64 %105, %104
  %107 = xor i64 %106, %59
  %108 = tail call i64 @llvm.fshl.i64(i64 %96, i64 %96, i64 1)
  %109 = xor i64 %108, %88
  %110 = xor i64 %109, %60
  %111 = tail call i64 @llvm.fshl.i64(i64 %110, i64 %110, i64 1)
  %112 = tail call i64 @llvm.fshl.i64(i64 %100, i64 %100, i64 1)
  %113 = xor i64 %112, %92
  %114 = xor i64 %113, %61
  %115 = tail call i64 @llvm.fshl.i64(i64 %114, i64 %114, i64 62)
  %116 = tail call i64 @llvm.fshl.i64(i64 %104, i64 %104, i64 1)
  %117 = xor i64 %116, %96
  %118 = xor i64 %117, %62
  %119 = tail call i64 @llvm.fshl.i64(i64 %118, i64 %118, i64 28)
  %120 = tail call i64 @llvm.fshl.i64(i64 %88, i64 %88, i64 1)
  %121 = xor i64 %120, %100
  %122 = xor i64 %121, %63
  %123 = tail call i64 @llvm.fshl.i64(i64 %122, i64 %122, i64 27)
  %124 = xor i64 %106, %64
  %125 = tail call i64 @llvm.fshl.i64(i64 %124, i64 %124, i64 36)
  %126 = xor i64 %109, %65
  %127 = tail call i64 @llvm.fshl.i64(i64 %126, i64 %126, i64 44)
  %128 = xor i64 %113, %66
  %129 = tail call i64 @llvm.fshl.i64(i64 %128, i64 %128, i64 6)
  %130 = xor i64 %117, %67
  %131 = tail call i64 @llvm.fshl.i64(i64 %130, i64 %130, i64 55)
  %132 = xor i64 %121, %68
  %133 = tail call i64 @llvm.fshl.i64(i64 %132, i64 %132, i64 20)
  %134 = xor i64 %106, %69
  %135 = tail call i64 @llvm.fshl.i64(i64 %134, i64 %134, i64 3)
  %136 = xor i64 %109, %70
  %137 = tail call i64 @llvm.fshl.i64(i64 %136, i64 %136, i64 10)
  %138 = xor i64 %113, %71
  %139 = tail call i64 @llvm.fshl.i64(i64 %138, i64 %138, i64 43)
  %140 = xor i64 %117, %72
  %141 = tail call i64 @llvm.fshl.i64(i64 %140, i64 %140, i64 25)
  %142 = xor i64 %121, %73
  %143 = tail call i64 @llvm.fshl.i64(i64 %142, i64 %142, i64 39)
  %144 = xor i64 %106, %74
  %145 = tail call i64 @llvm.fshl.i64(i64 %144, i64 %144, i64 41)
  %146 = xor i64 %109, %75
  %147 = tail call i64 @llvm.fshl.i64(i64 %146, i64 %146, i64 45)
  %148 = xor i64 %113, %76
  %149 = tail call i64 @llvm.fshl.i64(i64 %148, i64 %148, i64 15)
  %150 = xor i64 %117, %77
  %151 = tail call i64 @llvm.fshl.i64(i64 %150, i64 %150, i64 21)
  %152 = xor i64 %121, %78
  %153 = tail call i64 @llvm.fshl.i64(i64 %152, i64 %152, i64 8)
  %154 = xor i64 %106, %79
  %155 = tail call i64 @llvm.fshl.i64(i64 %154, i64 %154, i64 18)
  %156 = xor i64 %109, %80
  %157 = tail call i64 @llvm.fshl.i64(i64 %156, i64 %156, i64 2)
  %158 = xor i64 %113, %81
  %159 = tail call i64 @llvm.fshl.i64(i64 %158, i64 %158, i64 61)
  %160 = xor i64 %117, %82
  %161 = tail call i64 @llvm.fshl.i64(i64 %160, i64 %160, i64 56)
  %162 = xor i64 %121, %83
  %163 = tail call i64 @llvm.fshl.i64(i64 %162, i64 %162, i64 14)
  %164 = xor i64 %127, -1
  %165 = and i64 %139, %164
  %166 = xor i64 %139, -1
  %167 = and i64 %151, %166
  %168 = xor i64 %167, %127
  %169 = xor i64 %151, -1
  %170 = and i64 %163, %169
  %171 = xor i64 %170, %139
  %172 = xor i64 %163, -1
  %173 = and i64 %107, %172
  %174 = xor i64 %173, %151
  %175 = xor i64 %107, -1
  %176 = and i64 %127, %175
  %177 = xor i64 %176, %163
  %178 = xor i64 %133, -1
  %179 = and i64 %135, %178
  %180 = xor i64 %179, %119
  %181 = xor i64 %135, -1
  %182 = and i64 %147, %181
  %183 = xor i64 %182, %133
  %184 = xor i64 %147, -1
  %185 = and i64 %159, %184
  %186 = xor i64 %185, %135
  %187 = xor i64 %159, -1
  %188 = and i64 %119, %187
  %189 = xor i64 %188, %147
  %190 = xor i64 %119, -1
  %191 = and i64 %133, %190
  %192 = xor i64 %191, %159
  %193 = xor i64 %129, -1
  %194 = and i64 %141, %193
  %195 = xor i64 %194, %111
  %196 = xor i64 %141, -1
  %197 = and i64 %153, %196
  %198 = xor i64 %197, %129
  %199 = xor i64 %153, -1
  %200 = and i64 %155, %199
  %201 = xor i64 %200, %141
  %202 = xor i64 %155, -1
  %203 = and i64 %111, %202
  %204 = xor i64 %203, %153
  %205 = xor i64 %111, -1
  %206 = and i64 %129, %205
  %207 = xor i64 %206, %155
  %208 = xor i64 %125, -1
  %209 = and i64 %137, %208
  %210 = xor i64 %209, %123
  %211 = xor i64 %137, -1
  %212 = and i64 %149, %211
  %213 = xor i64 %212, %125
  %214 = xor i64 %149, -1
  %215 = and i64 %161, %214
  %216 = xor i64 %215, %137
  %217 = xor i64 %161, -1
  %218 = and i64 %123, %217
  %219 = xor i64 %218, %149
  %220 = xor i64 %123, -1
  %221 = and i64 %125, %220
  %222 = xor i64 %221, %161
  %223 = xor i64 %131, -1
  %224 = and i64 %143, %223
  %225 = xor i64 %224, %115
  %226 = xor i64 %143, -1
  %227 = and i64 %145, %226
  %228 = xor i64 %227, %131
  %229 = xor i64 %145, -1
  %230 = and i64 %157, %229
  %231 = xor i64 %230, %143
  %232 = xor i64 %157, -1
  %233 = and i64 %115, %232
  %234 = xor i64 %233, %145
  %235 = xor i64 %115, -1
  %236 = and i64 %131, %235
  %237 = xor i64 %236, %157
  %238 = zext nneg i32 %84 to i64
  %239 = getelementptr inbounds nuw i64, ptr addrspace(4) @ROUND_CONSTANTS, i64 %238
  %240 = load i64, ptr addrspace(4) %239, align 8, !tbaa !14
  %241 = xor i64 %165, %240
  %242 = xor i64 %241, %107
  %243 = add nuw nsw i32 %84, 1
  %244 = icmp eq i32 %243, 24
  br i1 %244, label %245, label %58, !llvm.loop !17

245:                                              ; preds = %58
  store i64 %242, ptr addrspace(1) %8, align 8, !tbaa !14
  store i64 %168, ptr addrspace(1) %10, align 8, !tbaa !14
  store i64 %171, ptr addrspace(1) %12, align 8, !tbaa !14
  store i64 %174, ptr addrspace(1) %14, align 8, !tbaa !14
  store i64 %177, ptr addrspace(1) %16, align 8, !tbaa !14
  store i64 %180, ptr addrspace(1) %18, align 8, !tbaa !14
  store i64 %183, ptr addrspace(1) %20, align 8, !tbaa !14
  store i64 %186, ptr addrspace(1) %22, align 8, !tbaa !14
  store i64 %189, ptr addrspace(1) %24, align 8, !tbaa !14
  store i64 %192, ptr addrspace(1) %26, align 8, !tbaa !14
  store i64 %195, ptr addrspace(1) %28, align 8, !tbaa !14
  store i64 %198, ptr addrspace(1) %30, align 8, !tbaa !14
  store i64 %201, ptr addrspace(1) %32, align 8, !tbaa !14
  store i64 %204, ptr addrspace(1) %34, align 8, !tbaa !14
  store i64 %207, ptr addrspace(1) %36, align 8, !tbaa !14
  store i64 %210, ptr addrspace(1) %38, align 8, !tbaa !14
  store i64 %213, ptr addrspace(1) %40, align 8, !tbaa !14
  store i64 %216, ptr addrspace(1) %42, align 8, !tbaa !14
  store i64 %219, ptr addrspace(1) %44, align 8, !tbaa !14
  store i64 %222, ptr addrspace(1) %46, align 8, !tbaa !14
  store i64 %225, ptr addrspace(1) %48, align 8, !tbaa !14
  store i64 %228, ptr addrspace(1) %50, align 8, !tbaa !14
  store i64 %231, ptr addrspace(1) %52, align 8, !tbaa !14
  store i64 %234, ptr addrspace(1) %54, align 8, !tbaa !14
  store i64 %237, ptr addrspace(1) %56, align 8, !tbaa !14
  ret void
}

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef i32 @llvm.amdgcn.workgroup.id.x() #2

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x() #2

; Function Attrs: mustprogress nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare i64 @llvm.fshl.i64(i64, i64, i64) #3

attributes #0 = { nofree norecurse nosync nounwind memory(argmem: readwrite) "amdgpu-agpr-alloc"="0" "amdgpu-flat-work-group-size"="1,256" "amdgpu-no-cluster-id-x" "amdgpu-no-cluster-id-y" "amdgpu-no-cluster-id-z" "amdgpu-no-completion-action" "amdgpu-no-default-queue" "amdgpu-no-dispatch-id" "amdgpu-no-dispatch-ptr" "amdgpu-no-flat-scratch-init" "amdgpu-no-heap-ptr" "amdgpu-no-hostcall-ptr" "amdgpu-no-implicitarg-ptr" "amdgpu-no-lds-kernel-id" "amdgpu-no-multigrid-sync-arg" "amdgpu-no-queue-ptr" "amdgpu-no-workgroup-id-x" "amdgpu-no-workgroup-id-y" "amdgpu-no-workgroup-id-z" "amdgpu-no-workitem-id-x" "amdgpu-no-workitem-id-y" "amdgpu-no-workitem-id-z" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="gfx950" "target-features"="+16-bit-insts,+ashr-pk-insts,+atomic-buffer-global-pk-add-f16-insts,+atomic-buffer-pk-add-bf16-inst,+atomic-ds-pk-add-16-insts,+atomic-fadd-rtn-insts,+atomic-flat-pk-add-16-insts,+atomic-fmin-fmax-global-f64,+atomic-global-pk-add-bf16-inst,+bf8-cvt-scale-insts,+bitop3-insts,+ci-insts,+cube-insts,+cvt-pknorm-vop2-insts,+dl-insts,+dot1-insts,+dot10-insts,+dot12-insts,+dot13-insts,+dot2-insts,+dot3-insts,+dot4-insts,+dot5-insts,+dot6-insts,+dot7-insts,+dpp,+f16bf16-to-fp6bf6-cvt-scale-insts,+f32-to-f16bf16-cvt-sr-insts,+fp4-cvt-scale-insts,+fp6bf6-cvt-scale-insts,+fp8-conversion-insts,+fp8-cvt-scale-insts,+fp8-insts,+gfx8-insts,+gfx9-insts,+gfx90a-insts,+gfx940-insts,+gfx950-insts,+lerp-inst,+mai-insts,+permlane16-swap,+permlane32-swap,+prng-inst,+qsad-insts,+s-memrealtime,+s-memtime-inst,+sad-insts,+wavefrontsize64" "uniform-work-group-size"="true" }
attributes #1 = { alwaysinline nofree norecurse nosync nounwind memory(argmem: readwrite) "amdgpu-agpr-alloc"="0" "amdgpu-flat-work-group-size"="1,256" "amdgpu-no-cluster-id-x" "amdgpu-no-cluster-id-y" "amdgpu-no-cluster-id-z" "amdgpu-no-completion-action" "amdgpu-no-default-queue" "amdgpu-no-dispatch-id" "amdgpu-no-dispatch-ptr" "amdgpu-no-flat-scratch-init" "amdgpu-no-heap-ptr" "amdgpu-no-hostcall-ptr" "amdgpu-no-implicitarg-ptr" "amdgpu-no-lds-kernel-id" "amdgpu-no-multigrid-sync-arg" "amdgpu-no-queue-ptr" "amdgpu-no-workgroup-id-y" "amdgpu-no-workgroup-id-z" "amdgpu-no-workitem-id-y" "amdgpu-no-workitem-id-z" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="gfx950" "target-features"="+16-bit-insts,+ashr-pk-insts,+atomic-buffer-global-pk-add-f16-insts,+atomic-buffer-pk-add-bf16-inst,+atomic-ds-pk-add-16-insts,+atomic-fadd-rtn-insts,+atomic-flat-pk-add-16-insts,+atomic-fmin-fmax-global-f64,+atomic-global-pk-add-bf16-inst,+bf8-cvt-scale-insts,+bitop3-insts,+ci-insts,+cube-insts,+cvt-pknorm-vop2-insts,+dl-insts,+dot1-insts,+dot10-insts,+dot12-insts,+dot13-insts,+dot2-insts,+dot3-insts,+dot4-insts,+dot5-insts,+dot6-insts,+dot7-insts,+dpp,+f16bf16-to-fp6bf6-cvt-scale-insts,+f32-to-f16bf16-cvt-sr-insts,+fp4-cvt-scale-insts,+fp6bf6-cvt-scale-insts,+fp8-conversion-insts,+fp8-cvt-scale-insts,+fp8-insts,+gfx8-insts,+gfx9-insts,+gfx90a-insts,+gfx940-insts,+gfx950-insts,+lerp-inst,+mai-insts,+permlane16-swap,+permlane32-swap,+prng-inst,+qsad-insts,+s-memrealtime,+s-memtime-inst,+sad-insts,+wavefrontsize64" "uniform-work-group-size"="false" }
attributes #2 = { mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none) }
attributes #3 = { mustprogress nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none) }

!llvm.module.flags = !{!0, !1, !2}
!opencl.ocl.version = !{!3}
!llvm.ident = !{!4}
!llvm.errno.tbaa = !{!5}

!0 = !{i32 1, !"amdhsa_code_object_version", i32 600}
!1 = !{i32 1, !"wchar_size", i32 4}
!2 = !{i32 8, !"PIC Level", i32 2}
!3 = !{i32 1, i32 2}
!4 = !{!"Debian clang version 22.1.8 (1~deb12u1)"}
!5 = !{!6, !6, i64 0}
!6 = !{!"int", !7, i64 0}
!7 = !{!"omnipotent char", !8, i64 0}
!8 = !{!"Simple C/C++ TBAA"}
!9 = !{i32 1}
!10 = !{!"none"}
!11 = !{!"lane*"}
!12 = !{!"ulong*"}
!13 = !{!""}
!14 = !{!15, !15, i64 0}
!15 = !{!"long", !7, i64 0}
!16 = !{}
!17 = distinct !{!17, !18}
!18 = !{!"llvm.loop.unroll.disable"}
