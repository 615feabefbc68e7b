; opt -O2 --stop-after allocate
; `%x` is needed when `setjmp` returns again, so `%y` may not take its slot, though their ranges do not meet.
target triple = "x86_64-pc-linux-gnu"

declare i32 @setjmp(ptr) returns_twice
declare void @may_jump()

define double @twice(ptr %buffer, double %x) {
  %again = call i32 @setjmp(ptr %buffer)
  %first = icmp eq i32 %again, 0
  br i1 %first, label %try, label %caught
try:
  %y = fadd double %x, %x
  call void @may_jump()
  ret double %y
caught:
  ret double %x
}
