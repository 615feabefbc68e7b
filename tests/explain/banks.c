// Only a conversion reads the integer, so it is loaded straight into the floating-point bank.
// targets: aarch64
// explains: 6 count register v1
double scale(long *from, double factor, volatile double *out) {
  long count = *from;
  *out = factor;
  return count * factor;
}
