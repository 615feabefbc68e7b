; opt --passes translate,legalise,select_banks,select

; The load, the sum and the store are one instruction, with the scaled index in its address.
define void @update(ptr %array, i64 %index) {
  %place = getelementptr i32, ptr %array, i64 %index
  %old = load i32, ptr %place
  %new = add i32 %old, 3
  store i32 %new, ptr %place
  ret void
}

; A store lies between the load and its use, so the load stays where it is.
define i32 @blocked(ptr %from, ptr %to, i32 %addend) {
  %old = load i32, ptr %from
  store i32 0, ptr %to
  %sum = add i32 %addend, %old
  ret i32 %sum
}

; One division gives both results.
define i32 @halves(i32 %a, i32 %b) {
  %quotient = udiv i32 %a, %b
  %remainder = urem i32 %a, %b
  %both = xor i32 %quotient, %remainder
  ret i32 %both
}
